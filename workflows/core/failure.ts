import { ApplicationFailure, TimeoutFailure, isCancellation } from '@temporalio/workflow';
import { Problem, messageOf, retry, type Handling } from '../../src/api/problem.ts';
import { INTERRUPTED, type Inputs } from '../../src/api/run.ts';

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
