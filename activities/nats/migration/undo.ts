import type { AccountClaims } from '../../../src/api/nats/claims.ts';
import type { Move } from '../../../src/api/nats/migration-schema.ts';
import { required, unlessProblem } from '../../../src/api/problem.ts';
import { bindingOf } from '../../../src/plan/nats/marks.ts';
import { jwtToRestore, marking, ownHold, targetUidOf } from '../../../src/plan/nats/migration-moves.ts';
import { tryKeys } from '../account-keys.ts';
import { allStreams, removeStreams } from '../streams.ts';
import type { MigrationContext } from './context.ts';
import { acknowledged } from './waiting.ts';

/** Needs nothing of the target, which may be what failed. The mark stays until the target is clean. */
export async function giveBack(context: MigrationContext, move: Move): Promise<Partial<Move>> {
  const pushed = move.action === 'Move' && move.state !== 'Planned';
  await context.edit(move, async (account) => {
    const hold = ownHold(context.migration, account);
    if (!hold || (pushed && hold.stage === 'returned')) return undefined;
    return marking(pushed ? { ...hold, stage: 'returned' } : null);
  });
  return { state: pushed ? 'Returned' : 'RolledBack' };
}

/** Only the clients of a fenced account have anything to wait for. */
export async function awaitReturn(context: MigrationContext, move: Move): Promise<void> {
  if (move.fence) await acknowledged(context, move);
}

/** Removes only what this migration put there. */
export async function cleanTarget(context: MigrationContext, move: Move): Promise<void> {
  const { services, migration } = context;
  const account = await context.account(move);
  const hold = ownHold(migration, account);
  // Without the mark, this has been done already, or someone has taken the account out of our hands.
  if (!account || !hold) return;

  const target = await context.provider();
  const isServedThere = bindingOf(account) === targetUidOf(migration);
  if (!isServedThere && (await target.getAccount(move.id))) {
    const before = jwtToRestore(move, account, hold);
    const found = hold.copying ? await tryKeys(services, account) : undefined;
    const keys = account.metadata.deletionTimestamp ? unlessProblem(found) : required(found);
    if (keys) await removeStreams(target, move.id, keys, await allStreams(target, move.id, keys));
    await (before ? target.putAccount(before) : target.removeAccount(move.id));
  }
  const isClean = (claims?: AccountClaims): boolean => move.beforeDigest !== undefined || !claims;
  if (!isServedThere) await context.requireOnEveryNode(targetUidOf(migration), move, 'the rollback', isClean);
  await context.edit(move, async (current) => ownHold(migration, current) && marking(null));
}
