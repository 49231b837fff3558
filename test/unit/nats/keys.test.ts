import { expect, test } from '@jest/globals';
import { decode } from '@nats-io/jwt';
import { credsAuthenticator } from '@nats-io/transport-node';
import { createAccount, fromPublic } from '@nats-io/nkeys';
import { decodeJwt, formatCreds, issueCreds, parseCreds, signJwt } from '../../../src/clients/nats/jwt.ts';
import { createKey, parseKey } from '../../../src/clients/nats/keys.ts';

const account = createKey('account');
const issued = issueCreds({ name: 'Zoë 注文', nats: {} }, createKey('user'), account);
const creds = formatCreds(issued);

test("reads NATS's own keys, and signs so that its library agrees", () => {
  const theirs = createAccount();
  const ours = parseKey(Buffer.from(theirs.getSeed()).toString(), 'account')!;
  expect(ours.publicKey).toBe(theirs.getPublicKey());
  const data = Uint8Array.from([1, 2, 3]);
  expect(fromPublic(ours.publicKey).verify(data, Uint8Array.from(ours.sign(data)))).toBe(true);
});

test("signs JWTs that NATS's own library verifies", () => {
  const jwt = signJwt('account', { sub: account.publicKey, nats: {} }, createKey('operator'));
  expect(decode(jwt).sub).toBe(account.publicKey);
  expect(() => decode(jwt.replace(/[^.]+$/, issued.jwt.split('.')[2]!))).toThrow(/sig/i);
});

test("writes creds that NATS's client reads", () => {
  const login = credsAuthenticator(new TextEncoder().encode(creds))() as any;
  expect(login).toMatchObject({ jwt: issued.jwt, nkey: issued.key.publicKey });
});

test.each([
  ['a last newline', `${account.seed}\n`],
  ['CRLF and a byte order mark', `\uFEFF${account.seed}\r\n`],
  [
    "nsc's decoration",
    `-----BEGIN ACCOUNT NKEY SEED-----\n${account.seed}\n------END ACCOUNT NKEY SEED------\n`,
  ],
])('reads a seed with %s', (_, text) => {
  expect(parseKey(text, 'account')?.publicKey).toBe(account.publicKey);
});

test.each([
  ['nothing', ''],
  ['a public key', account.publicKey],
  ['a cut seed', account.seed.slice(0, -1)],
  [
    'a seed with a slip',
    account.seed.slice(0, 20) + (account.seed[20] === 'A' ? 'B' : 'A') + account.seed.slice(21),
  ],
  ['a seed of another role', createKey('operator').seed],
  ['two seeds', `${account.seed}\n${createKey('account').seed}`],
])('finds no key in %s', (_, text) => {
  expect(parseKey(text, 'account')).toBeUndefined();
});

test.each([creds, creds.trimEnd(), creds.replaceAll('\n', '\r\n')])(
  'reads creds with any line ends (%#)',
  (text) => {
    expect(parseCreds(text)?.claims).toMatchObject({ sub: issued.key.publicKey, name: 'Zoë 注文' });
  },
);

test("refuses creds whose seed is another user's", () => {
  expect(parseCreds(formatCreds({ ...issued, key: createKey('user') }))).toBeUndefined();
});

test('never signs the same JWT twice, since a server would keep a deleted account locked', () => {
  const sign = () => signJwt('account', { sub: account.publicKey, nats: {} }, account);
  expect(sign()).not.toBe(sign());
  expect(decodeJwt(sign())).toMatchObject({ iss: account.publicKey, nats: { type: 'account', version: 2 } });
});
