import { afterAll, beforeAll, expect, test } from '@jest/globals';
import { Client, Connection } from '@temporalio/client';
import { NativeConnection, Worker } from '@temporalio/worker';
import { asEffects, asReads } from '../../../activities/core/boundary.ts';
import { subjectActivities } from '../../../activities/core/subject.ts';
import { activities } from '../../../activities/nats/index.ts';
import { minimalCrd } from '../../../sandbox/kubernetes/crd.ts';
import { CONFIG_MAP, CRD, SECRET } from '../../../src/api/builtin.ts';
import { ACCOUNT, ACCOUNT_ID, BINDING, NATS_CLUSTER, SYSTEM } from '../../../src/api/nats/kinds.ts';
import { resource } from '../../../src/api/resource.ts';
import { secretData } from '../../../src/clients/kube/secrets.ts';
import { TrackedKube } from '../../../src/clients/kube/tracking.ts';
import { createKey } from '../../../src/clients/nats/keys.ts';
import { log } from '../../../src/clients/log.ts';
import { Runs } from '../../../src/clients/temporal/runs.ts';
import { installRuntime } from '../../../worker/temporal-workers.ts';
import { unique } from '../../support/cluster.ts';
import { sandbox } from '../../support/sandbox.ts';
import { TestWorker } from '../../support/worker.ts';
import { KINDS, Server, Space, cleanUp, cluster } from './support.ts';

const worker = new TestWorker(sandbox, ['nats']);
const [alpha, beta] = [new Server(), new Server()];
let home: Space;
let first: { ref: any; uid: string };
let second: { ref: any; uid: string };

beforeAll(async () => {
  [home] = await Promise.all([Space.create(), alpha.start(), beta.start()]);
  worker.env = { NATS_URL: alpha.url, AUTHLOOM_NATS_OPERATOR_NAMESPACE: home.namespace };
  await worker.start();
  [first, second] = await Promise.all([
    home.system('alpha', alpha, { legacy: true }),
    home.system('beta', beta),
  ]);
});
afterAll(async () => {
  await worker.close();
  await cleanUp();
});

const bindingOf = async (space: Space, name: string) =>
  (await space.get(ACCOUNT, name)).metadata.labels[BINDING];
const secretsOf = (name: string) => ({
  operatorSigningKeySecretRef: { name: `${name}-operator-key` },
  systemAccountUserCredsSecretRef: { name: `${name}-system-creds` },
});

test('finds the legacy system by its labels, and binds without a push once a reference is added', async () => {
  const id = await home.account('old', {});
  const jwt = await alpha.jwt(id);
  expect(await bindingOf(home, 'old')).toBeUndefined();

  await home.account('old', { natsClusterRef: { name: 'alpha' } });
  await home.conditions(ACCOUNT, 'old', ['Ready=True/Reconciled']);
  expect([await bindingOf(home, 'old'), await alpha.jwt(id)]).toEqual([first.uid, jwt]);
});

test('serves a System through NATS_URL, with creds that have CRLF and no last newline', async () => {
  const mangled = alpha.operator.systemCreds.trimEnd().replaceAll('\n', '\r\n');
  await cluster.apply(SECRET, home.at('mangled'), { data: secretData({ file: mangled }) });
  const spec = { ...secretsOf('alpha'), systemAccountUserCredsSecretRef: { name: 'mangled', key: 'file' } };
  const { metadata } = await home.apply(SYSTEM, 'first', spec);
  const id = await home.account('by-system', { systemRef: { kind: 'System', name: 'first' } });
  await home.conditions(SYSTEM, 'first', ['Ready=True/Reconciled']);
  expect([await bindingOf(home, 'by-system'), await alpha.accounts()]).toEqual([
    metadata.uid,
    expect.arrayContaining([id]),
  ]);
});

test('waits for an explicit reference and never falls back', async () => {
  const space = await Space.create();
  await space.apply(ACCOUNT, 'early', { natsClusterRef: home.at('late') });
  await space.apply(ACCOUNT, 'torn', { natsClusterRef: first.ref, systemRef: second.ref });
  expect(await space.says(ACCOUNT, 'early', 'Waiting', 'SystemMissing')).toContain(`${home.namespace}/late`);
  expect(await space.says(ACCOUNT, 'torn', 'Stalled', 'InvalidSpec')).toContain('Remove one');
  expect(await space.secrets()).toEqual([]);

  await home.apply(NATS_CLUSTER, 'late', {
    ...secretsOf('beta'),
    urlFrom: { kind: 'ConfigMap', name: 'where', key: 'url' },
  });
  await home.allow(NATS_CLUSTER, 'late', space);
  await cluster.apply(CONFIG_MAP, home.at('where'), { data: { url: `${beta.url}\n` } });
  const { metadata } = await cluster.ready(ACCOUNT, space.at('early'));
  expect(await beta.accounts()).toContain(metadata.labels[ACCOUNT_ID]);
});

test('serves and deletes an account where it is bound, whatever its reference says', async () => {
  const id = await home.account('bound', { natsClusterRef: first.ref });
  await home.account('bound', { natsClusterRef: second.ref, displayName: 'edited' });
  const { status } = await home.conditions(ACCOUNT, 'bound', [
    'Bound=False/ReferenceDiffers',
    'Ready=True/Reconciled',
  ]);
  expect(status.conditions[0].message).toContain(`account already bound to cluster with uid: ${first.uid}`);
  expect((await alpha.claims(id)).name).toBe('edited');

  await cluster.remove(ACCOUNT, home.at('bound'));
  expect([...(await alpha.accounts()), ...(await beta.accounts())]).not.toContain(id);
});

test("names creds that are not the system account's", async () => {
  await home.account('plain', { natsClusterRef: first.ref });
  await home.user('plain', { accountName: 'plain' });
  const systemAccountUserCredsSecretRef = { name: 'plain-nats-user-creds', key: 'user.creds' };
  await home.apply(NATS_CLUSTER, 'weak', {
    ...secretsOf('alpha'),
    url: alpha.url,
    systemAccountUserCredsSecretRef,
  });
  await home.says(NATS_CLUSTER, 'weak', 'Waiting', 'NotSystemUser');
});

test('gives Accounts the default cluster, and refuses any other', async () => {
  worker.env.NATS_CLUSTER_REF = `${home.namespace}/beta`;
  await worker.restart();
  await home.annotate(NATS_CLUSTER, 'beta', { 'authloom.io/allowed-namespaces': null });
  const space = await Space.create();
  const id = await space.account('plain', {});
  expect([await bindingOf(space, 'plain'), await beta.accounts()]).toEqual([
    second.uid,
    expect.arrayContaining([id]),
  ]);

  await space.apply(ACCOUNT, 'stray', { natsClusterRef: first.ref });
  await space.says(ACCOUNT, 'stray', 'Stalled', 'ClusterNotAllowed');
  await space.migrate('out', { accounts: ['plain'], to: first.ref }, 'Failed', 'ClusterNotAllowed');
  await space.patch(ACCOUNT, 'plain', { metadata: { labels: { [BINDING]: first.uid } } });
  await space.says(ACCOUNT, 'plain', 'Stalled', 'ClusterNotAllowed');
  expect(await alpha.accounts()).not.toContain(id);
});

test('serves a second back end through the same workflows', async () => {
  await worker.kill();
  const stored = new Map<string, any>();
  const issuer = createKey('operator').publicKey;
  const provider: any = {
    issuer,
    check: async () => undefined,
    systemAccount: async () => '',
    getAccount: async (id: string) => stored.get(id),
    putAccount: async (claims: any) => void stored.set(claims.sub, claims),
  };
  const CLOUD = resource('backend.example.com/v1', 'Cloud');
  await sandbox.apply([minimalCrd(CLOUD)]);
  const factory = { kind: CLOUD, build: async () => provider };

  const { TEMPORAL_ADDRESS: address, TEMPORAL_NAMESPACE: namespace } = sandbox.env;
  const runs = new Runs(
    new Client({ connection: Connection.lazy({ address }), namespace }),
    unique('backend'),
  );
  const kube = new TrackedKube(sandbox.kube.transport);
  const module = activities({ kube, runs, settings: (schema) => schema.parse({}) }, [factory]);
  log.level = 'silent';
  installRuntime();
  const connection = await NativeConnection.connect({ address });
  const inProcess = await Worker.create({
    connection,
    namespace,
    taskQueue: runs.taskQueue,
    workflowBundle: { codePath: 'dist/workflow-bundle.js' },
    activities: {
      ...asReads({ ...module.reads, ...subjectActivities(kube, KINDS) }),
      ...asEffects(module.effects),
    },
  });

  const space = await Space.create();
  const { metadata } = await space.apply(CLOUD, 'cloud', {});
  await space.apply(ACCOUNT, 'hosted', {
    systemRef: { apiGroup: CLOUD.group, kind: CLOUD.kind, name: 'cloud' },
  });
  await runs.wake(ACCOUNT, space.at('hosted'), { type: 'Created' });
  const account = await inProcess.runUntil(cluster.ready(ACCOUNT, space.at('hosted')));
  await Promise.all([connection.close(), runs.client.connection.close()]);
  await sandbox.kube.delete(CRD, { name: `${CLOUD.plural}.${CLOUD.group}` });

  expect(account.metadata.labels[BINDING]).toBe(metadata.uid);
  expect(stored.get(account.metadata.labels[ACCOUNT_ID])).toMatchObject({
    iss: issuer,
    name: `${space.namespace}/hosted`,
  });
});
