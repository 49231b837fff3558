import { randomUUID } from 'node:crypto';
import {
  LOCKED_UNTIL,
  proofOf,
  type AccountBody,
  type ActivationClaims,
  type Claims,
  type UserClaims,
} from '../../api/nats/claims.ts';
import { parseKey, type Key } from './keys.ts';

// JavaScript has no number for the largest int64, and the nearest is too large for the server.
const toJson = (value: object): string =>
  JSON.stringify(value).replaceAll(`"*":${LOCKED_UNTIL}`, `"*":${BigInt(LOCKED_UNTIL) - 1n}`);

// @nats-io/jwt encodes text as Latin-1, which corrupts or refuses names outside ASCII.
const encode = (value: object): string => Buffer.from(toJson(value)).toString('base64url');
const HEADER = encode({ typ: 'JWT', alg: 'ed25519-nkey' });

export const nowInSeconds = (): number => Math.floor(Date.now() / 1000);

function signed(type: string, claims: Claims<object>, signer: Key): string {
  const nats = { ...claims.nats, type, version: 2 };
  const body = encode({ ...claims, iss: signer.publicKey, nats });
  const signature = Buffer.from(signer.sign(Buffer.from(`${HEADER}.${body}`))).toString('base64url');
  return `${HEADER}.${body}.${signature}`;
}

/** No two are the same: a server keeps a deleted account locked out if it is given the same JWT again. */
export function signJwt<Body extends object>(
  type: 'operator' | 'account' | 'user' | 'generic',
  claims: Claims<Body>,
  signer: Key,
  iat = nowInSeconds(),
): string {
  return signed(type, { ...claims, jti: randomUUID(), iat }, signer);
}

/** The same claims give the same token. */
export const signActivation = (claims: ActivationClaims, signer: Key): string =>
  signed('activation', { ...claims, jti: proofOf(claims) }, signer);

const DECIDING_FIELDS = new Set(
  'sub iss iat type nats limits signing_keys exports imports revocations tags account subject token'.split(
    ' ',
  ),
);

/**
 * A server reads "Sub" or "IMPORTS" as the fields that Authloom has checked, and whoever runs a server chooses what
 * its JWTs say. So such a field must not be signed again as one that is merely unknown.
 */
function withoutLookalikes<T>(part: T): T {
  if (typeof part !== 'object' || part === null) return part;
  const isLookalike = (name: string): boolean =>
    !DECIDING_FIELDS.has(name) && DECIDING_FIELDS.has(name.toUpperCase().toLowerCase());
  return Object.fromEntries(Object.entries(part).filter(([name]) => !isLookalike(name))) as T;
}

/** Reads the claims without checking the signature, which is the server's job. */
export function decodeJwt<T extends Claims<object>>(jwt: string): T | undefined {
  try {
    const claims = JSON.parse(Buffer.from(jwt.split('.')[1] ?? '', 'base64url').toString()) as T;
    if (typeof claims.sub !== 'string' || !claims.nats) return undefined;
    const nats = withoutLookalikes(claims.nats as AccountBody);
    if (Array.isArray(nats.imports)) nats.imports = nats.imports.map(withoutLookalikes);
    return { ...withoutLookalikes(claims), nats };
  } catch {
    return undefined;
  }
}

export interface Creds {
  jwt: string;
  claims: UserClaims;
  key: Key;
}

export function issueCreds(template: Omit<UserClaims, 'sub'>, key: Key, signer: Key): Creds {
  const claims = { ...template, sub: key.publicKey };
  return { jwt: signJwt('user', claims, signer, template.iat), claims, key };
}

export function formatCreds({ jwt, key }: Creds): string {
  const block = (title: string, content: string): string =>
    `-----BEGIN ${title}-----\n${content}\n------END ${title}------\n`;
  return `${block('NATS USER JWT', jwt)}\n${block('USER NKEY SEED', key.seed)}`;
}

/** Takes any line ends. Undefined unless the text holds a user's JWT and that user's seed. */
export function parseCreds(text: string): Creds | undefined {
  const jwt = /(?<![\w-])eyJ[\w-]+\.[\w-]+\.[\w-]+/.exec(text)?.[0] ?? '';
  const [claims, key] = [decodeJwt<UserClaims>(jwt), parseKey(text, 'user')];
  return claims && key?.publicKey === claims.sub ? { jwt, claims, key } : undefined;
}
