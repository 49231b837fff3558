// nkeys over Node's own Ed25519. @nats-io/nkeys computes in JavaScript, which blocks the worker for
// milliseconds on each key, and every pass needs several.
import { createPrivateKey, createPublicKey, randomBytes, sign } from 'node:crypto';
import { base32nopad } from '@scure/base';
import crc16 from 'crc/calculators/crc16xmodem';
import { LRUCache } from 'lru-cache';
import { conceal } from '../secrecy.ts';

export type Role = 'operator' | 'account' | 'user';

export interface Key {
  readonly publicKey: string;
  readonly seed: string;
  sign(data: Uint8Array): Uint8Array;
}

const KEY_BYTES = 32;
/** Base32 spells these as O, A and U. */
const PREFIX: Record<Role, number> = { operator: 14 << 3, account: 0, user: 20 << 3 };
const SEED_PREFIX = 18 << 3;
const PKCS8_HEADER = Buffer.from('302e020100300506032b657004220420', 'hex');

function encode(prefix: number[], key: Uint8Array): string {
  const body = Buffer.from([...prefix, ...key]);
  const checksum = crc16(body);
  return base32nopad.encode(Uint8Array.from([...body, checksum & 0xff, checksum >> 8]));
}

function keyOf(role: Role, secret: Uint8Array): Key {
  const key = createPrivateKey({ key: Buffer.concat([PKCS8_HEADER, secret]), format: 'der', type: 'pkcs8' });
  const { x = '' } = createPublicKey(key).export({ format: 'jwk' });
  return {
    publicKey: encode([PREFIX[role]], Buffer.from(x, 'base64url')),
    seed: conceal(encode([SEED_PREFIX | (PREFIX[role] >> 5), (PREFIX[role] & 31) << 3], secret)),
    sign: (data) => sign(null, data, key),
  };
}

export const createKey = (role: Role): Key => keyOf(role, randomBytes(KEY_BYTES));

// Deriving a key is the dearest part of a User's pass, and all of an account's Users need the same ones.
const recentKeys = new LRUCache<string, Key>({ max: 4096 });

/** Takes a bare seed, or one between the lines that nsc puts around it. Undefined if there is none of this role. */
export function parseKey(text: string, role: Role): Key | undefined {
  const [seed, ...more] = text.split(/\s+/).filter((word) => /^S[A-Z2-7]{56}[AEIMQUY4]$/.test(word));
  if (!seed || more.length > 0) return undefined;
  const key = recentKeys.get(role + seed) ?? keyOf(role, base32nopad.decode(seed).subarray(2, 2 + KEY_BYTES));
  // Written out again, it differs if the role or the checksum is wrong.
  if (conceal(key.seed) !== seed) return undefined;
  recentKeys.set(role + seed, key);
  return key;
}
