import { continueAsNew, sleep } from '@temporalio/workflow';
import type { Cause } from '../../src/api/cause.ts';
import { DELETION_POLICY, PAUSED, runArgumentsOf, type Kind } from '../../src/api/kind.ts';
import { Problem } from '../../src/api/problem.ts';
import type { Name } from '../../src/api/resource.ts';
import { SUPERSEDED, superseded, type Outcome, type State } from '../../src/api/run.ts';
import { event, summaryOf } from '../../src/plan/plan.ts';
import { purposeOf } from '../../src/plan/purpose.ts';
import { converge } from './converge.ts';
import { problemOf } from './failure.ts';
import { Pass, outcomeOf, showState } from './pass.ts';
import { metrics, useModule } from './steps.ts';
import { clearWakeup, historyIsLong, listenForWakeups, waitOut, wakeupPending } from './wakeups.ts';

const RESTARTS_BEFORE_REST = 5;
const REST_MS = 500;

const removed = (reason: string, message: string): Outcome => ({ state: 'Removed', reason, message });

async function work(kind: Kind, pass: Pass): Promise<Outcome> {
  const purpose = purposeOf(kind, pass.subject);
  await converge(pass, purpose);
  if (purpose === 'apply') return { state: 'Ready', ...pass.ready };
  if (purpose === 'remove') return removed('Removed', 'Cleaned up.');
  if (purpose === 'orphan') return removed('Orphaned', 'Let go, with everything that it made left in place.');
  // The annotation that held the deletion up has been corrected since the pass began.
  if (!pass.subject.paused) throw superseded();
  return { state: 'Paused', reason: 'Paused', message: `Paused. Remove ${PAUSED} to resume.` };
}

function withWayOut(problem: Problem): Problem {
  const wayOut = `If the clean-up can never succeed, run authloom orphan on this object, which sets ${DELETION_POLICY}=orphan.`;
  return new Problem({ ...problem.facts, message: `${problem.message} ${wayOut}` });
}

// Module state belongs to one workflow run. A repair may take several passes.
let repairing = false;

/** What a Ready object needs although nothing has changed in the cluster is drift. */
function noteDrift(kind: Kind, pass: Pass, cause?: Cause): void {
  if (cause && cause.type !== 'Dependency')
    repairing = cause.type === 'Drift' || (cause.type === 'Requested' && !!pass.subject.wasReady);
  const repairs = pass.done.filter(({ drift }) => drift ?? repairing);
  if (repairs.length === 0) return;
  pass.note(event('Normal', 'DriftRepaired', `${repairs.map(summaryOf).join('. ')}.`));
  metrics.countDrift(kind.kind);
}

async function makePass(kind: Kind, name: Name, cause?: Cause): Promise<State | Problem> {
  const pass = await Pass.begin(kind, name, cause);
  if (!pass) {
    showState('Removed', 'The object is gone.');
    return 'Removed';
  }
  try {
    const outcome = await work(kind, pass).finally(() => noteDrift(kind, pass, cause));
    await pass.publish(outcome);
    repairing = false;
    return outcome.state;
  } catch (error) {
    const problem = problemOf(error);
    if (problem.reason === SUPERSEDED) {
      if (pass.done.length > 0) await pass.save('Record what the steps have done');
      return problem;
    }
    const deleted = pass.subject.deletedAt !== undefined;
    await pass.publish(outcomeOf(deleted ? withWayOut(problem) : problem));
    return problem;
  }
}

/**
 * The one loop: pass, report, and end once converged with no signal pending. It stays open while it
 * waits, backs off or is stalled, so the open runs are exactly those that need attention.
 */
export async function reconcile(kind: Kind, name: Name): Promise<State> {
  useModule(kind.module);
  listenForWakeups();
  for (let failures = 0, restarts = 0; ;) {
    const result = await makePass(kind, name, clearWakeup()).catch((error: unknown) => {
      // The object could not be read or its status not written, so only the run can tell.
      const problem = problemOf(error);
      showState(outcomeOf(problem).state, problem.message);
      return problem;
    });

    restarts = result instanceof Problem && result.reason === SUPERSEDED ? restarts + 1 : 0;
    if (restarts > RESTARTS_BEFORE_REST) await sleep(REST_MS, { summary: 'The object keeps changing' });

    if (!(result instanceof Problem)) {
      // No await may come between this test and the return, or a signal could be lost.
      if (!wakeupPending()) return result;
      failures = 0;
    } else if (result.reason !== SUPERSEDED) {
      failures = result.handling === 'retry' ? failures + 1 : 0;
      await waitOut(result, failures);
    }
    // A new run starts with a pass, so a pending signal is not lost.
    if (historyIsLong()) await continueAsNew(...runArgumentsOf(kind, name));
  }
}
