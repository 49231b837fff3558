import type { Kind } from '../api/kind.ts';
import type { Purpose } from '../api/plan.ts';
import type { Subject } from '../api/run.ts';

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
