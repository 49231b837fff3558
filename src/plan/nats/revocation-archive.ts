// The revocations in an Account's status. Annotations hold 256 kB together, a third of what a JWT can.
import type { AccountStatus } from '../../api/nats/account-schema.ts';
import type { Revocations } from '../../api/nats/claims.ts';
import type { KubeObject } from '../../api/resource.ts';

export interface Entry {
  upTo: number;
  /** When the last JWT that it refuses expires. Absent if one never does, or if that is not known. */
  expiresAt?: number;
}

export type Entries = Record<string, Entry>;

export const timesOf = (entries: Entries): Revocations =>
  Object.fromEntries(Object.entries(entries).map(([key, { upTo }]) => [key, upTo]));

/** Lines of text, since the API server would list each key of a map once more in `managedFields`. */
export const archiveText = (entries: Entries): string =>
  Object.entries(entries)
    .map(([key, { upTo, expiresAt }]) => [key, upTo, expiresAt ?? []].flat().join(' '))
    .join('\n');

export const archiveTextOf = ({ status }: KubeObject): string =>
  (status as AccountStatus | undefined)?.revocations ?? '';

export function archiveOf(account: KubeObject): Entries {
  const entries: Entries = {};
  const text = archiveTextOf(account);
  for (const [, key = '', upTo, expiresAt] of text.matchAll(/^(\*|U\w+) (-?\d+)(?: (\d+))?$/gm))
    entries[key] = { upTo: Number(upTo), expiresAt: expiresAt ? Number(expiresAt) : undefined };
  return entries;
}
