import { FENCED_UNTIL, LOCKED_UNTIL, type AccountClaims, type Revocations } from '../../api/nats/claims.ts';
import {
  EARLIER_KEYS,
  FORMER_SYSTEMS,
  HOLD,
  MIGRATIONS_DONE,
  REVOCATIONS_MERGED,
  REVOKED_USERS,
  annotationOf,
  isObserved,
} from '../../api/nats/kinds.ts';
import { stall } from '../../api/problem.ts';
import { describe, type KubeObject } from '../../api/resource.ts';
import { isMap } from '../status.ts';

const MOST_FORMER_SYSTEMS = 100;

export const isUserKey = (key: string): boolean => /^U[A-Z2-7]{55}$/.test(key);

/** A damaged annotation is never read as an empty one: that could readmit a revoked user. */
function parsed<T>(
  object: KubeObject,
  key: string,
  shape: string,
  fits: (value: unknown) => boolean,
): T | undefined {
  const text = annotationOf(object, key);
  if (text === undefined) return undefined;
  let value: unknown;
  try {
    value = JSON.parse(text);
  } catch {
    value = undefined;
  }
  if (fits(value)) return value as T;
  throw stall(
    'InvalidAnnotation',
    `The annotation ${key} of ${describe(object, object.metadata)} must be JSON like ${shape}. Correct it.`,
  );
}

/** For each key, the latest time. */
export function mergeRevocations(...lists: (Revocations | undefined)[]): Revocations {
  const merged: Revocations = {};
  for (const [key, time] of lists.flatMap((list) => Object.entries(list ?? {})))
    merged[key] = Math.max(merged[key] ?? time, time);
  return merged;
}

/** An annotation that was copied from another object, or written while observing, may lack some. */
export const hasAllRevocations = (account: KubeObject): boolean =>
  !isObserved(account) &&
  annotationOf(account, REVOKED_USERS) !== undefined &&
  annotationOf(account, REVOCATIONS_MERGED) === account.metadata.uid;

/** Without the entry of a fence or a lockout, which must not outlast it. */
export function serverRevocationsOf(live?: AccountClaims): Revocations {
  const { '*': everyone, ...users } = live?.nats.revocations ?? {};
  return everyone === FENCED_UNTIL || everyone === LOCKED_UNTIL ? users : (live?.nats.revocations ?? {});
}

export const covers = (recorded: Revocations = {}, needed: Revocations): boolean =>
  Object.entries(needed).every(([key, time]) => (recorded[key] ?? -Infinity) >= time);

/** The annotation is the record. Until it is known to be whole, what the server says counts too. */
export function revocationsOf(account: KubeObject, live?: AccountClaims): Revocations {
  const fits = (value: unknown): boolean =>
    isMap(value) &&
    Object.entries(value).every(
      ([key, time]) => (key === '*' || isUserKey(key)) && Number.isSafeInteger(time),
    );
  const recorded = parsed<Revocations>(account, REVOKED_USERS, '{"USER_PUBLIC_KEY": UNIX_SECONDS}', fits);
  return mergeRevocations(hasAllRevocations(account) ? undefined : serverRevocationsOf(live), recorded);
}

export const revocationMarks = (
  account: KubeObject,
  revocations: Revocations,
): Record<string, string | null> => ({
  [REVOKED_USERS]: JSON.stringify(revocations),
  [REVOCATIONS_MERGED]: isObserved(account) ? null : account.metadata.uid,
});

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

export const holdOf = (account: KubeObject): Hold | undefined =>
  parsed(
    account,
    HOLD,
    'what a SystemMigration writes, or absent',
    (value) => isMap(value) && typeof value.uid === 'string' && typeof value.from === 'string',
  );

export const formerSystemsOf = (account: KubeObject): string[] =>
  annotationOf(account, FORMER_SYSTEMS)?.split(',', MOST_FORMER_SYSTEMS) ?? [];

export const migrationsDoneOf = (account: KubeObject): string[] =>
  annotationOf(account, MIGRATIONS_DONE)?.split(',') ?? [];

export interface IssuedKey {
  key: string;
  accountId: string;
}

export interface EarlierKey extends IssuedKey {
  /** Set where the key stays in use, and only its JWTs up to this time are to end. */
  issuedUpTo?: number;
  replacedAt?: number;
}

const isEarlierKey = (entry: unknown): boolean =>
  isMap(entry) &&
  isUserKey(String(entry.key)) &&
  [entry.issuedUpTo, entry.replacedAt].every(
    (time = 0) => Number.isInteger(time) && Number(time) >= 0 && Number(time) < FENCED_UNTIL,
  );

export const earlierKeysOf = (user: KubeObject): EarlierKey[] =>
  parsed<EarlierKey[]>(
    user,
    EARLIER_KEYS,
    '[{"key": "USER_PUBLIC_KEY", "accountId": "ACCOUNT_ID"}]',
    (value) => Array.isArray(value) && value.every(isEarlierKey),
  ) ?? [];
