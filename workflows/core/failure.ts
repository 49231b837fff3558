import { ApplicationFailure, TimeoutFailure, isCancellation } from '@temporalio/workflow';
import { Problem, messageOf, retry, type Handling } from '../../src/api/problem.ts';
import { INTERRUPTED, SUPERSEDED, type Inputs } from '../../src/api/run.ts';

export interface FailureDetails {
  handling?: Handling;
  pollMs?: number;
  awaits?: string;
  inputs?: Inputs;
}

/** Temporal wraps what an activity or a child threw; the useful part is the innermost. */
export function rootOf(error: unknown): unknown {
  const isRoot = error instanceof ApplicationFailure || error instanceof TimeoutFailure;
  return !isRoot && error instanceof Error && error.cause ? rootOf(error.cause) : error;
}

export function detailsOf<Details extends FailureDetails = FailureDetails>(error: unknown): Partial<Details> {
  const root = rootOf(error);
  return (root instanceof ApplicationFailure && (root.details?.[0] as Details | undefined)) || {};
}

/** Any error as one of the three classes. Cancellation is no problem, and is thrown on. */
export function problemOf(error: unknown): Problem {
  if (error instanceof Problem) return error;
  if (isCancellation(error)) throw error;
  const root = rootOf(error);
  if (root instanceof TimeoutFailure) {
    return retry(
      INTERRUPTED,
      'A step did not finish in time, or its worker stopped. It will be tried again.',
    );
  }
  if (!(root instanceof ApplicationFailure)) return retry('InternalError', messageOf(root));
  const { handling = 'retry', pollMs, awaits } = detailsOf(root);
  return new Problem({
    handling,
    pollMs,
    awaits,
    reason: root.type ?? 'InternalError',
    message: root.message,
  });
}

/** For a part of a procedure whose trouble must not stop the rest. */
export async function attempt(work: () => Promise<unknown>): Promise<Problem | undefined> {
  try {
    await work();
    return undefined;
  } catch (error) {
    return problemOf(error);
  }
}

// OLD: goes with the old loop.
const RETRY_BESIDE_OTHERS_MS = 10_000;

/** Runs every part although an earlier one had a problem, then throws the first problem. */
export async function independently(...parts: (() => Promise<unknown>)[]): Promise<void> {
  const problems: Problem[] = [];
  for (const part of parts) {
    const problem = await attempt(part);
    if (problem?.reason === SUPERSEDED) throw problem;
    if (problem) problems.push(problem);
  }
  const [first] = problems;
  if (!first) return;
  // The later problems must not sleep as long as the first would.
  const polls = problems.flatMap(({ handling, pollMs }) =>
    handling === 'retry' ? RETRY_BESIDE_OTHERS_MS : (pollMs ?? []),
  );
  throw new Problem({ ...first.facts, pollMs: polls.length > 0 ? Math.min(...polls) : undefined });
}
