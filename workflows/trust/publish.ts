import { condition, continueAsNew, sleep } from '@temporalio/workflow';
import type { PublisherEffects } from '../../activities/trust/publisher.ts';
import { wait } from '../../src/api/problem.ts';
import type { Repeated } from '../../src/api/run.ts';
import { summaryOf } from '../../src/plan/plan.ts';
import { timesRun } from '../../src/plan/repeats.ts';
import { attempt } from '../core/failure.ts';
import { outcomeOf, showState } from '../core/pass.ts';
import { effects, useModule } from '../core/steps.ts';
import { clearWakeup, historyIsLong, listenForWakeups, waitOut, wakeupPending } from '../core/wakeups.ts';

// A revocation must not queue behind other tenants' steps, whoever started this run.
const publisher = effects<PublisherEffects>({ priority: { priorityKey: 1 } });

const BATCH_MS = 200;

// Module state belongs to one workflow run. Only writes that nobody has asked for anew are slowed down.
let repeated: Repeated | undefined;

/** True once nothing is left to write or to wait for. */
async function publish(): Promise<boolean> {
  const { steps, pollMs } = await publisher.reviewIssuers('Compare the registrations with what is published');
  const key = JSON.stringify(steps);
  const times = steps.length > 0 ? timesRun(repeated, key, Date.now()) : 0;
  for (const step of steps) {
    const obstacle = await publisher[step.activity](summaryOf(step), step.args);
    if (obstacle) throw wait('ReloadFailed', obstacle, 1000);
  }
  repeated = { steps: key, times: times + 1, at: Date.now() };
  if (pollMs) await condition(wakeupPending, pollMs, { summary: 'Wait for the API server to reload' });
  return steps.length === 0 && !pollMs;
}

/** The only writer of the back end. All its progress is on objects, so a new run goes on from any point. */
export async function publishIssuers(): Promise<void> {
  useModule('trust');
  listenForWakeups();
  for (let failures = 0; ;) {
    if (wakeupPending()) {
      repeated = undefined;
      await sleep(BATCH_MS, { summary: 'Gather further changes' });
    }
    clearWakeup();
    let settled = false;
    const problem = await attempt(async () => (settled = await publish()));
    // No await may come between this test and the return, or a signal could be lost.
    if (settled && !wakeupPending()) return;

    failures = problem ? failures + 1 : 0;
    if (problem) {
      showState(outcomeOf(problem).state, problem.message);
      await attempt(() => publisher.explainIssuerDelay('Tell the waiting owners why', problem.message));
      await waitOut(problem, failures);
    }
    if (historyIsLong()) await continueAsNew();
  }
}
