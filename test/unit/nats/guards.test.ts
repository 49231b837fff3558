import { expect, test } from '@jest/globals';
import { accountActivities } from '../../../activities/nats/account.ts';
import { accountRemovalActivities } from '../../../activities/nats/account-removal.ts';
import { claimsHashOf } from '../../../activities/nats/account-id.ts';
import { homeOf } from '../../../activities/nats/home.ts';
import { removeCreatedTarget } from '../../../activities/nats/migration/target.ts';
import { copy, hold, push, switchOver } from '../../../activities/nats/migration/forward.ts';
import { migrationActivities } from '../../../activities/nats/migration/index.ts';
import { Journey } from '../../../activities/nats/migration/journey.ts';
import { cleanTarget } from '../../../activities/nats/migration/undo.ts';
import { Resolver } from '../../../activities/nats/resolver.ts';
import { userActivities } from '../../../activities/nats/user.ts';
import { userRemovalActivities } from '../../../activities/nats/user-removal.ts';
import { endWithdrawnUses } from '../../../activities/nats/withdrawals.ts';
import { importWarning } from '../../../activities/nats/account-inputs.ts';
import { NAMESPACE, SECRET } from '../../../src/api/builtin.ts';
import { ALLOWED_NAMESPACES, refOf } from '../../../src/api/kind.ts';
import {
  ACCOUNT,
  ACCOUNT_ID,
  ACCOUNT_SIGNER,
  BINDING,
  CREATED_FOR,
  EARLIER_KEYS,
  FORMER_SYSTEMS,
  HOLD,
  MANAGED,
  MANAGEMENT_POLICY,
  MIGRATION,
  NATS_CLUSTER,
  REVOKED_USERS,
  SECRET_TYPE,
  SIGNING_KEY,
  USER,
  USER_ACCOUNT_ID,
  USER_ID,
} from '../../../src/api/nats/kinds.ts';
import { wait } from '../../../src/api/problem.ts';
import { manifest, matchesLabels } from '../../../src/api/resource.ts';
import { SUPERSEDED } from '../../../src/api/run.ts';
import { secretData } from '../../../src/clients/kube/secrets.ts';
import { natsProblem } from '../../../src/clients/nats/connection.ts';
import { issueCreds, signJwt } from '../../../src/clients/nats/jwt.ts';
import { createKey } from '../../../src/clients/nats/keys.ts';
import { NatsServer } from '../../../src/clients/nats/server.ts';
import { isLockedOut } from '../../../src/plan/nats/account.ts';
import { stampOf, stamped } from '../../../src/plan/nats/stamp.ts';
import { lockoutOf } from '../../../src/plan/nats/user.ts';

const operator = createKey('operator');
const [root, sign] = [createKey('account'), createKey('account')];
const id = root.publicKey;
const victim = createKey('account').publicKey;
const [leaver, banned] = [createKey('user').publicKey, createKey('user').publicKey];

/** A stand-in for a server under the one operator. */
function standIn(name: string) {
  const jwts = new Map<string, any>();
  return {
    jwts,
    issuer: operator.publicKey,
    check: async () => undefined,
    trusts: async () => true,
    systemAccount: async () => 'SYS',
    serverId: async () => name,
    reaches: async (other: string) => other === name,
    listAccounts: async () => [...jwts.keys()],
    getAccount: async (sub: string) => jwts.get(sub),
    putAccount: async (claims: any) => void jwts.set(claims.sub, claims),
    removeAccount: async (sub: string) => void jwts.delete(sub),
    issueUser: async (template: any, key: any, signer: any) => issueCreds(template, key, signer),
    listStreams: async () => [],
    withStreams: async (_: unknown, work: any) => work({ list: async () => [] }),
  };
}

/** The real activities over objects in memory: Account `shop` on `alpha`, which is the legacy system too. */
function world() {
  const objects: any[] = [];
  const find = (type: any, { name, namespace }: any) =>
    objects.find(
      ({ kind, metadata }) =>
        kind === type.kind && metadata.name === name && metadata.namespace === namespace,
    );
  const add = (type: any, name: string, metadata: object = {}, fields: object = {}) => {
    const defaults = { name, namespace: 'n', uid: name, generation: 1, labels: {}, annotations: {} };
    objects.push(manifest(type, { ...defaults, ...metadata }, fields));
    return objects.at(-1);
  };
  const merge = (into: any, patch: object) => {
    for (const [key, value] of Object.entries(patch)) {
      if (value === null) Reflect.deleteProperty(into, key);
      else if (typeof value === 'object' && !Array.isArray(value)) merge((into[key] ??= {}), value);
      else if (value !== undefined) into[key] = value;
    }
    return into;
  };
  const kube: any = {
    get: async (type: any, name: any) => find(type, name),
    list: async (type: any, { namespace, labels }: any = {}) =>
      objects.filter(
        ({ kind, metadata }) =>
          kind === type.kind &&
          (!namespace || metadata.namespace === namespace) &&
          matchesLabels(metadata.labels, labels),
      ),
    create: async (_: unknown, object: any) => objects[objects.push(object) - 1],
    patch: async (type: any, name: any, patch: object) => merge(find(type, name), patch),
    delete: async (type: any, name: any) => void objects.splice(objects.indexOf(find(type, name)), 1),
  };
  const servers: any = { alpha: standIn('alpha'), beta: standIn('beta') };
  const resolver = new Resolver(kube, {
    factories: [{ kind: NATS_CLUSTER, build: async ({ metadata }) => servers[metadata.name] }],
    buildLegacy: async () => servers.alpha,
  });
  const services: any = { kube, resolver, servers: { legacy: { namespace: 'n' } } };
  const addSeed = (name: string, { seed }: any, metadata: object = {}) =>
    add(SECRET, name, metadata, { data: secretData({ default: seed }) });
  const addAccount = (name: string) =>
    add(
      ACCOUNT,
      name,
      { labels: { [ACCOUNT_ID]: id, [ACCOUNT_SIGNER]: operator.publicKey, [BINDING]: 'alpha' } },
      {
        spec: { natsClusterRef: { name: 'alpha' } },
        status: {
          claimsHash: claimsHashOf({ sub: id, nats: {} }),
          claims: { signingKeys: [{ key: sign.publicKey }] },
        },
      },
    );

  add(NAMESPACE, 'n', { namespace: undefined });
  for (const name of ['alpha', 'beta']) add(NATS_CLUSTER, name);
  for (const [role, key] of Object.entries({ root, sign }))
    addSeed(`shop-ac-${role}`, key, {
      labels: { [MANAGED]: 'true', [ACCOUNT_ID]: id, [SECRET_TYPE]: `account-${role}` },
    });
  servers.alpha.jwts.set(id, { sub: id, nats: {} });
  const account = addAccount('shop');
  const accounts = accountActivities(services);

  return {
    ...servers,
    servers,
    services,
    kube,
    add,
    addSeed,
    addAccount,
    account,
    accounts,
    async serve(one = account) {
      const ref = refOf(one);
      const { steps } = await accounts.reads.observeNatsAccount(ref);
      if (steps.some(({ action }) => action === 'keepRevocations'))
        await accounts.effects.keepNatsRevocations(ref);
      await accounts.effects.pushNatsAccount(ref);
      const { annotations } = (await accounts.reads.observeNatsAccount(ref)).draft!;
      merge(one.metadata, { annotations });
    },
    deletedUser: () =>
      refOf(
        add(
          USER,
          'app',
          {
            deletionTimestamp: new Date().toISOString(),
            labels: { [USER_ID]: leaver, [USER_ACCOUNT_ID]: id },
          },
          { spec: { accountName: 'shop' } },
        ),
      ),
    migration(changes: object = {}) {
      const move: any = { name: 'shop', id, from: 'alpha', action: 'Move', state: 'Planned', ...changes };
      const status = { phase: 'Running', target: { uid: 'beta' }, accounts: [move] };
      const migration = add(MIGRATION, 'move', {}, { spec: { to: { name: 'beta' } }, status });
      return { move, migration, journey: new Journey(services, migration) };
    },
  };
}

test.each([
  ['another account', { sub: victim, nats: {} }],
  ['other claims', { sub: id, name: 'edited', nats: {} }],
])('a rollback does not sign a JWT for %s from an edited mark', async (_, before) => {
  const { beta, account, migration } = world();
  const original = { sub: id, name: 'there before', nats: {} };
  beta.jwts.set(id, original);
  const { move, journey } = migration();
  Object.assign(move, await hold.act(journey, move));
  beta.jwts.set(id, { sub: id, name: 'pushed', nats: {} });
  const { annotations } = account.metadata;
  const mark = annotations[HOLD];

  annotations[HOLD] = JSON.stringify({ ...JSON.parse(mark), before });
  await expect(cleanTarget.act(journey, move)).rejects.toMatchObject({ reason: 'InvalidAnnotation' });
  expect([...beta.jwts.values()]).toMatchObject([{ name: 'pushed' }]);

  annotations[HOLD] = mark;
  await cleanTarget.act(journey, move);
  expect([...beta.jwts.values()]).toEqual([original]);
});

test('a mark that was written in advance is not taken for what the target had', async () => {
  const { beta, account, migration } = world();
  const before = { sub: id, name: 'edited', nats: {} };
  account.metadata.annotations[HOLD] = JSON.stringify({ uid: 'move', from: 'alpha', stage: 'held', before });
  const { move, journey } = migration();
  Object.assign(move, await hold.act(journey, move));
  beta.jwts.set(id, { sub: id, nats: {} });
  await cleanTarget.act(journey, move);
  expect(beta.jwts.size).toBe(0);
});

test('issues no creds for an account that only the ID label names', async () => {
  const { services, kube, add, addSeed, account } = world();
  const shared = createKey('account');
  const status = { publicKey: shared.publicKey, conditions: [{ type: 'Ready', status: 'True' }] };
  add(SIGNING_KEY, 'key', { namespace: 'other', annotations: { [ALLOWED_NAMESPACES]: 'n' } }, { status });
  addSeed('key-ac-sign', shared, { namespace: 'other' });
  const signingKeyRef = { name: 'key', namespace: 'other' };
  account.spec.signingKeyRefs = [signingKeyRef];
  account.status.claims.signingKeys.push({ key: shared.publicKey });
  const ref = refOf(add(USER, 'app', {}, { spec: { accountName: 'shop', signingKeyRef } }));
  const { reads, effects } = userActivities(services);
  expect((await reads.observeNatsUser(ref)).steps).toMatchObject([{ action: 'issue' }]);

  account.metadata.labels[ACCOUNT_ID] = victim;
  await expect(effects.issueNatsCreds(ref)).rejects.toMatchObject({ reason: 'KeyMismatch' });
  expect(await kube.get(SECRET, { name: 'app-nats-user-creds', namespace: 'n' })).toBeUndefined();
});

test("does not take another account's JWT as a server's answer", async () => {
  const jwt = signJwt('account', { sub: victim, name: 'victim', nats: {} }, operator);
  const pool: any = { get: async () => ({ request: async () => ({ string: () => jwt }) }) };
  const server = new NatsServer(pool, { operatorKey: operator } as any);
  expect(await server.getAccount(victim)).toMatchObject({ name: 'victim' });
  expect(await server.getAccount(id)).toEqual({ sub: id, nats: {} });
});

test('a revocation from before the deletion of a User does not count, recorded or live', async () => {
  const { services, account, serve, deletedUser } = world();
  account.metadata.annotations[REVOKED_USERS] = JSON.stringify({ [leaver]: 1000 });
  await serve();
  const ref = deletedUser();
  const { reads, effects } = userRemovalActivities(services);
  const state = async () => (await reads.observeNatsUserRevocation(ref))[0]!.state;

  expect(await state()).toBe('unrecorded');
  await effects.revokeNatsUser(ref);
  expect(await state()).toBe('recorded');
  await serve();
  expect(await state()).toBe('enforced');
});

test('a User remembers an earlier key that has an old revocation', async () => {
  const { services, account, add } = world();
  account.metadata.annotations[REVOKED_USERS] = JSON.stringify({ [leaver]: 1000 });
  const labels = { [USER_ID]: leaver, [USER_ACCOUNT_ID]: id };
  const ref = refOf(add(USER, 'app', { labels }, { spec: { accountName: 'shop' } }));
  const { reads, effects } = userActivities(services);
  await effects.issueNatsCreds(ref);
  expect((await reads.observeNatsUser(ref)).draft!.annotations![EARLIER_KEYS]).toContain(leaver);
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
  const { services, alpha, addAccount, serve, deletedUser } = world();
  const renamed = addAccount('renamed');
  await serve(renamed);
  const stale = { ...renamed.metadata.annotations };
  await userRemovalActivities(services).effects.revokeNatsUser(deletedUser());
  await serve();
  await serve(renamed);
  expect(alpha.jwts.get(id).nats.revocations).toHaveProperty(leaver);

  const copied = addAccount('copied');
  copied.metadata.annotations = stale;
  await serve(copied);
  expect(alpha.jwts.get(id).nats.revocations).toHaveProperty(leaver);
});

test('deletes key Secrets under the old names with their Account, and no others', async () => {
  const { services, kube, account, addSeed } = world();
  addSeed('other-ac-root', root, { labels: { [ACCOUNT_ID]: victim, [SECRET_TYPE]: 'account-root' } });
  await accountRemovalActivities(services).effects.removeNatsAccountKeys(refOf(account), id);
  expect(await kube.list(SECRET)).toMatchObject([{ metadata: { name: 'other-ac-root' } }]);
});

test.each([
  ['alpha', 'alpha', false],
  ['beta', 'legacy', true],
])('a legacy account that names %s under the same operator is served on %s', async (name, uid, advised) => {
  const { services, account } = world();
  Reflect.deleteProperty(account.metadata.labels, BINDING);
  account.spec.natsClusterRef = { name };
  const { system, advice } = await homeOf(services, account);
  expect([system.uid, advice !== undefined]).toEqual([uid, advised]);
});

test('a former system that is gone is a problem, and the others still get the revocations', async () => {
  const { services, beta, account, accounts } = world();
  beta.jwts.set(id, { sub: id, nats: {} });
  Object.assign(account.metadata.annotations, {
    [FORMER_SYSTEMS]: 'gone,beta',
    [REVOKED_USERS]: JSON.stringify({ [leaver]: 1000 }),
  });
  const ref = refOf(account);
  const removal = await accountRemovalActivities(services).reads.planNatsAccountRemoval(ref);
  expect(removal.formerSystemsMark).toBeDefined();
  await expect(accounts.effects.revokeOnFormerNatsSystems(ref)).rejects.toMatchObject({
    reason: 'SystemMissing',
  });
  expect(beta.jwts.get(id).nats.revocations).toEqual({ [leaver]: 1000 });
});

test('relabels an Account that has bound itself to a created target, and keeps that target', async () => {
  const { services, kube, account, migration } = world();
  const created = await kube.get(NATS_CLUSTER, { name: 'beta', namespace: 'n' });
  created.metadata.annotations[CREATED_FOR] = 'move';
  account.metadata.labels[BINDING] = 'beta';
  const { move, journey } = migration({ action: 'Relabel', from: 'legacy' });
  await hold.act(journey, move);
  await journey.held(move);
  await removeCreatedTarget(services, journey.migration);
  expect(await kube.list(NATS_CLUSTER)).toContain(created);
});

test('a rollback lifts the fences of all batches although one Account fails', async () => {
  const { services, account, addAccount, migration: begin } = world();
  const { move, migration } = begin({ state: 'Fenced', fence: true });
  const others = Array.from({ length: 60 }, (_, at) => addAccount(`shop-${at}`));
  for (const { metadata } of others) {
    metadata.annotations[HOLD] = JSON.stringify({ uid: 'move', from: 'alpha', stage: 'fenced' });
    migration.status.accounts.push({ ...move, name: metadata.name });
  }
  account.metadata.annotations[HOLD] = 'damaged';
  migration.status.failure = { reason: 'Broken', message: '' };
  await expect(migrationActivities(services).effects.returnNatsAccounts(refOf(migration))).rejects.toThrow(
    HOLD,
  );
  expect(others.filter(({ metadata }) => JSON.parse(metadata.annotations[HOLD]).stage === 'fenced')).toEqual(
    [],
  );
});

test('a copy that has been overtaken removes no stream', async () => {
  const { alpha, beta, migration } = world();
  const { move, journey } = migration();
  await hold.act(journey, move);
  const removed: string[] = [];
  alpha.withStreams = (_: unknown, work: any) => work({ list: async () => [{ name: 'S', lastSequence: 1 }] });
  beta.withStreams = (_: unknown, work: any) =>
    work({ list: async () => [], remove: (name: string) => removed.push(name) });
  move.state = 'Verified';
  await expect(copy.act(journey, move)).rejects.toMatchObject({ reason: SUPERSEDED });
  expect(removed).toEqual([]);
});

test('the switch binds an Account that has lost its mark', async () => {
  const { account, migration } = world();
  const { move, journey } = migration({ state: 'Verified' });
  await switchOver.act(journey, move);
  expect(account.metadata).toMatchObject({
    labels: { [BINDING]: 'beta' },
    annotations: { [FORMER_SYSTEMS]: 'alpha' },
  });
});

test('a User and a migration are orphaned although the CRD of Accounts has gone', async () => {
  const { services, kube, add, migration } = world();
  const annotations = { [EARLIER_KEYS]: JSON.stringify([{ key: leaver, accountId: id }]) };
  const ref = refOf(add(USER, 'app', { annotations }, { spec: { accountName: 'shop' } }));
  await userActivities(services).effects.issueNatsCreds(ref);
  const { move, journey } = migration({ state: 'Verified' });
  for (const verb of ['get', 'list']) {
    const served = kube[verb];
    kube[verb] = (type: any, query: any) =>
      [ACCOUNT, NATS_CLUSTER].includes(type) ? Promise.reject(wait('CrdMissing', '')) : served(type, query);
  }

  await userRemovalActivities(services).effects.releaseNatsCreds(ref);
  const secret = await kube.get(SECRET, { name: 'app-nats-user-creds', namespace: 'n' });
  expect(secret.metadata.ownerReferences).toEqual([]);
  expect(await switchOver.act(journey, move)).toEqual({ state: 'Switched' });
});

test('names the code of a network error and not its host', () => {
  const error = Object.assign(new Error('getaddrinfo ENOTFOUND hunter2'), { code: 'ENOTFOUND' });
  for (const thrown of [error, new Error(error.message, { cause: error })]) {
    const { message } = natsProblem(thrown, { name: 'main', url: 'Hunter2' });
    expect(message).toContain('(ENOTFOUND)');
    expect(message).not.toMatch(/hunter2/i);
  }
});

test.each([
  [99, undefined],
  [100, 1000],
  [4e9, 300_000],
])('at time 100, a revocation of everyone up to %d is looked at again in %s ms', (until, pollMs) => {
  expect(lockoutOf({ revocations: { '*': until }, now: 100 })?.pollMs).toBe(pollMs);
});

test('warns of an import between a legacy account and a bound one', () => {
  const { account, addAccount } = world();
  const rule = { subject: 'news', type: 'stream' } as const;
  const exporter = addAccount('press');
  exporter.status.claims.exports = [rule];
  expect(importWarning(rule, account, exporter)).toEqual([]);
  Reflect.deleteProperty(exporter.metadata.labels, BINDING);
  expect(importWarning(rule, account, exporter)).toEqual([expect.stringContaining('another system')]);
});

test('removes a served account from its server although its Secrets went first', async () => {
  const { services, kube, account, accounts, serve } = world();
  await serve();
  const ref = refOf(account);
  account.status = (await accounts.reads.observeNatsAccount(ref)).draft!.status;
  for (const { metadata } of await kube.list(SECRET)) await kube.delete(SECRET, metadata);
  const removal = await accountRemovalActivities(services).reads.planNatsAccountRemoval(ref);
  expect(removal).toEqual({ id, system: 'NatsCluster n/alpha' });
});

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
    await endWithdrawnUses(services);
    expect(isLockedOut(closed.jwts.get(id))).toBe(!trusted);
  },
);

test("nonsense from one team's server keeps no other account from being locked out", async () => {
  const { alpha, closed, services } = withdrawn();
  alpha.listAccounts = async () => 7;
  await endWithdrawnUses(services);
  expect(isLockedOut(closed.jwts.get(id))).toBe(true);
});

test('a JWT that another Kubernetes cluster has pushed is not locked out', async () => {
  const { closed, services } = withdrawn();
  closed.jwts.set(victim, stamped({ sub: victim, nats: {} }, { namespace: 'n', system: 'elsewhere' }));
  await endWithdrawnUses(services);
  expect([id, victim].map((one) => isLockedOut(closed.jwts.get(one)))).toEqual([true, false]);
});

test("a migration stamps the target's JWT itself, whatever the source's says", async () => {
  const { alpha, beta, migration } = world();
  alpha.jwts.set(id, stamped({ sub: id, nats: {} }, { namespace: 'other', system: 'beta' }));
  const { move, journey } = migration();
  Object.assign(move, await hold.act(journey, move));
  await push.act(journey, move);
  expect(stampOf(beta.jwts.get(id))).toEqual({ namespace: 'n', system: 'beta' });
});

test("an account that changes hands gets its new namespace's stamp", async () => {
  const { alpha, account, serve } = world();
  await serve();
  alpha.jwts.set(id, stamped(alpha.jwts.get(id), { namespace: 'former', system: 'alpha' }));
  account.status = undefined;
  await serve();
  expect(stampOf(alpha.jwts.get(id))).toEqual({ namespace: 'n', system: 'alpha' });
});
