// Watches over one run of Helm.
import { AUTH_STACK } from '../../src/api/authstack/kinds.ts';
import { isPending } from '../../src/api/authstack/release.ts';
import { messageOf, retry } from '../../src/api/problem.ts';
import { superseded } from '../../src/api/run.ts';
import type { HelmRun } from '../../src/clients/helm/helm.ts';
import { ReleaseLock } from '../../src/clients/helm/lock.ts';
import type { GuardResult } from '../../src/clients/helm/protocol.ts';
import { revisionsOf } from '../../src/clients/helm/records.ts';
import { log } from '../../src/clients/log.ts';
import { scrub } from '../../src/clients/secrecy.ts';
import { outsideStep, poll, reportHoldUp } from '../../src/clients/step.ts';
import { abandonedRevision } from '../../src/plan/authstack/release.ts';
import { stopsHelm, troubleSince, workloadUids } from '../../src/plan/authstack/serving.ts';
import type { Installation } from './installation.ts';

const LOOK_EVERY_MS = 1500;

/** Repeats `work` until Helm has ended. */
function whileRunning(run: HelmRun, work: () => Promise<unknown>): void {
  const once = async (): Promise<boolean> => {
    if (!run.ended)
      await work().catch((error: unknown) => log.debug(`While Helm runs: ${scrub(messageOf(error))}`));
    return run.ended;
  };
  // It throws only when the step is over, which stops Helm too.
  poll(once, { timeoutMs: Infinity, everyMs: LOOK_EVERY_MS }).catch(() => undefined);
}

/** Helm goes on only as long as `renew` succeeds. It is renewed after an abort too, until Helm is gone. */
export function keepAlive(run: HelmRun, renew?: () => Promise<void>): Promise<GuardResult> {
  outsideStep(() =>
    whileRunning(run, async () => {
      await renew?.();
      run.tell('go on');
    }),
  );
  return run.result;
}

interface Attempt extends GuardResult {
  /** False if Helm gave up before it wrote anything. */
  recorded: boolean;
  /** The last thing that was stuck. */
  trouble?: string;
}

/** Runs a command that writes a revision, under the release's lock. */
export async function writeRevision(at: Installation, start: () => Promise<HelmRun>): Promise<Attempt> {
  const { abandoned, last, earlier } = await at.ask((seen) => ({
    abandoned: abandonedRevision(seen),
    last: seen.revisions().at(-1)?.number ?? 0,
    earlier: workloadUids(seen),
  }));
  if (abandoned) throw superseded();
  const lock = new ReleaseLock(at.release);
  await lock.acquire(last + 1);

  let trouble: string | undefined;
  let outdated = false;
  const findTrouble = async (): Promise<string | undefined> => {
    const found = await at.ask((seen) => troubleSince(seen, earlier));
    trouble = found ?? trouble;
    return found;
  };
  const run = await start();
  whileRunning(run, async () => {
    const stuck = await findTrouble();
    const current = await at.kube.get(AUTH_STACK, at.object.metadata);
    if (run.ended) return;
    outdated ||= stopsHelm(at.object, current, stuck !== undefined);
    if (outdated) run.tell('stop');
    else reportHoldUp(stuck ?? '');
  });
  const result = await keepAlive(run, () => lock.renew());

  const written = await outsideStep(async () => {
    const revision = (await revisionsOf(at.release)).find(({ number }) => number === last + 1);
    await lock.giveUp({ pending: revision !== undefined && isPending(revision) });
    return revision;
  });
  if (result.succeeded) return { ...result, recorded: true };
  if (outdated) throw superseded();
  if (result.stopped === 'interrupted')
    throw retry('HelmInterrupted', 'Helm was stopped before it had finished. It will run again.');
  await findTrouble();
  return { ...result, recorded: written !== undefined, trouble };
}
