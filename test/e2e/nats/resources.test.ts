import { createHash } from 'node:crypto';
import { afterAll, beforeAll, expect, test } from '@jest/globals';
import { jetstreamManager } from '@nats-io/jetstream';
import { SECRET } from '../../../src/api/builtin.ts';
import { DELETION_POLICY } from '../../../src/api/kind.ts';
import {
  ACCOUNT,
  ACCOUNT_EXPORT,
  ACCOUNT_ID,
  ACCOUNT_IMPORT,
  ACCOUNT_SIGNER,
  BINDING,
  NATS_CLUSTER,
  SIGNING_KEY,
  USER,
  USER_ID,
} from '../../../src/api/nats/kinds.ts';
import { secretData } from '../../../src/clients/kube/secrets.ts';
import { formatCreds, issueCreds, parseCreds } from '../../../src/clients/nats/jwt.ts';
import { createKey, parseKey } from '../../../src/clients/nats/keys.ts';
import { authloom } from '../../support/cli.ts';
import { eventually } from '../../support/eventually.ts';
import { sandbox } from '../../support/sandbox.ts';
import { TestWorker, leaked } from '../../support/worker.ts';
import { KINDS, Server, Space, cleanUp, cluster, delivered, fillStream } from './support.ts';

const worker = new TestWorker(sandbox, ['nats'], { OPERATOR_VERSION: '1.2.3' });
const server = new Server();
let natsClusterRef: any;
let clusterUid: string;
const canaries = [...server.operator.signingSeeds, parseCreds(server.operator.systemCreds)!.key.seed];

beforeAll(async () => {
  await Promise.all([worker.start(), server.start()]);
  ({ ref: natsClusterRef, uid: clusterUid } = await (await Space.create()).system('main', server));
});
afterAll(async () => {
  await worker.close();
  await cleanUp();
});

const MANAGED = { 'nauth.io/managed': 'true' };
const putSeed = (space: Space, name: string, seed: string, labels: object = {}) =>
  cluster.apply(SECRET, { ...space.at(name), labels }, { data: secretData({ default: seed }) });
const eventReasons = async (space: Space, name: string) =>
  (await cluster.events(space.at(name))).map(({ type, reason }) => `${type} ${reason}`);

test.concurrent(
  'issues creds that work within their permissions, under the names that nauth uses',
  async () => {
    const space = await Space.create();
    const id = await space.account('shop', {
      natsClusterRef,
      displayName: 'Köln 注文',
      natsLimits: { payload: 500 },
    });
    const writer = await space.user('writer', {
      accountName: 'shop',
      permissions: { pub: { allow: ['a.>'] } },
    });
    const reader = await space.user('reader', { accountName: 'shop', displayName: '読者' });

    const [from, to] = [await server.connect(writer), await server.connect(reader)];
    expect(await delivered(from, to, 'a.1')).toBe(true);
    await expect(from.request('b.1')).rejects.toThrow(/permissions violation/i);
    expect((await server.claims(id)).name).toBe('Köln 注文');

    const account = await space.conditions(ACCOUNT, 'shop', ['Ready=True/Reconciled']);
    expect(account.metadata).toMatchObject({
      labels: { [ACCOUNT_SIGNER]: server.signer.publicKey, [BINDING]: clusterUid },
      finalizers: ['account.nauth.io/finalizer'],
    });
    expect(account.status).toMatchObject({
      operatorVersion: '1.2.3',
      claims: { jetStreamEnabled: true, natsLimits: { subs: -1, data: -1, payload: 500 } },
    });
    const hash = createHash('md5').update(id).digest('hex').slice(0, 6);
    const secrets = await space.secrets();
    expect(secrets.map(({ metadata }) => [metadata.name, metadata.labels['nauth.io/secret-type']])).toEqual([
      ['reader-nats-user-creds', 'user-creds'],
      [`shop-ac-root-${hash}`, 'account-root'],
      [`shop-ac-sign-${hash}`, 'account-sign'],
      ['writer-nats-user-creds', 'user-creds'],
    ]);
    const user = await space.conditions(USER, 'writer', ['Ready=True/Reconciled']);
    expect(user.metadata.labels).toEqual({
      [USER_ID]: parseCreds(writer)!.key.publicKey,
      'user.nauth.io/account-id': id,
      'user.nauth.io/signed-by': account.status.claims.signingKeys[0].key,
    });
    canaries.push(parseCreds(writer)!.key.seed, parseCreds(writer)!.jwt, atob(secrets[1].data.default));

    const jwt = await server.jwt(id);
    await Promise.all([
      cluster.reconcile(ACCOUNT, space.at('shop')),
      cluster.reconcile(USER, space.at('writer')),
    ]);
    expect([await server.jwt(id), await space.creds('writer')]).toEqual([jwt, writer]);
  },
);

test.concurrent('carries messages across an export, whatever the order of the manifests', async () => {
  const space = await Space.create();
  const rules = [{ subject: 'news.>', type: 'stream' }];
  const exportAccountRef = { name: 'press', namespace: '' };
  await space.apply(ACCOUNT_IMPORT, 'in', {
    accountName: 'home',
    exportAccountRef,
    rules: [{ ...rules[0], localSubject: 'in.>' }],
  });
  await space.conditions(ACCOUNT_IMPORT, 'in', [
    'AdoptedByAccount=False/Adopting',
    'BoundToAccount=False/NotFound',
    'BoundToExportAccount=False/NotFound',
    'Ready=False/NotReady',
    'ValidRules=False/NOK',
  ]);
  await Promise.all(['home', 'press'].map((name) => space.account(name, { natsClusterRef })));
  expect(await space.says(ACCOUNT_IMPORT, 'in', 'Ready')).toContain('The import "news.>" has no export');
  await eventually(async () =>
    expect(await eventReasons(space, 'in')).toContain('Warning ImportWithoutExport'),
  );

  await space.apply(ACCOUNT_EXPORT, 'a', { accountName: 'press', rules });
  await space.conditions(ACCOUNT_EXPORT, 'a', [
    'AdoptedByAccount=True/OK',
    'BoundToAccount=True/OK',
    'Ready=True/OK',
    'ValidRules=True/OK',
  ]);
  await eventually(async () =>
    expect(await space.says(ACCOUNT_IMPORT, 'in', 'Ready')).not.toContain('no export'),
  );
  const from = await server.connect(await space.user('editor', { accountName: 'press' }));
  const to = await server.connect(await space.user('subscriber', { accountName: 'home' }));
  expect(await delivered(from, to, 'news.today', 'in.today')).toBe(true);

  await space.apply(ACCOUNT_EXPORT, 'b', {
    accountName: 'press',
    rules: [{ subject: 'news.*', type: 'stream' }],
  });
  await space.conditions(ACCOUNT_EXPORT, 'b', [
    'AdoptedByAccount=False/Failed',
    'BoundToAccount=True/OK',
    'Ready=False/Reconciling',
    'ValidRules=True/OK',
  ]);
  await space.apply(ACCOUNT_EXPORT, 'a', {
    accountName: 'press',
    rules: [{ ...rules[0], responseType: 'Stream' }],
  });
  await space.conditions(ACCOUNT_EXPORT, 'a', [
    'AdoptedByAccount=False/Adopting',
    'BoundToAccount=True/OK',
    'Ready=False/Reconciling',
    'ValidRules=False/Invalid',
  ]);
  expect(await delivered(from, to, 'news.still', 'in.still')).toBe(true);

  await space.delete(ACCOUNT_EXPORT, 'a');
  await cluster.ready(ACCOUNT_EXPORT, space.at('b'));
});

test.concurrent('serves two new accounts that import from each other', async () => {
  const space = await Space.create();
  const spec = (own: string, other: string) => ({
    natsClusterRef,
    exports: [
      { subject: `${own}.ask`, type: 'service', serviceLatency: { sampling: 0, results: 'latency' } },
    ],
    imports: [{ subject: `${other}.ask`, type: 'service', accountRef: space.at(other) }],
  });
  await Promise.all([
    space.account('left', spec('left', 'right')),
    space.account('right', spec('right', 'left')),
  ]);
  const left = await server.connect(await space.user('left', { accountName: 'left' }));
  const right = await server.connect(await space.user('right', { accountName: 'right' }));
  right.subscribe('right.ask', { callback: (_, message) => void message.respond('yes') });
  await right.flush();
  expect((await left.request('right.ask', '', { timeout: 20_000 })).string()).toBe('yes');
});

test.concurrent(
  "cuts a deleted User's connection and refuses all creds it has had, even past a broken spec",
  async () => {
    const space = await Space.create();
    await space.account('shop', { natsClusterRef });
    const [first, bystander] = await Promise.all(
      ['leaver', 'stayer'].map((name) => space.user(name, { accountName: 'shop' })),
    );
    const edited = await space.user('leaver', { accountName: 'shop', permissions: { pub: { deny: ['x'] } } });
    expect(edited).not.toBe(first);
    await space.delete(SECRET, 'leaver-nats-user-creds');
    const replaced = await eventually(async () => {
      const creds = await space.creds('leaver');
      expect((await space.get(USER, 'leaver')).metadata.labels[USER_ID]).toBe(
        parseCreds(creds)!.key.publicKey,
      );
      return creds;
    });
    const connection = await server.connect(replaced);

    await space.apply(ACCOUNT, 'shop', {
      natsClusterRef,
      jetStreamEnabled: false,
      jetStreamLimits: { memStorage: 1 },
    });
    expect(await space.says(ACCOUNT, 'shop', 'Stalled', 'InvalidLimits')).toContain(
      'spec.jetStreamEnabled is false',
    );
    await cluster.remove(USER, space.at('leaver'));

    expect(String(await connection.closed())).toMatch(/revoked/i);
    expect(
      await Promise.all([first, edited, replaced, bystander].map((creds) => server.admits(creds!))),
    ).toEqual([false, false, false, true]);
    expect(await server.admits(await space.user('leaver', { accountName: 'shop' }))).toBe(true);
    await space.account('shop', { natsClusterRef, displayName: 'corrected' });
    expect(await server.admits(first!)).toBe(false);
  },
);

test.concurrent('withdraws the users of one signing key, and no others', async () => {
  const space = await Space.create();
  await space.apply(SIGNING_KEY, 'partner', {});
  await space.account('shop', { natsClusterRef, signingKeyRefs: [{ name: 'partner' }] });
  const guest = await space.user('guest', { accountName: 'shop', signingKeyRef: { name: 'partner' } });
  const own = await space.user('own', { accountName: 'shop' });
  const key = await space.conditions(SIGNING_KEY, 'partner', ['Ready=True/Reconciled']);
  expect(key.status).toMatchObject({
    publicKey: parseCreds(guest)!.claims.iss,
    secretName: 'partner-ac-sign',
  });
  expect(await server.admits(guest)).toBe(true);

  await space.account('shop', { natsClusterRef });
  await space.conditions(USER, 'guest', ['Ready=False/NotReady']);
  expect([await server.admits(guest), await server.admits(own)]).toEqual([false, true]);

  await space.apply(SIGNING_KEY, 'second', { secretName: 'partner-ac-sign' });
  await space.conditions(SIGNING_KEY, 'second', ['Ready=False/Conflict']);
  await space.apply(
    SIGNING_KEY,
    'watcher',
    { secretName: 'partner-ac-sign' },
    { labels: { 'nauth.io/management-policy': 'observe' } },
  );
  expect((await cluster.ready(SIGNING_KEY, space.at('watcher'))).status.publicKey).toBe(key.status.publicKey);
});

test.concurrent(
  'observes an existing installation, then takes it over with no new key, JWT or creds',
  async () => {
    const space = await Space.create();
    const [root, sign, banned] = [createKey('account'), createKey('account'), createKey('user')];
    const id = root.publicKey;
    const limits = {
      subs: -1,
      data: -1,
      payload: -1,
      imports: -1,
      exports: -1,
      wildcards: true,
      conn: 7,
      leaf: -1,
    };
    const goSpelling = { default_permissions: { pub: {}, sub: {} }, authorization: {} };
    const nats = {
      limits,
      signing_keys: [sign.publicKey],
      revocations: { [banned.publicKey]: 4e9 },
      ...goSpelling,
    };
    await server.push({ sub: id, name: `${space.namespace}/old`, nats });
    const jwt = await server.jwt(id);
    const template = {
      name: `${space.namespace}/app`,
      nats: { issuer_account: id, pub: {}, sub: {}, subs: -1, data: -1, payload: -1 },
    };
    const creds = formatCreds(issueCreds(template, createKey('user'), sign))
      .trimEnd()
      .replaceAll('\n', '\r\n');
    await putSeed(space, 'old-ac-root', `${root.seed}\r\n`);
    await putSeed(space, 'old-ac-sign', `${sign.seed}\n`);
    await cluster.apply(
      SECRET,
      { ...space.at('app-nats-user-creds'), labels: MANAGED },
      { data: secretData({ 'user.creds': creds }) },
    );

    await space.account(
      'old',
      { natsClusterRef },
      { labels: { [ACCOUNT_ID]: id, 'nauth.io/management-policy': 'observe' } },
    );
    expect((await space.get(ACCOUNT, 'old')).status.claims).toMatchObject({
      accountLimits: { conn: 7 },
      jetStreamEnabled: false,
    });
    expect(await space.user('app', { accountName: 'old' })).toBe(creds);
    expect(
      await space.account(
        'old',
        { natsClusterRef, jetStreamEnabled: false, accountLimits: { conn: 7 } },
        { labels: { [ACCOUNT_ID]: id } },
      ),
    ).toBe(id);

    expect(await server.jwt(id)).toBe(jwt);
    const secrets = await space.secrets();
    expect(secrets.map(({ metadata }) => metadata.name)).toEqual([
      'app-nats-user-creds',
      'old-ac-root',
      'old-ac-sign',
    ]);
    expect(secrets[0].metadata.ownerReferences[0]).toMatchObject({ kind: 'User', name: 'app' });
    expect(secrets[1].metadata.labels).toMatchObject({
      ...MANAGED,
      [ACCOUNT_ID]: id,
      'nauth.io/secret-type': 'account-root',
    });
    expect(await space.creds('app')).toBe(creds);
  },
);

test.concurrent('never answers doubtful keys with a new identity', async () => {
  const space = await Space.create();
  const seed = () => createKey('account').seed;
  const typed = (role: string) => ({
    ...MANAGED,
    'account.nauth.io/name': 'twice',
    'nauth.io/secret-type': `account-${role}`,
  });
  await putSeed(space, 'lone-ac-root', seed());
  await putSeed(space, 'garbled-ac-root', seed().replace(/.{6}$/, 'AAAAAA'));
  await putSeed(space, 'garbled-ac-sign', seed());
  await putSeed(space, 'other-ac-root', seed());
  await putSeed(space, 'other-ac-sign', seed());
  for (const [name, role] of [
    ['one', 'root'],
    ['two', 'root'],
    ['three', 'sign'],
  ])
    await putSeed(space, name!, seed(), typed(role!));
  const before = (await space.secrets()).length;

  const labels = { [ACCOUNT_ID]: createKey('account').publicKey };
  const cases = [
    ['lone', {}, 'KeysMissing', 'lone-ac-root'],
    ['garbled', {}, 'InvalidKey', 'garbled-ac-root'],
    ['twice', {}, 'KeysAmbiguous', 'one, two, three'],
    ['other', { labels }, 'KeyMismatch', 'other-ac-root'],
    ['keyless', { labels }, 'KeysMissing', 'has none'],
  ] as const;
  for (const [name, metadata] of cases) await space.apply(ACCOUNT, name, { natsClusterRef }, metadata);
  for (const [name, , reason, culprit] of cases)
    expect(await space.says(ACCOUNT, name, 'Waiting', reason)).toContain(culprit);
  await space.conditions(ACCOUNT, 'lone', ['Ready=False/Errored']);
  await eventually(async () => expect(await eventReasons(space, 'lone')).toContain('Warning Errored'));
  expect(await space.secrets()).toHaveLength(before);

  await putSeed(space, 'lone-ac-sign', seed());
  await cluster.ready(ACCOUNT, space.at('lone'));
});

test.concurrent('finishes a creation that stopped after the first key', async () => {
  const space = await Space.create();
  const root = createKey('account');
  const { metadata } = await space.apply(
    ACCOUNT,
    'half',
    { natsClusterRef },
    { annotations: { 'authloom.io/paused': 'true' } },
  );
  const labels = {
    ...MANAGED,
    [ACCOUNT_ID]: root.publicKey,
    'account.nauth.io/name': 'half',
    'nauth.io/secret-type': 'account-root',
  };
  const annotations = { 'authloom.io/created-for': metadata.uid };
  await cluster.apply(
    SECRET,
    { ...space.at('half-root'), labels, annotations },
    { data: secretData({ default: root.seed }) },
  );
  expect(await space.account('half', { natsClusterRef })).toBe(root.publicKey);
});

test.concurrent(
  'leaves alone a Secret that is not its own, and an account that only a label names',
  async () => {
    const [space, elsewhere] = [await Space.create(), await Space.create()];
    const id = await space.account('a'.repeat(70), { natsClusterRef });
    await cluster.putSecret(space.at('app-nats-user-creds'), { mine: 'precious' });
    await space.apply(USER, 'app', { accountName: 'a'.repeat(70) });
    await space.says(USER, 'app', 'Waiting', 'SecretNotOurs');
    await cluster.remove(USER, space.at('app'));
    expect(await cluster.secret(space.at('app-nats-user-creds'))).toEqual({ mine: 'precious' });

    await elsewhere.apply(ACCOUNT, 'copy', { natsClusterRef }, { labels: { [ACCOUNT_ID]: id } });
    await elsewhere.says(ACCOUNT, 'copy', 'Waiting', 'KeysMissing');
    await cluster.remove(ACCOUNT, elsewhere.at('copy'));
    expect(await server.accounts()).toContain(id);
  },
);

test.concurrent(
  'deletes in order: users, streams, the account with its keys, and then the cluster',
  async () => {
    const space = await Space.create();
    await space.system('own', server);
    const id = await space.account('shop', { natsClusterRef: { name: 'own' } });
    const creds = await space.user('app', { accountName: 'shop' });
    await fillStream(server, creds, 3);

    await Promise.all([
      space.delete(NATS_CLUSTER, 'own'),
      space.delete(ACCOUNT, 'shop'),
      space.delete(SECRET, 'own-operator-key'),
    ]);
    expect(await space.says(NATS_CLUSTER, 'own', 'Waiting', 'InUse')).toBe(
      'delete blocked, found 1 account bindings',
    );
    expect((await space.get(NATS_CLUSTER, 'own')).status.blockedBy).toBe(`Account ${space.namespace}/shop`);
    expect(await space.says(ACCOUNT, 'shop', 'Waiting', 'InUse')).toContain(`User ${space.namespace}/app`);
    await cluster.annotate(USER, space.at('app'), { [DELETION_POLICY]: 'orphan' });
    await cluster.remove(USER, space.at('app'));
    expect(await space.says(ACCOUNT, 'shop', 'Waiting', 'StreamsExist')).toMatch(
      /1 JetStream Stream\(s\) still exist for account.*ORDERS/,
    );

    await server.as(creds, async (connection) =>
      (await jetstreamManager(connection)).streams.delete('ORDERS'),
    );
    await cluster.gone(NATS_CLUSTER, space.at('own'));
    expect(await server.accounts()).not.toContain(id);
    expect((await space.secrets()).map(({ metadata }) => metadata.name)).toEqual([
      'app-nats-user-creds',
      'own-system-creds',
    ]);
  },
);

test.concurrent(
  're-signs for a changed operator key or URL, and pushes nothing under an untrusted key',
  async () => {
    const space = await Space.create();
    await space.system('own', server);
    const id = await space.account('shop', { natsClusterRef: { name: 'own' } });
    const creds = await space.user('app', { accountName: 'shop' });
    const jwt = await server.jwt(id);
    const useKey = (seed: string) =>
      space.patch(SECRET, 'own-operator-key', { data: secretData({ default: seed }) });

    await useKey('not a seed');
    expect(await space.says(NATS_CLUSTER, 'own', 'Waiting', 'InvalidKey')).toContain('own-operator-key');
    await useKey(createKey('operator').seed);
    await space.says(NATS_CLUSTER, 'own', 'Waiting', 'OperatorNotTrusted');
    await space.says(ACCOUNT, 'shop', 'Waiting', 'OperatorNotTrusted');
    expect(await server.jwt(id)).toBe(jwt);

    const second = parseKey(server.operator.signingSeeds[1], 'operator')!;
    await useKey(`${second.seed}\r\n`);
    await eventually(async () =>
      expect((await space.get(ACCOUNT, 'shop')).metadata.labels[ACCOUNT_SIGNER]).toBe(second.publicKey),
    );
    expect((await server.claims(id)).iss).toBe(second.publicKey);

    const rebuilt = await new Server(server.operator).start();
    await space.patch(NATS_CLUSTER, 'own', { spec: { url: rebuilt.url } });
    await eventually(async () => expect(await rebuilt.accounts()).toEqual([id]));
    expect(await rebuilt.admits(creds)).toBe(true);
  },
);

test.concurrent("replaces a User's leaked creds, and cuts their client", async () => {
  const space = await Space.create();
  await space.account('shop', { natsClusterRef });
  const old = await space.user('app', { accountName: 'shop' });
  const connection = await server.connect(old);
  const line = ['rotate', 'user/app', '-n', space.namespace, '--overlap', '0', '--wait'];
  const { code, stdout, stderr } = await authloom(line, sandbox.env);
  expect([code, stderr]).toEqual([0, '']);
  await connection.closed();
  const creds = await space.creds('app');
  const [was, is] = [old, creds].map((one) => parseCreds(one)!.claims.sub);
  expect(stdout).toContain(`user key ${is} has replaced ${was}, which is refused.`);
  expect([await server.admits(old), await server.admits(creds)]).toEqual([false, true]);
  canaries.push(parseCreds(creds)!.jwt);
});

test('a sweep repairs a JWT that was lost or changed on the server, and wakes no other account', async () => {
  const space = await Space.create();
  const [lost, changed] = await Promise.all(
    ['lost', 'changed', 'fine'].map((name) => space.account(name, { natsClusterRef })),
  );
  const creds = await Promise.all(['lost', 'changed'].map((name) => space.user(name, { accountName: name })));
  await worker.idle(space.namespace);
  const claims = await server.claims(changed!);
  await server.delete(lost!);
  await server.push({ ...claims, nats: { ...claims.nats, signing_keys: [] } });
  const admitted = () => Promise.all(creds.map((one) => server.admits(one)));
  expect(await admitted()).toEqual([false, false]);

  expect((await worker.sweep())['Account.nauth.io'].drifted).toBe(2);
  await eventually(async () => expect(await admitted()).toEqual([true, true]));
});

test('shows no seed or creds in history, logs, status or Events', async () => {
  const visible = await worker.everythingVisible(KINDS);
  expect(visible).toContain('Push the JWT');
  expect(leaked(visible, canaries)).toEqual([]);
  expect(visible).not.toMatch(/\bS[OAU][A-Z2-7]{56}\b/);
});
