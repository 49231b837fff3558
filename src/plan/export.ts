// What every export has in common: its result, and names for what it prints.
import { digest } from '../api/fingerprint.ts';
import { ADOPT } from '../api/kind.ts';
import type { Manifest } from '../api/resource.ts';

export interface Exported {
  manifests: Manifest[];
  /** What has no manifest, or is not in its manifest, and why. */
  omissions: string[];
  /** What the user has to do before applying them. */
  preparations?: string[];
}

export interface ExportOptions {
  namespace: string;
  /** Deleting a resource is to delete its thing. */
  own?: boolean;
}

export const adoptionMark = ({ own }: ExportOptions): Record<string, string> =>
  own ? { [ADOPT]: 'true' } : {};

/** So that a name also fits into a label. */
const LONGEST_NAME = 63;
const SUFFIX_LENGTH = 6;

/** Empty for a text with no Latin letter and no digit. */
export const slugOf = (text: string): string =>
  text
    .normalize('NFKD')
    .replace(/\p{M}/gu, '')
    .toLowerCase()
    .replaceAll('ß', 'ss')
    .split(/[^a-z0-9]+/)
    .filter(Boolean)
    .join('-');

export interface Nameless {
  /** Tells it from every other, and never changes. */
  identity: string;
  /** What it would like to be called, the best first. */
  wishes: string[];
}

function suffixed(stem: string, identity: string, attempt: number): string {
  const start = stem.slice(0, LONGEST_NAME - SUFFIX_LENGTH - 1).replace(/-$/, '');
  return `${start}-${digest([identity, attempt]).slice(0, SUFFIX_LENGTH)}`;
}

/**
 * A valid name for each, by identity. A wish that two share is granted to neither, so the order in which they were found
 * decides nothing. `taken` are the names that applying a manifest would overwrite.
 */
export function namesFor(
  all: Nameless[],
  fallback: string,
  taken: Iterable<string> = [],
): Map<string, string> {
  const [names, used] = [new Map<string, string>(), new Set(taken)];
  const grant = (identity: string, name: string): void => void (names.set(identity, name), used.add(name));
  const open = (): Nameless[] => all.filter(({ identity }) => !names.has(identity));

  for (let rank = 0; open().some(({ wishes }) => rank < wishes.length); rank++) {
    const wished = open().map(({ identity, wishes }) => [identity, slugOf(wishes[rank] ?? '')] as const);
    const counts = new Map<string, number>();
    for (const [, name] of wished) counts.set(name, (counts.get(name) ?? 0) + 1);
    for (const [identity, name] of wished)
      if (name && name.length <= LONGEST_NAME && counts.get(name) === 1 && !used.has(name))
        grant(identity, name);
  }
  for (const { identity, wishes } of open().sort((a, b) => (a.identity < b.identity ? -1 : 1))) {
    const stem = slugOf(wishes[0] ?? '') || slugOf(fallback);
    let attempt = 0;
    while (used.has(suffixed(stem, identity, attempt))) attempt++;
    grant(identity, suffixed(stem, identity, attempt));
  }
  return names;
}
