import { expect, test } from '@jest/globals';
import { homeOf } from '../../../activities/nats/home.ts';
import { NAMESPACE, SECRET } from '../../../src/api/builtin.ts';
import { ALLOWED_NAMESPACES, refOf } from '../../../src/api/kind.ts';
import {
  ACCOUNT,
  ACCOUNT_ID,
  BINDING,
  MANAGED,
  SECRET_TYPE,
  SIGNING_KEY,
  USER,
} from '../../../src/api/nats/kinds.ts';
import { wait } from '../../../src/api/problem.ts';
import { createKey } from '../../../src/clients/nats/keys.ts';
import { withSharedReads } from '../../../src/clients/shared-reads.ts';
import { adviceOn } from '../../../src/plan/nats/home.ts';
import { importWarning } from '../../../src/plan/nats/imports.ts';
import { stampOf, stamped } from '../../../src/plan/nats/stamp.ts';
import { id, root, victim, world } from './world.ts';

test('issues no creds for an account that only the ID label names', async () => {
  const { kube, add, addSeed, account, plan, modules } = world();
  const shared = createKey('account');
  const status = { publicKey: shared.publicKey, conditions: [{ type: 'Ready', status: 'True' }] };
  add(SIGNING_KEY, 'key', { namespace: 'other', annotations: { [ALLOWED_NAMESPACES]: 'n' } }, { status });
  addSeed('key-ac-sign', shared, { namespace: 'other' });
  const signingKeyRef = { name: 'key', namespace: 'other' };
  account.spec.signingKeyRefs = [signingKeyRef];
  account.status.claims.signingKeys.push({ key: shared.publicKey });
  const user = add(USER, 'app', {}, { spec: { accountName: 'shop', signingKeyRef } });
  expect((await plan(user)).steps).toMatchObject([{ activity: 'issueNatsCreds' }]);

  account.metadata.labels[ACCOUNT_ID] = victim;
  await expect(modules.User.effects.issueNatsCreds(refOf(user), { first: true })).rejects.toMatchObject({
    reason: 'KeyMismatch',
  });
  expect(await kube.get(SECRET, { name: 'app-nats-user-creds', namespace: 'n' })).toBeUndefined();
});

test('a sweep lists what Accounts need once, however many there are', async () => {
  const { kube, add, addSeed, alpha, account, plan, serve } = world();
  const accounts = Array.from({ length: 20 }, (_, at) => {
    const keys = { root: createKey('account'), sign: createKey('account') };
    const labels = { [ACCOUNT_ID]: keys.root.publicKey };
    for (const [role, key] of Object.entries(keys)) {
      const finalizers = [`authloom.io/held-by-a${at}`];
      addSeed(`a${at}-${role}`, key, {
        finalizers,
        labels: { ...labels, [MANAGED]: 'true', [SECRET_TYPE]: `account-${role}` },
      });
    }
    return add(ACCOUNT, `a${at}`, { labels }, { spec: account.spec });
  });
  for (const one of accounts) await serve(one);
  const asked = new Set<string>();
  for (const verb of ['get', 'list']) {
    const read = kube[verb];
    kube[verb] = (type: any, query: any) => (
      asked.add(JSON.stringify([type.kind, query])),
      read(type, query)
    );
  }
  const plans = await withSharedReads({ many: true }, () => Promise.all(accounts.map((one) => plan(one))));
  expect([plans.flatMap(({ steps, problems }) => [...steps!, ...problems!]), alpha.jwts.size]).toEqual([
    [],
    21,
  ]);
  expect(asked.size).toBeLessThan(10);
});

test('deletes key Secrets under the old names with their Account, and no others', async () => {
  const { modules, kube, account, addSeed } = world();
  addSeed('other-ac-root', root, { labels: { [ACCOUNT_ID]: victim, [SECRET_TYPE]: 'account-root' } });
  await modules.Account.effects.removeNatsAccountKeys(refOf(account), { id });
  expect(await kube.list(SECRET)).toMatchObject([{ metadata: { name: 'other-ac-root' } }]);
});

test.each([
  ['alpha', 'alpha', false],
  ['beta', 'legacy', true],
])('a legacy account that names %s under the same operator is served on %s', async (name, uid, advised) => {
  const { services, account } = world();
  Reflect.deleteProperty(account.metadata.labels, BINDING);
  account.spec.natsClusterRef = { name };
  const home = await homeOf(services, account);
  expect([home.system.uid, adviceOn(home) !== undefined]).toEqual([uid, advised]);
});

test('warns of an import between a legacy account and a bound one', () => {
  const { account, addAccount } = world();
  const rule = { subject: 'news', type: 'stream' } as const;
  const exporter = addAccount('press');
  exporter.status.claims.exports = [rule];
  expect(importWarning(account, [{ rule, exporter }])).toBe('');
  Reflect.deleteProperty(exporter.metadata.labels, BINDING);
  expect(importWarning(account, [{ rule, exporter }])).toContain('another system');
});

test('removes a served account from its server although its Secrets went first', async () => {
  const { alpha, kube, account, pass, serve } = world();
  await serve();
  for (const { metadata } of await kube.list(SECRET)) await kube.delete(SECRET, metadata);
  await pass(account, 'remove');
  expect(alpha.jwts.size).toBe(0);
});

test("an account that changes hands gets its new namespace's stamp", async () => {
  const { alpha, account, serve } = world();
  await serve();
  alpha.jwts.set(id, stamped(alpha.jwts.get(id), { namespace: 'former', system: 'alpha' }));
  account.status = undefined;
  await serve();
  expect(stampOf(alpha.jwts.get(id))).toEqual({ namespace: 'n', system: 'alpha' });
});

test('holding the seeds is a part of its own, so that its trouble holds up no edit', async () => {
  const { kube, account, plan } = world();
  const partsOf = ({ steps }: any) =>
    Object.fromEntries(steps.map(({ activity, part }: any) => [activity, part]));
  expect(partsOf(await plan(account))).toMatchObject({ holdSecret: 'seeds', pushNatsAccount: undefined });

  const { get } = kube;
  kube.get = (type: any, name: any) =>
    type === NAMESPACE ? Promise.reject(wait('Forbidden', '')) : get(type, name);
  const blocked = await plan(account);
  expect(partsOf(blocked)).toHaveProperty('pushNatsAccount');
  expect(blocked.problems).toMatchObject([{ reason: 'Forbidden' }]);
});
