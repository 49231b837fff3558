import type { AccountClaims } from '../../../src/api/nats/claims.ts';
import { HOLD } from '../../../src/api/nats/kinds.ts';
import type { Move } from '../../../src/api/nats/migration-schema.ts';
import { Problem, stall } from '../../../src/api/problem.ts';
import { proofOf } from '../../../src/clients/nats/jwt.ts';
import { withRevocations } from '../../../src/plan/nats/account.ts';
import { mergeRevocations, revocationsOf, type Hold } from '../../../src/plan/nats/marks.ts';
import { bindingOf } from '../../../src/plan/nats/selection.ts';
import { findKeys } from '../account-keys.ts';
import { orProblem } from '../services.ts';
import { marking, type MoveStep } from './journey.ts';

/** Needs nothing of the target, which may be what failed. The mark stays until the target is clean. */
export const giveBack: MoveStep = {
  // No fence may stay up because another account does not answer.
  batch: Infinity,
  forAll: true,
  async act(journey, move) {
    const pushed = move.action === 'Move' && move.state !== 'Planned';
    await journey.edit(move, async (account) => {
      const hold = journey.ownHold(account);
      if (!hold || (pushed && hold.stage === 'returned')) return undefined;
      return marking(pushed ? { ...hold, stage: 'returned' } : null);
    });
    return { state: pushed ? 'Returned' : 'RolledBack' };
  },
  // Only the clients of a fenced account have anything to wait for.
  settle: async (journey, move) => (move.fence ? journey.acknowledged(move) : undefined),
};

/** The operator key signs this, and the Account's owner can edit the mark. So status must vouch for it. */
function jwtToRestore(move: Move, { before }: Hold): AccountClaims | undefined {
  if (!move.beforeDigest) return undefined;
  if (before?.sub === move.id && proofOf(before) === move.beforeDigest) return before;
  throw stall(
    'InvalidAnnotation',
    `The annotation ${HOLD} of Account ${move.name} no longer has the JWT that the target had. Restore it, or remove it and clean the target by hand.`,
  );
}

/** Removes only what this migration put there. */
export const cleanTarget: MoveStep = {
  async act(journey, move) {
    const account = await journey.account(move);
    const hold = journey.ownHold(account);
    // Without the mark, this has been done already, or someone has taken the account out of our hands.
    if (!account || !hold) return { state: 'RolledBack' };

    const target = await journey.target();
    if (bindingOf(account) !== journey.targetUid && (await target.getAccount(move.id))) {
      const before = jwtToRestore(move, hold);
      const keys = hold.copying ? await orProblem(() => findKeys(journey.services.kube, account)) : undefined;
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
    await journey.edit(move, async (current) => journey.ownHold(current) && marking(null));
    return { state: 'RolledBack' };
  },
};
