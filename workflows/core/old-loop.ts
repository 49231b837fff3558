import { continueAsNew } from '@temporalio/workflow';
import { DELETION_POLICY, PAUSED } from '../../src/api/kind.ts';
import { Problem, stall } from '../../src/api/problem.ts';
import type { Name } from '../../src/api/resource.ts';
import { SUPERSEDED, type Outcome, type State } from '../../src/api/run.ts';
import { problemOf } from './failure.ts';
import { Pass, outcomeOf, showState, type Served } from './pass.ts';
import { useModule } from './steps.ts';
import { clearWakeup, historyIsLong, listenForWakeups, waitOut, wakeupPending } from './wakeups.ts';

/** All that a kind adds to the loop. Each procedure returns when it is done and throws a Problem when it is not. */
export interface Reconciler<Status extends object = object> extends Served {
  apply(pass: Pass<Status>): Promise<void>;
  /** Runs on deletion, before the finalizer goes. */
  remove?(pass: Pass<Status>): Promise<void>;
  /** Runs in place of `remove` when the object is to leave its work behind. */
  orphan?(pass: Pass<Status>): Promise<void>;
  /** Runs where a pause or a stalled deletion holds up all else: neither may outlast another namespace's consent. */
  withdraw?(pass: Pass<Status>): Promise<void>;
  /** For a removal that takes access away, which a pause must not hold up. */
  removesWhilePaused?: boolean;
}

const removed = (reason: string, message: string): Outcome => ({ state: 'Removed', reason, message });

async function work<Status extends object>(
  reconciler: Reconciler<Status>,
  pass: Pass<Status>,
): Promise<Outcome> {
  const { removing, orphan, paused, unknownPolicy, usesShared } = pass.subject;
  const withdraw = async (): Promise<void> => (usesShared ? reconciler.withdraw?.(pass) : undefined);
  if (removing && orphan) {
    await reconciler.orphan?.(pass);
    return removed('Orphaned', 'Let go, with everything that it made left in place.');
  }
  if (paused && !(removing && reconciler.removesWhilePaused)) {
    await withdraw();
    return { state: 'Paused', reason: 'Paused', message: `Paused. Remove ${PAUSED} to resume.` };
  }
  if (removing) {
    if (unknownPolicy && !reconciler.removesWhilePaused) {
      await withdraw();
      const message = `${DELETION_POLICY} is neither "orphan" nor "delete", so nothing was removed. Correct it.`;
      throw stall('InvalidAnnotation', message);
    }
    await reconciler.remove?.(pass);
    return removed('Removed', 'Cleaned up.');
  }
  await reconciler.apply(pass);
  return { state: 'Ready', ...pass.ready };
}

function withWayOut(problem: Problem): Problem {
  const wayOut = `If the clean-up can never succeed, run authloom orphan on this object, which sets ${DELETION_POLICY}=orphan.`;
  return new Problem({ ...problem.facts, message: `${problem.message} ${wayOut}` });
}

async function makePass<Status extends object>(
  reconciler: Reconciler<Status>,
  name: Name,
): Promise<State | Problem> {
  const pass = await Pass.begin<Status>(reconciler, name);
  if (!pass) {
    showState('Removed', 'The object is gone.');
    return 'Removed';
  }
  try {
    const outcome = await work(reconciler, pass);
    await pass.publish(outcome);
    return outcome.state;
  } catch (error) {
    const problem = problemOf(error);
    if (problem.reason === SUPERSEDED) return problem;
    const deleted = pass.subject.deletedAt !== undefined;
    await pass.publish(outcomeOf(deleted ? withWayOut(problem) : problem));
    return problem;
  }
}

/**
 * The one loop: pass, report, and end once converged with no signal pending. It stays open while it
 * waits, backs off or is stalled, so the open runs are exactly those that need attention.
 */
export async function reconcile<Status extends object>(
  name: Name,
  reconciler: Reconciler<Status>,
): Promise<State> {
  useModule(reconciler.kind.module);
  listenForWakeups();
  for (let failures = 0; ;) {
    clearWakeup();
    const result = await makePass(reconciler, name).catch((error: unknown) => {
      // The object could not be read or its status not written, so only the run can tell.
      const problem = problemOf(error);
      showState(outcomeOf(problem).state, problem.message);
      return problem;
    });

    if (!(result instanceof Problem)) {
      // No await may come between this test and the return, or a signal could be lost.
      if (!wakeupPending()) return result;
      failures = 0;
    } else if (result.reason !== SUPERSEDED) {
      failures = result.handling === 'retry' ? failures + 1 : 0;
      await waitOut(result, failures);
    }
    // A new run starts with a pass, so a pending signal is not lost.
    if (historyIsLong()) await continueAsNew(name);
  }
}
