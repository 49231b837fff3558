// What clients and activities know of the step that they run in, and the one way each to wait and to lock there.
import { AsyncLocalStorage, AsyncResource } from 'node:async_hooks';
import { bulkhead, type BulkheadPolicy } from 'cockatiel';
import pWaitFor from 'p-wait-for';

export interface RunningStep {
  workflowId: string;
  /** Aborted once the attempt has failed, timed out or been cancelled. */
  signal(): AbortSignal;
  report(text: string): void;
  /** Has the step's run look again. */
  wake(): Promise<void>;
}

const steps = new AsyncLocalStorage<RunningStep | undefined>();

/** Undefined in a command. */
export const runningStep = (): RunningStep | undefined => steps.getStore();

export const inStep = <T>(step: RunningStep, work: () => T): T => steps.run(step, work);

/** For what steps share, such as a connection, and for giving back what an aborted step holds. */
export const outsideStep = <T>(work: () => T): T => steps.run(undefined, work);

/** Before every write that takes no signal: an attempt that is over writes nothing more. */
export const throwIfAborted = (): void => runningStep()?.signal().throwIfAborted();

/** Tells status and the run's details what holds a slow step. */
export const reportHoldUp = (text: string): void => runningStep()?.report(text);

/** The signal is aborted when the time is up, and with the step. */
export async function withDeadline<T>(
  timeoutMs: number,
  work: (signal: AbortSignal) => Promise<T>,
): Promise<T> {
  throwIfAborted();
  // Node collects an AbortSignal.timeout that only AbortSignal.any refers to.
  const deadline = new AbortController();
  const timer = setTimeout(
    () => deadline.abort(new DOMException('no answer in time', 'TimeoutError')),
    timeoutMs,
  );
  const step = runningStep()?.signal();
  try {
    return await work(step ? AbortSignal.any([deadline.signal, step]) : deadline.signal);
  } finally {
    clearTimeout(timer);
  }
}

/** For what cannot be watched. Gives the first truthy answer, or the last one if the time runs out. */
export async function poll<T>(
  check: () => T | Promise<T>,
  { timeoutMs, everyMs = 100 }: { timeoutMs: number; everyMs?: number },
): Promise<T> {
  const deadline = Date.now() + timeoutMs;
  return pWaitFor<T>(
    async () => {
      throwIfAborted();
      const answer = await check();
      return answer || Date.now() >= deadline ? pWaitFor.resolveWith(answer) : false;
    },
    { interval: everyMs },
  );
}

const locks = new Map<string, { queue: BulkheadPolicy; users: number }>();

/** One at a time for each key, within this process. */
export async function exclusively<T>(key: string, work: () => Promise<T>): Promise<T> {
  const lock = locks.get(key) ?? { queue: bulkhead(1, Infinity), users: 0 };
  locks.set(key, lock);
  lock.users++;
  try {
    // A queue runs its tasks in the context of whichever came before.
    return await lock.queue.execute(
      AsyncResource.bind(() => {
        throwIfAborted();
        return work();
      }),
    );
  } finally {
    if (--lock.users === 0) locks.delete(key);
  }
}
