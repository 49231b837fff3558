import { afterAll, beforeAll, expect, test } from '@jest/globals';
import {
  AUTH_STACK,
  CNPG_CLUSTER,
  EXTERNAL_SECRET,
  PSQL_CLUSTER,
  PUSH_SECRET,
  VOLUME,
  VOLUME_CLAIM,
} from '../../../src/api/authstack/kinds.ts';
import { NAMESPACE, SECRET } from '../../../src/api/builtin.ts';
import { eventually } from '../../support/eventually.ts';
import { sandbox } from '../../support/sandbox.ts';
import { PUBLISHED_PASSWORD, TestStack, cluster, keywordDsn, newSecret } from '../../support/stacks.ts';
import { TestWorker, leaked } from '../../support/worker.ts';

const worker = new TestWorker(sandbox, ['authstack']);
beforeAll(() => worker.start());
afterAll(async () => {
  await TestStack.removeAll();
  await worker.close();
});

/** Has External Secrets do now what it does every hour. */
async function refresh(type: typeof PUSH_SECRET, name: { name: string; namespace: string }) {
  const synced = async () => (await cluster.get(type, name)).status.syncedResourceVersion;
  const before = await synced();
  await cluster.annotate(type, name, { 'example.com/refresh': newSecret() });
  await eventually(async () => expect(await synced()).not.toBe(before));
}

test.concurrent(
  'turning the generator on stores the hand-made masterkey, and a keyword DSN tells a move',
  async () => {
    const stack = await TestStack.prepare();
    const secretPath = `${stack.home}/inputs`;
    await cluster.putSecret(stack.named('database'), { dsn: keywordDsn() });

    // The setup must not make credentials that this image could never store.
    await stack.apply({ chartValues: { tools: { kubectl: { image: { tag: 'missing' } } } } });
    const message = expect.stringMatching(/Job identity-zitadel-setup is stuck: ImagePullBackOff/);
    await cluster.condition(AUTH_STACK, stack.ref, 'Ready', { reason: 'PodStuck', message });
    await stack.apply({ chartValues: undefined });
    await stack.ready();
    const [id, { token }, password] = [
      await stack.instanceId(),
      await stack.zitadel(),
      await stack.adminPassword(),
    ];
    expect([await stack.signsIn(password), await stack.signsIn(PUBLISHED_PASSWORD)]).toEqual([true, false]);

    await stack.apply({ externalSecrets: { enabled: true, generate: true, secretPath } });
    await stack.ready();
    expect(await cluster.secret(stack.named('masterkey'))).toEqual({ masterkey: stack.masterkey });
    expect(await sandbox.store.read(secretPath)).toEqual({
      masterkey: stack.masterkey,
      'admin-password': password,
    });
    expect([await stack.instanceId(), await stack.backups()]).toEqual([id, []]);

    await cluster.putSecret(stack.named('empty'), { dsn: keywordDsn() });
    await stack.apply({ database: { external: { dsnSecretRef: { name: 'empty' } } } });
    await stack.ready();
    expect(await stack.instanceId()).not.toBe(id);
    expect((await stack.backups()).map((copy) => copy!['iam-admin-pat_pat']!.trim())).toEqual([token]);
    expect(
      leaked(await worker.everythingVisible([AUTH_STACK]), [stack.masterkey, password!, 'p@ssword']),
    ).toEqual([]);
  },
);

test.concurrent('neither a vanished nor a changed entry in the store replaces the masterkey', async () => {
  const stack = await TestStack.prepare();
  const secretPath = `${stack.home}/inputs`;
  const entry = { masterkey: newSecret(), 'admin-password': `Aa1-${newSecret()}` };
  const key = stack.named('fetched');
  await sandbox.store.write(secretPath, entry);
  await stack.apply({
    firstInstance: { masterkey: { secretRef: { name: key.name } } },
    externalSecrets: { enabled: true, generate: true, secretPath },
  });
  await stack.ready();
  await worker.idle(stack.home);

  await sandbox.store.delete(secretPath);
  await refresh(PUSH_SECRET, stack.named('identity-zitadel-generated'));
  expect(await sandbox.store.read(secretPath)).toEqual(entry);

  await sandbox.store.write(secretPath, { ...entry, masterkey: newSecret() });
  await refresh(EXTERNAL_SECRET, key);
  expect(await cluster.secret(key)).toEqual({ masterkey: entry.masterkey });
  await cluster.reconcile(AUTH_STACK, stack.ref, 'Stalled');
  expect(await stack.says('Stalled', 'MasterkeyChanged')).toContain(secretPath);
  await sandbox.store.write(secretPath, entry);
  await cluster.reconcile(AUTH_STACK, stack.ref);
  expect(await stack.signsIn(entry['admin-password'])).toBe(true);
});

test.concurrent("deleting the stack's namespace keeps its embedded database until deleteData", async () => {
  const stack = await TestStack.prepare();
  const [database, volume] = [{ name: 'identity-pg', namespace: stack.home }, { name: stack.home }];
  const claim = stack.named('identity-pg-1');
  const [accessModes, size] = [['ReadWriteOnce'], { storage: '1Gi' }];
  await cluster.apply(VOLUME, volume, {
    spec: {
      accessModes,
      capacity: size,
      persistentVolumeReclaimPolicy: 'Delete',
      csi: { driver: 'example.com', volumeHandle: 'a' },
    },
  });
  await cluster.apply(
    VOLUME_CLAIM,
    { ...claim, labels: { 'cnpg.io/cluster': database.name } },
    {
      spec: { accessModes, resources: { requests: size }, volumeName: volume.name },
    },
  );
  const policy = async () => (await cluster.get(VOLUME, volume)).spec.persistentVolumeReclaimPolicy;
  const own = `Own-1-${newSecret()}`;
  await stack.apply({
    database: { external: undefined, embedded: { storage: {} } },
    chartValues: { zitadel: { secretConfig: { FirstInstance: { Org: { Human: { Password: own } } } } } },
  });
  await stack.ready();
  expect([await stack.signsIn(own), await stack.adminPassword()]).toEqual([true, undefined]);

  await cluster.kube.delete(NAMESPACE, { name: stack.home });
  expect(await stack.says('Waiting', 'DatabaseKept')).toContain(`PSQLCluster ${stack.home}/identity-pg`);
  expect([await policy(), await cluster.get(PSQL_CLUSTER, database)]).toEqual(['Retain', expect.anything()]);
  expect(await cluster.secret(stack.named('identity-pg-app'))).toBeDefined();

  await cluster.kube.patch(AUTH_STACK, stack.ref, { spec: { deleteData: true } });
  await Promise.all([cluster.gone(PSQL_CLUSTER, database), cluster.gone(AUTH_STACK, stack.ref)]);
  expect(await policy()).toBe('Delete');

  // The sandbox has no controller to take their finalizers off.
  for (const [type, name] of [
    [VOLUME_CLAIM, claim],
    [VOLUME, volume],
  ] as const) {
    await cluster.kube.patch(type, name, { metadata: { finalizers: [] } });
    await cluster.kube.delete(type, name);
  }
});

test.concurrent('a database in the namespace of its stack is kept with its masterkey and PAT', async () => {
  const stack = await TestStack.prepare();
  const { home, masterkey } = stack;
  const secret = (name: string) => cluster.secret({ name, namespace: home });
  await cluster.putSecret({ name: 'masterkey', namespace: home }, { masterkey });
  await stack.apply({
    namespace: home,
    database: { external: undefined, embedded: { storage: {} } },
    providerConfig: { url: `http://${stack.release}.${home}.svc:8080` },
  });
  await stack.ready();
  const pat = (await secret('iam-admin-pat'))!.pat;

  await cluster.kube.delete(NAMESPACE, { name: home });
  await stack.says('Waiting', 'DatabaseKept');
  await cluster.gone(SECRET, { name: `${stack.release}-authloom`, namespace: home });
  expect([await secret('masterkey'), await secret('iam-admin-pat')]).toEqual([{ masterkey }, { pat }]);

  await cluster.annotate(AUTH_STACK, stack.ref, { 'authloom.io/deletion-policy': 'delete' });
  await cluster.gone(NAMESPACE, { name: home });
});

test.concurrent("a database in another namespace stays, and does not hold up the stack's", async () => {
  const stack = await TestStack.prepare();
  const database = stack.named('identity-pg');
  // With a Cluster there, the stack makes no PSQLCluster.
  const labels = { 'hops.ops.com.ai/managed': 'true', 'hops.ops.com.ai/authstack': 'identity' };
  await cluster.apply(CNPG_CLUSTER, { ...database, labels }, { spec: {} });
  await stack.apply({ database: { external: undefined, embedded: { storage: {} } } });
  await stack.ready();
  expect((await cluster.get(CNPG_CLUSTER, database)).metadata.finalizers).toHaveLength(1);

  await cluster.kube.delete(NAMESPACE, { name: stack.home });
  await cluster.gone(AUTH_STACK, stack.ref);
  const { deletionTimestamp, finalizers = [] } = (await cluster.get(CNPG_CLUSTER, database)).metadata;
  expect([deletionTimestamp, finalizers]).toEqual([undefined, []]);
});
