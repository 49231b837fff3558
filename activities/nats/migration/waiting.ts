// How long a migration's steps wait, for an Account's own run and for a failure to pass.
import { digest, fingerprintOf } from '../../../src/api/fingerprint.ts';
import type { Account } from '../../../src/api/nats/account-schema.ts';
import { ACCOUNT, HOLD_ACKNOWLEDGED, annotationOf } from '../../../src/api/nats/kinds.ts';
import type { Move } from '../../../src/api/nats/migration-schema.ts';
import { Problem, required, retry, stall, tried, wait } from '../../../src/api/problem.ts';
import { recordOf, type RunRecord } from '../../../src/api/record.ts';
import { conditionOf } from '../../../src/api/resource.ts';
import { INTERRUPTED, OUTAGES, SUPERSEDED } from '../../../src/api/run.ts';
import { KubeError } from '../../../src/clients/kube/errors.ts';
import { poll } from '../../../src/clients/step.ts';
import { holdOf } from '../../../src/plan/nats/marks.ts';
import { ownHold } from '../../../src/plan/nats/migration-moves.ts';
import type { MigrationContext } from './context.ts';

const ACKNOWLEDGEMENT_MS = 180_000;
const RETRY_PAUSE_MS = 500;
const POLL_MS = 3000;

/** The record of a pass over the Account as it is now, once one has ended. */
export function lastPassOf(account: Account): RunRecord | undefined {
  const last = recordOf(account);
  return last?.self === fingerprintOf(ACCOUNT, account) ? last : undefined;
}

export async function awaitAccount(
  context: MigrationContext,
  move: Move,
  test: (account: Account) => unknown,
): Promise<void> {
  const isOver = (): Promise<unknown> => context.account(move).then((account) => !account || test(account));
  if (await poll(isOver, { timeoutMs: ACKNOWLEDGEMENT_MS })) return;
  throw retry(INTERRUPTED, `Account ${move.name} has not answered. Check that a worker serves it.`);
}

/** Waits until the Account's own run has acted on this migration's mark, or on its removal. */
export const acknowledged = (context: MigrationContext, move: Move): Promise<void> =>
  awaitAccount(context, move, (account) => {
    const hold = holdOf(account);
    if (hold && !ownHold(context.migration, account)) return true;
    if (annotationOf(account, HOLD_ACKNOWLEDGED) === (hold && digest(hold))) return true;
    const { state = 'Ready', reason = '' } = lastPassOf(account) ?? {};
    if (state === 'Ready' || state === 'Reconciling' || OUTAGES.includes(reason)) return false;
    const why = conditionOf(account, state === 'Paused' ? 'Paused' : 'Ready')?.message;
    throw retry('AccountNotReady', `Account ${move.name} cannot follow the migration. ${why}`);
  });

/** An outage of Kubernetes or of the worker says nothing about the migration. A refusal does. */
const isOutage = (problem: Problem): boolean =>
  problem instanceof KubeError ? problem.code !== 403 : [SUPERSEDED, INTERRUPTED].includes(problem.reason);

/**
 * Stalls once the work has been failing for this long. The time is counted here and not by Temporal, so that a worker's
 * absence never looks like a lasting failure. With no time given, it never gives up.
 */
export async function retryFor<T>(seconds: number | undefined, work: () => Promise<T>): Promise<T> {
  const mayPass = (result: T | Problem): result is Problem =>
    result instanceof Problem && result.handling !== 'stall' && !isOutage(result);
  let result = await tried(work);
  const tryAgain = async (): Promise<boolean> => !mayPass((result = await tried(work)));
  if (mayPass(result) && seconds)
    await poll(tryAgain, { timeoutMs: seconds * 1000, everyMs: RETRY_PAUSE_MS });
  if (!mayPass(result)) return required(result);
  throw seconds ? stall(result.reason, result.message) : wait(result.reason, result.message, POLL_MS);
}
