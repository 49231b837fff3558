import { afterEach, expect, jest, test } from '@jest/globals';
import { SECRET } from '../../../src/api/builtin.ts';
import { ALLOWED_NAMESPACES } from '../../../src/api/kind.ts';
import { LOCKED_UNTIL } from '../../../src/api/nats/claims.ts';
import { NATS_CLUSTER, REVOCATION_EXPIRIES, REVOKED_USERS, USER } from '../../../src/api/nats/kinds.ts';
import { conditionOf } from '../../../src/api/resource.ts';
import { secretValue } from '../../../src/clients/kube/secrets.ts';
import { nowInSeconds, parseCreds, signJwt } from '../../../src/clients/nats/jwt.ts';
import { fillers } from '../../support/nats-servers.ts';
import { id, leaver, operator, world } from './world.ts';

afterEach(() => void jest.restoreAllMocks());

const HOUR = 3600;
const inHours = (hours: number) => new Date(Date.now() + hours * HOUR * 1000).toISOString();
function wait(seconds: number) {
  const then = Date.now() + seconds * 1000;
  jest.spyOn(Date, 'now').mockReturnValue(then);
}

/** A served Account with the User `app`. */
async function shop(spec: object = {}) {
  const all = world();
  const { add, pass, serve, kube, alpha } = all;
  await serve();
  const user = add(USER, 'app', {}, { spec: { accountName: 'shop', ...spec } });
  await pass(user);
  const secret = { name: 'app-nats-user-creds', namespace: 'n' };
  const creds = async () => parseCreds(secretValue(await kube.get(SECRET, secret), 'user.creds')!)!.claims;
  async function remove() {
    user.metadata.deletionTimestamp = new Date(Date.now()).toISOString();
    await pass(user, 'remove');
    await serve();
    expect((await pass(user, 'remove')).reason).toBeUndefined();
  }
  return { ...all, user, secret, creds, remove, revoked: () => alpha.jwts.get(id).nats.revocations ?? {} };
}

test('entries for which the annotation has no room go to status, and all still count', async () => {
  const { account, serve, remove, revoked } = await shop();
  const { annotations } = account.metadata;
  annotations[REVOKED_USERS] = JSON.stringify(fillers(0, 3700));
  await serve();
  annotations[REVOKED_USERS] = JSON.stringify({
    ...JSON.parse(annotations[REVOKED_USERS]),
    ...fillers(3700, 7000),
  });
  await remove();
  expect(Object.keys(revoked())).toHaveLength(7001);
  expect(annotations[REVOKED_USERS].length).toBeLessThan(10_000);
  expect((await serve()).ran.join()).not.toContain('Nats');
});

test('entries that status has lost are taken back from the server', async () => {
  const { account, serve, revoked } = await shop();
  account.metadata.annotations[REVOKED_USERS] = JSON.stringify(fillers(0, 3000));
  await serve();
  delete account.status.revocations;
  await serve();
  expect(Object.keys(revoked())).toHaveLength(3000);
});

test('a takeover keeps more revocations than an annotation holds', async () => {
  const { alpha, account, serve } = world();
  alpha.jwts.get(id).nats.revocations = fillers(0, 5000);
  await serve();
  expect(Object.keys(alpha.jwts.get(id).nats.revocations)).toHaveLength(5000);
  expect(account.metadata.annotations[REVOKED_USERS].length).toBeLessThan(10_000);
});

test('an entry goes when its creds have expired, from a twin too, and one without an expiry stays', async () => {
  const { account, addAccount, plan, serve, pass, user, creds, revoked } = await shop({
    expiresAt: inHours(1),
  });
  account.metadata.annotations[REVOKED_USERS] = JSON.stringify({ [leaver]: 1000 });
  const twin = addAccount('twin');
  await serve(twin);
  const { sub, exp } = await creds();
  user.metadata.deletionTimestamp = new Date().toISOString();
  await pass(user, 'remove');
  await serve();
  expect(Date.parse((await plan(account)).nextCheckAt!)).toBe((exp! + 30) * 1000);
  expect(revoked()).toHaveProperty(sub);

  wait(2 * HOUR);
  for (const one of [account, twin, account]) await serve(one);
  expect(revoked()).toEqual({ [leaver]: 1000 });
  expect(account.metadata.annotations[REVOCATION_EXPIRIES]).toBeUndefined();
  expect((await pass(user, 'remove')).ran).toEqual(['removeNatsCreds']);
});

test.each([
  ['in their overlap', 0],
  ['revoked already', 2 * HOUR],
])('an entry stays for earlier creds that never expire and are %s', async (_, seconds) => {
  const { serve, pass, user, creds, remove, revoked } = await shop();
  user.spec.expiresAt = inHours(3);
  await pass(user);
  const { sub } = await creds();
  wait(seconds);
  await pass(user);
  await remove();
  wait(9 * HOUR);
  await serve();
  expect(revoked()).toHaveProperty(sub);
});

test('an entry whose time has been edited stays', async () => {
  const { account, serve, creds, remove, revoked } = await shop({ expiresAt: inHours(1) });
  const { sub } = await creds();
  await remove();
  account.metadata.annotations[REVOKED_USERS] = JSON.stringify({ [sub]: nowInSeconds() + HOUR });
  wait(2 * HOUR);
  await serve();
  expect(revoked()).toHaveProperty(sub);
});

test('a JWT that fills up has its Users renewed first, and then its oldest entries folded', async () => {
  const { alpha, account, serve, pass, user, creds, remove, revoked } = await shop();
  const { annotations } = account.metadata;
  const [first, start] = [await creds(), nowInSeconds()];
  alpha.room = 10_000;
  wait(1000);
  jest.spyOn(Date.prototype, 'toISOString').mockReturnValue(new Date(Date.now()).toISOString());
  annotations[REVOKED_USERS] = JSON.stringify(fillers(0, 90, start));
  await serve();
  expect(conditionOf(account, 'RevocationsCrowded')?.status).toBe('True');
  await pass(user);
  const renewed = await creds();
  expect([renewed.sub, renewed.iat! > first.iat!, revoked()['*']]).toEqual([first.sub, true, undefined]);

  annotations[REVOKED_USERS] = JSON.stringify(fillers(0, 120, start));
  expect((await serve()).ran.slice(0, 2)).toEqual(['foldNatsRevocations', 'revokeNatsAccess']);
  expect(signJwt('account', alpha.jwts.get(id), operator).length).toBeLessThan(alpha.room * 0.8);
  for (const [key, time] of Object.entries(fillers(0, 120, start)))
    expect(revoked()[key] ?? revoked()['*']).toBeGreaterThanOrEqual(time);
  expect([(await pass(user)).ran, conditionOf(account, 'RevocationsCrowded')]).toEqual([[], undefined]);
  await remove();
  expect(revoked()).toHaveProperty(first.sub);
});

test('entries whose time is yet to come are not folded, and hold up no lockout', async () => {
  const { alpha, account, kube, pass, revoked } = await shop();
  alpha.room = 10_000;
  account.metadata.annotations[REVOKED_USERS] = JSON.stringify(fillers(0, 120, nowInSeconds() + HOUR));
  expect(await pass(account, 'revoke')).toEqual({ ran: ['revokeNatsAccess'], reason: 'LimitExceeded' });
  expect(revoked()['*']).toBeUndefined();

  const { metadata } = await kube.get(NATS_CLUSTER, { name: 'alpha', namespace: 'n' });
  Object.assign(metadata, { namespace: 'platform', annotations: { [ALLOWED_NAMESPACES]: 'other' } });
  await pass(account, 'revoke');
  expect(revoked()['*']).toBe(LOCKED_UNTIL);
  expect(signJwt('account', alpha.jwts.get(id), operator).length).toBeLessThan(alpha.room);
});
