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
import { CONFIG_MAP, DEPLOYMENT, JOB, NAMESPACE, SECRET } from '../../../src/api/builtin.ts';
import { DELETION_POLICY } from '../../../src/api/kind.ts';
import { eventually } from '../../support/eventually.ts';
import { sandbox } from '../../support/sandbox.ts';
import { testSlow } from '../../support/slow.ts';
import {
  HELD_SETUP,
  PUBLISHED_PASSWORD,
  TestStack,
  cluster,
  keywordDsn,
  newSecret,
} from '../../support/stacks.ts';
import { TestWorker, leaked } from '../../support/worker.ts';
import { freshDsn } from '../../support/zitadel.ts';

const worker = new TestWorker(sandbox, ['authstack', 'provider']);
beforeAll(() => worker.start());
afterAll(async () => {
  await TestStack.removeAll();
  await worker.close();
});

test.concurrent('deletion in the middle of the install keeps what a reinstall needs', async () => {
  const stack = await TestStack.prepare();
  await cluster.apply(CONFIG_MAP, stack.named('hold'));
  await stack.apply(stack.discovery, { chartValues: HELD_SETUP });
  await eventually(async () =>
    expect(await cluster.get(JOB, stack.named('identity-zitadel-setup'))).toBeDefined(),
  );
  await cluster.kube.delete(AUTH_STACK, stack.ref);
  await stack.says('Waiting', 'HookRunning');
  await cluster.kube.delete(CONFIG_MAP, stack.named('hold'));
  await cluster.gone(AUTH_STACK, stack.ref);
  expect(await stack.revisions()).toEqual([]);
  const credentials = await stack.credentials();

  await stack.apply();
  const id = (await stack.ready()).status.instanceId;
  expect(await stack.instanceId(credentials[1]!.pat)).toBe(id);

  await stack.remove();
  await cluster.gone(DEPLOYMENT, stack.named(stack.release));
  await cluster.putSecret(stack.named('masterkey'), { masterkey: newSecret() });
  await stack.apply();
  await stack.says('Stalled', 'MasterkeyChanged');
  await cluster.putSecret(stack.named('masterkey'), { masterkey: stack.masterkey });
  expect((await stack.ready()).status.instanceId).toBe(id);
  expect([await stack.instanceId(), await stack.credentials()]).toEqual([id, credentials]);
});

test.concurrent('bad input names its cause, and the running install stays', async () => {
  const inline = '#: "not YAML" {at all} 32 bytes!';
  const stack = await TestStack.prepare();
  await stack.apply({ firstInstance: { masterkey: { secretRef: undefined, inline } } });
  await stack.ready();
  const id = await stack.instanceId();

  await stack.apply({ firstInstance: { masterkey: { inline: newSecret() } } });
  expect(await stack.says('Stalled', 'MasterkeyChanged')).toContain('spec.firstInstance.masterkey.inline');
  expect(await cluster.secret(stack.named('identity-zitadel-masterkey'))).toEqual({ masterkey: inline });
  await stack.apply({ firstInstance: { masterkey: { inline } }, namespace: 'elsewhere' });
  expect(await stack.says('Stalled', 'TargetChanged')).toContain(stack.namespace);
  await stack.apply({ namespace: stack.namespace, firstInstance: { iamAdmin: { username: 'root; id' } } });
  expect(await stack.says('Stalled', 'InvalidSpec')).toContain('spec.firstInstance.iamAdmin.username');
  await stack.apply({ firstInstance: { iamAdmin: undefined } });
  await stack.ready();

  const others = [
    [
      { name: 'identity', namespace: (await TestStack.prepare()).home },
      `the release ${stack.namespace}/identity-zitadel`,
    ],
    [{ name: 'other', namespace: stack.home }, `the Secret ${stack.namespace}/iam-admin`],
  ] as const;
  for (const [other, claim] of others) {
    await cluster.apply(AUTH_STACK, other, { spec: stack.spec });
    const message = expect.stringContaining(`AuthStack ${stack.home}/identity already uses ${claim}`);
    await cluster.condition(AUTH_STACK, other, 'Stalled', { reason: 'Conflict', message });
    await cluster.remove(AUTH_STACK, other);
  }
  expect(await stack.revisions()).toEqual(['1:deployed']);

  await cluster.annotate(AUTH_STACK, stack.ref, { [DELETION_POLICY]: 'orphan' });
  await stack.remove();
  expect(await stack.instanceId()).toBe(id);

  const [, adminPat, loginPat] = await stack.credentials();
  await stack.helm('uninstall', stack.release);
  await cluster.gone(SECRET, stack.named('iam-admin-pat'));
  await stack.apply();
  expect(await stack.says('Waiting', 'PatMissing')).toContain(
    'create secret generic iam-admin-pat --from-file=pat=FILE',
  );
  await cluster.putSecret(stack.named('iam-admin-pat'), adminPat!);
  await eventually(async () =>
    expect(await stack.says('Waiting', 'ReleaseNotReady')).toContain('IAM_LOGIN_CLIENT'),
  );
  await cluster.putSecret(stack.named('login-client'), loginPat!);
  await stack.ready();
  expect(await stack.instanceId()).toBe(id);
  expect(leaked(await worker.everythingVisible([AUTH_STACK]), [inline])).toEqual([]);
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

testSlow('a database in the namespace of its stack is kept with its masterkey and PAT', async () => {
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

testSlow("a database in another namespace stays, and does not hold up the stack's", async () => {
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

testSlow('a stuck hook shows its reason until an edit cures it, and later slips lose nothing', async () => {
  const stack = await TestStack.prepare();
  await stack.apply({ chartValues: { image: { tag: 'missing' } } });
  const message = expect.stringMatching(/Job identity-zitadel-init is stuck: ImagePullBackOff/);
  await cluster.condition(AUTH_STACK, stack.ref, 'Ready', { reason: 'PodStuck', message });
  await stack.apply({ chartValues: undefined });
  await stack.ready();

  const canary = newSecret();
  await stack.apply({ chartValues: { zitadel: { masterkey: canary } } });
  expect(await stack.says('Stalled', 'ValuesRefused')).toContain('masterkeySecretName');
  expect(leaked(await worker.everythingVisible([AUTH_STACK]), [canary])).toEqual([]);

  // On an empty database, the chart overwrites the credentials.
  const [id, { token }] = [await stack.instanceId(), await stack.zitadel()];
  await cluster.putSecret(stack.named('empty'), { dsn: freshDsn() });
  await stack.apply({
    chartValues: undefined,
    database: { external: { dsnSecretRef: { name: 'empty' } } },
  });
  await stack.ready();
  expect(await stack.instanceId()).not.toBe(id);
  const secrets = await cluster.kube.list(SECRET, { namespace: stack.namespace });
  const backup = secrets.find(({ metadata }) => metadata.name.startsWith('identity-zitadel-credentials-'))!;
  expect((await cluster.secret(backup.metadata))!['iam-admin-pat_pat']!.trim()).toBe(token);
});
