import type { Account } from '../../api/nats/account-schema.ts';
import type { Revocations, UserClaims } from '../../api/nats/claims.ts';
import { secondsOf } from '../../api/nats/time.ts';
import type { User } from '../../api/nats/user-schema.ts';
import { stall, wait, type Problem } from '../../api/problem.ts';
import { pathOf } from '../../api/resource.ts';
import { differences, isSame } from './compare.ts';
import { MOST_RULE_BYTES, bytesOf, checkSize, invalid } from './limits.ts';
import { NOT_READY } from './present.ts';
import { checkRights, rightsClaimOf } from './rights.ts';
import { unlessEmpty } from './spelling.ts';

function checkUser({ spec }: User): void {
  checkSize(spec);
  if (bytesOf(spec) > MOST_RULE_BYTES)
    throw stall('LimitExceeded', `The spec has more than ${MOST_RULE_BYTES} bytes. Shorten it.`);
  checkRights(spec);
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
  const { displayName, expiresAt, tags } = user.spec;
  return {
    name: displayName || pathOf(user.metadata),
    exp: expiresAt === undefined ? undefined : expiryOf(expiresAt),
    nats: {
      issuer_account: accountId,
      ...rightsClaimOf(user.spec),
      tags: unlessEmpty([...new Set(tags?.map((tag) => tag.toLowerCase()))]),
    },
  };
}

/** The claims as this key of the account may sign them. The server refuses a scoped key's user that has any right of its own. */
export function signedBy(template: UserTemplate, account: Account, iss?: string): UserTemplate {
  const { signingKeys, accountLimits } = account.status?.claims ?? {};
  const { issuer_account, tags, ...rights } = template.nats;
  const { scope } = signingKeys?.find(({ key }) => key === iss) ?? {};
  if (accountLimits?.disallowBearer && (scope ? scope.template?.bearerToken : rights.bearer_token))
    throw stall(
      'InvalidSpec',
      'Its Account has accountLimits.disallowBearer, and refuses a user with bearerToken. Remove one of the two.',
    );
  if (!scope) return { ...template, iss };
  if (isSame(rights, rightsClaimOf())) return { ...template, iss, nats: { issuer_account, tags } };
  throw stall(
    'InvalidSpec',
    `Its signing key ${iss} is scoped, and gives it all its rights. Remove the User's own permissions and limits, or name another key.`,
  );
}

export type CredsPlan = { action: 'keep' } | { action: 'issue'; keepKey: boolean; fields: string[] };

const LONGEST_LOCKOUT_POLL_SECONDS = 300;

interface Moment {
  revocations: Revocations;
  now: number;
  /** Creds from before this time are issued again, and go on working. */
  renewUpTo?: number;
  /** The signing keys that a rotation has replaced by the wanted one. Their creds end with them. */
  replacedSigners?: string[];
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
  { revocations, now, renewUpTo = 0, replacedSigners = [] }: Moment,
): CredsPlan {
  if (!current) return { action: 'issue', keepKey: false, fields: [] };
  const everyone = revocations['*'] ?? 0;
  // New creds are no help against a revocation of everyone that reaches into the future.
  const revokedUntil = Math.max(revocations[current.sub] ?? 0, everyone < now ? everyone : 0);
  if (revokedUntil > 0 && revokedUntil >= (current.iat ?? 0))
    return { action: 'issue', keepKey: false, fields: ['revoked'] };

  const fields = differences(current, { ...wanted, sub: current.sub });
  if (fields.length === 0 && (current.iat ?? 0) >= renewUpTo) return { action: 'keep' };
  const keepsSigner = !fields.includes('iss') || replacedSigners.includes(current.iss ?? '');
  return { action: 'issue', keepKey: keepsSigner && !fields.includes('issuer_account'), fields };
}
