import { setTimeout as delay } from 'node:timers/promises';
import { conditionOf, describe, type Name, type Resource } from '../../src/api/resource.ts';
import { workflowIdOf } from '../../src/clients/temporal/ids.ts';
import { defaultClusterName } from '../../src/clients/kube/cluster-name.ts';
import { temporalClient } from '../../src/clients/temporal/connect.ts';
import type { Step } from '../../src/clients/temporal/history.ts';
import { projectFile } from '../project.ts';
import type { Sandbox } from '../sandbox.ts';
import { paint } from './paint.ts';
import type { Stage } from './scene.ts';
import { StepFeed } from './steps.ts';

const POLL_MS = 300;
const LAST_LOOKS = 10;
const PATIENCE_MS = 300_000;

/** Every pass repeats its reads, so each is shown once. `shown` remembers which. */
function showSteps(steps: Step[], shown: Set<string>): void {
  for (const { name, summary, type } of steps) {
    if (type === 'read' && (name === 'beginPass' || shown.has(summary))) continue;
    shown.add(summary);
    if (type === 'read') console.log(paint('dim', `    · ${summary}`));
    else console.log(`    ${type === 'job' ? '»' : '→'} ${summary} ${paint('dim', `(${name})`)}`);
  }
}

export async function openStage(sandbox: Sandbox): Promise<Stage> {
  const { TEMPORAL_ADDRESS: address, TEMPORAL_NAMESPACE: namespace, TEMPORAL_UI_URL: ui } = sandbox.env;
  const client = temporalClient({ connectionOptions: { address }, namespace });
  const cluster = process.env.AUTHLOOM_CLUSTER_NAME || (await defaultClusterName(sandbox.kube));
  const since = new Date();
  const feeds = new Map<string, StepFeed>();

  async function gaveUp(kind: Resource, name: Name): Promise<Error> {
    const ready = conditionOf(await sandbox.kube.get(kind, name), 'Ready');
    const why = ready ? `It says: ${ready.reason}: ${ready.message}` : 'Is a worker with its module running?';
    return new Error(`Gave up on ${describe(kind, name)} after ${PATIENCE_MS / 60_000} minutes. ${why}`);
  }

  return {
    sandbox,
    say: (line) => console.log(`  ${line}`),
    proved: (line) => console.log(`  ${paint('green', '✓')} ${line}`),

    async applyExample(name) {
      const args = ['apply', '-R', '-f', `examples/${name}`];
      console.log(paint('cyan', `  $ kubectl ${args.join(' ')}`));
      console.log((await sandbox.kubectl(args, { cwd: projectFile('.') })).replace(/^/gm, '    '));
    },

    async follow(kind, name, done) {
      const id = workflowIdOf(cluster, kind, name);
      const feed = feeds.get(id) ?? new StepFeed(client, id, since);
      feeds.set(id, feed);
      console.log(`  ${describe(kind, name)}`);
      const shown = new Set<string>();
      for (const deadline = Date.now() + PATIENCE_MS; Date.now() < deadline; await delay(POLL_MS)) {
        const result = await done();
        showSteps(await feed.next(), shown);
        if (!result) continue;
        for (let looks = 0; feed.busy && looks < LAST_LOOKS; looks++) {
          await delay(POLL_MS);
          showSteps(await feed.next(), shown);
        }
        return result;
      }
      throw await gaveUp(kind, name);
    },

    showHistory(kind, name, job) {
      const id = workflowIdOf(cluster, kind, name) + (job ? `/${job}` : '');
      console.log(`  History: ${ui}/namespaces/${namespace}/workflows/${encodeURIComponent(id)}`);
    },
  };
}
