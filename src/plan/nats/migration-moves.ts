// What a migration's steps make of one Account.
import type { Account } from '../../api/nats/account-schema.ts';
import { proofOf, type AccountClaims } from '../../api/nats/claims.ts';
import { ACCOUNT_SIGNER, BINDING, FORMER_SYSTEMS, HOLD, MIGRATIONS_DONE } from '../../api/nats/kinds.ts';
import type { Migration, Move } from '../../api/nats/migration-schema.ts';
import { stall } from '../../api/problem.ts';
import { withRevocations } from './account.ts';
import {
  bindingOf,
  formerSystemsOf,
  holdOf,
  mergeRevocations,
  migrationsDoneOf,
  revocationsOf,
  type Hold,
} from './marks.ts';
import { copiedMark } from './migration-source.ts';
import { identityOf } from './migration.ts';

export type Marks = Partial<Record<'labels' | 'annotations', Record<string, string | null | undefined>>>;

export const marking = (hold: Hold | null): Marks => ({
  annotations: { [HOLD]: hold && JSON.stringify(hold) },
});

export const targetUidOf = ({ status }: Migration): string => status?.target?.uid ?? '';

export function ownHold(migration: Migration, account?: Account): Hold | undefined {
  const hold = account && holdOf(account);
  return hold?.uid === migration.metadata.uid ? hold : undefined;
}

/** An Account that names the target of a relabelling may bind itself, and is then where it should be. */
export const isInPlace = (migration: Migration, move: Move, account: Account): boolean =>
  bindingOf(account) === move.from ||
  (move.action === 'Relabel' && bindingOf(account) === targetUidOf(migration));

export const accountChanged = ({ name }: Move): Error =>
  stall('AccountChanged', `Account ${name} was deleted or relabelled during the migration. Run it again.`);

export function doneMark(migration: Migration, account: Account): Record<string, string> | undefined {
  const [done, identity] = [migrationsDoneOf(account), identityOf(migration)];
  return done.includes(identity) ? undefined : { [MIGRATIONS_DONE]: [...done, identity].join() };
}

/**
 * One write binds the Account to the target and lets it go, even if someone has removed the mark. But another migration
 * may have taken it further by now, and the copy on our target is then stale.
 */
export function switchMarks(
  migration: Migration,
  move: Move,
  account: Account,
  signer?: string,
): Marks | undefined {
  if (!ownHold(migration, account) && bindingOf(account) !== move.from) return undefined;
  const former = new Set([...formerSystemsOf(account), ...(move.action === 'Move' ? [move.from] : [])]);
  former.delete(targetUidOf(migration));
  return {
    labels: { [BINDING]: targetUidOf(migration), [ACCOUNT_SIGNER]: signer },
    annotations: {
      [HOLD]: null,
      [FORMER_SYSTEMS]: [...former].join() || null,
      ...doneMark(migration, account),
      ...copiedMark(account, targetUidOf(migration), move),
    },
  };
}

/** What a rollback leaves on the target: the JWT that it had before, if any, with every revocation since. */
export function jwtToRestore(move: Move, account: Account, { before }: Hold): AccountClaims | undefined {
  if (!move.beforeDigest) return undefined;
  // The operator key signs this, and the Account's owner can edit the mark. So it must match the digest in status.
  if (before?.sub === move.id && proofOf(before) === move.beforeDigest)
    return withRevocations(before, mergeRevocations(before.nats.revocations, revocationsOf(account)));
  throw stall(
    'InvalidAnnotation',
    `The annotation ${HOLD} of Account ${move.name} no longer has the JWT that the target had. Restore it, or remove it and clean the target by hand.`,
  );
}
