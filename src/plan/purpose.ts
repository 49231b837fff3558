import { DELETION_POLICY, deletionPolicyOf, isPaused, isRemoving, type Kind } from '../api/kind.ts';
import type { Plan, Purpose } from '../api/plan.ts';
import { stall } from '../api/problem.ts';
import type { KubeObject } from '../api/resource.ts';
import type { Subject } from '../api/run.ts';
import { blockedBy } from './plan.ts';

/** Which plan an object is due for. Where a pause or a mistyped deletion policy holds up all else, access still ends. */
export function purposeOf(
  { removesWhilePaused }: Kind,
  {
    removing,
    orphan,
    paused,
    unknownPolicy,
  }: Pick<Subject, 'removing' | 'orphan' | 'paused' | 'unknownPolicy'>,
): Purpose {
  if (!removing) return paused ? 'revoke' : 'apply';
  if (orphan) return 'orphan';
  return removesWhilePaused || (!paused && !unknownPolicy) ? 'remove' : 'revoke';
}

export function deletionRefusal(kind: Kind, object: KubeObject): Plan {
  const isStuck = isRemoving(kind, object) && !kind.removesWhilePaused && !isPaused(object, kind);
  if (!isStuck || deletionPolicyOf(object) !== 'unknown') return {};
  const message = `${DELETION_POLICY} is neither "orphan" nor "delete", so nothing was removed. Correct it.`;
  return blockedBy(stall('InvalidAnnotation', message));
}
