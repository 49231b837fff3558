import { afterAll, expect, test } from '@jest/globals';
import { parseAllDocuments } from 'yaml';
import { exportAccounts } from '../../../activities/nats/export.ts';
import { planFor } from '../../../activities/core/observe.ts';
import { Resolver } from '../../../activities/nats/resolver.ts';
import { admit } from '../../../cli/input/admission.ts';
import { asYaml } from '../../../cli/output.ts';
import { ACCOUNT, ACCOUNT_ID, KEEP_SIGNER, NATS_CLUSTER, SIGNING_KEY } from '../../../src/api/nats/kinds.ts';
import { natsModule } from '../../../src/api/nats/module.ts';
import { signActivation, signJwt } from '../../../src/clients/nats/jwt.ts';
import { createKey, parseKey, type Key } from '../../../src/clients/nats/keys.ts';
import { planNatsExport } from '../../../src/plan/nats/export.ts';
import { limitsOf } from '../../../src/plan/nats/limits.ts';
import { Server, stopServers } from '../../support/nats-servers.ts';
import { credsOf, liveWorld } from './live-world.ts';

afterAll(stopServers);

const open = limitsOf({ jetStreamEnabled: false });
const stream = (subject: string, more = {}) => ({ name: subject, subject, type: 'stream', ...more });

/** Three accounts as nsc writes them, signed with another operator key than the NatsCluster's. */
async function madeWithNsc() {
  const server = await new Server().start();
  const [shop, billing, bare, first, second, scoped] = Array.from({ length: 6 }, () =>
    createKey('account'),
  ) as Key[] as any;
  const push = (claims: any) =>
    server.ask(
      'CLAIMS.UPDATE',
      signJwt('account', claims, parseKey(server.operator.signingSeeds[1], 'operator')!),
    );
  const template = { pub: { allow: ['own.>'] }, sub: {}, subs: -1, data: -1, payload: -1 };
  await push({
    sub: shop.publicKey,
    name: 'Shop Zürich',
    nats: {
      limits: { ...open, conn: 50, leaf: undefined, disk_storage: 5_000_000, streams: -1, consumer: 9 },
      signing_keys: [
        first.publicKey,
        second.publicKey,
        { kind: 'user_scope', key: scoped.publicKey, template },
      ],
      exports: [stream('news', { description: 'Daily' }), stream('prices', { token_req: true })],
      default_permissions: { pub: { deny: ['secret'] }, sub: {} },
      mappings: { old: [{ subject: 'new', weight: 100 }] },
      revocations: { [createKey('user').publicKey]: 7 },
      tags: ['team:blue'],
    },
  });
  const token = signActivation(
    { sub: billing.publicKey, iat: 5, nats: { subject: 'prices', kind: 'stream' } },
    shop,
  );
  const imports = [
    stream('news', { account: shop.publicKey }),
    stream('prices', { account: shop.publicKey, token }),
  ];
  await push({ sub: billing.publicKey, name: 'no', nats: { limits: open, imports } });
  await push({
    sub: bare.publicKey,
    name: 'NO',
    nats: { limits: { ...open, tiered_limits: { R1: { disk_storage: 5000, streams: -1 } } } },
  });

  const world = await liveWorld(server);
  const keys: Key[] = [shop, billing, bare, first, second];
  const factories = [{ kind: NATS_CLUSTER, build: async () => server.provider() }];
  const resolver = new Resolver(world.kube, { factories, buildLegacy: async () => server.provider() });
  const run = async (own = false) =>
    exportAccounts(resolver, {
      namespace: 'n',
      own,
      from: { name: 'alpha' },
      accounts: await world.kube.list(ACCOUNT),
      signingKeys: [],
    });

  /** As a user would: the printed commands, then the printed text. The Accounts are served before their keys. */
  async function apply(own: boolean) {
    const { manifests, preparations = [], omissions } = await run(own);
    const text = asYaml(manifests);
    for (const command of preparations) {
      const [, secret, key] = /generic (\S+) --from-file=default=(\w+)\.nk$/.exec(command)!;
      world.addSeed(
        secret,
        keys.find(({ publicKey }) => publicKey === key),
      );
    }
    const objects = parseAllDocuments(text, { version: '1.1' }).map((document) => {
      const object = document.toJS();
      const definition = natsModule.definitions.find(({ kind }) => kind.kind === object.kind)!;
      expect(admit(definition, object)).toEqual([]);
      return world.add(definition.kind, object.metadata.name, object.metadata, { spec: object.spec });
    });
    const accounts = objects.filter(({ kind }) => kind === ACCOUNT.kind);
    for (const object of accounts) await world.pass(object);
    for (const object of [...objects.filter(({ kind }) => kind === SIGNING_KEY.kind), ...accounts])
      await world.serve(object);
    return { accounts, text, omissions };
  }
  const jwts = () => Promise.all([shop, billing, bare].map(({ publicKey }) => server.jwt(publicKey)));
  const removal = async (account: any) =>
    ((await planFor(world.modules.Account.planners[0], account, 'remove')).steps ?? []).map(
      ({ activity }) => activity,
    );
  return { server, world, run, apply, jwts, removal, shop, billing, second, scoped };
}

test.each([false, true])(
  'an export with own=%s takes accounts over with no push, and their clients go on',
  async (own) => {
    const { server, world, run, apply, jwts, removal, shop, billing, second, scoped } = await madeWithNsc();
    const before = await jwts();
    const { accounts, text, omissions } = await apply(own);
    expect(await jwts()).toEqual(before);
    expect(text + omissions.join()).not.toMatch(/eyJ|S[AOU][A-Z2-7]{56}/);

    const named = (id: string) => accounts.find(({ metadata }) => metadata.labels[ACCOUNT_ID] === id);
    expect(accounts.map(({ metadata }) => metadata.name).sort()).toEqual([
      expect.stringMatching(/^no-\w{6}$/),
      expect.stringMatching(/^no-\w{6}$/),
      'shop-zurich',
    ]);
    expect(named(shop.publicKey).spec).toMatchObject({
      displayName: 'Shop Zürich',
      accountLimits: { conn: 50, leaf: 0 },
      jetStreamLimits: { diskStorage: 5_000_000, memStorage: 0, consumer: 9 },
      mappings: { old: [{ subject: 'new' }] },
    });
    expect(named(billing.publicKey).spec.imports).toMatchObject([
      { subject: 'news', accountRef: { name: 'shop-zurich' } },
    ]);

    // Its own key signs the Users of an account that has no signing key.
    const [sender, reader] = [credsOf(shop.publicKey, second), await world.user(named(billing.publicKey))];
    expect([
      await server.carries(sender, reader, 'prices'),
      await server.admits(credsOf(shop.publicKey, scoped, {})),
    ]).toEqual([true, true]);
    expect((await removal(named(shop.publicKey))).includes('removeNatsAccount')).toBe(own);

    const again = await run();
    expect(again.manifests).toEqual([]);
    expect(again.omissions).toContain(
      `Account "Shop Zürich" (${shop.publicKey}): Account n/shop-zurich holds it.`,
    );

    Reflect.deleteProperty(named(shop.publicKey).metadata.annotations, KEEP_SIGNER);
    await world.serve(named(shop.publicKey));
    expect((await server.claims(shop.publicKey)).iss).toBe(server.signer.publicKey);
  },
);

const holder = (annotations = {}): any => ({
  metadata: { name: 'prices', namespace: 'other', labels: { [ACCOUNT_ID]: 'A2' }, annotations },
});
const planned = (claims: any, accounts: any[] = []) =>
  planNatsExport(
    {
      ...{ system: { uid: 'alpha' }, server: { issuer: 'O1', systemAccount: 'SYS' }, trusted: ['O1'] },
      jwts: [{ sub: 'A1', iss: 'O1', name: 'shop', ...claims, nats: { limits: open, ...claims.nats } }],
      ...{ accounts, signingKeys: [] },
    },
    { namespace: 'n' },
  );
const importing = { nats: { imports: [stream('prices', { account: 'A2' })] } };

test.each<[object, RegExp]>([
  [{ sub: 'SYS' }, /system account/],
  [{ iss: 'O2' }, /does not trust/],
  [{ name: undefined }, /would change its name/],
  [{ nats: { tags: ['authloom-for:team:alpha'] } }, /-n team/],
  [{ nats: { tags: ['authloom-for:n:elsewhere'] } }, /another NatsCluster/],
  [{ nats: { exports: [stream('a.>'), stream('a.b')] } }, /overlaps/],
  [importing, /kubectl annotate .* prices authloom.io\/allowed-namespaces=n/],
])('an account with %j is left out, and the reason is given', (claims, reason) => {
  const { manifests, omissions } = planned(claims, [holder()]);
  expect([manifests, omissions[0]]).toEqual([[], expect.stringMatching(reason)]);
});

test("an import names the cluster's Account, and a name that is taken is not used", () => {
  const namesake = { metadata: { name: 'shop', namespace: 'n' } };
  const { manifests } = planned(importing, [holder({ 'authloom.io/allowed-namespaces': 'n' }), namesake]);
  expect(manifests).toMatchObject([
    {
      metadata: { name: expect.stringMatching(/^shop-\w{6}$/) },
      spec: { imports: [{ accountRef: { name: 'prices', namespace: 'other' } }] },
    },
  ]);
});
