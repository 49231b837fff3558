import ms, { type StringValue } from 'ms';
import { stall, type Problem } from './problem.ts';
import { describe, type KubeObject } from './resource.ts';

/** How long a credential works after its successor is stored. */
export const ROTATE_OVERLAP = 'authloom.io/rotate-overlap';

const DEFAULT_OVERLAP = '1h';
const LONGEST_OVERLAP = '365d';

/** `30m`, `12h` or `0`, in milliseconds. Any other bare number is refused: its unit would be a guess. */
export function parseDuration(text: string): number | undefined {
  if (text === '0') return 0;
  return /^\d+(\.\d+)?[smhd]$/.test(text) ? ms(text as StringValue) : undefined;
}

/** A bad value is reported and the default applies, so that a slip never keeps an old credential alive. */
export function overlapOf(object: KubeObject): { overlapMs: number; problem?: Problem } {
  const overlapMs = parseDuration(object.metadata.annotations?.[ROTATE_OVERLAP]?.trim() ?? DEFAULT_OVERLAP);
  if (overlapMs !== undefined && overlapMs <= ms(LONGEST_OVERLAP)) return { overlapMs };
  const problem = stall(
    'InvalidAnnotation',
    `The annotation ${ROTATE_OVERLAP} of ${describe(object, object.metadata)} must be 0 or a duration such as 90s, 30m, 12h or 7d, of at most ${LONGEST_OVERLAP}. Correct it. Until then ${DEFAULT_OVERLAP} applies.`,
  );
  return { overlapMs: ms(DEFAULT_OVERLAP), problem };
}
