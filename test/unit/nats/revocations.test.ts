import { expect, test } from '@jest/globals';
import {
  BINDING,
  EARLIER_KEYS,
  FORMER_SYSTEMS,
  HOLD,
  MANAGEMENT_POLICY,
  REVOKED_USERS,
  USER,
  USER_ACCOUNT_ID,
  USER_ID,
} from '../../../src/api/nats/kinds.ts';
import { retry, wait } from '../../../src/api/problem.ts';
import { createKey } from '../../../src/clients/nats/keys.ts';
import { lockoutOf } from '../../../src/plan/nats/user.ts';
import { banned, id, leaver, world } from './world.ts';

test('a revocation from before the deletion of a User does not count, recorded or live', async () => {
  const { account, serve, pass, deletedUser } = world();
  account.metadata.annotations[REVOKED_USERS] = JSON.stringify({ [leaver]: 1000 });
  await serve();
  const user = deletedUser();
  expect(await pass(user, 'remove')).toEqual({ ran: ['revokeNatsUser'], reason: 'NotReady' });
  await serve();
  expect(await pass(user, 'remove')).toEqual({ ran: [] });
});

test.each<[string, (account: any) => void]>([
  ['a spec that is refused', ({ spec }) => (spec.displayName = 'x'.repeat(900_000))],
  ['a reference to no kind', ({ spec }) => (spec.natsClusterRef.kind = 'Cloud')],
  ['a damaged mark of a migration', ({ metadata }) => (metadata.annotations[HOLD] = '{')],
  [
    'no binding, and a reference to a system that cannot be opened',
    ({ spec, metadata }) => {
      spec.natsClusterRef.name = 'beta';
      Reflect.deleteProperty(metadata.labels, BINDING);
    },
  ],
])('a revocation is pushed for an Account with %s', async (_, damage) => {
  const { alpha, beta, account, serve, pass, deletedUser } = world();
  await serve();
  beta.trusts = () => Promise.reject(wait('NatsUnavailable', ''));
  damage(account);
  await pass(deletedUser(), 'remove');
  expect((await serve()).ran[0]).toBe('revokeNatsAccess');
  expect(alpha.jwts.get(id)).toMatchObject({
    name: 'n/shop',
    nats: { revocations: { [leaver]: expect.any(Number) } },
  });
});

test('a User remembers an earlier key that has an old revocation', async () => {
  const { account, add, pass } = world();
  account.metadata.annotations[REVOKED_USERS] = JSON.stringify({ [leaver]: 1000 });
  const labels = { [USER_ID]: leaver, [USER_ACCOUNT_ID]: id };
  const user = add(USER, 'app', { labels }, { spec: { accountName: 'shop' } });
  await pass(user);
  expect(user.metadata.annotations[EARLIER_KEYS]).toContain(leaver);
});

test('a takeover keeps what was revoked during observation, and entries can be removed afterwards', async () => {
  const { alpha, account, serve } = world();
  const { labels, annotations } = account.metadata;
  annotations[REVOKED_USERS] = JSON.stringify({ [leaver]: 1000 });
  await serve();
  labels[MANAGEMENT_POLICY] = 'observe';
  await serve();
  alpha.jwts.get(id).nats.revocations = { [leaver]: 2000, [banned]: 3000 };

  Reflect.deleteProperty(labels, MANAGEMENT_POLICY);
  await serve();
  expect(alpha.jwts.get(id).nats.revocations).toEqual({ [leaver]: 2000, [banned]: 3000 });
  annotations[REVOKED_USERS] = JSON.stringify({ [banned]: 3000 });
  await serve();
  expect(alpha.jwts.get(id).nats.revocations).toEqual({ [banned]: 3000 });
});

test("an Account's second name, or a later copy of it, does not readmit a deleted User", async () => {
  const { pass, alpha, addAccount, serve, deletedUser } = world();
  const renamed = addAccount('renamed');
  await serve(renamed);
  const stale = { ...renamed.metadata.annotations };
  await pass(deletedUser(), 'remove');
  await serve();
  await serve(renamed);
  expect(alpha.jwts.get(id).nats.revocations).toHaveProperty(leaver);

  const copied = addAccount('copied');
  copied.metadata.annotations = stale;
  await serve(copied);
  expect(alpha.jwts.get(id).nats.revocations).toHaveProperty(leaver);
});

test('a former system that is gone is a problem, and the others still get the revocations', async () => {
  const { beta, account, pass } = world();
  beta.jwts.set(id, { sub: id, nats: {} });
  Object.assign(account.metadata.annotations, {
    [FORMER_SYSTEMS]: 'gone,beta',
    [REVOKED_USERS]: JSON.stringify({ [leaver]: 1000 }),
  });
  await expect(pass(account, 'remove')).rejects.toMatchObject({ reason: 'SystemMissing' });
  expect(beta.jwts.get(id).nats.revocations).toEqual({ [leaver]: 1000 });
});

test.each([
  [99, undefined],
  [100, 1000],
  [4e9, 300_000],
])('at time 100, a revocation of everyone up to %d is looked at again in %s ms', (until, pollMs) => {
  expect(lockoutOf({ revocations: { '*': until }, now: 100 })?.pollMs).toBe(pollMs);
});

test.each([
  ['an entry that is no time', JSON.stringify({ [banned]: 'soon' }), { [banned]: 'soon' }],
  ['text that is not JSON', '{"U', { unreadable: '{"U' }],
])('a record with %s holds up no revocation, and loses none', async (_, damaged, kept) => {
  const { alpha, account, serve, pass, deletedUser } = world();
  const earlier = createKey('user').publicKey;
  account.metadata.annotations[REVOKED_USERS] = JSON.stringify({ [earlier]: 1000 });
  await serve();
  account.metadata.annotations[REVOKED_USERS] = damaged;
  const user = deletedUser();
  await pass(user, 'remove');
  expect(await serve()).toEqual({ ran: ['revokeNatsAccess'], reason: 'InvalidAnnotation' });
  expect(await pass(user, 'remove')).toEqual({ ran: [] });

  const revocations = { [earlier]: 1000, [leaver]: expect.any(Number) };
  expect(alpha.jwts.get(id).nats.revocations).toEqual(revocations);
  expect(JSON.parse(account.metadata.annotations[REVOKED_USERS])).toEqual({ ...kept, ...revocations });
});

test('an unanswered push that lands on top of a revocation is repaired with no sweep', async () => {
  const { alpha, account, plan, serve, pass, deletedUser } = world();
  await serve();
  const { putAccount } = alpha;
  let late;
  alpha.putAccount = (claims: any) => ((late = claims), Promise.reject(retry('NatsUnavailable', '')));
  account.spec.displayName = 'edited';
  await expect(serve()).rejects.toMatchObject({ reason: 'NatsUnavailable' });
  alpha.putAccount = putAccount;
  await pass(deletedUser(), 'remove');
  await serve();
  await putAccount(late);
  const sentAt = Date.parse(account.status.unansweredPushAt);
  expect(Date.parse((await plan(account)).nextCheckAt!)).toBeLessThanOrEqual(sentAt + 120_000);
  await serve();
  expect(alpha.jwts.get(id).nats.revocations).toHaveProperty(leaver);

  account.status.unansweredPushAt = new Date(sentAt - 120_000).toISOString();
  await serve();
  expect([account.status.unansweredPushAt, (await plan(account)).nextCheckAt]).toEqual([
    undefined,
    undefined,
  ]);
});
