import { expect, test } from '@jest/globals';
import { endUsesOfOrphans } from '../../../activities/nats/access.ts';
import { accountActivities } from '../../../activities/nats/account.ts';
import { homeOf } from '../../../activities/nats/home.ts';
import { MigrationContext } from '../../../activities/nats/migration/context.ts';
import { copy, hold, push, switchOver } from '../../../activities/nats/migration/forward.ts';
import { migrationActivities } from '../../../activities/nats/migration/index.ts';
import { retryFor } from '../../../activities/nats/migration/record.ts';
import { removeSource } from '../../../activities/nats/migration/source.ts';
import { unusedTargetsOf } from '../../../activities/nats/migration/target.ts';
import { cleanTarget } from '../../../activities/nats/migration/undo.ts';
import { Resolver } from '../../../activities/nats/resolver.ts';
import { userActivities } from '../../../activities/nats/user.ts';
import { planFor } from '../../../activities/core/observe.ts';
import { fingerprintOf } from '../../../src/api/fingerprint.ts';
import { withSharedReads } from '../../../src/clients/shared-reads.ts';
import { claimsHashOf } from '../../../src/plan/nats/account-id.ts';
import { adviceOn } from '../../../src/plan/nats/home.ts';
import { importWarning } from '../../../src/plan/nats/imports.ts';
import { mergeFindings } from '../../../src/plan/plan.ts';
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
import { retry, wait } from '../../../src/api/problem.ts';
import { manifest, matchesLabels } from '../../../src/api/resource.ts';
import { RECORD, SUPERSEDED } from '../../../src/api/run.ts';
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
    checkRemoval: async () => undefined,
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
    send: async (_: unknown, { path, body: [, { value }] }: any) => {
      find(ACCOUNT, { name: path.split('/').at(-1), namespace: 'n' }).metadata.annotations[REVOKED_USERS] =
        value;
    },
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
  const modules: any = { Account: accountActivities(services), User: userActivities(services) };
  const plan = (object: any, purpose = 'apply') => planFor(modules[object.kind].planners[0], object, purpose);

  /** One pass, as the loop makes it. Gives the names of its steps, and the reason of its problem. */
  async function pass(object: any, purpose = 'apply') {
    const ran: string[] = [];
    for (;;) {
      const { steps = [], now, afterwards, again, problems } = await plan(object, purpose);
      const findings = [now, afterwards];
      for (const step of steps) {
        const result = await modules[object.kind].effects[step.activity]?.(refOf(object), step.args);
        findings.push(step.afterwards, result?.afterwards);
        ran.push(step.activity);
      }
      const { status, labels, annotations } = mergeFindings(...findings);
      merge(object, { status, metadata: { labels, annotations } });
      if (!again || steps.length === 0) return { ran, reason: problems?.[0]?.reason };
    }
  }

  return {
    ...servers,
    servers,
    services,
    kube,
    add,
    addSeed,
    addAccount,
    account,
    modules,
    plan,
    pass,
    serve: (one = account) => pass(one),
    deletedUser: () =>
      add(
        USER,
        'app',
        { deletionTimestamp: new Date().toISOString(), labels: { [USER_ID]: leaver, [USER_ACCOUNT_ID]: id } },
        { spec: { accountName: 'shop' } },
      ),
    migration(changes: object = {}) {
      const move: any = { name: 'shop', id, from: 'alpha', action: 'Move', state: 'Planned', ...changes };
      const status = { phase: 'Running', target: { uid: 'beta' }, accounts: [move] };
      const migration = add(MIGRATION, 'move', {}, { spec: { to: { name: 'beta' } }, status });
      return { move, migration, context: new MigrationContext(services, migration) };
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
  const { move, context } = migration();
  Object.assign(move, await hold.act(context, move));
  beta.jwts.set(id, { sub: id, name: 'pushed', nats: {} });
  const { annotations } = account.metadata;
  const mark = annotations[HOLD];

  annotations[HOLD] = JSON.stringify({ ...JSON.parse(mark), before });
  await expect(cleanTarget.act(context, move)).rejects.toMatchObject({ reason: 'InvalidAnnotation' });
  expect([...beta.jwts.values()]).toMatchObject([{ name: 'pushed' }]);

  annotations[HOLD] = mark;
  await cleanTarget.act(context, move);
  expect([...beta.jwts.values()]).toEqual([original]);
});

test('a mark that was written in advance is not taken for what the target had', async () => {
  const { beta, account, migration } = world();
  const before = { sub: id, name: 'edited', nats: {} };
  account.metadata.annotations[HOLD] = JSON.stringify({ uid: 'move', from: 'alpha', stage: 'held', before });
  const { move, context } = migration();
  Object.assign(move, await hold.act(context, move));
  beta.jwts.set(id, { sub: id, nats: {} });
  await cleanTarget.act(context, move);
  expect(beta.jwts.size).toBe(0);
});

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

test("does not take another account's JWT as a server's answer", async () => {
  const jwt = signJwt('account', { sub: victim, name: 'victim', nats: {} }, operator);
  const pool: any = { get: async () => ({ request: async () => ({ string: () => jwt }) }) };
  const server = new NatsServer(pool, { operatorKey: operator, systemUser: {} } as any);
  expect(await server.getAccount(victim)).toMatchObject({ name: 'victim' });
  expect(await server.getAccount(id)).toEqual({ sub: id, nats: {} });
});

test('a push that another has landed on top of fails', async () => {
  const late = signJwt('account', { sub: id, nats: {} }, operator);
  const data = { trusted_operators_claim: [{ sub: operator.publicKey, nats: {} }] };
  const connection = { request: async () => ({ string: () => late, json: () => ({ data }) }) };
  const server = new NatsServer(
    { open: new Map(), get: async () => connection } as any,
    { operatorKey: operator, systemUser: {} } as any,
  );
  await expect(server.putAccount({ sub: id, nats: { revocations: { [leaver]: 1 } } })).rejects.toMatchObject({
    reason: 'NotConverging',
  });
});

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

test('an Account has room for 3,500 revocations', async () => {
  const { account, pass, deletedUser } = world();
  const keyOf = (at: number) =>
    `U${`${at}`.replace(/\d/g, (digit) => 'BCDEFGHIJK'[Number(digit)]!).padStart(55, 'A')}`;
  const full = Object.fromEntries(Array.from({ length: 3500 }, (_, at) => [keyOf(at), 1]));
  account.metadata.annotations[REVOKED_USERS] = JSON.stringify(full);
  await expect(pass(deletedUser(), 'remove')).rejects.toMatchObject({ reason: 'LimitExceeded' });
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

test('a revocation that another replica passes on during removeSource does not put the account back', async () => {
  const { alpha, account, migration, kube } = world();
  Object.assign(account.metadata.annotations, { [FORMER_SYSTEMS]: 'alpha' });
  account.metadata.labels[BINDING] = 'beta';
  const { move, context } = migration({ state: 'Served' });
  const read = alpha.jwts.get(id);
  await removeSource.act(context, move);

  // Its pass had read the JWT before the removal. It pushes, and ends, while the migration waits for it.
  const { get } = kube;
  let looks = 0;
  kube.get = (type: any, name: any) => {
    if (type === ACCOUNT && ++looks === 3) {
      alpha.jwts.set(id, read);
      const record = {
        format: 2,
        state: 'Ready',
        reason: '',
        self: fingerprintOf(ACCOUNT, account),
        inputs: {},
      };
      account.metadata.annotations[RECORD] = JSON.stringify(record);
    }
    return get(type, name);
  };
  await removeSource.settle!(context, move);
  expect([looks > 3, alpha.jwts.size]).toEqual([true, 0]);
});

test('a revocation and a removal at the source take turns', async () => {
  const { alpha, account, migration, modules } = world();
  Object.assign(account.metadata.annotations, {
    [FORMER_SYSTEMS]: 'alpha',
    [REVOKED_USERS]: JSON.stringify({ [leaver]: 1000 }),
  });
  account.metadata.labels[BINDING] = 'beta';
  const { move, context } = migration({ state: 'Served' });
  const { putAccount } = alpha;
  let removal;
  alpha.putAccount = async (claims: any) => {
    removal = removeSource.act(context, move);
    await new Promise(setImmediate);
    await putAccount(claims);
  };
  await modules.Account.effects.revokeOnFormerNatsSystems(refOf(account), { id });
  expect([await removal, alpha.jwts.size]).toEqual([{ state: 'SourceRemoved' }, 0]);
});

test.each([
  [wait('NatsUnavailable', ''), 'done'],
  [retry('KubernetesUnavailable', ''), 'retry'],
])(
  "a step of a migration that meets %j once ends as %s, within the migration's patience",
  async (problem, outcome) => {
    const answers = [() => Promise.reject(problem), async () => 'done'];
    expect(await retryFor(60, () => answers.shift()!()).catch(({ handling }) => handling)).toBe(outcome);
  },
);

test('relabels an Account that has bound itself to a created target, and keeps that target', async () => {
  const { services, kube, account, migration } = world();
  const created = await kube.get(NATS_CLUSTER, { name: 'beta', namespace: 'n' });
  created.metadata.annotations[CREATED_FOR] = 'move';
  account.metadata.labels[BINDING] = 'beta';
  const { move, context } = migration({ action: 'Relabel', from: 'legacy' });
  await hold.act(context, move);
  await context.held(move);
  expect(await unusedTargetsOf(services, context.migration)).toEqual([]);
  account.metadata.labels[BINDING] = 'alpha';
  expect(await unusedTargetsOf(services, context.migration)).toEqual([created]);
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
  await expect(
    (migrationActivities(services).effects as any).returnNatsAccounts(refOf(migration)),
  ).rejects.toThrow(HOLD);
  expect(others.filter(({ metadata }) => JSON.parse(metadata.annotations[HOLD]).stage === 'fenced')).toEqual(
    [],
  );
});

test('a copy that has been overtaken removes no stream', async () => {
  const { alpha, beta, migration } = world();
  const { move, context } = migration();
  await hold.act(context, move);
  const removed: string[] = [];
  alpha.withStreams = (_: unknown, work: any) => work({ list: async () => [{ name: 'S', lastSequence: 1 }] });
  beta.withStreams = (_: unknown, work: any) =>
    work({ list: async () => [], remove: (name: string) => removed.push(name) });
  move.state = 'Verified';
  await expect(copy.act(context, move)).rejects.toMatchObject({ reason: SUPERSEDED });
  expect(removed).toEqual([]);
});

test('the switch binds an Account that has lost its mark', async () => {
  const { account, migration } = world();
  const { move, context } = migration({ state: 'Verified' });
  await switchOver.act(context, move);
  expect(account.metadata).toMatchObject({
    labels: { [BINDING]: 'beta' },
    annotations: { [FORMER_SYSTEMS]: 'alpha' },
  });
});

test('a User and a migration are orphaned although the CRD of Accounts has gone', async () => {
  const { pass, kube, add, migration } = world();
  const annotations = { [EARLIER_KEYS]: JSON.stringify([{ key: leaver, accountId: id }]) };
  const user = add(USER, 'app', { annotations }, { spec: { accountName: 'shop' } });
  await pass(user);
  const { move, context } = migration({ state: 'Verified' });
  for (const verb of ['get', 'list']) {
    const served = kube[verb];
    kube[verb] = (type: any, query: any) =>
      [ACCOUNT, NATS_CLUSTER].includes(type) ? Promise.reject(wait('CrdMissing', '')) : served(type, query);
  }

  await pass(user, 'orphan');
  const secret = await kube.get(SECRET, { name: 'app-nats-user-creds', namespace: 'n' });
  expect(secret.metadata.ownerReferences).toEqual([]);
  expect(await switchOver.act(context, move)).toEqual({ state: 'Switched' });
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

test("a migration stamps the target's JWT itself, whatever the source's says", async () => {
  const { alpha, beta, migration } = world();
  alpha.jwts.set(id, stamped({ sub: id, nats: {} }, { namespace: 'other', system: 'beta' }));
  const { move, context } = migration();
  Object.assign(move, await hold.act(context, move));
  await push.act(context, move);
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
