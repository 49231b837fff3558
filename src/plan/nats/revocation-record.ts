// How an Account's record of revocations changes. New entries go to its annotation, and from there to its status.
import type { Account } from '../../api/nats/account-schema.ts';
import type { Revocations } from '../../api/nats/claims.ts';
import {
  REVOCATIONS_ARCHIVED,
  REVOCATION_EXPIRIES,
  REVOKED_USERS,
  annotationOf,
} from '../../api/nats/kinds.ts';
import { isMap } from '../status.ts';
import { FEW_REVOCATIONS, annotatedRevocationsOf, jsonIn, revocationText } from './marks.ts';
import { archiveOf, archiveText, timesOf, type Entries, type Entry } from './revocation-archive.ts';

// Of the 262,144 bytes that all annotations may have. The rest is for the run record and for new entries.
const CROWDED_BYTES = 200_000;
/** An entry outlasts its creds by this, for a server whose clock is behind. */
export const EXPIRY_SLACK_SECONDS = 30;

export interface RevocationRecord {
  annotated: Entries;
  /** Its `*` is that of a fold, which nobody can take back. */
  archived: Entries;
}

const filtered = (entries: Entries, keep: (entry: Entry, key: string) => boolean): Entries =>
  Object.fromEntries(Object.entries(entries).filter(([key, entry]) => keep(entry, key)));

export const hasExpired = ({ expiresAt = Infinity }: Pick<Entry, 'expiresAt'>, now: number): boolean =>
  expiresAt + EXPIRY_SLACK_SECONDS <= now;

export function mergeEntries(...lists: Entries[]): Entries {
  const merged: Entries = {};
  for (const [key, entry] of lists.flatMap((list) => Object.entries(list))) {
    const known = merged[key] ?? entry;
    const expiresAt = known.expiresAt && entry.expiresAt && Math.max(known.expiresAt, entry.expiresAt);
    merged[key] = { upTo: Math.max(known.upTo, entry.upTo), expiresAt };
  }
  return merged;
}

export function revocationRecordOf(account: Account): RevocationRecord {
  const expiries = jsonIn(annotationOf(account, REVOCATION_EXPIRIES) ?? '{}');
  const annotated = Object.entries(annotatedRevocationsOf(account)).map(([key, upTo]): [string, Entry] => {
    const [time, expiresAt] = (isMap(expiries) ? [expiries[key]].flat() : []) as unknown[];
    // An entry whose time someone has changed may be meant for other creds.
    const isKnown = time === upTo && key !== '*' && Number.isSafeInteger(expiresAt) && Number(expiresAt) > 0;
    return [key, { upTo, expiresAt: isKnown ? Number(expiresAt) : undefined }];
  });
  return { annotated: Object.fromEntries(annotated), archived: archiveOf(account) };
}

export const entriesOf = ({ annotated, archived }: RevocationRecord): Entries =>
  mergeEntries(archived, annotated);

/** The annotation's `*` does not count, since whoever wrote it may remove it again. */
export function isOnRecord({ annotated, archived }: RevocationRecord, key: string, needed: Entry): boolean {
  const lasts = ({ expiresAt = Infinity }: Entry): number => expiresAt;
  return [annotated[key], archived[key], archived['*']].some(
    (entry) => entry && entry.upTo >= needed.upTo && lasts(entry) >= lasts(needed),
  );
}

export const withEntries = (record: RevocationRecord, added: Entries): RevocationRecord => ({
  ...record,
  annotated: mergeEntries(record.annotated, added),
});

/** Those from a server or another Account, which come without their expiry. */
export function withKnown(record: RevocationRecord, revocations: Revocations): RevocationRecord {
  const lacking = Object.entries(revocations).filter(
    ([key, upTo]) => !isOnRecord(record, key, { upTo, expiresAt: 0 }),
  );
  return withEntries(record, Object.fromEntries(lacking.map(([key, upTo]) => [key, { upTo }])));
}

export const expiredIn = (record: RevocationRecord, now: number): Revocations =>
  timesOf(filtered(entriesOf(record), (entry) => hasExpired(entry, now)));

export function without({ annotated, archived }: RevocationRecord, ended: Revocations): RevocationRecord {
  const stays = ({ upTo }: Entry, key: string): boolean => upTo > (ended[key] ?? -Infinity);
  return { annotated: filtered(annotated, stays), archived: filtered(archived, stays) };
}

/** One revocation of everyone takes the place of all entries up to its time. */
export function folded({ annotated, archived }: RevocationRecord, upTo: number): RevocationRecord {
  const stays = (entry: Entry, key: string): boolean => key === '*' || entry.upTo > upTo;
  return {
    annotated: filtered(annotated, stays),
    archived: mergeEntries(filtered(archived, stays), { '*': { upTo } }),
  };
}

/** What to write. Null takes a thing off. */
export function storedForm(
  account: Account,
  { annotated, archived }: RevocationRecord,
): { annotations: Record<string, string | null>; archive: string | null } {
  const expiries = Object.entries(annotated).flatMap(([key, { upTo, expiresAt }]) =>
    expiresAt ? [[key, [upTo, expiresAt]]] : [],
  );
  const annotations = {
    [REVOKED_USERS]: revocationText(account, timesOf(annotated)),
    [REVOCATION_EXPIRIES]: expiries.length > 0 ? JSON.stringify(Object.fromEntries(expiries)) : null,
    [REVOCATIONS_ARCHIVED]: Object.keys(archived).length > 0 ? 'true' : null,
  };
  return { annotations, archive: archiveText(archived) || null };
}

/** The record itself while the annotations have room. The last entries stay, since a change in them wakes the Account. */
export function withRoom(account: Account, record: RevocationRecord): RevocationRecord {
  const keys = Object.keys(record.annotated).filter((key) => key !== '*');
  if (keys.length <= FEW_REVOCATIONS) return record;
  const annotations = { ...account.metadata.annotations, ...storedForm(account, record).annotations };
  const bytes = Object.entries(annotations).reduce(
    (sum, [key, text]) => sum + key.length + (text?.length ?? 0),
    0,
  );
  if (bytes <= CROWDED_BYTES) return record;
  const moved = new Set(keys.slice(0, -FEW_REVOCATIONS));
  return {
    annotated: filtered(record.annotated, (_, key) => !moved.has(key)),
    archived: mergeEntries(
      record.archived,
      filtered(record.annotated, (_, key) => moved.has(key)),
    ),
  };
}
