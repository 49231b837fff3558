import { Context as ActivityContext } from '@temporalio/activity';
import { ApplicationFailure, CancelledFailure } from '@temporalio/common';
import { Problem, messageOf, retry } from '../../src/api/problem.ts';
import { SUPERSEDED, type Inputs } from '../../src/api/run.ts';
import { withInputs } from '../../src/clients/kube/tracking.ts';
import { log } from '../../src/clients/log.ts';
import { scrub, withSecrecy } from '../../src/clients/secrecy.ts';
import type { Activities } from './module.ts';

// Each is a write to Temporal's database, which steps that queue for a moment should not cause. The limit is 10 s.
const HEARTBEAT_MS = 4000;

/** The only form in which an error reaches history: scrubbed, with no stack and no cause. */
function failureOf(error: unknown, inputs?: Inputs): Error {
  if (error instanceof CancelledFailure) return error;
  if (!(error instanceof Problem))
    log.error({ stack: error instanceof Error && error.stack }, 'An activity broke');
  const { handling, reason, message, pollMs } =
    error instanceof Problem ? error : retry('InternalError', messageOf(error));
  const failure = ApplicationFailure.create({
    type: reason,
    message: scrub(message),
    nonRetryable: handling !== 'retry' || reason === SUPERSEDED,
    category: handling === 'wait' || reason === SUPERSEDED ? 'BENIGN' : undefined,
    details: [{ handling, pollMs, inputs }],
  });
  failure.stack = '';
  return failure;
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
export function asReads(activities: Activities): Activities {
  return wrapEach(activities, async (run) => {
    const inputs: Inputs = {};
    try {
      return { value: await withInputs(inputs, run), inputs };
    } catch (error) {
      throw failureOf(error, inputs);
    }
  });
}

/** Each sends heartbeats, so that a dead worker is noticed in seconds however long the effect may take. */
export function asEffects(activities: Activities, heartbeatMs = HEARTBEAT_MS): Activities {
  return wrapEach(activities, async (run) => {
    const context = ActivityContext.current();
    const heartbeat = setInterval(() => context.heartbeat(), heartbeatMs);
    try {
      return await run();
    } catch (error) {
      throw failureOf(error);
    } finally {
      clearInterval(heartbeat);
    }
  });
}
