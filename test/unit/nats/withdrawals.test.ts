import { expect, test } from '@jest/globals';
import { endUsesOfOrphans } from '../../../activities/nats/access.ts';
import { ALLOWED_NAMESPACES } from '../../../src/api/kind.ts';
import { BINDING, MANAGEMENT_POLICY, NATS_CLUSTER, SIGNING_KEY } from '../../../src/api/nats/kinds.ts';
import { retry } from '../../../src/api/problem.ts';
import { createKey } from '../../../src/clients/nats/keys.ts';
import { isLockedOut } from '../../../src/plan/nats/account.ts';
import { stamped } from '../../../src/plan/nats/stamp.ts';
import { id, operator, sign, standIn, victim, world } from './world.ts';

/** The platform's NatsCluster, which allows nobody, has a JWT that it once pushed for the namespace `n`. */
function withdrawn() {
  const made = world();
  const [closed, annotations] = [standIn('closed'), { [ALLOWED_NAMESPACES]: '' }];
  made.servers.closed = closed;
  made.add(NATS_CLUSTER, 'closed', { namespace: 'platform', annotations });
  closed.jwts.set(id, stamped({ sub: id, nats: {} }, { namespace: 'n', system: 'closed' }));
  return { ...made, closed };
}

test.each([true, false])(
  'another NatsCluster for the same servers keeps an account in only if they trust its key: %s',
  async (trusted) => {
    const { alpha, closed, services } = withdrawn();
    alpha.reaches = async () => true;
    alpha.issuer = trusted ? operator.publicKey : createKey('operator').publicKey;
    Object.assign(closed, { trusts: async (key: string) => key === operator.publicKey });
    await endUsesOfOrphans(services);
    expect(isLockedOut(closed.jwts.get(id))).toBe(!trusted);
  },
);

test('an Account loses a withdrawn system that it has left, or claims to have, also while it is paused', async () => {
  const { closed, account, pass } = withdrawn();
  expect((await pass(account, 'revoke')).ran).toEqual([]);
  account.status.sharedUses = { 'NatsCluster.nauth.io/platform/closed': 'Allowed' };
  await pass(account, 'revoke');
  expect(isLockedOut(closed.jwts.get(id))).toBe(true);
});

test('a lockout that a failed read kept from being planned is tried again', async () => {
  const { closed, account, plan } = withdrawn();
  account.metadata.labels[BINDING] = 'closed';
  account.spec.natsClusterRef = { name: 'closed', namespace: 'platform' };
  const { getAccount } = closed;
  let reads = 0;
  closed.getAccount = (sub) => (reads++ ? Promise.reject(retry('NatsUnavailable', '')) : getAccount(sub));
  expect((await plan(account)).problems).toMatchObject([
    { reason: 'NamespaceNotAllowed' },
    { reason: 'NatsUnavailable' },
  ]);
});

test("nonsense from one team's server keeps no other account from being locked out", async () => {
  const { alpha, closed, services } = withdrawn();
  alpha.listAccounts = async () => 7;
  await endUsesOfOrphans(services);
  expect(isLockedOut(closed.jwts.get(id))).toBe(true);
});

test('a JWT that another Kubernetes cluster has pushed is not locked out', async () => {
  const { closed, services } = withdrawn();
  closed.jwts.set(victim, stamped({ sub: victim, nats: {} }, { namespace: 'n', system: 'elsewhere' }));
  await endUsesOfOrphans(services);
  expect([id, victim].map((one) => isLockedOut(closed.jwts.get(one)))).toEqual([true, false]);
});

test.each([
  ['n', false],
  ['friend', true],
])(
  'a withdrawn signing key that a second Account in %s lists stays in the JWT: %s',
  async (namespace, stays) => {
    const { alpha, add, account, addAccount, pass } = world();
    const { publicKey } = createKey('account');
    const status = { publicKey, conditions: [{ type: 'Ready', status: 'True' }] };
    add(
      SIGNING_KEY,
      'key',
      { namespace: 'other', annotations: { [ALLOWED_NAMESPACES]: 'friend' } },
      { status },
    );
    const second = addAccount('second');
    second.metadata.namespace = namespace;
    for (const { spec } of [account, second]) spec.signingKeyRefs = [{ name: 'key', namespace: 'other' }];
    alpha.jwts.set(id, { sub: id, nats: { signing_keys: [sign.publicKey, publicKey] } });
    await pass(account, 'revoke');
    expect(alpha.jwts.get(id).nats.signing_keys.includes(publicKey)).toBe(stays);
  },
);

test('an Account that only observes, from a namespace that is allowed, keeps no account from being locked out', async () => {
  const { closed, account, addAccount, serve } = withdrawn();
  const observer = addAccount('observer');
  observer.metadata.namespace = 'platform';
  observer.metadata.labels[MANAGEMENT_POLICY] = 'observe';
  for (const { metadata } of [account, observer]) metadata.labels[BINDING] = 'closed';
  expect((await serve()).reason).toBe('NamespaceNotAllowed');
  expect(isLockedOut(closed.jwts.get(id))).toBe(true);
});
