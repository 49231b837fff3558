import { afterAll, beforeAll, expect, test } from '@jest/globals';
import { Client, Connection } from '@temporalio/client';
import { NativeConnection, Worker } from '@temporalio/worker';
import { asEffects, asReads } from '../../../activities/core/boundary.ts';
import { observeReads } from '../../../activities/core/observe.ts';
import { subjectActivities } from '../../../activities/core/subject.ts';
import { activities } from '../../../activities/nats/index.ts';
import { minimalCrd } from '../../../sandbox/kubernetes/crd.ts';
import { CRD } from '../../../src/api/builtin.ts';
import { ACCOUNT, ACCOUNT_ID, BINDING, NATS_CLUSTER } from '../../../src/api/nats/kinds.ts';
import { resource } from '../../../src/api/resource.ts';
import { TrackedKube } from '../../../src/clients/kube/tracking.ts';
import { createKey } from '../../../src/clients/nats/keys.ts';
import { log } from '../../../src/clients/log.ts';
import { Runs } from '../../../src/clients/temporal/runs.ts';
import { installRuntime } from '../../../worker/temporal-workers.ts';
import { unique } from '../../support/cluster.ts';
import { sandbox } from '../../support/sandbox.ts';
import { describeSlow } from '../../support/slow.ts';
import { TestWorker } from '../../support/worker.ts';
import { Server, Space, cleanUp, cluster } from './support.ts';

describeSlow('with other settings', () => {
  const worker = new TestWorker(sandbox, ['nats']);
  const [alpha, beta] = [new Server(), new Server()];
  let home: Space;
  let first: { ref: any; uid: string };
  let second: { ref: any; uid: string };

  beforeAll(async () => {
    [home] = await Promise.all([Space.create(), alpha.start(), beta.start()]);
    worker.env = {
      NATS_URL: alpha.url,
      AUTHLOOM_NATS_OPERATOR_NAMESPACE: home.namespace,
      NATS_CLUSTER_REF: `${home.namespace}/beta`,
    };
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

  test('gives Accounts the default cluster, and refuses any other', async () => {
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
    await space.relabel(ACCOUNT, 'plain', { [BINDING]: first.uid });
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
      version: async () => '2.14.0',
      view: { applied: async () => [], maxControlLine: async () => undefined },
      copiesOf: async (id: string) => {
        const all = stored.has(id) ? [stored.get(id)] : [];
        return { all, merged: all[0], differ: false, silent: [], room: Infinity };
      },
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
        ...asReads(
          { ...observeReads(kube, module.planners!), ...subjectActivities(kube, module.planners!) },
          runs,
        ),
        ...asEffects(module.effects, runs),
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
});
