// A JWT has room for some 11,000 revocations. Those of expired creds go, and when it is full the oldest become one.
import { digest } from '../../api/fingerprint.ts';
import type { Account } from '../../api/nats/account-schema.ts';
import { FENCED_UNTIL, type AccountClaims } from '../../api/nats/claims.ts';
import { REVOCATIONS_CROWDED } from '../../api/nats/kinds.ts';
import { secondsOf, timeOf } from '../../api/nats/time.ts';
import type { Findings, Plan, Step } from '../../api/plan.ts';
import { wait, type Problem } from '../../api/problem.ts';
import { conditionOf } from '../../api/resource.ts';
import { condition } from '../conditions.ts';
import { event } from '../plan.ts';
import { withBody } from './account.ts';
import { bytesOf } from './limits.ts';
import {
  EXPIRY_SLACK_SECONDS,
  entriesOf,
  expiredIn,
  folded,
  revocationRecordOf,
  withRoom,
  without,
  type RevocationRecord,
} from './revocation-record.ts';
import { inKubernetes } from './steps.ts';

// A JWT's header and signature with the room that is kept for a lockout, and what signing adds to its claims.
const ENVELOPE_BYTES = 200;
const SIGNING_BYTES = 200;
const [ENTRY_BYTES, SHORTEST_ENTRY_BYTES] = [70, 61];
const CROWDED_SHARE = 0.8;
const SHARE_AFTER_FOLD = 0.6;
const MOST_COVERED = 1000;
const FULL_POLL_MS = 30_000;

const timesIn = ({ nats }: AccountClaims): number[] =>
  Object.entries(nats.revocations ?? {}).flatMap(([key, time]) => (key === '*' ? [] : time));

/** The bytes of JSON that a JWT of this size has left beside these claims. */
const spareBytes = (claims: AccountClaims, room: number): number =>
  Math.floor(((room - ENVELOPE_BYTES) * 3) / 4) -
  SIGNING_BYTES -
  bytesOf({ ...claims, iss: undefined, jti: undefined, iat: undefined });

const capacityOf = (claims: AccountClaims, room: number): number =>
  spareBytes(withBody(claims, { revocations: { '*': FENCED_UNTIL } }), room) / ENTRY_BYTES;

/** Revocations that do not fit must hold up no other withdrawal. Those that the server has stay, then the oldest come first. */
export function fitted(claims: AccountClaims, live: AccountClaims, room: number): AccountClaims {
  const excess = Math.ceil(-spareBytes(claims, room) / SHORTEST_ENTRY_BYTES);
  if (excess <= 0) return claims;
  const entries = Object.entries(claims.nats.revocations ?? {});
  const added = entries.filter(([key]) => key !== '*' && live.nats.revocations?.[key] === undefined);
  const left = new Set(added.sort(([, a], [, b]) => b - a).slice(0, excess));
  return withBody(claims, { revocations: Object.fromEntries(entries.filter((entry) => !left.has(entry))) });
}

/** Nothing if the claims fit. A time that is yet to come would refuse new creds too, so its entry is not folded. */
export function planFold(
  claims: AccountClaims,
  { room, system, now }: { room: number; system: string; now: number },
): Step | Problem | undefined {
  const [times, capacity] = [timesIn(claims), capacityOf(claims, room)];
  if (spareBytes(claims, room) >= 0 || capacity < 0) return undefined;
  const past = times.filter((time) => time < now).sort((a, b) => a - b);
  const upTo = past.slice(0, times.length - Math.floor(capacity * SHARE_AFTER_FOLD)).at(-1);
  if (upTo === undefined || times.length - past.length > capacity) {
    const message = `The JWT has no room for its revocations on ${system}, and they are too recent to be folded into one. Wait five minutes, or raise max_payload.`;
    return wait('LimitExceeded', message, FULL_POLL_MS);
  }
  const issued = `all creds issued up to ${timeOf(Math.max(upTo, 0))}`;
  const message = `The JWT was full, so one revocation of ${issued} replaces the oldest. Users get new creds. Issue any others again.`;
  return inKubernetes('foldNatsRevocations', 'update', 'the record of revoked users', {
    args: { id: claims.sub, upTo },
    summary: `Make room in the JWT by revoking ${issued}`,
    revokes: true,
    afterwards: event('Warning', 'RevocationsFolded', message),
  });
}

export function crowding(account: Account, claims: AccountClaims, room: number): Findings {
  const count = timesIn(claims).length;
  if (count === 0 || count <= capacityOf(claims, room) * CROWDED_SHARE)
    return conditionOf(account, REVOCATIONS_CROWDED) ? { conditions: { [REVOCATIONS_CROWDED]: null } } : {};
  const message =
    'Revocations have nearly filled the JWT. When it is full, the oldest become one that refuses all creds of their time. Users get new creds now. Issue any others again.';
  return { conditions: { [REVOCATIONS_CROWDED]: condition(true, 'NearlyFull', message) } };
}

/** Creds from before this time are issued again ahead of a fold, so that clients have the new ones when it comes. */
export const renewalTimeOf = (account: Account): number | undefined =>
  secondsOf(conditionOf(account, REVOCATIONS_CROWDED)?.lastTransitionTime);

/** Without expired entries. Those that an owner's `*` keeps out of the JWT must not pile up in the object either. */
export function tidied(record: RevocationRecord, now: number): RevocationRecord {
  const expired = expiredIn(record, now);
  const kept = Object.keys(expired).length > 0 ? without(record, expired) : record;
  const everyone = kept.annotated['*']?.upTo ?? Infinity;
  const isPiled =
    everyone < now &&
    Object.values(kept.archived).filter(({ upTo }) => upTo <= everyone).length > MOST_COVERED;
  return isPiled ? folded(kept, everyone) : kept;
}

export function planTidying(account: Account, now: number): Plan {
  const record = revocationRecordOf(account);
  const next = withRoom(account, tidied(record, now));
  const expiry = Object.values(entriesOf(next)).reduce(
    (first, { expiresAt = Infinity }) => Math.min(first, expiresAt + EXPIRY_SLACK_SECONDS),
    FENCED_UNTIL,
  );
  const nextCheckAt = expiry < FENCED_UNTIL ? timeOf(expiry) : undefined;
  if (next === record) return { nextCheckAt };
  const tidy = inKubernetes('tidyNatsRevocations', 'update', 'the record of revoked users', {
    args: { claims: digest(next) },
    summary: 'Drop the revocations of expired creds, and make room for new ones',
    part: 'revocations',
    drift: false,
  });
  return { steps: [tidy], again: true };
}
