import { readFileSync } from 'node:fs';
import { afterAll, beforeAll, expect, test } from '@jest/globals';
import fc from 'fast-check';
import { exitCodeOf, linesOf } from '../../../cli/plan/report.ts';
import { parseManifests } from '../../../sandbox/kubernetes/apply.ts';
import { NAMESPACE } from '../../../src/api/builtin.ts';
import * as kinds from '../../../src/api/nats/kinds.ts';
import { manifest } from '../../../src/api/resource.ts';
import { Plans, sample } from '../../support/plans.ts';
import { sandbox } from '../../support/sandbox.ts';
import { describeSlow } from '../../support/slow.ts';
import { describeWithUpstream, upstreamDocuments } from '../../support/upstream.ts';
import { TestWorker } from '../../support/worker.ts';
import { KINDS, Server, Space, cleanUp, cluster, delivered } from './support.ts';

const { ACCOUNT, ACCOUNT_EXPORT, ACCOUNT_ID, ACCOUNT_IMPORT, MIGRATION, USER } = kinds;
const worker = new TestWorker(sandbox, ['nats']);
const plans = new Plans(sandbox, worker);
const [server, second] = [new Server(), new Server()];
let space: Space;
let natsClusterRef: object;

beforeAll(async () => {
  [space] = await Promise.all([Space.create(), server.start(), second.start()]);
  worker.env.NATS_URL = server.url;
  await worker.start();
  [{ ref: natsClusterRef }] = await Promise.all([
    space.system('main', server, { allowed: undefined }),
    space.system('second', second),
  ]);
  await space.account('shop', { natsClusterRef });
});
afterAll(async () => {
  plans.close();
  await worker.close();
  await cleanUp();
});

/** Applies manifests with every namespace replaced by one of this test's, and waits until all are Ready. */
async function applyAll(documents: any[], clusterName: string) {
  const space = await Space.create();
  await space.system(clusterName, server);
  const ours = JSON.stringify(
    documents.filter(({ apiVersion }) => apiVersion === 'nauth.io/v1alpha1'),
    (key, value) => (key === 'namespace' ? space.namespace : value),
  );
  const objects = JSON.parse(ours);
  await sandbox.apply(objects);
  for (const { kind, metadata } of objects)
    await cluster.ready(
      KINDS.find((one) => one.kind === kind)!,
      metadata,
    );
  return space;
}

describeSlow('the plan', () => {
  test.concurrent(
    'the example works, and deleting its namespace with the cluster in it leaves nothing',
    async () => {
      const space = await applyAll(
        parseManifests(readFileSync('examples/nats/messaging.yaml', 'utf8')),
        'alpha',
      );
      const checkout = await server.connect(await space.creds('checkout'));
      expect(
        await delivered(checkout, await server.connect(await space.creds('invoicer')), 'orders.placed'),
      ).toBe(true);

      const id = (await space.get(ACCOUNT, 'orders')).metadata.labels[ACCOUNT_ID];
      await cluster.remove(NAMESPACE, { name: space.namespace });
      expect([checkout.isClosed(), (await server.accounts()).includes(id)]).toEqual([true, false]);
    },
  );

  const news = { subject: 'news', type: 'stream' };
  const given = (kind: any, name: string, spec: object, metadata: object = {}) =>
    manifest(kind, { ...space.at(name), ...metadata }, { spec });

  async function planned(...manifests: any[]) {
    const report = await plans.of(...manifests);
    return { exitCode: exitCodeOf(report), text: linesOf(report).join('\n') };
  }

  test('authloom plan shows what an edit would change, with no personal data, and changes nothing', async () => {
    const id = await space.account('edited', { natsClusterRef });
    const [creds, jwt] = [await space.user('app', { accountName: 'edited' }), await server.jwt(id)];
    const { exitCode, text } = await planned(
      given(ACCOUNT, 'edited', { natsClusterRef, accountLimits: { conn: 1 } }),
      given(ACCOUNT, 'new', { natsClusterRef }),
      given(USER, 'app', {
        accountName: 'edited',
        displayName: 'Ada',
        permissions: { pub: { allow: ['a'] } },
      }),
      given(USER, 'later', { accountName: 'new' }),
    );
    expect(text).toMatch(/JWT on NatsCluster \S+\/main \(limits.conn -1 → 1\)/);
    expect(text).toMatch(/two keys/);
    expect(text).toContain(
      'app-nats-user-creds, whose present creds end after the overlap (name, pub unset → {"allow":["a"]})',
    );
    expect([exitCode, await server.jwt(id), await space.creds('app')]).toEqual([2, jwt, creds]);
  });

  test('authloom plan shows what observing holds back, and what an adoption would change', async () => {
    await space.account(
      'found',
      { natsClusterRef, exports: [news] },
      { annotations: { 'authloom.io/deletion-policy': 'orphan' } },
    );
    await cluster.remove(ACCOUNT, space.at('found'));
    const found = (metadata: object) => planned(given(ACCOUNT, 'found', { natsClusterRef }, metadata));
    const loss = String.raw`in NATS: the account's JWT .*exports.news {"type":"stream"} → unset`;
    expect([
      await found({ labels: { 'nauth.io/management-policy': 'observe' } }),
      await found({}),
      await found({ annotations: { 'authloom.io/adopt': 'true' } }),
    ]).toEqual([
      { exitCode: 2, text: expect.stringMatching(`held back: ~ update ${loss}`) },
      { exitCode: 1, text: expect.stringMatching(`held back: ~ adopt ${loss}`) },
      { exitCode: 2, text: expect.stringMatching(`\n  ~ adopt ${loss}`) },
    ]);
  });

  test('authloom plan exits 1 for a reference that nothing will satisfy, and for what the worker would refuse', async () => {
    const [nobody, elsewhere] = [{ name: 'nobody' }, { namespace: 'default' }];
    const { objects } = await plans.of(
      given(ACCOUNT, 'homeless', { natsClusterRef: nobody }),
      given(ACCOUNT, 'importer', { natsClusterRef, imports: [{ ...news, accountRef: nobody }] }),
      given(ACCOUNT, 'stranger', { natsClusterRef }, elsewhere),
      given(USER, 'lost', { accountName: 'nobody' }),
      given(ACCOUNT_EXPORT, 'lost', { accountName: 'nobody', rules: [news] }),
      given(ACCOUNT_IMPORT, 'lost', { accountName: 'shop', exportAccountRef: nobody, rules: [news] }),
      given(MIGRATION, 'lost', { accounts: ['nobody'], to: { name: 'second' } }),
    );
    const missing = expect.stringContaining('nobody');
    const command = expect.stringContaining(
      'natscluster.nauth.io main authloom.io/allowed-namespaces=default',
    );
    expect(objects.map(({ error }) => error)).toEqual([
      missing,
      missing,
      command,
      missing,
      missing,
      missing,
      missing,
    ]);
  });

  const partly = (fields: Record<string, fc.Arbitrary<unknown>>) => fc.record(fields, { requiredKeys: [] });
  const displayName = fc.constantFrom('one', 'Köln');
  const subject = fc.constantFrom('a', 'b.*', 'c.>');
  const rules = fc.tuple(fc.record({ subject, type: fc.constantFrom('stream', 'service') }));
  const secretsOf = (name: string) => ({
    operatorSigningKeySecretRef: { name: `${name}-operator-key` },
    systemAccountUserCredsSecretRef: { name: `${name}-system-creds` },
  });

  /** For each kind: the fields that vary, and the name and the rest of each case. A name that comes again is an edit. */
  const CASES: [
    string,
    fc.Arbitrary<any>,
    (varied: any, at: number) => Promise<[string, object]> | [string, object],
  ][] = [
    [
      'NatsCluster',
      fc.boolean(),
      (first) => ['sample', { url: (first ? server : second).url, ...secretsOf(first ? 'main' : 'second') }],
    ],
    [
      'System',
      fc.constantFrom('default', ''),
      (key) => [
        'sample',
        { ...secretsOf('main'), operatorSigningKeySecretRef: { name: 'main-operator-key', key } },
      ],
    ],
    [
      'Account',
      partly({ displayName, exports: rules, accountLimits: fc.record({ conn: fc.nat(9) }) }),
      (spec) => ['sample', { natsClusterRef, ...spec }],
    ],
    [
      'AccountSigningKey',
      fc.boolean(),
      (named, at) => [`key-${at}`, named ? { secretName: `seed-${at}` } : {}],
    ],
    [
      'User',
      partly({ displayName, permissions: fc.record({ pub: fc.record({ allow: fc.tuple(subject) }) }) }),
      (spec) => ['sample', { accountName: 'shop', ...spec }],
    ],
    ['AccountExport', rules, (rules) => ['sample', { accountName: 'shop', rules }]],
    [
      'AccountImport',
      rules,
      (rules) => ['sample', { accountName: 'sample', exportAccountRef: { name: 'shop' }, rules }],
    ],
    [
      'SystemMigration',
      partly({ dryRun: fc.boolean(), removeSource: fc.boolean() }),
      async (spec, at) => {
        await space.account(`mover-${at}`, { natsClusterRef });
        return [`move-${at}`, { accounts: [`mover-${at}`], to: { name: 'second' }, ...spec }];
      },
    ],
  ];

  test.each(CASES)(
    'the printed plan of a %s is what then runs, and the next is empty',
    async (name, cases, make) => {
      for (const [at, varied] of sample(cases, 2).entries()) {
        const [object, spec] = await make(varied, at);
        await plans.expectRunAsPrinted(
          KINDS.find(({ kind }) => kind === name)!,
          space.at(object),
          { spec },
        );
      }
    },
  );

  describeWithUpstream("nauth's examples", () => {
    test.concurrent.each([
      [['simple-account/simple-account']],
      [['accounts', 'accountexport', 'accountimport'].map((name) => `account-import-export/${name}`)],
      [['export-jetstream', 'import-jetstream'].map((name) => `cross-account-jetstream/${name}`)],
    ])('%j become Ready, with creds that connect', async (files) => {
      const space = await applyAll(
        files.flatMap((file) => upstreamDocuments(`nats/examples/${file}.yaml`)),
        'local-nats',
      );
      const accounts = await sandbox.kube.list(ACCOUNT, { namespace: space.namespace });
      expect(await server.accounts()).toEqual(
        expect.arrayContaining(accounts.map(({ metadata }) => metadata.labels![ACCOUNT_ID])),
      );
      for (const { metadata } of await sandbox.kube.list(USER, { namespace: space.namespace }))
        expect(await server.admits(await space.creds(metadata.name))).toBe(true);
    });
  });
});
