// The activities that run Helm, and watch over it while it runs.
import { setTimeout as sleep } from 'node:timers/promises';
import { Context } from '@temporalio/activity';
import { AUTH_STACK } from '../../src/api/authstack/kinds.ts';
import type { AuthStack } from '../../src/api/authstack/schema.ts';
import { CONFIG_MAP, JOB, ROLE, ROLE_BINDING, SECRET, SERVICE_ACCOUNT } from '../../src/api/builtin.ts';
import { messageOf, retry, stall } from '../../src/api/problem.ts';
import { conditionOf } from '../../src/api/resource.ts';
import { superseded } from '../../src/api/run.ts';
import { causeIn, type Helm, type HelmRun } from '../../src/clients/helm/helm.ts';
import { ReleaseLock } from '../../src/clients/helm/lock.ts';
import type { GuardResult } from '../../src/clients/helm/protocol.ts';
import { markFailed, revisionsOf } from '../../src/clients/helm/records.ts';
import { log } from '../../src/clients/log.ts';
import { scrub } from '../../src/clients/secrecy.ts';
import { isPending, type Revision } from '../../src/plan/authstack/release.ts';
import { kstatus } from '../../src/plan/conditions.ts';
import { mergeConditions } from '../../src/plan/status.ts';
import { timestamp } from '../core/events.ts';
import { abandonedRevision } from './release.ts';
import { safeguardedValues } from './safeguards.ts';
import type { Installation } from './sites.ts';
import { objectsIn, watchForTrouble } from './workloads.ts';

const LOOK_EVERY_MS = 1500;
const CAUSE_LIMIT = 1500;
const BAD_VALUES =
  /execution error|parse error|template: |values don't meet|requires kubeVersion|error converting YAML/;

const causeOf = ({ errors, stopped }: GuardResult): string =>
  stopped === 'deadline'
    ? 'Helm passed its deadline.'
    : causeIn(scrub(errors)).replace(/\s+/g, ' ').slice(0, CAUSE_LIMIT);

/** Calls `look` again and again until Helm has ended. Helm goes on only as long as `vouch` succeeds. */
async function supervise(
  run: HelmRun,
  vouch: () => Promise<unknown>,
  look?: () => Promise<void>,
): Promise<GuardResult> {
  const ended = new AbortController();
  const repeat = async (work?: () => Promise<unknown>): Promise<void> => {
    while (work && (await sleep(LOOK_EVERY_MS, true, { signal: ended.signal }).catch(() => false)))
      await work().catch((error: unknown) => log.debug(`While Helm runs: ${scrub(messageOf(error))}`));
  };
  Context.current().cancellationSignal.addEventListener('abort', () => run.tell('stop'), {
    signal: ended.signal,
  });
  const loops = [repeat(() => vouch().then(() => run.tell('go on'))), repeat(look)];
  const result = await run.result;
  ended.abort();
  await Promise.all(loops);
  return result;
}

/** The run is waiting for this activity, so nothing else could tell of the pod. */
async function showTrouble(
  { kube, object }: Installation,
  current: AuthStack,
  message: string,
): Promise<void> {
  if (conditionOf(current, 'Ready')?.message === message) return;
  const changes = kstatus({ state: 'Reconciling', reason: 'PodStuck', message });
  const stamp = { generation: object.metadata.generation ?? 0, now: timestamp() };
  const status = { conditions: mergeConditions(current.status?.conditions ?? [], changes, stamp) };
  await kube.patch(
    AUTH_STACK,
    current.metadata,
    { metadata: { resourceVersion: current.metadata.resourceVersion }, status },
    'status',
  );
}

interface Attempt extends GuardResult {
  /** False if Helm gave up before it wrote anything. */
  recorded: boolean;
  trouble?: string;
}

/** Runs a command that writes a revision, under the release's lock. */
async function writeRevision(at: Installation, helm: Helm, start: () => Promise<HelmRun>): Promise<Attempt> {
  const { revisions, abandoned } = await abandonedRevision(at, helm);
  if (abandoned) throw superseded();
  const number = (revisions.at(-1)?.number ?? 0) + 1;
  const stuckNow = await watchForTrouble(at);
  const lock = new ReleaseLock(at.release);
  await lock.acquire(number);

  let trouble: string | undefined;
  let outdated = false;
  const findTrouble = async (): Promise<string | undefined> => {
    const found = await stuckNow();
    trouble = found ?? trouble;
    return found;
  };
  const run = await start();
  const result = await supervise(
    run,
    () => lock.renew(),
    async () => {
      const stuck = await findTrouble();
      const current = await at.kube.get<AuthStack>(AUTH_STACK, at.object.metadata);
      const edited = current?.metadata.generation !== at.object.metadata.generation;
      // An edit waits its turn, unless this run is getting nowhere and the edit may be the cure.
      outdated ||=
        !current || current.metadata.deletionTimestamp !== undefined || (edited && stuck !== undefined);
      if (outdated) run.tell('stop');
      else if (current && stuck) await showTrouble(at, current, `Helm is waiting. ${stuck}`);
    },
  );

  const written = (await revisionsOf(at.release)).find((revision) => revision.number === number);
  await lock.giveUp({ pending: written !== undefined && isPending(written) });
  if (result.succeeded) return { ...result, recorded: true };
  if (outdated) throw superseded();
  if (result.stopped === 'interrupted')
    throw retry('HelmInterrupted', 'Helm was stopped before it had finished. It will run again.');
  await findTrouble();
  return { ...result, recorded: written !== undefined, trouble };
}

/** Gives the cause if the new revision failed. */
async function deploy(
  at: Installation,
  helm: Helm,
  chartVersion: string,
  wait: boolean,
): Promise<string | undefined> {
  const wish = { chartVersion, values: await safeguardedValues(at), labels: at.stack.marks, wait };
  const attempt = await writeRevision(at, helm, () => helm.upgrade(at.release, wish));
  if (attempt.succeeded) return undefined;
  const cause = causeOf(attempt);
  if (attempt.recorded) return `${cause} ${attempt.trouble ?? ''}`.trim();
  if (attempt.errors.includes('failing loading')) {
    throw retry(
      'ChartUnavailable',
      `The chart's schema refers to the internet: ${cause} Without access to it, set --helm-skip-schema-validation.`,
    );
  }
  if (BAD_VALUES.test(attempt.errors))
    throw stall(
      'ValuesRefused',
      `The chart refuses the values, and nothing was changed: ${cause} Correct the spec.`,
    );
  throw retry('HelmFailed', `Helm could not start on ${at.release.name}, and nothing was changed: ${cause}`);
}

/** The chart keeps Zitadel's settings in hooks, which a rollback leaves as the failed upgrade wrote them. */
async function restoreSettings({ release }: Installation, { hooks }: Revision): Promise<void> {
  for (const object of hooks.flatMap(({ manifest }) => objectsIn(manifest))) {
    const type = [CONFIG_MAP, SECRET].find(({ kind }) => kind === object.kind);
    if (!type || !object.metadata.annotations?.['helm.sh/hook']?.includes('upgrade')) continue;
    await release.kube.apply(type, {
      ...object,
      metadata: { ...object.metadata, namespace: release.namespace },
    });
  }
}

/** Helm never removes hooks. A Secret among them may be the masterkey, and stays. */
async function removeHooks({ release }: Installation, revisions: Revision[]): Promise<void> {
  const hooks = new Map(
    revisions.flatMap(({ hooks }) => hooks.map((hook) => [`${hook.kind}/${hook.name}`, hook])),
  );
  for (const { kind, name } of hooks.values()) {
    const type = [JOB, CONFIG_MAP, ROLE_BINDING, ROLE, SERVICE_ACCOUNT].find(
      (candidate) => candidate.kind === kind,
    );
    if (type) await release.kube.delete(type, { name, namespace: release.namespace });
  }
}

export async function unlockRelease(at: Installation, helm: Helm): Promise<void> {
  const { abandoned } = await abandonedRevision(at, helm);
  if (!abandoned) return;
  await markFailed(at.release, abandoned);
  await new ReleaseLock(at.release).remove();
}

export type HelmWorks = {
  installRelease(at: Installation, chartVersion: string): Promise<void>;
  upgradeRelease(at: Installation, chartVersion: string): Promise<{ failure?: string }>;
  rollBackRelease(at: Installation, revision: number): Promise<void>;
  uninstallRelease(at: Installation): Promise<void>;
};

export const helmWorks = (helm: Helm): HelmWorks => ({
  // It does not wait for the rollout: on a database without its PAT, the login would never start.
  async installRelease(at, chartVersion) {
    const failure = await deploy(at, helm, chartVersion, false);
    if (failure) throw retry('InstallFailed', `The install failed, and will be tried again: ${failure}`);
  },

  upgradeRelease: async (at, chartVersion) => ({ failure: await deploy(at, helm, chartVersion, true) }),

  async rollBackRelease(at, number) {
    const good = (await revisionsOf(at.release)).find((revision) => revision.number === number);
    if (!good) throw superseded();
    await restoreSettings(at, good);
    const attempt = await writeRevision(at, helm, () => helm.rollBack(at.release, number));
    if (!attempt.succeeded)
      throw retry('UndoFailed', `The upgrade failed, and so did the rollback: ${causeOf(attempt)}`);
  },

  // It takes no Lease, which a namespace that is being deleted would refuse. Two uninstalls do no harm.
  async uninstallRelease(at) {
    await removeHooks(at, await revisionsOf(at.release));
    const result = await supervise(await helm.uninstall(at.release), async () => undefined);
    if (!result.succeeded)
      throw retry('HelmFailed', `Helm could not uninstall ${at.release.name}: ${causeOf(result)}`);
    await new ReleaseLock(at.release).remove();
  },
});
