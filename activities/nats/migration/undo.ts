import { proofOf, type AccountClaims } from '../../../src/api/nats/claims.ts';
import { HOLD } from '../../../src/api/nats/kinds.ts';
import type { Move } from '../../../src/api/nats/migration-schema.ts';
import { Problem, stall } from '../../../src/api/problem.ts';
import { withRevocations } from '../../../src/plan/nats/account.ts';
import { mergeRevocations, revocationsOf, type Hold } from '../../../src/plan/nats/marks.ts';
import { bindingOf } from '../../../src/plan/nats/selection.ts';
import { findKeys } from '../account-keys.ts';
import { orProblem } from '../services.ts';
import { marking, type MoveAction } from './context.ts';

/** Needs nothing of the target, which may be what failed. The mark stays until the target is clean. */
export const giveBack: MoveAction = {
  forAll: true,
  async act(context, move) {
    const pushed = move.action === 'Move' && move.state !== 'Planned';
    await context.edit(move, async (account) => {
      const hold = context.ownHold(account);
      if (!hold || (pushed && hold.stage === 'returned')) return undefined;
      return marking(pushed ? { ...hold, stage: 'returned' } : null);
    });
    return { state: pushed ? 'Returned' : 'RolledBack' };
  },
  // Only the clients of a fenced account have anything to wait for.
  settle: async (context, move) => (move.fence ? context.acknowledged(move) : undefined),
};

/** The operator key signs this, and the Account's owner can edit the mark. So it must match the digest in status. */
function jwtToRestore(move: Move, { before }: Hold): AccountClaims | undefined {
  if (!move.beforeDigest) return undefined;
  if (before?.sub === move.id && proofOf(before) === move.beforeDigest) return before;
  throw stall(
    'InvalidAnnotation',
    `The annotation ${HOLD} of Account ${move.name} no longer has the JWT that the target had. Restore it, or remove it and clean the target by hand.`,
  );
}

/** Removes only what this migration put there. */
export const cleanTarget: MoveAction = {
  async act(context, move) {
    const account = await context.account(move);
    const hold = context.ownHold(account);
    // Without the mark, this has been done already, or someone has taken the account out of our hands.
    if (!account || !hold) return { state: 'RolledBack' };

    const target = await context.target();
    if (bindingOf(account) !== context.targetUid && (await target.getAccount(move.id))) {
      const before = jwtToRestore(move, hold);
      const keys = hold.copying ? await orProblem(() => findKeys(context.services, account)) : undefined;
      if (keys instanceof Problem && !account.metadata.deletionTimestamp) throw keys;
      if (keys && !(keys instanceof Problem)) {
        await target.withStreams(keys.root, async (streams) => {
          for (const { name } of await streams.list()) await streams.remove(name);
        });
      }
      const revocations = mergeRevocations(before?.nats.revocations, revocationsOf(account));
      await (before
        ? target.putAccount(withRevocations(before, revocations))
        : target.removeAccount(move.id));
    }
    await context.edit(move, async (current) => context.ownHold(current) && marking(null));
    return { state: 'RolledBack' };
  },
};
