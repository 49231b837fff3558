// An account's seeds are held until it has gone.
import type { Secret } from '../../api/builtin.ts';
import type { Account } from '../../api/nats/account-schema.ts';
import { isObserved } from '../../api/nats/kinds.ts';
import type { Plan } from '../../api/plan.ts';
import type { Name } from '../../api/resource.ts';
import { inKubernetes } from './steps.ts';

/** Undefined while they are held as they should be. `mark` is the Account's. */
export function seedsToHold(account: Account, secrets: Secret[], mark: string): Name[] | undefined {
  const held = secrets.map(({ metadata }) => metadata).filter(({ finalizers }) => finalizers?.includes(mark));
  if (isObserved(account)) return held.length > 0 ? [] : undefined;
  const isSettled =
    held.length === secrets.length && held.every(({ deletionTimestamp }) => !deletionTimestamp);
  return isSettled ? undefined : secrets.map(({ metadata }) => metadata);
}

/** A Secret from a backup is still held for the Account that it had then, which will never let it go. */
export function planStaleHolds(found: string[], ofAccounts: string[]): Plan {
  const marks = found.filter((mark) => !ofAccounts.includes(mark));
  const target = 'the hold of an Account that is gone on the seeds';
  const release = inKubernetes('releaseStaleNatsSeedHolds', 'delete', target, { args: { marks } });
  return { steps: marks.length > 0 ? [release] : [] };
}

/** A Secret that cannot be patched must not keep an edit from the server. */
export const besideServing = (holds: Plan): Plan => ({
  ...holds,
  steps: holds.steps?.map((step) => ({ ...step, part: 'seeds' })),
});
