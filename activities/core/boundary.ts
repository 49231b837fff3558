import { setMaxListeners } from 'node:events';
import { Context as ActivityContext } from '@temporalio/activity';
import { ApplicationFailure, CancelledFailure } from '@temporalio/common';
import type { Cause } from '../../src/api/cause.ts';
import { Problem, messageOf, retry } from '../../src/api/problem.ts';
import { HELD_UP, INTERRUPTED, LOOK_AGAIN, SUPERSEDED, type Inputs } from '../../src/api/run.ts';
import { withInputs } from '../../src/clients/kube/tracking.ts';
import { log } from '../../src/clients/log.ts';
import { scrub, withSecrecy } from '../../src/clients/secrecy.ts';
import { TurnedAway } from '../../src/clients/servers.ts';
import { inStep, type RunningStep } from '../../src/clients/step.ts';
import type { Runs } from '../../src/clients/temporal/runs.ts';
import type { Activities } from './module.ts';

// Each is a write to Temporal's database, which steps that queue for a moment should not cause. The limit is 10 s.
const HEARTBEAT_MS = 4000;
const TURNED_AWAY_PAUSE_MS = 1500;
const LONGEST_PAUSE_MS = 10_000;
const SERVER_BACK: Cause = { type: 'Dependency', detail: 'its server answers again' };

type Signaller = Pick<Runs, 'signal'>;

/** The only form in which an error reaches history: scrubbed, with no stack and no cause. */
function failureOf(error: unknown, { inputs, pauseMs }: { inputs?: Inputs; pauseMs?: number }): Error {
  if (error instanceof CancelledFailure) return error;
  if (!(error instanceof Problem))
    log.error({ stack: error instanceof Error && error.stack }, 'An activity broke');
  const { handling, reason, message, pollMs, awaits } =
    error instanceof Problem ? error : retry('InternalError', messageOf(error));
  const failure = ApplicationFailure.create({
    type: reason,
    message: scrub(message),
    nonRetryable: !pauseMs && (handling !== 'retry' || reason === SUPERSEDED || pollMs !== undefined),
    nextRetryDelay: pauseMs,
    category: handling === 'wait' || reason === SUPERSEDED ? 'BENIGN' : undefined,
    details: [{ handling, pollMs, awaits, inputs }],
  });
  failure.stack = '';
  return failure;
}

/** A moment's trouble must not undo a saga, so an effect keeps its attempts. It holds no slot between them. */
function pauseAfter(error: unknown): number | undefined {
  if (error instanceof TurnedAway) return TURNED_AWAY_PAUSE_MS;
  const askedMs = error instanceof Problem && error.handling === 'retry' ? error.pollMs : undefined;
  return askedMs && askedMs <= LONGEST_PAUSE_MS ? askedMs : undefined;
}

/** Runs one attempt, which is over for the clients as soon as Temporal may have given up on it. */
async function attempt<T>(runs: Signaller, heartbeatMs: number, work: () => Promise<T>): Promise<T> {
  const context = ActivityContext.current();
  const { workflowExecution, workflowType, startToCloseTimeoutMs, heartbeatTimeoutMs } = context.info;
  const workflowId = workflowExecution?.workflowId ?? '';
  const over = new AbortController();
  setMaxListeners(0, over.signal);
  const interrupt = (): void =>
    over.abort(retry(INTERRUPTED, 'A step did not finish in time. It will be tried again.'));
  context.cancellationSignal.addEventListener('abort', () => over.abort(context.cancellationSignal.reason));

  const endsAt = Date.now() + startToCloseTimeoutMs;
  let [beatAt, holdUp] = [Date.now(), ''];
  // A process that was frozen runs its timers only after what was waiting to be written.
  const signal = (): AbortSignal => {
    if (Date.now() > Math.min(endsAt, beatAt + (heartbeatTimeoutMs || Infinity))) interrupt();
    return over.signal;
  };
  const beating = setInterval(() => {
    signal();
    beatAt = Date.now();
    if (heartbeatTimeoutMs) context.heartbeat(holdUp || undefined);
  }, heartbeatMs);

  const step: RunningStep = {
    workflowId,
    signal,
    report(text) {
      if (scrub(text) === holdUp) return;
      holdUp = scrub(text);
      runs.signal(workflowId, HELD_UP, holdUp).catch(() => undefined);
    },
    // A job's run passes the signal on, and is there also when the job has ended.
    wake: () =>
      runs.signal(workflowId.replace(new RegExp(`(?<=/.*)/${workflowType}$`), ''), LOOK_AGAIN, SERVER_BACK),
  };
  try {
    return await inStep(step, work);
  } catch (error) {
    const cause: unknown = over.signal.aborted ? over.signal.reason : error;
    interrupt();
    throw cause;
  } finally {
    clearInterval(beating);
  }
}

function wrapEach(
  activities: Activities,
  wrap: (run: () => Promise<unknown>) => Promise<unknown>,
): Activities {
  const wrapped = Object.entries(activities).map(([name, activity]) => [
    name,
    (...args: never[]) => withSecrecy(() => wrap(() => activity(...args))),
  ]);
  return Object.fromEntries(wrapped) as Activities;
}

/** Each returns its value together with the versions of what it read, and so does its failure. */
export function asReads(activities: Activities, runs: Signaller): Activities {
  return wrapEach(activities, async (run) => {
    const inputs: Inputs = {};
    try {
      return { value: await attempt(runs, HEARTBEAT_MS, () => withInputs(inputs, run)), inputs };
    } catch (error) {
      throw failureOf(error, { inputs });
    }
  });
}

/** Each sends heartbeats, so that a dead worker is noticed in seconds however long the effect may take. */
export function asEffects(activities: Activities, runs: Signaller, heartbeatMs = HEARTBEAT_MS): Activities {
  return wrapEach(activities, (run) =>
    attempt(runs, heartbeatMs, run).catch((error: unknown) =>
      Promise.reject(failureOf(error, { pauseMs: pauseAfter(error) })),
    ),
  );
}
