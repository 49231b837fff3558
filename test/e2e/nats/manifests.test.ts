import { readFileSync } from 'node:fs';
import { afterAll, beforeAll, expect, test } from '@jest/globals';
import { execa } from 'execa';
import { stringify } from 'yaml';
import { parseManifests } from '../../../sandbox/kubernetes/apply.ts';
import { NAMESPACE } from '../../../src/api/builtin.ts';
import { ACCOUNT, ACCOUNT_ID, USER } from '../../../src/api/nats/kinds.ts';
import { manifest } from '../../../src/api/resource.ts';
import { sandbox } from '../../support/sandbox.ts';
import { describeWithUpstream, upstreamDocuments } from '../../support/upstream.ts';
import { TestWorker } from '../../support/worker.ts';
import { KINDS, Server, Space, cleanUp, cluster, delivered } from './support.ts';

const worker = new TestWorker(sandbox, ['nats']);
const server = new Server();

beforeAll(() => Promise.all([worker.start(), server.start()]));
afterAll(async () => {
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

test.concurrent('authloom plan names what an edit would change, and changes nothing', async () => {
  const space = await Space.create();
  const { ref: natsClusterRef } = await space.system('main', server);
  const [id, creds] = await Promise.all([
    space.account('shop', { natsClusterRef }),
    space.user('app', { accountName: 'shop' }),
  ]);
  const jwt = await server.jwt(id);
  const input = [
    manifest(ACCOUNT, space.at('shop'), { spec: { natsClusterRef, accountLimits: { conn: 1 } } }),
    manifest(ACCOUNT, space.at('new'), { spec: { natsClusterRef } }),
    manifest(USER, space.at('app'), { spec: { accountName: 'shop', displayName: 'App' } }),
  ];
  const { exitCode, stdout } = await execa(process.execPath, ['bin/authloom.js', 'plan', '-f', '-'], {
    env: sandbox.env,
    input: input.map((one) => stringify(one)).join('---\n'),
    reject: false,
  });

  expect(stdout).toMatch(/JWT on NatsCluster \S+\/main.*limits/);
  expect(stdout).toMatch(/two keys/);
  expect(stdout).toMatch(/app-nats-user-creds.*name/);
  expect([exitCode, await server.jwt(id), await space.creds('app')]).toEqual([2, jwt, creds]);
});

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
