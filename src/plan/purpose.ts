import { DELETION_POLICY, deletionPolicyOf, isPaused, isRemoving, type Kind } from '../api/kind.ts';
import type { Plan, Purpose } from '../api/plan.ts';
import { stall } from '../api/problem.ts';
import type { KubeObject } from '../api/resource.ts';
import type { Subject } from '../api/run.ts';
import { blockedBy } from './plan.ts';

/** What an object's deletion, pause and deletion policy ask for. */
type Wish = Pick<Subject, 'removing' | 'orphan' | 'paused' | 'unknownPolicy'>;

export const wishOf = (kind: Kind, object: KubeObject): Wish => ({
  paused: isPaused(object, kind),
  orphan: deletionPolicyOf(object) === 'orphan',
  unknownPolicy: deletionPolicyOf(object) === 'unknown' || undefined,
  removing: isRemoving(kind, object),
});

/** Which plan an object is due for. Where a pause or a mistyped deletion policy holds up all else, access still ends. */
export function purposeOf(
  { removesWhilePaused }: Kind,
  { removing, orphan, paused, unknownPolicy }: Wish,
): Purpose {
  if (!removing) return paused ? 'revoke' : 'apply';
  if (orphan) return 'orphan';
  return removesWhilePaused || (!paused && !unknownPolicy) ? 'remove' : 'revoke';
}

export function deletionRefusal(kind: Kind, object: KubeObject): Plan {
  const { removing, paused, unknownPolicy } = wishOf(kind, object);
  if (!removing || !unknownPolicy || paused || kind.removesWhilePaused) return {};
  const message = `${DELETION_POLICY} is neither "orphan" nor "delete", so nothing was removed. Correct it.`;
  return blockedBy(stall('InvalidAnnotation', message));
}
