import { afterAll, beforeAll, describe, expect, test } from '@jest/globals';
import { jetstreamManager } from '@nats-io/jetstream';
import { nkeys } from '@nats-io/transport-node';
import { execaSync } from 'execa';
import { findNatsServer } from '../../../sandbox/nats/program.ts';
import { SECRET } from '../../../src/api/builtin.ts';
import { ALLOWED_NAMESPACES } from '../../../src/api/kind.ts';
import { NO_NATS_LIMITS } from '../../../src/api/nats/claims.ts';
import { SIGNING_KEY, USER } from '../../../src/api/nats/kinds.ts';
import { secretValue } from '../../../src/clients/kube/secrets.ts';
import { dial } from '../../../src/clients/nats/connection.ts';
import { decodeJwt, parseCreds, signJwt } from '../../../src/clients/nats/jwt.ts';
import { createKey, parseKey } from '../../../src/clients/nats/keys.ts';
import { checkAccount } from '../../../src/plan/nats/account.ts';
import { isNarrowed } from '../../../src/plan/nats/narrowing.ts';
import { serverTooOld } from '../../../src/plan/nats/server-version.ts';
import { Server, stopServers } from '../../support/nats-servers.ts';
import { describeSlow, testSlow } from '../../support/slow.ts';
import { arrives, liveWorld } from './live-world.ts';

const server = new Server();
const hasCallout = !/v2\.9\./.test(execaSync(await findNatsServer(), ['--version']).stdout);
beforeAll(() => server.start());
afterAll(stopServers);

const publishing = (...allow: string[]) => ({ pub: { allow } });
const carried = (from: string, to: string, ...subjects: string[]) =>
  Promise.all(subjects.map((subject) => server.carries(from, to, subject)));

describe('a scoped signing key', () => {
  const scope = (...allow: string[]) => ({
    scope: { role: 'app', template: { permissions: publishing(...allow) } },
  });
  const signingKeyRef = { name: 'apps' };

  test('gives its Users their rights, and an edit needs no new creds', async () => {
    const { key, account, user, serve, pass, add } = await liveWorld(server);
    const apps = await key('apps', scope('own.{{name()}}', 'team.{{tag(team)}}'));
    const shop = await account('store', { signingKeyRefs: [signingKeyRef] });
    const reader = await user(shop);
    const app = await user(shop, { signingKeyRef, displayName: 'cart', tags: ['Team:Blue'] });
    const subjects = ['own.cart', 'team.blue', 'own.till'];
    expect(await carried(app, reader, ...subjects)).toEqual([true, true, false]);

    const connection = await server.connect(app);
    await serve(apps, scope('own.*'));
    await serve(shop);
    await connection.closed();
    expect(await carried(app, reader, ...subjects)).toEqual([true, false, true]);

    apps.spec = scope('own.{{nmae()}}');
    expect(await pass(apps)).toMatchObject({ reason: 'InvalidScope' });
    expect((await pass(shop)).ran).toEqual([]);

    const spec = { accountName: 'store', signingKeyRef, permissions: publishing('>') };
    expect((await pass(add(USER, 'greedy', {}, { spec }))).message).toContain('is scoped');
    await serve(shop, {});
    expect(await server.admits(app)).toBe(false);
  });

  test('that has never been valid stays out of the JWT', async () => {
    const { account, pass, add } = await liveWorld(server);
    await pass(add(SIGNING_KEY, 'apps', {}, { spec: scope('a b') }));
    expect(
      (await account('store', { signingKeyRefs: [signingKeyRef] })).status.claims.signingKeys,
    ).toHaveLength(1);
  });
});

testSlow('default permissions bind the Users that have none, until they leave the spec', async () => {
  const { account, user, serve } = await liveWorld(server);
  const shop = await account('store', { defaultPermissions: publishing('a') });
  const [plain, own] = [await user(shop), await user(shop, { permissions: publishing('b') })];
  expect([await carried(plain, own, 'a', 'b'), await carried(own, plain, 'a', 'b')]).toEqual([
    [true, false],
    [false, true],
  ]);
  const [wide, none] = [parseCreds(own)!.claims, parseCreds(plain)!.claims];
  expect([isNarrowed(wide, none), isNarrowed(wide, none, shop)]).toEqual([false, true]);
  await serve(shop, {});
  expect(await carried(plain, own, 'b')).toEqual([true]);
});

testSlow.each([
  ['a', 'b', 'a', 'b'],
  ['a.*.*', 'b.{{wildcard(2)}}.$1', 'a.x.y', 'b.y.x'],
  ['a.*', 'b.{{partition(1,1)}}.{{wildcard(1)}}', 'a.x', 'b.0.x'],
  ['a.*', 'b.{{splitFromLeft(1,1)}}', 'a.xy', 'b.x.y'],
  ['a.*', 'b.{{split(1,-)}}', 'a.x-y', 'b.x.y'],
  ['a.*', 'b', 'a.x', 'b'],
  ['a.*', 'b.{{left(1,1)}}', 'a.xy', 'b.x'],
  ['a', 'b.{{random(1)}}', 'a', 'b.0'],
])(
  'the mapping from %s to %s works, unless the Account says that the server is too old',
  async (source, subject, sent, as) => {
    const { declare, user, pass, serve } = await liveWorld(server);
    const shop = declare('store', { mappings: { [source]: [{ subject }] } });
    const { reason } = await pass(shop);
    const app = await user(shop);
    expect(reason).toBe((await arrives(server, app, sent, as)) ? undefined : 'ServerTooOld');
    await serve(shop, {});
    expect(await arrives(server, app, sent, sent)).toBe(true);
  },
);

testSlow('tiered limits bind a stream by its replicas', async () => {
  const { account, user, serve } = await liveWorld(server);
  const shop = await account('store', {
    tieredLimits: { R1: { streams: 1, diskStorage: 1_000_000, memStorage: 0 } },
  });
  await server.as(await user(shop), async (connection) => {
    const { streams } = await jetstreamManager(connection);
    await streams.add({ name: 'ONE', num_replicas: 1 });
    await expect(streams.add({ name: 'TWO', num_replicas: 1 })).rejects.toThrow('maximum number of streams');
    await serve(shop, { tieredLimits: { R1: { streams: 2, diskStorage: 1_000_000, memStorage: 0 } } });
    await streams.add({ name: 'TWO', num_replicas: 1 });
    await serve(shop, {});
    await streams.add({ name: 'THREE' });
  });
});

describeSlow('a User', () => {
  /** With a key that is not the user's, which proves nothing. */
  const admitsJwtAlone = (creds: string) =>
    dial(server.endpoint, { ...parseCreds(creds)!, key: createKey('user') }).then(
      (connection) => connection.close().then(() => true),
      (error) => (/authoriz/i.test(String(error)) ? false : Promise.reject(error)),
    );

  test('with bearerToken needs no seed, until its Account disallows that', async () => {
    const { account, user, serve, pass, add } = await liveWorld(server);
    const shop = await account('store');
    const [bearer, plain] = [await user(shop, { bearerToken: true }), await user(shop)];
    expect([await admitsJwtAlone(bearer), await admitsJwtAlone(plain)]).toEqual([true, false]);

    const connection = await server.connect(bearer);
    await serve(shop, { accountLimits: { disallowBearer: true } });
    await connection.closed();
    expect([await server.admits(bearer), await server.admits(plain)]).toEqual([false, true]);
    const another = add(USER, 'another', {}, { spec: { accountName: 'store', bearerToken: true } });
    expect((await pass(another)).message).toContain('disallowBearer');

    await serve(shop, {});
    expect(await admitsJwtAlone(bearer)).toBe(true);
  });

  test('with allowedConnectionTypes is admitted over those alone', async () => {
    const { account, user } = await liveWorld(server);
    const shop = await account('store');
    const admits = async (...allowedConnectionTypes: string[]) =>
      server.admits(await user(shop, { allowedConnectionTypes }));
    expect([await admits('WEBSOCKET'), await admits('WEBSOCKET', 'STANDARD')]).toEqual([false, true]);
  });
});

describe('auth callout', () => {
  const authorization = { authUserRefs: [{ name: 'service' }], allowedAccountRefs: [{ name: 'apps' }] };

  (hasCallout ? testSlow : test.skip).each(['in the clear', 'encrypted'])(
    'lets a service that is asked %s place clients in another account (needs nats-server 2.10)',
    async (how) => {
      const curve = how === 'encrypted' ? nkeys.createCurve() : undefined;
      const { account, declare, user, serve, pass, add, creds, kube, idOf } = await liveWorld(server);
      const apps = await account('apps');
      const auth = declare('auth', { authorization: { ...authorization, xkey: curve?.getPublicKey() } });
      expect(await pass(auth)).toMatchObject({ reason: 'CalloutIncomplete' });
      const [alice, mallory] = [await user(auth, { displayName: 'alice' }), await user(auth)];
      expect((await server.claims(idOf(auth))).nats.authorization.auth_users).toHaveLength(1);

      const service = await serve(add(USER, 'service', {}, { spec: { accountName: 'auth' } }));
      await serve(auth);
      const signerOf = async (of: any) => {
        const labels = { 'account.nauth.io/id': idOf(of), 'nauth.io/secret-type': 'account-sign' };
        return parseKey(secretValue((await kube.list(SECRET, { labels }))[0], 'default')!, 'account')!;
      };
      const [authKey, appsKey] = [await signerOf(auth), await signerOf(apps)];
      const connection = await server.connect(await creds(service));
      connection.subscribe('$SYS.REQ.USER.AUTH', {
        callback(_, message) {
          const request = curve?.open(message.data, message.headers!.get('Nats-Server-Xkey')) ?? message.data;
          const {
            user_nkey: sub,
            server_id: origin,
            connect_opts: login,
          } = decodeJwt<any>(Buffer.from(request).toString()).nats;
          const jwt = signJwt(
            'user',
            { sub, nats: { ...NO_NATS_LIMITS, issuer_account: idOf(apps) } },
            appsKey,
          );
          const verdict = decodeJwt(login.jwt)!.name === 'alice' ? { jwt } : { error: 'unknown' };
          const response = { sub, aud: origin.id, nats: { ...verdict, issuer_account: idOf(auth) } };
          message.respond(signJwt('authorization_response' as any, response, authKey));
        },
      });
      await connection.flush();
      expect([await server.carries(alice, await user(apps), 'hello'), await server.admits(mallory)]).toEqual([
        true,
        false,
      ]);
      await serve(auth, {});
      expect(await server.admits(mallory)).toBe(true);
    },
  );

  test('keeps an Account from being Ready on a server that ignores it', async () => {
    const { declare, pass } = await liveWorld(server);
    const spec = { authorization: { authUsers: [createKey('user').publicKey] } };
    expect((await pass(declare('auth', spec))).reason).toBe(hasCallout ? undefined : 'ServerTooOld');
    expect(
      ['2.9.25', '2.10.0', '3.0.0'].map((version) => !serverTooOld({ spec } as any, '', version)),
    ).toEqual([false, true, true]);
  });
});

describe('a private export', () => {
  async function trade(type: string, more: object = {}) {
    const live = await liveWorld(server);
    const rule = { subject: 'prices.*', type };
    const annotations = { [ALLOWED_NAMESPACES]: 'other' };
    const exporting = (fields: object) => ({ exports: [{ ...rule, tokenReq: true, ...fields }] });
    const seller = await live.account('seller', exporting(more), { annotations });
    const imports = [{ ...rule, subject: 'prices.tea', accountRef: { name: 'seller', namespace: 'n' } }];
    const buyer = await live.account('buyer', { imports }, { namespace: 'other' });
    const ends = [await live.user(seller), await live.user(buyer)] as [string, string];
    if (type === 'service') ends.reverse();
    return { ...live, seller, buyer, exporting, imports, flows: () => server.carries(...ends, 'prices.tea') };
  }

  testSlow.each(['stream', 'service'])(
    'of a %s flows while the namespace is allowed, and its token is revoked then',
    async (type) => {
      const { seller, buyer, flows, serve, pass, idOf } = await trade(type);
      expect(await flows()).toBe(true);
      const withToken = await server.claims(idOf(buyer));
      expect(JSON.stringify([seller.status, buyer.status])).not.toContain(withToken.nats.imports[0].token);

      // The exporter's pass is enough, so it holds for an importer that is paused or orphaned.
      seller.metadata.annotations[ALLOWED_NAMESPACES] = '';
      await serve(seller);
      expect(await flows()).toBe(false);
      expect((await pass(buyer)).reason).toBe('NamespaceNotAllowed');
      await server.push(withToken);
      expect(await flows()).toBe(false);

      await pass(buyer);
      seller.metadata.annotations[ALLOWED_NAMESPACES] = 'other';
      // In this order, the server drops the import until the exporter has lifted the revocation.
      await pass(buyer);
      await serve(seller);
      await serve(buyer);
      expect(await flows()).toBe(true);
    },
  );

  testSlow('is only for the importers that it lists, and not for those that it revokes', async () => {
    const importers = [{ name: 'buyer', namespace: 'other' }];
    const { seller, buyer, flows, serve, pass, declare, exporting, imports, idOf } = await trade('stream', {
      importers,
    });
    expect([await flows(), (await pass(declare('neighbour', { imports }))).reason]).toEqual([
      true,
      'ImportNotAllowed',
    ]);

    for (const refusing of [{ importers: [] }, { revocations: { [idOf(buyer)]: 2_000_000_000 } }]) {
      await serve(seller, exporting(refusing));
      expect([await flows(), (await pass(buyer)).reason]).toEqual([false, 'ImportNotAllowed']);
      await serve(seller, exporting({}));
      await serve(buyer);
      expect(await flows()).toBe(true);
    }

    await serve(seller, exporting({ revocations: { '*': 1000 } }));
    expect(await flows()).toBe(false);
    await serve(buyer);
    expect(await flows()).toBe(true);
  });

  test('stays closed to a refused importer when its exporter has lost its record', async () => {
    const { seller, buyer, flows, serve, exporting } = await trade('stream');
    await serve(seller, exporting({ importers: [] }));
    seller.status.activations = undefined;
    await serve(seller);
    expect(await flows()).toBe(false);
    expect(buyer.status.claims.imports).toHaveLength(1);
  });

  testSlow('puts a token on record again, so that its exporter can revoke it', async () => {
    const { seller, buyer, flows, serve, exporting } = await trade('stream');
    seller.status.activations = undefined;
    await serve(buyer);
    await serve(seller, exporting({ importers: [] }));
    expect(await flows()).toBe(false);
  });

  test('gives no token for a use that was only inherited', async () => {
    const { seller, buyer, flows, pass, idOf } = await trade('stream');
    Reflect.deleteProperty(seller.metadata.annotations, ALLOWED_NAMESPACES);
    expect([(await pass(buyer)).reason, await flows()]).toEqual([undefined, true]);
    const claims = await server.claims(idOf(buyer));
    claims.nats.imports[0].token = undefined;
    await server.push(claims);
    expect([(await pass(buyer)).reason, await flows()]).toEqual(['NamespaceNotAllowed', false]);
  });
});

const mapping = (source: string, ...to: object[]) => ({ mappings: { [source]: to } });
const authUsers = [createKey('user').publicKey];

test.each<[string, object]>([
  ['defaultPermissions.pub', { defaultPermissions: publishing('a..b') }],
  ['no destination', mapping('a')],
  ['white space', mapping('a b', { subject: 'c' })],
  ['has a *', mapping('a.*', { subject: 'b.*' })],
  ['must end in >', mapping('a.>', { subject: 'b' })],
  ['the source lacks', mapping('a.*', { subject: 'b.$2' })],
  ['is no function', mapping('a.*', { subject: 'b.{{partition(0,1)}}' })],
  ['twice', mapping('a', { subject: 'b', weight: 1 }, { subject: 'b', weight: 1 })],
  ['at most 100', mapping('a', { subject: 'b', weight: 60 }, { subject: 'c', weight: 41 })],
  ['at least 1', mapping('a', { subject: 'b', weight: 0 })],
  ['a key of more than 1024', mapping('a'.repeat(1025), { subject: 'b' })],
  ['Remove one', { tieredLimits: { R1: {} }, jetStreamLimits: {} }],
  ['R1 to R5', { tieredLimits: { r1: {} } }],
  ['tieredLimits.R3.streams', { tieredLimits: { R3: { streams: -2 } } }],
  ['spec.tieredLimits allows storage', { tieredLimits: { R1: {} }, jetStreamEnabled: false }],
  ['needs authUserRefs', { authorization: { allowedAccounts: ['*'] } }],
  ["user's public key", { authorization: { authUsers: [createKey('user').seed] } }],
  [
    'stands alone',
    { authorization: { authUsers, allowedAccounts: ['*'], allowedAccountRefs: [{ name: 'a' }] } },
  ],
  ['curve key', { authorization: { authUsers, xkey: authUsers[0] } }],
  ['importers needs tokenReq', { exports: [{ subject: 'a', type: 'stream', importers: [] }] }],
])('an Account is refused with "%s"', (words, spec) => {
  expect(() => checkAccount({ spec, metadata: {} } as any)).toThrow(words);
});
