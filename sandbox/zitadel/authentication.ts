import { createPublicKey, verify } from 'node:crypto';
import { readFileSync } from 'node:fs';
import type { JWTPayload } from 'jose';
import { decodeProtectedHeader } from 'jose/decode/protected_header';
import { decodeJwt } from 'jose/jwt/decode';
import { externalDomain, externalSecure, type Config } from './config.ts';
import { unauthenticated } from './errors.ts';
import {
  digestOf,
  hasPassed,
  isActive,
  MEMBERSHIPS,
  TOKENS,
  USERS,
  type Membership,
  type Token,
  type User,
} from './model.ts';
import { header, type Visit } from './origin.ts';

export interface Caller {
  userId: string;
  /** Absent for a system API user. */
  user?: User;
  memberships: Membership[];
}

interface SystemUser {
  path?: string;
  keydata?: string;
  memberships?: { membertype: Membership['type']; roles: string[]; aggregateid?: string }[];
}

/** The subject of a JWT that its issuer signed about itself, or undefined. Synchronous, to fit a transaction. */
export function assertedSubject(
  jwt: string,
  audience: string,
  publicKeyOf: (subject: string, keyId?: string) => string | undefined,
): string | undefined {
  try {
    const { iss, sub = '', aud, iat = 0, exp = 0 }: JWTPayload = decodeJwt(jwt);
    const key = publicKeyOf(sub, decodeProtectedHeader(jwt).kid);
    const now = Date.now() / 1000;
    const timely = iat <= now + 1.5 && iat >= now - 3600 && exp > now;
    if (!key || !timely || iss !== sub || ![aud].flat().includes(audience)) return undefined;
    const dot = jwt.lastIndexOf('.');
    const signature = Buffer.from(jwt.slice(dot + 1), 'base64url');
    return verify('sha256', Buffer.from(jwt.slice(0, dot)), createPublicKey(key), signature)
      ? sub
      : undefined;
  } catch {
    return undefined;
  }
}

/** Unlike an instance's issuer, this comes from the configuration alone. */
function systemAudience(config: Config): string {
  const scheme = externalSecure(config) ? 'https' : 'http';
  const port = config.text('ExternalPort', '8080');
  return `${scheme}://${externalDomain(config)}${port === (scheme === 'https' ? '443' : '80') ? '' : `:${port}`}`;
}

function systemCaller(config: Config, jwt: string): Caller | undefined {
  const maps = [config.structure('SystemAPIUsers') ?? {}].flat() as Record<string, SystemUser>[];
  const users = new Map(maps.flatMap((map) => Object.entries(map)));
  const userId = assertedSubject(jwt, systemAudience(config), (subject) => {
    const { path, keydata = '' } = users.get(subject) ?? {};
    return path ? readFileSync(path, 'utf8') : Buffer.from(keydata, 'base64').toString();
  });
  if (!userId) return undefined;
  const declared = users.get(userId)?.memberships ?? [];
  const memberships = declared.map(({ membertype, roles, aggregateid = '' }) => ({
    userId,
    type: membertype,
    aggregateId: String(aggregateid),
    roles: [roles].flat(),
  }));
  const owner: Membership = { userId, type: 'System', aggregateId: '', roles: ['SYSTEM_OWNER'] };
  return { userId, memberships: memberships.length > 0 ? memberships : [owner] };
}

const bearerOf = (visit: Visit): string => /^Bearer (.*)$/.exec(header(visit, 'authorization'))?.[1] ?? '';

/** The live token that the request carries, with its user. */
export function tokenHolder(visit: Visit): { token: Token; user: User } | undefined {
  const digest = digestOf(visit.store, bearerOf(visit));
  const token = visit.store.rows(TOKENS).find((row) => row.digest === digest && !hasPassed(row.expiresAt));
  const user = visit.store.rows(USERS).find(({ id }) => id === token?.userId);
  return token && isActive(token) && user ? { token, user } : undefined;
}

export function authenticate(visit: Visit): Caller {
  if (!header(visit, 'authorization')) throw unauthenticated('', 'auth header missing');
  const holder = tokenHolder(visit);
  if (holder && holder.token.kind !== 'other') {
    const { user } = holder;
    const memberships = visit.store.rows(MEMBERSHIPS).filter(({ userId }) => userId === user.id);
    return { userId: user.id, user, memberships };
  }
  const caller = systemCaller(visit.config, bearerOf(visit));
  if (!caller) throw unauthenticated('AUTH-7fs1e', 'Errors.Token.Invalid');
  return caller;
}
