import { afterAll, beforeAll, expect, test } from '@jest/globals';
import { SECRET } from '../../../src/api/builtin.ts';
import { ADOPT, PAUSED } from '../../../src/api/kind.ts';
import { NO_NATS_LIMITS } from '../../../src/api/nats/claims.ts';
import * as kinds from '../../../src/api/nats/kinds.ts';
import { ROTATE_EVERY, ROTATE_OVERLAP } from '../../../src/api/rotation.ts';
import { secretData } from '../../../src/clients/kube/secrets.ts';
import { formatCreds, issueCreds, parseCreds, signActivation } from '../../../src/clients/nats/jwt.ts';
import { createKey, parseKey } from '../../../src/clients/nats/keys.ts';
import { eventually } from '../../support/eventually.ts';
import { sandbox } from '../../support/sandbox.ts';
import { describeSlow } from '../../support/slow.ts';
import { TestWorker, leaked } from '../../support/worker.ts';
import { endOverlap, ended, recordOf, request, rotate, signedBy, startClient, told } from './rotating.ts';
import { KINDS, Server, ServerCluster, Space, cleanUp, cluster } from './support.ts';

const { ACCOUNT, NATS_CLUSTER, SIGNING_KEY, USER } = kinds;
const LEAK = ';overlap=0';

describeSlow('rotating NATS credentials', () => {
  let worker: TestWorker;
  let server: Server;
  let shared: any;
  const canaries: string[] = [];

  beforeAll(async () => {
    await Promise.all([
      (worker = new TestWorker(sandbox, ['nats'])).start(),
      (server = new Server()).start(),
    ]);
    shared = (await (await Space.create()).system('main', server)).ref;
  });
  afterAll(async () => {
    await worker.close();
    await cleanUp();
  });

  const accountName = 'shop';
  const keyOf = (creds: string) => parseCreds(creds)!.claims.sub;
  const admitted = (...all: string[]) => Promise.all(all.map((creds) => server.admits(creds)));
  const listed = async (id: string, on = server) =>
    (await on.claims(id)).nats.signing_keys.map((entry: any) => entry.key ?? entry).sort();

  /** Account `shop` with the User `app`. */
  async function shop({ account = {}, user = {}, key, on }: any = {}) {
    const space = await Space.create();
    const natsClusterRef = on ? (await space.system('main', on)).ref : shared;
    if (key) await space.apply(SIGNING_KEY, 'devices', key);
    const ref = key && { name: 'devices' };
    const id = await space.account('shop', { natsClusterRef, signingKeyRefs: ref && [ref], ...account });
    return { space, id, app: await space.user('app', { accountName, signingKeyRef: ref, ...user }) };
  }
  const threeNodes = () =>
    new ServerCluster(undefined, { jetstream: false, resolver: { interval: '1h' } }).start();

  test.concurrent.each([
    ['a User', USER, 'app', undefined],
    ["an Account's signing key", ACCOUNT, 'shop', undefined],
    [
      'a scoped AccountSigningKey',
      SIGNING_KEY,
      'devices',
      { scope: { template: { natsLimits: { subs: 5 } } } },
    ],
  ])('%s rotates three times on three nodes, and its client is never refused', async (_, kind, name, key) => {
    const nats = await threeNodes();
    const { space, id, app } = await shop({ on: nats, key });
    const client = await startClient(space, 'app', nats.nodes);
    let old = app;
    for (let round = 0; round < 3; round++) {
      const connections = await Promise.all(nats.nodes.map((node) => node.connect(old)));
      const next = await rotate(space, kind, name);
      const creds = kind === USER ? await space.creds('app') : await signedBy(space, USER, 'app', next);
      await client.has(creds);
      await told(space, kind, name, 'Overlapping');
      expect(connections.map((one) => one.isClosed())).toEqual([false, false, false]);
      await endOverlap(space, kind, name);
      for (const node of nats.nodes) expect(await node.admits(old)).toBe(false);
      await eventually(() => expect(connections.map((one) => one.isClosed())).toEqual([true, true, true]));
      canaries.push(parseCreds(creds)!.key.seed, parseCreds(creds)!.jwt);
      for (const { data } of await space.secrets()) if (data.default) canaries.push(atob(data.default));
      old = creds;
    }
    expect(await client.stop()).toBe(0);
    const { signing_keys: keys, revocations = {} } = (await nats.nodes[0]!.claims(id)).nats;
    expect([keys.length, Object.keys(revocations).length]).toEqual([key ? 2 : 1, kind === USER ? 3 : 0]);
    expect(keys.filter((entry: any) => entry.template?.subs === 5)).toHaveLength(key ? 1 : 0);
    expect((await space.secrets()).filter(({ metadata }) => /rotation/.test(metadata.name))).toEqual([]);
  });

  test.concurrent('a second rotation leaves no third creds, and deleting the User ends both', async () => {
    const { space, app: first } = await shop();
    await rotate(space, USER, 'app');
    const second = await space.creds('app');
    await rotate(space, USER, 'app');
    const third = await space.creds('app');
    expect(await admitted(first, second, third)).toEqual([false, true, true]);
    await cluster.remove(USER, space.at('app'));
    expect(await admitted(second, third)).toEqual([false, false]);
  });

  test.concurrent(
    'an overlap ends by itself, and a leak ends the creds that an edit has replaced',
    async () => {
      const { space, app: first } = await shop();
      await rotate(space, USER, 'app', ';overlap=2s');
      const second = await space.creds('app');
      await server.refuses(first);
      await ended(space, USER, 'app');

      await space.delete(SECRET, 'app-nats-user-creds');
      await eventually(async () =>
        expect((await space.get(USER, 'app')).status.earlierCreds).toHaveLength(1),
      );
      const third = await space.creds('app');
      await rotate(space, USER, 'app', LEAK);
      await ended(space, USER, 'app');
      expect(await admitted(second, third, await space.creds('app'))).toEqual([false, false, true]);
    },
  );

  test.concurrent(
    "a narrowing ends the old key's wider creds by its own overlap, and a widening does not",
    async () => {
      const allow = (...subjects: string[]) => ({ permissions: { pub: { allow: subjects } } });
      const { space, app: first } = await shop({ user: allow('a', 'b') });
      await space.annotate(USER, 'app', { [ROTATE_OVERLAP]: '1s' });
      const key = await rotate(space, USER, 'app', ';overlap=7d');
      const wider = await space.user('app', { accountName, ...allow('a', 'b', 'c') });
      expect((await space.get(USER, 'app')).status.earlierCreds).toBeUndefined();
      expect([keyOf(wider), await server.admits(first)]).toEqual([key, true]);
      const narrow = await space.user('app', { accountName, ...allow('a') });
      await Promise.all([server.refuses(first), server.refuses(wider)]);
      expect([keyOf(narrow), await server.admits(narrow)]).toEqual([key, true]);
    },
  );

  const elsewhere = { userLimits: { src: ['192.0.2.0/24'] } };
  test.concurrent.each([
    ['a bearer', { user: { bearerToken: true } }],
    ['of another network', { user: elsewhere }],
    ['with set hours', { user: { userLimits: { times: [{ start: '03:00:00', end: '03:00:01' }] } } }],
    ['of leaf nodes', { user: { allowedConnectionTypes: ['LEAFNODE'] } }],
    ['whose scope is for another network', { key: { scope: { template: elsewhere } } }],
    ['of a full account', { account: { accountLimits: { conn: 1 } } }],
  ])('a User that is %s rotates', async (_, options: any) => {
    const { space, id, app } = await shop(options);
    if (options.account) await server.connect(app);
    const key = await rotate(space, USER, 'app', LEAK);
    await ended(space, USER, 'app');
    const [before, after] = [app, await space.creds('app')].map((creds) => parseCreds(creds)!.claims);
    expect(after).toMatchObject({ sub: key, iss: before!.iss, nats: before!.nats });
    expect(Object.keys((await server.claims(id)).nats.revocations)).toEqual([before!.sub]);
  });

  test.concurrent(
    'an expired User says why it is not rotated, and is once its expiry has moved',
    async () => {
      const { space, app } = await shop({ user: { expiresAt: '2020-01-01T00:00:00Z' } });
      await request(space, USER, 'app', LEAK);
      expect(await told(space, USER, 'app', 'RotationBlocked')).toContain('spec.expiresAt');
      await space.user('app', { accountName, expiresAt: '2090-01-01T00:00:00Z' });
      await ended(space, USER, 'app');
      const creds = await space.creds('app');
      expect([keyOf(creds) === keyOf(app), await server.admits(creds)]).toEqual([false, true]);
    },
  );

  test.concurrent("an auth service's new key is an auth user before it is stored", async () => {
    const { space, id, app } = await shop();
    await space.patch(ACCOUNT, 'shop', { spec: { authorization: { authUserRefs: [{ name: 'app' }] } } });
    const authUsers = async () => (await server.claims(id)).nats.authorization?.auth_users;
    await eventually(async () => expect(await authUsers()).toEqual([keyOf(app)]));
    const key = await rotate(space, USER, 'app');
    expect(await authUsers()).toEqual([keyOf(app), key].sort());
    await endOverlap(space, USER, 'app');
    await eventually(async () => expect(await authUsers()).toEqual([key]));
    // With a callout, the server leaves the login of a revoked user unanswered.
    expect((await server.claims(id)).nats.revocations).toHaveProperty(keyOf(app));
    expect(await server.admits(await space.creds('app'))).toBe(true);
  });

  test.concurrent('with a node down, old creds are not called refused, and a signing key waits', async () => {
    const nats = await threeNodes();
    const [n1, , n3] = nats.nodes as [Server, Server, Server];
    const { space, app } = await shop({ on: nats });
    await n3.stop();
    await rotate(space, USER, 'app', LEAK);
    expect(await told(space, USER, 'app', 'NodeUnavailable')).toContain('Node n3 ');
    await n1.refuses(app);
    await request(space, ACCOUNT, 'shop');
    await told(space, ACCOUNT, 'shop', 'NodeUnavailable');
    await n3.start();
    await ended(space, USER, 'app');
    expect(await n3.admits(app)).toBe(false);
    await told(space, ACCOUNT, 'shop', 'Overlapping');
  });

  test.concurrent(
    'a paused User keeps the old signing key listed, and then gets a whole overlap',
    async () => {
      const { space, id, app } = await shop();
      await space.annotate(USER, 'app', { [PAUSED]: 'true', [ROTATE_OVERLAP]: '0' });
      const key = await rotate(space, ACCOUNT, 'shop', ';overlap=1s');
      expect(await told(space, ACCOUNT, 'shop', 'ReadersBehind')).toContain(`User ${space.namespace}/app`);
      expect([(await listed(id)).length, await server.admits(app)]).toEqual([2, true]);
      await space.annotate(USER, 'app', { [PAUSED]: null });
      await ended(space, ACCOUNT, 'shop');
      const second = await signedBy(space, USER, 'app', key);
      expect(await admitted(app, second)).toEqual([false, true]);

      await space.annotate(USER, 'app', { [PAUSED]: 'true' });
      const next = await rotate(space, ACCOUNT, 'shop');
      await space.annotate(USER, 'app', { [PAUSED]: null });
      await signedBy(space, USER, 'app', next);
      await cluster.reconcile(ACCOUNT, space.at('shop'));
      const { signerChangedAt } = (await space.get(USER, 'app')).status;
      const [old] = (await recordOf(space, ACCOUNT, 'shop')).retiring!;
      expect(Date.parse(old!.until) - Date.parse(signerChangedAt)).toBe(3_600_000);
      // The User's own overlap of 0 has no say.
      expect(await server.admits(second)).toBe(true);
    },
  );

  test.concurrent(
    'a second rotation leaves no third signing key, and deleting the key ends both',
    async () => {
      const { space, id, app: first } = await shop({ key: {} });
      const second = await signedBy(space, USER, 'app', await rotate(space, SIGNING_KEY, 'devices'));
      const third = await signedBy(space, USER, 'app', await rotate(space, SIGNING_KEY, 'devices'));
      expect(await admitted(first, second, third)).toEqual([false, true, true]);
      await cluster.remove(SIGNING_KEY, space.at('devices'));
      await Promise.all([server.refuses(second), server.refuses(third)]);
      expect(await listed(id)).toHaveLength(1);
    },
  );

  test.concurrent(
    'a key waits for a paused Account, and its old one ends while the spec is invalid',
    async () => {
      const { space, app } = await shop({ key: {} });
      await space.annotate(ACCOUNT, 'shop', { [PAUSED]: 'true' });
      await request(space, SIGNING_KEY, 'devices');
      expect(await told(space, SIGNING_KEY, 'devices', 'RotationBlocked')).toContain('paused');
      await space.annotate(ACCOUNT, 'shop', { [PAUSED]: null });
      await told(space, SIGNING_KEY, 'devices', 'Overlapping');
      const own = await space.user('own', { accountName });
      await signedBy(space, USER, 'own', await rotate(space, ACCOUNT, 'shop'));
      await space.patch(ACCOUNT, 'shop', { spec: { exports: [{ subject: 'a..b', type: 'stream' }] } });
      await space.says(ACCOUNT, 'shop', 'Stalled');
      await Promise.all([endOverlap(space, SIGNING_KEY, 'devices'), endOverlap(space, ACCOUNT, 'shop')]);
      const now = await Promise.all(['app', 'own'].map((user) => space.creds(user)));
      expect(await admitted(app, own, ...now)).toEqual([false, false, true, true]);
    },
  );

  test.concurrent(
    'a found key rotates once adopted, and its activation tokens are replaced first',
    async () => {
      const space = await Space.create();
      const keys = () => ({ root: createKey('account'), sign: createKey('account') });
      const [from, to] = [keys(), keys()];
      const limits = { ...NO_NATS_LIMITS, conn: -1, leaf: -1, imports: -1, exports: -1, wildcards: true };
      const rule = { subject: 'orders.>', type: 'stream' } as const;
      const grant = { subject: rule.subject, kind: rule.type, issuer_account: from.root.publicKey };
      const token = signActivation({ sub: to.root.publicKey, iat: 1, nats: grant }, from.sign);
      async function takeOver(name: string, own: typeof from, nats: object, spec: object) {
        const id = own.root.publicKey;
        await server.push({ sub: id, nats: { limits, signing_keys: [own.sign.publicKey], ...nats } });
        for (const [role, { seed }] of Object.entries(own))
          await cluster.apply(SECRET, space.at(`${name}-ac-${role}`), {
            data: secretData({ default: seed }),
          });
        await space.account(
          name,
          { natsClusterRef: shared, ...spec },
          { labels: { [kinds.ACCOUNT_ID]: id } },
        );
        return space.user(name, { accountName: name });
      }
      await takeOver('shop', from, { exports: [{ ...rule, token_req: true }] }, { exports: [rule] });
      const imports = [{ ...rule, account: from.root.publicKey, token }];
      const reader = await takeOver(
        'billing',
        to,
        { imports },
        { imports: [{ ...rule, accountRef: { name: 'shop' } }] },
      );
      const held = async () => (await server.claims(to.root.publicKey)).nats.imports[0].token;
      expect(await held()).toBe(token);

      await request(space, ACCOUNT, 'shop', ';overlap=1s');
      await told(space, ACCOUNT, 'shop', 'AdoptionRequired');
      await space.annotate(ACCOUNT, 'billing', { [PAUSED]: 'true' });
      await space.annotate(ACCOUNT, 'shop', { [ADOPT]: 'true' });
      await eventually(async () =>
        expect(await told(space, ACCOUNT, 'shop', 'ReadersBehind')).toContain('billing'),
      );
      await space.annotate(ACCOUNT, 'billing', { [PAUSED]: null });
      await ended(space, ACCOUNT, 'shop');
      expect(await listed(from.root.publicKey)).not.toContain(from.sign.publicKey);
      expect(await held()).not.toBe(token);
      expect(await server.carries(await space.creds('shop'), reader, 'orders.new')).toBe(true);
    },
  );

  test.concurrent(
    'an Account that nauth has served rotates at its first pass, with no adoption',
    async () => {
      const { space, id, app } = await shop();
      await space.annotate(ACCOUNT, 'shop', { [PAUSED]: 'true' });
      await cluster.reaches(ACCOUNT, space.at('shop'), 'Paused');
      for (const { metadata } of await space.seeds())
        await space.annotate(SECRET, metadata.name, { [kinds.CREATED_FOR]: null });
      const status = { claimsHash: 'by nauth', managedID: null };
      await sandbox.kube.patch(ACCOUNT, space.at('shop'), { status }, 'status');
      await request(space, ACCOUNT, 'shop', LEAK);
      await space.annotate(ACCOUNT, 'shop', { [PAUSED]: null });
      await ended(space, ACCOUNT, 'shop');
      expect(await listed(id)).toEqual([(await recordOf(space, ACCOUNT, 'shop')).id]);
      expect(await admitted(app, await space.creds('app'))).toEqual([false, true]);
    },
  );

  test.concurrent('a schedule rotates a User again and again', async () => {
    const { space, app } = await shop();
    await space.annotate(USER, 'app', { [ROTATE_EVERY]: '1m', [ROTATE_OVERLAP]: '1s' });
    await server.refuses(app);
    await server.refuses(await space.creds('app'));
    await space.annotate(USER, 'app', { [ROTATE_EVERY]: null });
    await eventually(async () => expect(await server.admits(await space.creds('app'))).toBe(true));
  });

  test.concurrent('a migration carries both keys, and the old one ends on both systems', async () => {
    const target = await new Server().start();
    const { space, id, app } = await shop();
    const key = await rotate(space, ACCOUNT, 'shop');
    const second = await signedBy(space, USER, 'app', key);
    await space.migrate('move', { accounts: ['shop'], to: (await space.system('next', target)).ref });
    expect([await target.admits(app), await target.admits(second)]).toEqual([true, true]);
    await endOverlap(space, ACCOUNT, 'shop');
    expect([await listed(id), await listed(id, target)]).toEqual([[key], [key]]);
    await request(space, ACCOUNT, 'shop');
    expect(await told(space, ACCOUNT, 'shop', 'RotationBlocked')).toContain('removeSource');
  });

  test.concurrent(
    "a NatsCluster shows when its system user's creds expire, also once they have",
    async () => {
      const space = await Space.create();
      await space.system('main', server);
      const { name, key = 'default' } = (await space.get(NATS_CLUSTER, 'main')).spec
        .systemAccountUserCredsSecretRef;
      const nats = { ...NO_NATS_LIMITS, issuer_account: server.operator.systemAccount };
      const creds = formatCreds(
        issueCreds({ exp: 1_600_000_000, nats }, createKey('user'), createKey('account')),
      );
      const shown = async () => NATS_CLUSTER.expiresAt!(await space.get(NATS_CLUSTER, 'main'));
      await space.patch(SECRET, name, { data: secretData({ [key]: creds }) });
      await eventually(async () => expect(await shown()).toBe('2020-09-13T12:26:40Z'));
      await space.patch(SECRET, name, { data: secretData({ [key]: server.operator.systemCreds }) });
      await eventually(async () => expect(await shown()).toBeUndefined());
    },
  );

  test('shows no seed or creds in history, logs, status or Events', async () => {
    expect(canaries.filter((seed) => parseKey(seed, 'account'))).not.toEqual([]);
    expect(leaked(await worker.everythingVisible(KINDS), canaries)).toEqual([]);
  });
});
