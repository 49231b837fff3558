import { afterAll, beforeAll, expect, test } from '@jest/globals';
import { hold, mirror } from '../../../activities/nats/migration/forward.ts';
import { ADOPT } from '../../../src/api/kind.ts';
import { MANAGEMENT_POLICY, SIGNING_KEY } from '../../../src/api/nats/kinds.ts';
import { decodeJwt, signActivation, signJwt } from '../../../src/clients/nats/jwt.ts';
import { createKey } from '../../../src/clients/nats/keys.ts';
import { fenced, lockedOut, planAccount, unfenced } from '../../../src/plan/nats/account.ts';
import { differences, normalForm } from '../../../src/plan/nats/compare.ts';
import { limitsOf } from '../../../src/plan/nats/limits.ts';
import { Server, stopServers } from '../../support/nats-servers.ts';
import { testSlow } from '../../support/slow.ts';
import { arrives, credsOf, liveWorld, storageOf } from './live-world.ts';
import { victim, world } from './world.ts';

const server = new Server();
beforeAll(() => server.start());
afterAll(stopServers);

const open = limitsOf({ jetStreamEnabled: false });
const news = { subject: 'news', type: 'stream' };

/** An account as nsc writes it, with an import from a partner whose keys the cluster lacks. */
async function madeWithNsc(more: object = {}) {
  const [root, sign, scoped, partner] = [1, 2, 3, 4].map(() => createKey('account')) as [any, any, any, any];
  const id = root.publicKey;
  const prices = { subject: 'prices', type: 'stream' };
  await server.push({
    sub: partner.publicKey,
    nats: { limits: open, exports: [{ ...prices, token_req: true }] },
  });
  const token = signActivation({ sub: id, iat: 5, nats: { subject: 'prices', kind: 'stream' } }, partner);
  const template = { pub: { allow: ['own.{{name()}}'] }, sub: {}, subs: -1, data: -1, payload: -1 };
  const nats = {
    limits: { ...open, disallow_bearer: true, invented_limit: 3 },
    signing_keys: [sign.publicKey, { kind: 'user_scope', key: scoped.publicKey, role: 'device', template }],
    exports: [
      {
        ...news,
        name: 'news',
        description: 'Daily',
        token_req: true,
        revocations: { [partner.publicKey]: 7 },
      },
    ],
    imports: [{ ...prices, name: 'prices', account: partner.publicKey, token }],
    default_permissions: { pub: { deny: ['secret'] }, sub: {} },
    mappings: { old: [{ subject: 'new', weight: 100 }] },
    authorization: { auth_users: null },
    tags: ['team:blue'],
    description: 'The shop',
    invented: { by: 'a later nsc' },
    ...more,
  };
  await server.push({ sub: id, name: 'n/store', exp: 4_000_000_000, nats });
  const live = await liveWorld(server);
  return { ...live, id, keys: { root, sign }, scoped, partner, before: await server.claims(id) };
}

test.each([{}, { [ADOPT]: 'true' }])(
  'a takeover with %j strips nothing, and gives no JetStream',
  async (annotations) => {
    const { id, keys, scoped, partner, before, found, serve, user } = await madeWithNsc();
    const shop = await serve(
      found('store', keys, { exports: [news], accountLimits: { conn: 50 } }, { annotations }),
    );
    expect(differences(before, await server.claims(id))).toEqual(['limits']);
    await serve(shop, { exports: [news] });
    expect(differences(before, await server.claims(id))).toEqual([]);
    expect(JSON.stringify(shop.status)).not.toContain('eyJ');

    const [app, device] = [await user(shop), credsOf(id, scoped, {}, 'lamp')];
    expect({
      storage: await storageOf(server, app),
      denied: await server.carries(app, app, 'secret'),
      mapped: await arrives(server, app, 'old', 'new'),
      imported: await server.carries(credsOf(partner.publicKey, partner), app, 'prices'),
      scoped: [await server.carries(device, app, 'own.lamp'), await server.carries(device, app, 'own.door')],
      bearer: await server.admits(credsOf(id, keys.sign, { subs: -1, bearer_token: true })),
    }).toEqual({
      storage: 'none',
      denied: false,
      mapped: true,
      imported: true,
      scoped: [true, false],
      bearer: false,
    });
  },
);

testSlow(
  'what was found goes once the spec has declared it and dropped it, and an old JWT does not bring it back',
  async () => {
    const { id, keys, scoped, before, found, serve, user, add, addSeed } = await madeWithNsc();
    const shop = await serve(found('store', keys, { exports: [news] }));
    addSeed('seed', scoped);
    const labels = { [MANAGEMENT_POLICY]: 'observe' };
    await serve(add(SIGNING_KEY, 'device', { labels }, { spec: { secretName: 'seed' } }));
    await serve(shop, {
      exports: [{ ...news, revocations: {}, tokenReq: false }],
      signingKeyRefs: [{ name: 'device' }],
      accountLimits: { disallowBearer: true },
      defaultPermissions: { pub: { deny: ['other'] } },
      mappings: { old: [{ subject: 'newer' }] },
    });
    // Listed without a scope, the key keeps the one that it had.
    const [app, lamp] = [
      await user(shop),
      await user(shop, { displayName: 'lamp', signingKeyRef: { name: 'device' } }),
    ];
    expect([
      await server.carries(lamp, app, 'own.lamp'),
      await server.carries(lamp, app, 'own.door'),
    ]).toEqual([true, false]);

    await serve(shop, { exports: [news] });
    const after = await server.claims(id);
    expect(after.nats.exports).toEqual([{ ...news, name: 'news', description: 'Daily' }]);
    expect(differences(before, after)).toEqual([
      'default_permissions',
      'exports',
      'limits',
      'mappings',
      'signing_keys',
    ]);
    expect([
      await server.admits(lamp),
      await server.carries(app, app, 'other'),
      await server.carries(app, app, 'old'),
    ]).toEqual([false, true, true]);

    await server.push(before);
    await serve(shop);
    expect(differences(after, await server.claims(id))).toEqual([]);
  },
);

testSlow('what was found outlasts a lockout, and the loss of the JWT', async () => {
  const { id, keys, before, found, serve } = await madeWithNsc();
  const shop = await serve(found('store', keys, { exports: [news] }));
  await server.push(lockedOut(lockedOut(await server.claims(id))));
  await serve(shop);
  expect(differences(before, await server.claims(id))).toEqual([]);

  await server.delete(id);
  await serve(shop);
  const restored = await server.claims(id);
  // Status may be from another server, so it is no exporter's consent.
  expect([differences(before, restored), restored.nats.imports]).toEqual([['imports'], undefined]);
});

test('a spec that would change what was found stalls, and names it', async () => {
  const { id, keys, before, found, pass } = await madeWithNsc();
  const { reason, message } = await pass(found('store', keys, { exports: [news], mappings: {} }));
  expect([reason, message]).toEqual(['AdoptionRequired', expect.stringContaining('take away: mappings.')]);
  expect(await server.claims(id)).toEqual(before);
});

test('an account that was found closed to clients is not opened unasked', async () => {
  const { id, keys, found, pass } = await madeWithNsc({ limits: { ...open, conn: undefined } });
  const before = await server.jwt(id);
  expect((await pass(found('store', keys, { exports: [news] }))).reason).toBe('AdoptionRequired');
  expect(await server.jwt(id)).toBe(before);
});

test('revoking one more importer lets none back in that was found revoked', async () => {
  const { id, keys, partner, found, serve } = await madeWithNsc();
  const shop = await serve(found('store', keys, { exports: [news] }));
  const revoked = async (revocations?: object) => {
    await serve(shop, { exports: [{ ...news, revocations }] });
    return (await server.claims(id)).nats.exports[0].revocations;
  };
  expect([await revoked({ [victim]: 9 }), await revoked(), await revoked({})]).toEqual([
    { [partner.publicKey]: 7, [victim]: 9 },
    { [partner.publicKey]: 7 },
    {},
  ]);
});

test('an export that was found private is so again after a time out of the JWT', async () => {
  const { id, keys, before, found, serve } = await madeWithNsc();
  const shop = await serve(found('store', keys, { exports: [news] }));
  await serve(shop, {});
  await serve(shop, { exports: [news] });
  expect(differences(before, await server.claims(id))).toEqual([]);
});

test('a field that a server would read as a known one is not kept as an unknown one', () => {
  const nats = { Imports: [news], imports: [{ ...news, ACCOUNT: 'A2' }], laterField: 1 };
  const claims = decodeJwt(
    signJwt('account', { sub: 'A1', ſub: 'A2', Nats: {}, nats } as any, server.signer),
  )!;
  expect(Object.keys(claims).sort()).toEqual(['iat', 'iss', 'jti', 'nats', 'sub']);
  expect(claims.nats).toEqual({ imports: [news], laterField: 1, type: 'account', version: 2 });
});

test("imports that a source's JWT has set aside do not reach a migration's target unasked", async () => {
  const { alpha, beta, migration } = world();
  const { context, move } = migration();
  alpha.jwts.set(move.id, {
    sub: move.id,
    nats: { authloom_set_aside: { imports: [{ ...news, account: victim }] } },
  });
  await hold(context, move);
  await mirror(context, move);
  expect(JSON.stringify(beta.jwts.get(move.id))).not.toContain(victim);
});

test('a fence lifts auth callout, and gives everything back', async () => {
  const { before } = await madeWithNsc({ authorization: { auth_users: [createKey('user').publicKey] } });
  expect(fenced(before).nats.authorization).toBeUndefined();
  expect(differences(unfenced(fenced(fenced(before))), before)).toEqual([]);
});

const tiers = { tiered_limits: { R1: { disk_storage: 5000, streams: -1 } } };

test.each<[object, object, object]>([
  [{}, { jetStreamLimits: { streams: 3 } }, { streams: 3 }],
  [{}, { jetStreamLimits: { diskStorage: 9 } }, { disk_storage: 9 }],
  [{}, { jetStreamEnabled: true }, limitsOf({})],
  [{ disk_storage: 9, max_bytes_required: true }, {}, { disk_storage: 9, max_bytes_required: true }],
  [{ disk_storage: 9 }, { jetStreamEnabled: true }, { disk_storage: 9 }],
  [{ disk_storage: 9 }, { jetStreamEnabled: false }, {}],
  [tiers, {}, tiers],
  [tiers, { jetStreamEnabled: true }, tiers],
  [tiers, { jetStreamLimits: { diskStorage: 9 } }, limitsOf({ jetStreamLimits: { diskStorage: 9 } })],
])('JetStream found as %j and declared as %j', (had, spec, expected) => {
  const earlier = {
    live: { sub: 'A1', nats: { limits: { ...open, ...had } } },
    isOurs: false,
    named: [],
    strangers: [],
  };
  const inputs = { id: 'A1', signingKeys: [], imports: [], exportChildren: [], importChildren: [] };
  const first = planAccount({ spec, metadata: {} } as any, { ...inputs, earlier });
  expect(normalForm(first.claims.nats.limits)).toEqual(normalForm({ ...open, ...expected }));
  const account: any = { spec, metadata: {}, status: { kept: first.kept } };
  expect(planAccount(account, { ...inputs, earlier: { ...earlier, live: first.claims } }).claims).toEqual(
    first.claims,
  );
});

testSlow(
  "an account that nauth 0.8 served without JetStream gains none, and a new one's limits alone turn none on",
  async () => {
    const { found, serve, account, user } = await liveWorld(server);
    const keys = { root: createKey('account'), sign: createKey('account') };
    await server.push({
      sub: keys.root.publicKey,
      nats: { limits: open, signing_keys: [keys.sign.publicKey] },
    });
    const handedOver = Object.assign(found('old', keys), { status: { claimsHash: 'of nauth' } });
    const accounts = [
      await serve(handedOver),
      await account('chat', { jetStreamEnabled: false, jetStreamLimits: { streams: 3 } }),
      await account('new'),
    ];
    expect(await Promise.all(accounts.map(async (one) => storageOf(server, await user(one))))).toEqual([
      'none',
      'none',
      -1,
    ]);
  },
);

testSlow('on an account that Authloom made, a scoped key from elsewhere is drift', async () => {
  const { account, serve, idOf } = await liveWorld(server);
  const shop = await account('own');
  const [claims, key] = [await server.claims(idOf(shop)), createKey('account')];
  claims.nats.signing_keys.push({ kind: 'user_scope', key: key.publicKey, template: {} });
  await server.push(claims);
  const creds = credsOf(idOf(shop), key, {});
  expect(await server.admits(creds)).toBe(true);
  await serve(shop);
  expect(await server.admits(creds)).toBe(false);
});
