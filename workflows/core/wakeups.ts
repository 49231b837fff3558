import { condition, defineSignal, setHandler, workflowInfo } from '@temporalio/workflow';
import type { Cause } from '../../src/api/cause.ts';
import type { Problem } from '../../src/api/problem.ts';
import { LOOK_AGAIN } from '../../src/api/run.ts';
import { summarise } from './steps.ts';

const FIRST_BACKOFF_MS = 1000;
const LONGEST_BACKOFF_MS = 60_000;
// A dependency wakes its readers; this only covers one that nothing watches.
const WAIT_RECHECK_MS = 300_000;
const LONGEST_REST_MS = 3000;
const FAILURES_BEFORE_REST = 3;
const HISTORY_LIMIT = 1000;

export const lookAgain = defineSignal<[Cause?]>(LOOK_AGAIN);

// Module state belongs to one workflow run.
let signalled = false;
let cause: Cause | undefined;
let byPerson = false;
let forward: (() => void) | undefined;

export function listenForWakeups(): void {
  setHandler(lookAgain, (why) => {
    signalled = true;
    cause ??= why;
    byPerson ||= why?.type === 'Deleted' || why?.type === 'Edited';
    forward?.();
  });
}

export const wakeupPending = (): boolean => signalled;

/** Gives the cause of the first signal since the last call. */
export function clearWakeup(): Cause | undefined {
  const first = cause;
  [signalled, byPerson, cause] = [false, false, undefined];
  return first;
}

export function forwardWakeups(to: (() => void) | undefined): void {
  forward = to;
}

export function historyIsLong(): boolean {
  const { historyLength, continueAsNewSuggested } = workflowInfo();
  return continueAsNewSuggested || historyLength > HISTORY_LIMIT;
}

/** Returns when the problem may have passed: on a signal, or when its class says to look again. */
export async function waitOut(problem: Problem, failures: number): Promise<void> {
  const summary = summarise(problem.message);
  if (problem.handling === 'stall' && !problem.pollMs) return condition(wakeupPending);
  if (problem.handling !== 'retry') {
    await condition(wakeupPending, problem.pollMs ?? WAIT_RECHECK_MS, { summary });
    return;
  }
  const backoffMs = Math.round(Math.min(FIRST_BACKOFF_MS * 1.5 ** (failures - 1), LONGEST_BACKOFF_MS));
  // A failing step may change its own inputs, and the signal for that must not cancel the whole backoff.
  const ownRestMs = failures < FAILURES_BEFORE_REST ? 0 : Math.min(backoffMs / 2, LONGEST_REST_MS);
  const restMs = Math.max(ownRestMs, problem.pollMs ?? 0);
  if (restMs > 0) await condition(() => byPerson && restMs > ownRestMs, restMs, { summary });
  if (restMs < backoffMs) await condition(wakeupPending, backoffMs - restMs, { summary });
}
