import { retry } from '../api/problem.ts';
import type { Repeated } from '../api/run.ts';

const FREE_TIMES = 3;
const LONGEST_PAUSE_MS = { urgent: 1000, other: 60_000 };
const FORGOTTEN_AFTER_MS = 15_000;

export const notConverging = (): Error =>
  retry('NotConverging', 'A change was accepted but does not stay. Look for another writer.');

/**
 * How often these steps have just run. Steps that are needed again and again, although they succeed, get longer and
 * longer pauses, during which this throws.
 */
export function timesRun(
  last: Repeated | undefined,
  steps: string,
  now: number,
  { urgent = false } = {},
): number {
  if (last?.steps !== steps || last.at > now) return 0;
  const pauseMs =
    last.times < FREE_TIMES
      ? 0
      : Math.min(1000 * 2 ** (last.times - FREE_TIMES), LONGEST_PAUSE_MS[urgent ? 'urgent' : 'other']);
  if (now < last.at + pauseMs) throw notConverging();
  return now < last.at + 2 * pauseMs + FORGOTTEN_AFTER_MS ? last.times : 0;
}
