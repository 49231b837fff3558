import { condition, continueAsNew, patched, sleep } from '@temporalio/workflow';
import type { RegistrationReads, WriterEffects } from '../../activities/trust/registration.ts';
import { judgeReload, reloadFrom, type Reload } from '../../src/plan/trust/reload.ts';
import { attempt } from '../core/failure.ts';
import { outcomeOf, showState } from '../core/pass.ts';
import { effects, reads, useModule } from '../core/steps.ts';
import { clearWakeup, historyIsLong, listenForWakeups, waitOut, wakeupPending } from '../core/wakeups.ts';

const { observeIssuerReload } = reads<RegistrationReads>();
const { reviewIssuers, probeIssuers, writeIssuers, isolateIssuers, explainIssuerDelay } =
  effects<WriterEffects>();

const BATCH_MS = 200;
const TRIAL_POLL_MS = 2000;
const CLOSE_WATCH_MS = 25_000;

interface Progress {
  reload?: Reload;
  /** The server showed neither success nor failure, so it is not waited for again until the next write. */
  unseen?: boolean;
  /** A write failed. It may have happened all the same, and a removal leaves no other trace. */
  doubtful?: boolean;
  /** A mirror is on trial. */
  trying?: boolean;
}

/** Additions wait for the reload under way, which batches them and keeps its suspects few. Removals never wait. */
async function publish(progress: Progress): Promise<void> {
  const options = { additions: !progress.reload };
  const review = await reviewIssuers('Compare the registrations with what is published', options);
  const { put, remove, lagMs } = review;
  progress.trying = review.trying;
  if (put + remove === 0) {
    if (progress.doubtful && review.lags && patched('follow-doubtful-write'))
      progress.reload = reloadFrom(Date.now(), lagMs);
    if (review.awaitsReload && !progress.unseen) progress.reload ??= reloadFrom(Date.now(), lagMs);
    progress.doubtful = false;
    return;
  }
  if (review.loadsAsOne) await probeIssuers('Leave out the issuers that would fail the reload', options);
  progress.doubtful = true;
  const { awaitsReload } = await writeIssuers(`Write ${put} and remove ${remove} of the issuers`, options);

  progress.doubtful = false;
  progress.reload = awaitsReload ? reloadFrom(Date.now(), lagMs) : undefined;
  progress.unseen = false;
}

/** Returns when the reload has ended, or there is something new to look at. */
async function follow(progress: Progress, reload: Reload): Promise<void> {
  do {
    const seen = await observeIssuerReload('See which file the API server runs');
    const { verdict, ...judged } = judgeReload(progress.reload ?? reload, seen, Date.now());
    if (verdict === 'failed') {
      const { obstacle } = await isolateIssuers('The reload failed: look for the cause');
      if (obstacle) showState('Waiting', obstacle);
      progress.reload = reloadFrom(Date.now(), reload.lagMs);
      return;
    }
    progress.reload = verdict ? undefined : judged;
    progress.unseen = verdict === 'unseen';
    if (verdict) return;
    const pollMs = Date.now() - reload.since < CLOSE_WATCH_MS ? 1000 : 5000;
    await condition(wakeupPending, pollMs, { summary: 'Wait for the API server to reload' });
  } while (!wakeupPending());
}

/** The only writer of the back end. It ends once that matches the registrations and the API server has it. */
export async function publishIssuers(progress: Progress = {}): Promise<void> {
  useModule('trust');
  listenForWakeups();
  for (let failures = 0; ;) {
    if (wakeupPending()) await sleep(BATCH_MS, { summary: 'Gather further changes' });
    clearWakeup();
    let settled = false;
    const problem = await attempt(async () => {
      await publish(progress);
      if (progress.trying)
        await condition(wakeupPending, TRIAL_POLL_MS, {
          summary: 'Wait for the API server to try the mirror',
        });
      else if (progress.reload) await follow(progress, progress.reload);
      else settled = true;
    });
    // No await may come between this test and the return, or a signal could be lost.
    if (settled && !wakeupPending()) return;

    failures = problem ? failures + 1 : 0;
    if (problem) {
      showState(outcomeOf(problem).state, problem.message);
      await attempt(() => explainIssuerDelay('Tell the waiting owners why', problem.message));
      await waitOut(problem, failures);
    }
    if (historyIsLong()) await continueAsNew(progress);
  }
}
