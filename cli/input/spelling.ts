import { closestMatch } from 'leven';

const MOST_SLIPS = 2;

/** The name that was probably meant, if one is a slip or two away. */
export function nearest(typed: string, names: string[]): string | undefined {
  const lowered = names.map((name) => name.toLowerCase());
  const maxDistance = Math.min(MOST_SLIPS, Math.floor(typed.length / 3));
  const found = closestMatch(typed.toLowerCase(), lowered, { maxDistance });
  return names.find((name) => name.toLowerCase() === found);
}
