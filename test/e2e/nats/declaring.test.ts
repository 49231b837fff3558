import { afterAll, beforeAll, expect, test } from '@jest/globals';
import { SECRET } from '../../../src/api/builtin.ts';
import { ADOPT, DELETION_POLICY } from '../../../src/api/kind.ts';
import {
  ACCOUNT,
  ACCOUNT_EXPORT,
  ACCOUNT_ID,
  ACCOUNT_IMPORT,
  SIGNING_KEY,
  USER,
} from '../../../src/api/nats/kinds.ts';
import { secretData } from '../../../src/clients/kube/secrets.ts';
import { parseCreds } from '../../../src/clients/nats/jwt.ts';
import { createKey } from '../../../src/clients/nats/keys.ts';
import { differences } from '../../../src/plan/nats/compare.ts';
import { limitsOf } from '../../../src/plan/nats/limits.ts';
import { eventually } from '../../support/eventually.ts';
import { sandbox } from '../../support/sandbox.ts';
import { describeSlow } from '../../support/slow.ts';
import { TestWorker } from '../../support/worker.ts';
import { storageOf } from '../../unit/nats/live-world.ts';
import { Server, Space, cleanUp, cluster, fillStream } from './support.ts';

describeSlow('what an Account declares', () => {
  const worker = new TestWorker(sandbox, ['nats']);
  let server: Server;
  let natsClusterRef: object;

  beforeAll(async () => {
    const [platform] = await Promise.all([Space.create(), worker.start()]);
    server = await new Server().start();
    natsClusterRef = (await platform.system('open', server)).ref;
  });
  afterAll(async () => {
    await worker.close();
    await cleanUp();
  });

  const becomes = (wanted: boolean, check: () => Promise<boolean>) =>
    eventually(async () => expect(await check()).toBe(wanted));

  test("a scope's edit reaches the clients, and a mistyped one cuts none", async () => {
    const team = await Space.ofTeam();
    const scope = (subject: string) => ({
      scope: { template: { permissions: { pub: { allow: [subject] } } } },
    });
    await team.apply(SIGNING_KEY, 'apps', scope('own.{{name()}}'));
    const signingKeyRef = { name: 'apps' };
    await team.account('shop', { natsClusterRef, signingKeyRefs: [signingKeyRef] });
    const reader = await team.user('reader', { accountName: 'shop' });
    const app = await team.user('app', { accountName: 'shop', displayName: 'cart', signingKeyRef });
    expect([await server.carries(app, reader, 'own.cart'), await server.carries(app, reader, 'all')]).toEqual(
      [true, false],
    );

    const connection = await server.connect(app);
    await team.apply(SIGNING_KEY, 'apps', scope('own.{{nmae()}}'));
    await team.says(SIGNING_KEY, 'apps', 'Stalled', 'InvalidScope');
    await team.account('shop', { natsClusterRef, signingKeyRefs: [signingKeyRef], displayName: 'seen' });
    await connection.flush();

    await team.apply(SIGNING_KEY, 'apps', scope('all'));
    await becomes(true, () => server.carries(app, reader, 'all'));
    expect(await team.creds('app')).toBe(app);
  });

  test('a private export follows its importers and the consent of its Account', async () => {
    const [seller, buyer] = await Promise.all([Space.ofTeam(), Space.ofTeam()]);
    const rule = { subject: 'prices', type: 'stream' };
    const exporting = (importers: object[]) =>
      seller.apply(ACCOUNT_EXPORT, 'prices', {
        accountName: 'shop',
        rules: [{ ...rule, tokenReq: true, importers }],
      });
    await Promise.all([seller, buyer].map((team) => team.account('shop', { natsClusterRef })));
    await exporting([buyer.at('shop')]);
    await buyer.apply(ACCOUNT_IMPORT, 'prices', {
      accountName: 'shop',
      exportAccountRef: seller.at('shop'),
      rules: [rule],
    });
    const [from, to] = await Promise.all(
      [seller, buyer].map((team) => team.user('app', { accountName: 'shop' })),
    );
    const flows = () => server.carries(from!, to!, 'prices');
    await buyer.says(ACCOUNT_IMPORT, 'prices', 'Stalled', 'NamespaceNotAllowed');

    await seller.allow(ACCOUNT, 'shop', buyer);
    await becomes(true, flows);
    await cluster.ready(ACCOUNT_IMPORT, buyer.at('prices'));

    await buyer.annotate(ACCOUNT, 'shop', { 'authloom.io/paused': 'true' });
    await cluster.reaches(ACCOUNT, buyer.at('shop'), 'Paused');
    await exporting([]);
    await becomes(false, flows);
    await buyer.annotate(ACCOUNT, 'shop', { 'authloom.io/paused': null });
    await eventually(async () =>
      expect(await buyer.says(ACCOUNT_IMPORT, 'prices', 'Waiting')).toContain('among its importers'),
    );
    await exporting([buyer.at('shop')]);
    await becomes(true, flows);
  });

  test("auth callout follows its User's key, and does not keep the account from being deleted", async () => {
    const team = await Space.ofTeam();
    const id = await team.account(
      'auth',
      { natsClusterRef },
      { annotations: { [DELETION_POLICY]: 'delete' } },
    );
    const first = await team.user('service', { accountName: 'auth' });
    await fillStream(server, first, 3);
    await team.patch(ACCOUNT, 'auth', { spec: { authorization: { authUserRefs: [{ name: 'service' }] } } });
    const lists = (...creds: string[]) =>
      eventually(async () =>
        expect((await server.claims(id)).nats.authorization.auth_users).toEqual(
          creds.map((one) => parseCreds(one)!.key.publicKey).sort(),
        ),
      );
    await lists(first);
    await team.delete(SECRET, 'service-nats-user-creds');
    await eventually(async () => expect(await team.creds('service')).not.toBe(first));
    await lists(first, await team.creds('service'));
    expect(await server.admits(await team.creds('service'))).toBe(true);

    await cluster.remove(USER, team.at('service'));
    await cluster.remove(ACCOUNT, team.at('auth'));
    expect(await server.accounts()).not.toContain(id);
  });

  test('a takeover keeps what it finds, and drops what the spec has declared and dropped', async () => {
    const team = await Space.ofTeam();
    const [root, sign, scoped] = [createKey('account'), createKey('account'), createKey('account')];
    const id = root.publicKey;
    const template = { pub: { allow: ['a'] }, sub: {}, resp: { max: 1, ttl: 0 }, src: null };
    const nats = {
      limits: { ...limitsOf({ jetStreamEnabled: false }), disallow_bearer: true },
      signing_keys: [sign.publicKey, { kind: 'user_scope', key: scoped.publicKey, role: '', template }],
      default_permissions: { pub: { deny: ['secret'] }, sub: {} },
      mappings: { 'old.*': [{ subject: 'new.$1', weight: 100 }] },
      tags: ['team:blue'],
      invented: { by: 'a later nsc', when: null },
    };
    await server.push({ sub: id, name: `${team.namespace}/shop`, nats });
    const before = await server.claims(id);
    for (const [role, { seed }] of Object.entries({ root, sign }))
      await cluster.apply(SECRET, team.at(`shop-ac-${role}`), { data: secretData({ default: seed }) });

    const metadata = { labels: { [ACCOUNT_ID]: id }, annotations: { [ADOPT]: 'true' } };
    await team.account('shop', { natsClusterRef }, metadata);
    const app = await team.user('app', { accountName: 'shop' });
    expect([await storageOf(server, app), await server.carries(app, app, 'secret')]).toEqual(['none', false]);

    await team.account(
      'shop',
      { natsClusterRef, defaultPermissions: { pub: { deny: ['other'] } } },
      metadata,
    );
    await team.account('shop', { natsClusterRef }, metadata);
    expect(differences(before, await server.claims(id))).toEqual(['default_permissions']);
    expect(await server.carries(app, app, 'other')).toBe(true);
  });

  test('a limit on JetStream by itself turns none on, as in nauth 0.8', async () => {
    const team = await Space.ofTeam();
    await team.account('chat', { natsClusterRef, jetStreamEnabled: false, jetStreamLimits: { streams: 3 } });
    expect(await storageOf(server, await team.user('bot', { accountName: 'chat' }))).toBe('none');
  });
});
