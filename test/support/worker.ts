import { spawn, type ChildProcess } from 'node:child_process';
import { once } from 'node:events';
import { appendFileSync } from 'node:fs';
import { createServer } from 'node:net';
import { join } from 'node:path';
import { Client, Connection } from '@temporalio/client';
import type { Sandbox } from '../../sandbox/index.ts';
import { PortBlock } from '../../sandbox/supervisor/ports.ts';
import { EVENT } from '../../src/api/builtin.ts';
import type { Name, Resource } from '../../src/api/resource.ts';
import { taskQueueOf } from '../../src/api/run.ts';
import { workflowIdOf } from '../../src/clients/temporal/ids.ts';
import { stepsOf } from '../../src/clients/temporal/history.ts';
import { sweepScheduleOf } from '../../src/clients/temporal/setup.ts';
import { unique } from './cluster.ts';
import { eventually } from './eventually.ts';
import { releasedCommand } from './released.ts';

// Ends the worker when its input closes, so it never outlives a killed test run. Threads have no input.
const TIE =
  'data:text/javascript,import {isMainThread} from "node:worker_threads";' +
  'if (isMainThread) process.stdin.on("close", () => process.exit(1)).resume()';

const QUIET_LOOKS = 6;

export function textsIn(value: unknown): string[] {
  if (typeof value === 'string') return [value];
  if (ArrayBuffer.isView(value)) return [Buffer.from(value as Uint8Array).toString()];
  return value && typeof value === 'object' ? Object.values(value).flatMap(textsIn) : [];
}

/** `authloom run` as its own process, under only its modules' RBAC, with a cluster name of its own. */
export class TestWorker {
  readonly cluster = unique('test');
  readonly temporal: Client;
  /** Everything that it has logged, over all its starts. It is also in the sandbox's logs folder. */
  log = '';
  healthUrl = '';
  metricsUrl = '';
  private command = 'bin/authloom.js';
  private child?: ChildProcess;
  // A port that the kernel picks may go to an outgoing connection before the worker listens on it.
  private readonly claim = createServer().unref();
  private ports?: Promise<PortBlock>;

  constructor(
    private readonly sandbox: Sandbox,
    private readonly modules: string[],
    /** Variables over those of the sandbox. */
    public env: Record<string, string> = {},
  ) {
    const { TEMPORAL_ADDRESS: address, TEMPORAL_NAMESPACE: namespace } = sandbox.env;
    this.temporal = new Client({ connection: Connection.lazy({ address }), namespace });
  }

  async start(args: string[] = []) {
    const ports = await (this.ports ??= PortBlock.claim(this.claim));
    const [health, metrics] = [
      `127.0.0.1:${await ports.port('health')}`,
      `127.0.0.1:${await ports.port('metrics')}`,
    ];
    [this.healthUrl, this.metricsUrl] = [`http://${health}`, `http://${metrics}/metrics`];
    const env = {
      ...this.sandbox.env,
      HOME: this.sandbox.dir,
      KUBECONFIG: await this.sandbox.workerKubeconfig(this.modules),
      AUTHLOOM_MODULES: this.modules.join(),
      AUTHLOOM_CLUSTER_NAME: this.cluster,
      AUTHLOOM_HEALTH_PROBE_BIND_ADDRESS: health,
      AUTHLOOM_METRICS_BIND_ADDRESS: metrics,
      AUTHLOOM_LOG_LEVEL: 'debug',
      AUTHLOOM_SWEEP_INTERVAL: '24h',
      AUTHLOOM_SHUTDOWN_GRACE: '1s',
      ...this.env,
    };
    const child = spawn(process.execPath, ['--import', TIE, this.command, 'run', ...args], { env });
    this.child = child;
    for (const stream of [child.stdout, child.stderr]) {
      stream.on('data', (chunk) => {
        this.log += chunk;
        appendFileSync(join(this.sandbox.dir, 'logs', `worker-${this.modules.join('-')}.log`), chunk);
      });
    }
    await eventually(async () => {
      if (child.exitCode === null && !(await fetch(`${this.healthUrl}/readyz`)).ok)
        throw new Error(`Not ready:\n${this.log.slice(-3000)}`);
    });
    if (child.exitCode !== null) throw new Error(`The worker ended:\n${this.log.slice(-3000)}`);
    return this;
  }

  /** Starts the released worker in its place. `upgrade` then replaces it with today's. */
  async startReleased(args: string[] = []) {
    this.command = await releasedCommand();
    return this.start(args);
  }

  async upgrade(args: string[] = []) {
    await this.kill('SIGTERM');
    this.command = 'bin/authloom.js';
    return this.start(args);
  }

  get pid() {
    return this.child!.pid!;
  }

  /** kill -9, unless another signal is given. Gives the exit code. */
  async kill(signal: NodeJS.Signals = 'SIGKILL') {
    const { child } = this;
    if (!child || child.exitCode !== null || child.signalCode !== null) return child?.exitCode;
    const exited = once(child, 'exit');
    child.kill(signal);
    return (await exited)[0];
  }

  async restart(args: string[] = []) {
    await this.kill();
    await this.start(args);
  }

  /** For afterAll. */
  async close() {
    await this.kill();
    await this.temporal.schedule
      .getHandle(sweepScheduleOf(this.cluster))
      .delete()
      .catch(() => undefined);
    await this.temporal.connection.close();
    this.claim.close();
  }

  idOf(kind: Resource, name: Name) {
    return workflowIdOf(this.cluster, kind, name);
  }

  /** Runs one sweep and gives its counts by kind. */
  sweep(): Promise<any> {
    return this.temporal.workflow.execute('sweep', {
      workflowId: unique(`${this.cluster}/sweep`),
      taskQueue: taskQueueOf(this.cluster),
    });
  }

  /** The runs, oldest first, whose ID starts so: an object's ID also finds its jobs. The list trails a little. */
  async runs(idPrefix = `${this.cluster}/`) {
    const runs = [];
    for await (const run of this.temporal.workflow.list({ query: `WorkflowId STARTS_WITH '${idPrefix}'` }))
      runs.push(run);
    return runs.sort((a, b) => a.startTime.getTime() - b.startTime.getTime());
  }

  /** Waits until a namespace has had no open run, and no new one, for several looks in a row. */
  async idle(namespace: string) {
    const query = `AuthloomNamespace = '${namespace}'`;
    const looks: string[] = [];
    await eventually(async () => {
      const runs = [];
      for await (const { status } of this.temporal.workflow.list({ query })) runs.push(status.name);
      looks.push(runs.join());
      if (
        runs.includes('RUNNING') ||
        looks.length < QUIET_LOOKS ||
        new Set(looks.slice(-QUIET_LOOKS)).size > 1
      )
        throw new Error(`${namespace} is not idle: ${runs}`);
    });
  }

  async histories(idPrefix?: string) {
    const histories = [];
    for (const { workflowId, runId } of await this.runs(idPrefix)) {
      histories.push(await this.temporal.workflow.getHandle(workflowId, runId).fetchHistory());
    }
    return histories;
  }

  async steps(idPrefix: string) {
    return (await this.histories(idPrefix)).flatMap(stepsOf);
  }

  /** The names of the normal activities: the writes to outside systems. */
  async effects(idPrefix: string) {
    return (await this.steps(idPrefix)).filter(({ type }) => type === 'effect').map(({ name }) => name);
  }

  /** Every decoded history, the log, all Events, and the status and run record of every object of these kinds. */
  async everythingVisible(kinds: Resource[]) {
    const objects = (await Promise.all(kinds.map((kind) => this.sandbox.kube.list(kind)))).flat();
    const shown = objects.map(({ status, metadata }) => [
      status,
      metadata.annotations?.['authloom.io/observed'],
    ]);
    return textsIn([await this.histories(), this.log, await this.sandbox.kube.list(EVENT), shown]).join('\n');
  }
}

/** The canaries that appear in the text, plainly or in base64. */
export function leaked(text: string, canaries: string[]) {
  return canaries.filter(
    (canary) => text.includes(canary.trim()) || text.includes(Buffer.from(canary).toString('base64')),
  );
}
