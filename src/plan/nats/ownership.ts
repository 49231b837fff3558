import { adopts } from '../../api/kind.ts';
import type { Account, AccountStatus } from '../../api/nats/account-schema.ts';
import type { AccountClaims, Limits, Revocations } from '../../api/nats/claims.ts';
import { REVOCATIONS_MERGED, annotationOf, isObserved } from '../../api/nats/kinds.ts';
import { isMap } from '../status.ts';
import { contentOf, differences, isSame, normalForm } from './compare.ts';
import { hasAllRevocations, mergeRevocations, revocationsOf } from './marks.ts';

export type Found = AccountStatus['found'];

/** What is known of where an Account's keys and JWT come from. */
export interface Origin {
  /** Its keys were made for this very object. */
  madeHere: boolean;
  live?: AccountClaims;
  /** The other Accounts that are served under its ID. */
  twins: Account[];
}

/** Last served by a controller that asked for no consent and kept no record of what it made. */
export const isHandedOver = ({ status }: Account): boolean =>
  Boolean(status?.claimsHash && !status.managedID && !status.found);

/** Whether this object has been the one to push the account's JWT. */
export const hasManaged = (account: Account, id: string): boolean =>
  account.status?.managedID === id || (isHandedOver(account) && !isObserved(account));

export function foundOf(account: Account, { madeHere, live, twins: [twin] }: Origin): Found {
  const { status = {} } = account;
  if (status.found || status.managedID) return status.found;
  if (isObserved(account)) return 'Account';
  if (status.claimsHash || madeHere) return undefined;
  if (twin) return twin.status?.found;
  return live ? 'Account' : 'Keys';
}

/** A JWT leaves out a limit of 0, which for these allows nothing. */
const CLOSED_AT_ZERO = ['conn', 'leaf', 'imports', 'exports', 'wildcards', 'subs', 'data', 'payload'];
const OPEN_AT_ZERO = /^(streams|consumer|max_ack_pending|.*_max_stream_bytes)$/;

/** A token is replaced only by one that works. */
const textOf = (item: unknown): string =>
  JSON.stringify(normalForm(isMap(item) ? { ...item, token: undefined } : item));

function loses(field: string, had: unknown, wanted: unknown): boolean {
  if (field === 'limits') {
    const next = (wanted ?? {}) as Record<string, unknown>;
    const isSet = ([name, value]: [string, unknown]): boolean =>
      name === 'wildcards' ? !value : Boolean(value) && value !== -1;
    // A limit of 0 switches a thing off, JetStream for one.
    const changes = ([name, value]: [string, unknown]): boolean =>
      isSet([name, value])
        ? !isSame(value, next[name])
        : value === -1 && !next[name] && !OPEN_AT_ZERO.test(name);
    const lifts = (name: string): boolean => !(had as Limits | undefined)?.[name] && Boolean(next[name]);
    return Object.entries(had ?? {}).some(changes) || CLOSED_AT_ZERO.some(lifts);
  }
  if (!Array.isArray(had)) return normalForm(had) !== undefined;
  const kept = new Set((Array.isArray(wanted) ? wanted : []).map(textOf));
  return had.some((item) => !kept.has(textOf(item)));
}

/** The fields in which the spec would take something away from a JWT. */
export function lossesOf(live: AccountClaims, wanted: AccountClaims): string[] {
  const [had, next] = [contentOf(live), contentOf(wanted)];
  return differences(live, wanted).filter(
    (field) => !['iss', 'name', 'revocations'].includes(field) && loses(field, had[field], next[field]),
  );
}

/** Whether the JWT is still its maker's. A spec that only adds to it takes it over. */
export const awaitsTakeover = (account: Account, id: string, origin: Origin): boolean =>
  origin.live !== undefined &&
  foundOf(account, origin) === 'Account' &&
  !hasManaged(account, id) &&
  !adopts(account) &&
  origin.twins.length === 0;

/**
 * Seeds that come back with no JWT on the server come without a whole list of their deleted Users. So all creds
 * up to now are revoked, and the Users that exist get new ones.
 */
export function knownRevocations(
  account: Account,
  { madeHere, live, twins }: Origin,
  now: number,
): Revocations {
  // A backup may bring status back too, with a record that names the object which it was taken from.
  const wasServed = account.status?.claimsHash && !annotationOf(account, REVOCATIONS_MERGED);
  const isKnown =
    madeHere || live || twins.length > 0 || wasServed || hasAllRevocations(account) || isObserved(account);
  return mergeRevocations(
    revocationsOf(account, live),
    ...twins.map((twin) => revocationsOf(twin)),
    isKnown ? undefined : { '*': now - 1 },
  );
}
