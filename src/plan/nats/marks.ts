import { FENCED_UNTIL, LOCKED_UNTIL, type AccountClaims, type Revocations } from '../../api/nats/claims.ts';
import {
  BINDING,
  EARLIER_KEYS,
  FORMER_SYSTEMS,
  HOLD,
  LEGACY,
  MIGRATIONS_DONE,
  REVOCATIONS_ARCHIVED,
  REVOCATIONS_MERGED,
  REVOKED_USERS,
  annotationOf,
  isObserved,
  labelOf,
} from '../../api/nats/kinds.ts';
import { stall, type Problem } from '../../api/problem.ts';
import { describe, type KubeObject } from '../../api/resource.ts';
import type { Draft } from '../../api/run.ts';
import { isMap } from '../status.ts';
import { archiveOf, archiveTextOf, timesOf } from './revocation-archive.ts';

const MOST_FORMER_SYSTEMS = 100;
/** So many fit into the annotation, whatever others the Account has. */
export const FEW_REVOCATIONS = 100;

export const isUserKey = (key: string): boolean => /^U[A-Z2-7]{55}$/.test(key);

export function jsonIn(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}

function damaged(object: KubeObject, key: string, shape: string): Problem {
  const annotation = `The annotation ${key} of ${describe(object, object.metadata)}`;
  return stall('InvalidAnnotation', `${annotation} must be JSON like ${shape}. Correct it.`);
}

/** The time up to which every user is revoked for good. A fence or a lockout will be lifted. */
function everyoneIn({ '*': time = -Infinity }: Revocations = {}): number {
  return time < FENCED_UNTIL ? time : -Infinity;
}

/** For each key, the latest time, unless a revocation of everyone says as much. */
export function mergeRevocations(...lists: (Revocations | undefined)[]): Revocations {
  const everyone = Math.max(...lists.map((list) => everyoneIn(list)));
  const merged: Revocations = {};
  for (const [key, time] of lists.flatMap((list) => Object.entries(list ?? {})))
    if (key === '*' || time > everyone) merged[key] = Math.max(merged[key] ?? time, time);
  return merged;
}

const isRevocation = ([key, time]: [string, unknown]): boolean =>
  (key === '*' || isUserKey(key)) && Number.isSafeInteger(time);

/** Text that is no JSON map counts as one damaged entry. */
function recordEntriesOf(account: KubeObject): [string, unknown][] {
  const text = annotationOf(account, REVOKED_USERS) ?? '{}';
  const value = jsonIn(text);
  return Object.entries(isMap(value) ? value : { unreadable: text });
}

/** For a push that replaces the JWT's revocations, which could readmit whoever a damaged entry was meant for. */
export function requireIntactRecord(account: KubeObject): void {
  if (!recordEntriesOf(account).every(isRevocation))
    throw damaged(account, REVOKED_USERS, '{"USER_PUBLIC_KEY": UNIX_SECONDS}');
}

/** A CRD that lacks the field takes it out of status. */
const hasLostArchive = (account: KubeObject): boolean =>
  annotationOf(account, REVOCATIONS_ARCHIVED) !== undefined && !archiveTextOf(account);

/** An annotation that is damaged, was copied from another object or was written while observing may lack some. */
export const hasAllRevocations = (account: KubeObject): boolean =>
  !isObserved(account) &&
  !hasLostArchive(account) &&
  annotationOf(account, REVOKED_USERS) !== undefined &&
  annotationOf(account, REVOCATIONS_MERGED) === account.metadata.uid &&
  recordEntriesOf(account).every(isRevocation);

/** Without the entry of a fence or a lockout, which must not outlast it. */
export function serverRevocationsOf(live?: AccountClaims): Revocations {
  const { '*': everyone, ...users } = live?.nats.revocations ?? {};
  return everyone === FENCED_UNTIL || everyone === LOCKED_UNTIL ? users : (live?.nats.revocations ?? {});
}

export const covers = (recorded: Revocations = {}, needed: Revocations): boolean =>
  Object.entries(needed).every(
    ([key, time]) => Math.max(recorded[key] ?? -Infinity, everyoneIn(recorded)) >= time,
  );

export const annotatedRevocationsOf = (account: KubeObject): Revocations =>
  Object.fromEntries(recordEntriesOf(account).filter(isRevocation)) as Revocations;

/** The annotation and the archive are the record. Until it is known to be whole, what the server says counts too. */
export function revocationsOf(account: KubeObject, live?: AccountClaims): Revocations {
  const served = !live || hasAllRevocations(account) ? undefined : serverRevocationsOf(live);
  return mergeRevocations(served, timesOf(archiveOf(account)), annotatedRevocationsOf(account));
}

/** Damaged entries stay, for the Account's owner to correct. */
export function revocationText(account: KubeObject, revocations: Revocations): string {
  const kept = Object.fromEntries(recordEntriesOf(account).filter((entry) => !isRevocation(entry)));
  return JSON.stringify({ ...kept, ...revocations });
}

/** An Account's first record. One with many entries is left to a step, which can archive them. */
export function revocationMarks(account: KubeObject, revocations: Revocations): Draft['annotations'] {
  const all = { ...annotatedRevocationsOf(account), ...revocations };
  if (Object.keys(all).length > FEW_REVOCATIONS) return {};
  return { [REVOKED_USERS]: revocationText(account, all), [REVOCATIONS_MERGED]: account.metadata.uid };
}

export interface Hold {
  migration: string;
  uid: string;
  /** The system on which the account is served for as long as it is held. */
  from: string;
  /** `returned`: it is served as usual again, and its migration has yet to clean the target. */
  stage: 'held' | 'fenced' | 'returned';
  /** It has been fenced, so the target may have copies of its streams. */
  copying?: boolean;
  /** What the target had for this account beforehand. */
  before?: AccountClaims;
}

export function holdOf(account: KubeObject): Hold | undefined {
  const text = annotationOf(account, HOLD);
  const hold = jsonIn(text ?? '') as Hold | undefined;
  if (!text || (typeof hold?.uid === 'string' && typeof hold.from === 'string')) return hold;
  throw damaged(account, HOLD, 'what a SystemMigration writes, or absent');
}

/** The UID of the system on which a pushed account lives. */
export const bindingOf = (account: KubeObject): string => labelOf(account, BINDING) ?? LEGACY;

export const formerSystemsOf = (account: KubeObject): string[] =>
  annotationOf(account, FORMER_SYSTEMS)?.split(',', MOST_FORMER_SYSTEMS) ?? [];

export const migrationsDoneOf = (account: KubeObject): string[] =>
  annotationOf(account, MIGRATIONS_DONE)?.split(',') ?? [];

export interface IssuedKey {
  key: string;
  accountId: string;
  /** When the last of these JWTs expires, if all are known to. */
  expiresAt?: number;
}

export interface EarlierKey extends IssuedKey {
  /** Set where the key stays in use, and only its JWTs up to this time are to end. */
  issuedUpTo?: number;
  replacedAt?: number;
}

const isEarlierKey = (entry: unknown): boolean =>
  isMap(entry) &&
  isUserKey(String(entry.key)) &&
  [entry.issuedUpTo, entry.replacedAt, entry.expiresAt].every(
    (time = 0) => Number.isInteger(time) && Number(time) >= 0 && Number(time) < FENCED_UNTIL,
  );

export function earlierKeysOf(user: KubeObject): EarlierKey[] {
  const keys = jsonIn(annotationOf(user, EARLIER_KEYS) ?? '[]');
  if (Array.isArray(keys) && keys.every(isEarlierKey)) return keys as EarlierKey[];
  throw damaged(user, EARLIER_KEYS, '[{"key": "USER_PUBLIC_KEY", "accountId": "ACCOUNT_ID"}]');
}
