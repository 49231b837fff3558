import { FENCED_UNTIL, type UserClaims } from '../../api/nats/claims.ts';
import { EARLIER_KEYS, USER_ACCOUNT_ID, USER_ID, annotationOf, labelOf } from '../../api/nats/kinds.ts';
import { secondsOf } from '../../api/nats/time.ts';
import type { User } from '../../api/nats/user-schema.ts';
import { conditionOf } from '../../api/resource.ts';
import type { Holder } from '../../api/rotation.ts';
import { earlierKeysOf, isUserKey, type EarlierKey, type IssuedKey } from './marks.ts';

export type EarlierCreds = EarlierKey & { replacedAt: number };

const usable = (time = 0): number | undefined =>
  Number.isInteger(time) && time > 0 && time < FENCED_UNTIL ? time : undefined;

/** The IDs of other tools have no dash. */
const isIssuedHere = ({ jti = '' }: UserClaims): boolean => /-/.test(jti);

/** An earlier JWT of the key that outlasts this one is on record by itself. Another tool may have issued any. */
export const keyOf = (claims: UserClaims): IssuedKey => ({
  key: claims.sub,
  accountId: claims.nats.issuer_account ?? claims.iss ?? '',
  expiresAt: isIssuedHere(claims) ? usable(claims.exp) : undefined,
});

/** Of creds whose Secret is gone: a User that is Ready has had them issued as its spec says. */
function servedExpiryOf(user: User): number | undefined {
  const ready = conditionOf(user, 'Ready');
  const isCurrent = ready?.status === 'True' && ready.observedGeneration === user.metadata.generation;
  return isCurrent && annotationOf(user, EARLIER_KEYS) ? usable(secondsOf(user.spec.expiresAt)) : undefined;
}

const includes = (known: EarlierKey, entry: EarlierKey): boolean =>
  known.key === entry.key && (known.issuedUpTo ?? Infinity) >= (entry.issuedUpTo ?? Infinity);

/** What is known already keeps its time, so that no retry or later edit prolongs it. */
export function withEarlier(known: EarlierKey[], added: EarlierKey[], now: number): EarlierCreds[] {
  const all = [...known];
  for (const entry of added) if (!all.some((other) => includes(other, entry))) all.push(entry);
  return all.map((entry) => ({ ...entry, replacedAt: entry.replacedAt ?? now }));
}

/** Edits for which there is no record may have left JWTs for the same key. nauth leaves none. */
export function mayHaveOlderJwts(user: User, current: UserClaims): boolean {
  const isRecorded =
    annotationOf(user, EARLIER_KEYS) !== undefined &&
    earlierKeysOf(user).every(({ replacedAt }) => replacedAt);
  return !isRecorded && (user.metadata.generation ?? 1) > 1 && isIssuedHere(current);
}

/** All that a rotation must remember of creds in order to revoke them. */
export function holderOf(user: User, claims: UserClaims): Holder {
  const { accountId, expiresAt } = keyOf(claims);
  return { accountId, ...(expiresAt && !mayHaveOlderJwts(user, claims) && { expiresAt: String(expiresAt) }) };
}

export const heldKeyOf = ({ id, holder }: { id: string; holder: Holder }): IssuedKey => ({
  key: id,
  accountId: holder.accountId ?? '',
  expiresAt: usable(Number(holder.expiresAt)),
});

/** The creds that are to end: those on record, and those that the creds in the Secret show to be replaced. */
export function earlierCredsOf(user: User, current: UserClaims | undefined, now: number): EarlierCreds[] {
  const [key = '', accountId] = [labelOf(user, USER_ID), labelOf(user, USER_ACCOUNT_ID)];
  const added: EarlierKey[] = [];
  if (current && accountId && isUserKey(key) && key !== current.sub)
    added.push({ key, accountId, expiresAt: servedExpiryOf(user) });
  if (current?.iat && key === current.sub) {
    const { expiresAt } = user.spec;
    // No successor can be issued, and these were meant to expire.
    if (!current.exp && expiresAt !== undefined && secondsOf(expiresAt) === undefined)
      added.push({ ...keyOf(current), issuedUpTo: current.iat });
    if (mayHaveOlderJwts(user, current))
      added.push({ ...keyOf(current), issuedUpTo: current.iat - 1, expiresAt: undefined });
  }
  return withEarlier(earlierKeysOf(user), added, now);
}

/** No overlap outlasts the User's own expiry. */
export function endOf({ replacedAt }: EarlierCreds, { spec }: User, overlapMs: number): number {
  const expiry = Math.max(secondsOf(spec.expiresAt) ?? Infinity, replacedAt);
  return Math.min(replacedAt + Math.ceil(overlapMs / 1000), expiry);
}
