import ipaddr from 'ipaddr.js';
import { NO_NATS_LIMITS, type Revocations, type UserClaims } from '../../api/nats/claims.ts';
import { secondsOf } from '../../api/nats/time.ts';
import type { User } from '../../api/nats/user-schema.ts';
import { stall, wait, type Problem } from '../../api/problem.ts';
import { pathOf } from '../../api/resource.ts';
import { differences } from './compare.ts';
import { MOST_RULE_BYTES, bytesOf, checkLimits, checkSize } from './limits.ts';
import { NOT_READY } from './present.ts';
import { fitsInt64 } from './rules.ts';
import { subjectFault } from './subjects.ts';

const TIME_OF_DAY = /^([01]?\d|2[0-3]):[0-5]\d:[0-5]\d$/;

const invalid = (field: string, fault: string): Error =>
  stall('InvalidSpec', `spec.${field} is invalid: ${fault}. Correct it.`);

function isTimeZone(timeZone: string): boolean {
  try {
    return timeZone === 'Local' || Boolean(new Intl.DateTimeFormat('en', { timeZone }));
  } catch {
    return false;
  }
}

const isNetwork = (cidr: string): boolean =>
  ipaddr.IPv6.isValidCIDR(cidr) || ipaddr.IPv4.isValidCIDRFourPartDecimal(cidr);

/** The server would only refuse the connection, without saying why. */
function checkUser({ spec }: User): void {
  const { permissions = {}, userLimits = {}, natsLimits } = spec;
  checkSize(spec);
  if (bytesOf(spec) > MOST_RULE_BYTES)
    throw stall('LimitExceeded', `The spec has more than ${MOST_RULE_BYTES} bytes. Shorten it.`);
  checkLimits({ natsLimits });
  for (const verb of ['pub', 'sub'] as const) {
    const { allow = [], deny = [] } = permissions[verb] ?? {};
    for (const entry of [...allow, ...deny]) {
      const fault = subjectFault(verb === 'sub' ? entry.replace(/ \S+$/, '') : entry);
      if (fault) throw invalid(`permissions.${verb}`, fault);
    }
  }
  if (![permissions.resp?.max, permissions.resp?.ttl].every(fitsInt64))
    throw invalid('permissions.resp', 'a number is too large');
  const { src = [], times = [], timesLocation } = userLimits;
  const network = src.find((cidr) => !isNetwork(cidr));
  if (network !== undefined) throw invalid('userLimits.src', `"${network}" is no network such as 10.0.0.0/8`);
  if (!times.every(({ start = '', end = '' }) => TIME_OF_DAY.test(start) && TIME_OF_DAY.test(end)))
    throw invalid('userLimits.times', 'each needs a start and an end as HH:MM:SS');
  if (timesLocation && !isTimeZone(timesLocation))
    throw invalid('userLimits.timesLocation', `"${timesLocation}" is no time zone`);
}

function expiryOf(expiresAt: string): number {
  const seconds = secondsOf(expiresAt);
  if (seconds === undefined) throw invalid('expiresAt', 'it is no time such as 2040-01-31T12:00:00Z');
  // A JWT reads 0 as "never".
  return Math.max(1, seconds);
}

export type UserTemplate = Omit<UserClaims, 'sub'>;

export function userClaimsOf(user: User, accountId: string): UserTemplate {
  checkUser(user);
  const { displayName, expiresAt, permissions: { pub, sub, resp } = {}, userLimits, natsLimits } = user.spec;
  return {
    name: displayName || pathOf(user.metadata),
    exp: expiresAt === undefined ? undefined : expiryOf(expiresAt),
    nats: {
      issuer_account: accountId,
      pub,
      sub,
      resp: resp && { max: resp.max ?? 0, ttl: resp.ttl ?? 0 },
      src: userLimits?.src,
      times: userLimits?.times,
      times_location: userLimits?.timesLocation,
      ...NO_NATS_LIMITS,
      ...natsLimits,
    },
  };
}

export type CredsPlan = { action: 'keep' } | { action: 'issue'; keepKey: boolean; fields: string[] };

const LONGEST_LOCKOUT_POLL_SECONDS = 300;

interface Moment {
  revocations: Revocations;
  now: number;
}

/** A revocation of everyone that has yet to pass. No object changes when it does, so it takes a timer. */
export function lockoutOf({ revocations, now }: Moment): Problem | undefined {
  const until = revocations['*'] ?? 0;
  if (until < now) return undefined;
  const message = `Its Account revokes every user ("*") up to Unix time ${until}. New creds follow then.`;
  return wait(NOT_READY, message, Math.min(until + 1 - now, LONGEST_LOCKOUT_POLL_SECONDS) * 1000);
}

/** Creds that match are kept. An edit keeps the user's key, so that one revocation covers all its JWTs. */
export function planCreds(
  current: UserClaims | undefined,
  wanted: UserTemplate,
  { revocations, now }: Moment,
): CredsPlan {
  if (!current) return { action: 'issue', keepKey: false, fields: [] };
  const everyone = revocations['*'] ?? 0;
  // New creds are no help against a revocation of everyone that reaches into the future.
  const revokedUntil = Math.max(revocations[current.sub] ?? 0, everyone < now ? everyone : 0);
  if (revokedUntil > 0 && revokedUntil >= (current.iat ?? 0))
    return { action: 'issue', keepKey: false, fields: ['revoked'] };

  const fields = differences(current, { ...wanted, sub: current.sub });
  if (fields.length === 0) return { action: 'keep' };
  return { action: 'issue', keepKey: !fields.includes('iss') && !fields.includes('issuer_account'), fields };
}
