// nkeys over Node's own Ed25519. @nats-io/nkeys computes in JavaScript, which blocks the worker for
// milliseconds on each key, and every pass needs several.
import { createPrivateKey, createPublicKey, randomBytes, sign } from 'node:crypto';
import { conceal } from '../secrecy.ts';

export type Role = 'operator' | 'account' | 'user';

export interface Key {
  readonly publicKey: string;
  readonly seed: string;
  sign(data: Uint8Array): Uint8Array;
}

const BASE32 = 'ABCDEFGHIJKLMNOPQRSTUVWXYZ234567';
const KEY_BYTES = 32;
const KEYS_KEPT = 256;
const LETTER: Record<Role, string> = { operator: 'O', account: 'A', user: 'U' };
const PKCS8_HEADER = Buffer.from('302e020100300506032b657004220420', 'hex');

const bitsOf = (values: Iterable<number>, width: number): string =>
  [...values].map((value) => value.toString(2).padStart(width, '0')).join('');
const lettersAsBits = (letters: string): string =>
  bitsOf(
    [...letters].map((letter) => BASE32.indexOf(letter)),
    5,
  );
const bytesOf = (bits: string): Buffer =>
  Buffer.from(bits.match(/.{8}/g)?.map((byte) => parseInt(byte, 2)) ?? []);

/** CRC-16/XMODEM, low byte first. */
function checksum(bytes: Buffer): Buffer {
  let crc = 0;
  for (const byte of bytes) {
    crc ^= byte << 8;
    for (let bit = 0; bit < 8; bit++) crc = ((crc << 1) ^ (crc & 0x8000 ? 0x1021 : 0)) & 0xffff;
  }
  return Buffer.from([crc & 0xff, crc >> 8]);
}

/** Base32 of the letters (one byte each), the key and a checksum. */
function encode(letters: string, key: Buffer): string {
  const body = Buffer.concat([bytesOf(lettersAsBits(letters).padEnd(letters.length * 8, '0')), key]);
  const bits = bitsOf([...body, ...checksum(body)], 8);
  return bits.replace(/.{1,5}/g, (group) => BASE32.charAt(parseInt(group.padEnd(5, '0'), 2)));
}

function keyOf(role: Role, secret: Buffer): Key {
  const key = createPrivateKey({ key: Buffer.concat([PKCS8_HEADER, secret]), format: 'der', type: 'pkcs8' });
  const { x = '' } = createPublicKey(key).export({ format: 'jwk' });
  return {
    publicKey: encode(LETTER[role], Buffer.from(x, 'base64url')),
    seed: conceal(encode(`S${LETTER[role]}`, secret)),
    sign: (data) => sign(null, data, key),
  };
}

export const createKey = (role: Role): Key => keyOf(role, randomBytes(KEY_BYTES));

// Deriving a key is the dearest part of a User's pass, and all of an account's Users need the same ones.
const recentKeys = new Map<string, Key>();

/** Takes a bare seed, or one between the lines that nsc puts around it. Undefined if there is none of this role. */
export function parseKey(text: string, role: Role): Key | undefined {
  const [seed, ...more] = text.split(/\s+/).filter((word) => /^S[A-Z2-7]{57}$/.test(word));
  if (!seed || more.length > 0) return undefined;
  const key =
    recentKeys.get(role + seed) ?? keyOf(role, bytesOf(lettersAsBits(seed)).subarray(2, 2 + KEY_BYTES));
  // Written out again, it differs if the role or the checksum is wrong.
  if (conceal(key.seed) !== seed) return undefined;
  if (recentKeys.size >= KEYS_KEPT) recentKeys.clear();
  recentKeys.set(role + seed, key);
  return key;
}
