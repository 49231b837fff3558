import { generateKeyPairSync } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { afterAll, beforeAll, expect, test } from '@jest/globals';
import { InstanceServiceDefinition } from '@zitadel/node/dist/api/generated/zitadel/instance/v2/instance_service.js';
import {
  AUTH_STACK,
  CNPG_CLUSTER,
  PSQL_CLUSTER,
  PUSH_SECRET,
  targetConfig,
} from '../../../src/api/authstack/kinds.ts';
import {
  CONFIG_MAP,
  CRD,
  DEPLOYMENT,
  JOB,
  NAMESPACE,
  ROLE,
  ROLE_BINDING,
  SECRET,
  SERVICE_ACCOUNT,
} from '../../../src/api/builtin.ts';
import { INSTANCE } from '../../../src/api/provider/kinds.ts';
import { recordOf } from '../../../src/api/record.ts';
import { resource } from '../../../src/api/resource.ts';
import { minimalCrd } from '../../../sandbox/kubernetes/crd.ts';
import { Cluster, unique } from '../../support/cluster.ts';
import { eventually } from '../../support/eventually.ts';
import { silentServer } from '../../support/proxies.ts';
import { sandbox } from '../../support/sandbox.ts';
import { testSlow } from '../../support/slow.ts';
import { PUBLISHED_PASSWORD, SERVES_STACKS, TestStack, cluster } from '../../support/stacks.ts';
import { TestWorker, leaked } from '../../support/worker.ts';
import { signAssertion, whoIs, zitadelClient } from '../../support/zitadel.ts';

const HELM_CONFIG = targetConfig('helm', 'ClusterProviderConfig');
const MARKS = { 'hops.ops.com.ai/managed': 'true', 'hops.ops.com.ai/authstack': 'identity' };
const remote = new Cluster(sandbox.controlPlane);
const worker = new TestWorker(sandbox, ['authstack', 'provider']);
const [generated, outsider, native] = [new TestStack(), new TestStack(), new TestStack()];
let [shared, adopted, faraway]: TestStack[] = [];

beforeAll(async () => {
  [shared, adopted, faraway] = await Promise.all([
    TestStack.prepare(cluster, {}),
    TestStack.prepare(),
    TestStack.prepare(remote),
  ]);
  for (const { home } of [generated, outsider, native]) await cluster.apply(NAMESPACE, { name: home });
  // Only the cluster-scoped kind, so that a stack with no reference still means this cluster.
  await sandbox.apply([minimalCrd(HELM_CONFIG)]);
  worker.env.AUTHLOOM_STACK_NAMESPACES = [generated, native, shared].map(({ home }) => home).join();
  await worker.start();
});
afterAll(async () => {
  await TestStack.removeAll();
  await worker.close();
});

test.concurrent('a stack outside --stack-namespaces makes nothing', async () => {
  await outsider.apply();
  expect(await outsider.says('Stalled', 'NamespaceNotAllowed')).toContain('--stack-namespaces');
  expect(await cluster.get(NAMESPACE, { name: outsider.namespace })).toBeUndefined();
});

testSlow(
  'generated secrets and an embedded database need no input, and deleteData removes them',
  async () => {
    const stack = generated;
    const secretPath = `${stack.home}/zitadel`;
    await stack.apply({
      database: {
        external: undefined,
        embedded: { storage: {}, sslMode: 'disable', ha: { enabled: false } },
      },
      externalSecrets: { enabled: true, generate: true, secretPath },
      firstInstance: { iamAdmin: { username: 'platform-admin', patExpiration: '2031-05-06T00:00:00Z' } },
      gateway: { enabled: true, parentRef: { name: 'edge', namespace: 'gateways' } },
    });
    const { status } = await stack.ready();
    const id = await stack.instanceId();
    expect(status).toMatchObject({
      adminPatExpiresAt: '2031-05-06T00:00:00Z',
      bootstrap: { iamAdminPatSecretRef: { name: 'platform-admin-pat' } },
    });
    const stored = (await sandbox.store.read(secretPath))!;
    expect(stored.masterkey).toMatch(/^[A-Za-z0-9]{32}$/);
    expect(await cluster.secret(stack.named('masterkey'))).toEqual({ masterkey: stored.masterkey });
    expect(await cluster.secret(stack.named('zitadel-admin-password'))).toEqual({
      password: stored['admin-password'],
    });
    const database = { name: 'identity-pg', namespace: stack.home };
    const { spec } = await cluster.get(PSQL_CLUSTER, database);
    expect(spec).toMatchObject({
      targetNamespace: stack.namespace,
      storage: { size: '2Gi', class: 'psql' },
      labels: MARKS,
    });
    expect([spec.ha, spec.sslMode]).toEqual([undefined, undefined]);
    const routes = await cluster.kube.list<any>(resource('gateway.networking.k8s.io/v1', 'HTTPRoute'), {
      namespace: stack.namespace,
    });
    expect(routes.map((route) => [route.spec.hostnames, route.spec.parentRefs[0].name])).toEqual(
      Array(2).fill([['auth.example.com'], 'edge']),
    );

    await stack.apply({ externalSecrets: { secretPath: `${secretPath}-mistyped` } });
    expect(await stack.says('Stalled', 'MasterkeyChanged')).toContain('secretPath');
    expect(await cluster.secret(stack.named('masterkey'))).toEqual({ masterkey: stored.masterkey });
    await stack.apply({ externalSecrets: { secretPath } });

    await stack.remove();
    // External Secrets may generate it again at once, with another key.
    await cluster.kube.delete(SECRET, stack.named('identity-zitadel-generated'));
    await stack.apply({ deleteData: true });
    await stack.ready();
    expect([await stack.instanceId(), await sandbox.store.read(secretPath)]).toEqual([id, stored]);
    expect(await stack.signsIn(stored['admin-password'])).toBe(true);
    expect(leaked(await worker.everythingVisible([AUTH_STACK]), Object.values(stored))).toEqual([]);

    await stack.remove();
    await cluster.gone(PSQL_CLUSTER, database);
    await cluster.gone(NAMESPACE, { name: stack.namespace });
  },
);

testSlow('a shared database, a system API user and management policies', async () => {
  const stack = shared!;
  const keys = generateKeyPairSync('rsa', { modulusLength: 2048 });
  await cluster.putSecret(stack.named('operator'), {
    pem: String(keys.publicKey.export({ type: 'spki', format: 'pem' })),
  });
  await cluster.apply(PSQL_CLUSTER, stack.named('pg'), { spec: {} });
  await stack.apply({
    managementPolicies: ['Observe', 'Create'],
    database: { external: undefined, psqlClusterRef: stack.named('pg') },
    systemAPIUsers: [{ id: 'operator', publicKeySecretRef: { name: 'operator', key: 'pem' } }],
    externalSecrets: { enabled: true },
    deleteData: true,
  });
  await stack.ready();
  const access = await stack.zitadel();
  const key = String(keys.privateKey.export({ type: 'pkcs8', format: 'pem' }));
  const token = await signAssertion({ user: 'operator', key, audience: 'https://auth.example.com:8080' });
  const { instance } = await zitadelClient(InstanceServiceDefinition, { ...access, token }).getInstance({});
  expect(instance!.id).toBe(await stack.instanceId());

  await stack.apply({ chartValues: { replicaCount: 2 } });
  await stack.ready();
  await stack.remove();
  expect(await stack.revisions()).toEqual(['1:deployed']);
  expect(await cluster.get(PUSH_SECRET, stack.named('zitadel-iam-admin-pat'))).toBeDefined();
  expect(await whoIs(access)).toBeDefined();
});

test.concurrent('a remote target gets the release, and the observer stays beside the stack', async () => {
  const stack = faraway!;
  const kubeconfig = readFileSync(sandbox.env.CONTROLPLANE_KUBECONFIG!, 'utf8');
  const secretRef = { name: 'kubeconfig', namespace: stack.home, key: 'value' };
  const config = { name: stack.home };
  await stack.apply(stack.discovery, {
    helmProviderConfigRef: { kind: 'ClusterProviderConfig' },
    externalSecrets: { enabled: true },
  });
  expect(await stack.says('Waiting', 'TargetMissing')).toContain(`ClusterProviderConfig ${stack.home}`);
  await cluster.putSecret(secretRef, { value: kubeconfig });
  await cluster.apply(HELM_CONFIG, config, { spec: { credentials: { source: 'Secret', secretRef } } });

  expect((await stack.ready()).status.instanceId).toBe(await stack.instanceId());
  expect(await cluster.get(NAMESPACE, { name: stack.namespace })).toBeUndefined();
  expect(await cluster.get(INSTANCE, stack.observer)).toBeDefined();

  await remote.remove(PUSH_SECRET, stack.named('zitadel-iam-admin-pat'));
  await worker.sweep();
  await eventually(async () =>
    expect(await remote.get(PUSH_SECRET, stack.named('zitadel-iam-admin-pat'))).toBeDefined(),
  );
  await stack.ready();

  await Promise.all([
    cluster.kube.delete(AUTH_STACK, stack.ref),
    cluster.kube.delete(SECRET, secretRef),
    cluster.kube.delete(HELM_CONFIG, config),
  ]);
  await Promise.all([
    cluster.gone(AUTH_STACK, stack.ref),
    cluster.gone(SECRET, secretRef),
    remote.gone(DEPLOYMENT, stack.named(stack.release)),
  ]);
  const [, token] = /token"?: *"?([\w.-]+)/.exec(kubeconfig)!;
  expect(leaked(await worker.everythingVisible([AUTH_STACK]), [token!])).toEqual([]);
});

test.concurrent('takes over what Crossplane left, and moves from the earlier discovery', async () => {
  const stack = adopted!;
  const values = {
    zitadel: { masterkeySecretName: 'masterkey', configmapConfig: { ExternalDomain: stack.spec.domain } },
    env: [
      {
        name: 'ZITADEL_DATABASE_POSTGRES_DSN',
        valueFrom: { secretKeyRef: { name: 'database', key: 'dsn' } },
      },
    ],
  };
  const install = [
    'install',
    stack.release,
    sandbox.env.AUTHLOOM_CHART!,
    '-n',
    stack.namespace,
    '-f-',
    '--skip-schema-validation',
    '--wait',
  ];
  await sandbox.helm(install, { input: JSON.stringify(values) });
  const [id, credentials] = [await stack.instanceId(), await stack.credentials()];

  // Just after its start, Zitadel's REST gateway may not have reached its own gRPC port yet.
  expect(await eventually(() => stack.signsIn(PUBLISHED_PASSWORD))).toBe(true);

  const ours = { ...stack.named('identity-instance-discovery'), labels: MARKS };
  const pod = { restartPolicy: 'Never', containers: [{ name: 'discover', image: 'discover' }] };
  const leftovers = [
    [JOB, { spec: { template: { spec: pod } } }],
    [SERVICE_ACCOUNT, {}],
    [ROLE, {}],
    [ROLE_BINDING, { roleRef: { apiGroup: ROLE.group, kind: 'Role', name: ours.name } }],
    [CONFIG_MAP, { data: { instanceId: '1234' } }],
  ] as const;
  for (const [type, fields] of leftovers) await cluster.apply(type, ours, fields);
  const bystander = stack.named('identity-instance-discovery-reader');
  await cluster.apply(ROLE, bystander);
  const push = stack.named('zitadel-iam-admin-pat');
  const pushSpec = {
    secretStoreRefs: [{ name: 'earlier' }],
    selector: { secret: { name: 'iam-admin-pat' } },
  };
  const { metadata } = await cluster.apply(PUSH_SECRET, { ...push, labels: MARKS }, { spec: pushSpec });

  await stack.apply(stack.discovery, { externalSecrets: { enabled: true }, deleteData: true });
  await eventually(async () =>
    expect(await stack.says('Waiting', 'InstanceNotObserved')).toMatch(new RegExp(`1234.*${id}`)),
  );
  expect((await stack.get()).status.instanceId).toBe('');
  for (const [type] of leftovers) expect(await cluster.get(type, ours)).toBeDefined();

  await cluster.apply(CONFIG_MAP, ours, { data: { instanceId: id } });
  await cluster.kube.delete(INSTANCE, stack.observer);
  expect((await stack.ready()).status.instanceId).toBe(id);
  for (const [type] of leftovers) await cluster.gone(type, ours);
  expect(await cluster.get(ROLE, bystander)).toBeDefined();
  expect((await cluster.get(PUSH_SECRET, push)).metadata.uid).toBe(metadata.uid);
  expect([await stack.instanceId(), await stack.credentials()]).toEqual([id, credentials]);
  expect(await stack.signsIn(await stack.adminPassword())).toBe(true);
  expect(await stack.signsIn(PUBLISHED_PASSWORD)).toBe(false);

  await stack.remove();
  expect(await stack.instanceId()).toBe(id);
  expect(await stack.credentials()).toEqual(credentials);
  expect(
    (await cluster.get(NAMESPACE, { name: stack.namespace })).metadata.deletionTimestamp,
  ).toBeUndefined();
});

/** They all ask for one install namespace, so that one gets it and none runs Helm. */
async function expectSilentTargetHoldsUpNobody(count: number) {
  const [silent, healthy, home] = [await silentServer(), await TestStack.prepare(), unique('silent')];
  const kubeconfig = readFileSync(sandbox.env.CONTROLPLANE_KUBECONFIG!, 'utf8');
  const [, address] = /https:\/\/([\d.:]+)/.exec(kubeconfig)!;
  const secretRef = { name: 'kubeconfig', namespace: home, key: 'value' };
  await cluster.apply(NAMESPACE, { name: home, labels: SERVES_STACKS });
  await cluster.putSecret(secretRef, { value: kubeconfig.replace(address!, silent.address) });
  await cluster.apply(
    HELM_CONFIG,
    { name: home },
    { spec: { credentials: { source: 'Secret', secretRef } } },
  );
  const spec = {
    ...healthy.spec,
    clusterName: home,
    namespace: home,
    helmProviderConfigRef: { kind: HELM_CONFIG.kind },
  };
  const states = async () =>
    (await cluster.kube.list(AUTH_STACK, { namespace: home }))
      .map((one) => `${recordOf(one)?.state} ${recordOf(one)?.reason}`)
      .sort();

  try {
    for (let at = 0; at < count; at++)
      await cluster.apply(AUTH_STACK, { name: `s${at}`, namespace: home }, { spec });
    await healthy.apply({ database: { external: { dsnSecretRef: { name: 'later' } } } });
    await healthy.says('Waiting', 'SecretMissing');
    await eventually(async () =>
      expect(await states()).toEqual(Array(count).fill('Waiting KubernetesUnavailable')),
    );
    expect(silent.accepted.count).toBeLessThan(30);

    silent.answerAs(address!);
    const settled = [...Array(count - 1).fill('Stalled Conflict'), 'Waiting SecretMissing'];
    // They claim the namespace one at a time, and each reads all the others.
    await eventually(async () => expect(await states()).toEqual(settled), 900_000);
  } finally {
    silent.answerAs(address!);
    await cluster.kube.delete(NAMESPACE, { name: home });
    await eventually(async () => expect(await states()).toEqual([])).finally(() => silent.close());
    await cluster.kube.delete(HELM_CONFIG, { name: home });
    await remote.kube.delete(NAMESPACE, { name: home });
  }
}

testSlow('a target cluster that never answers holds up no other stack', () =>
  expectSilentTargetHoldsUpNobody(40),
);
testSlow('nor does it with 250 stacks', () => expectSilentTargetHoldsUpNobody(250), 1_500_000);

// By itself, since it takes a CRD away.
testSlow('without PSQLCluster, an embedded database is a CloudNativePG Cluster', async () => {
  const stack = native;
  await cluster.remove(CRD, { name: `${PSQL_CLUSTER.plural}.${PSQL_CLUSTER.group}` });
  try {
    const embedded = {
      storage: { size: '5Gi' },
      ha: { enabled: true },
      cnpg: { values: { primaryUpdateStrategy: 'supervised' } },
    };
    const masterkey = { secretRef: undefined, inline: stack.masterkey };
    await stack.apply({ firstInstance: { masterkey }, database: { external: undefined, embedded } });
    await stack.ready();
    expect(await stack.instanceId()).toMatch(/^\d+$/);
    expect((await cluster.get(CNPG_CLUSTER, stack.named('identity-pg'))).spec).toMatchObject({
      instances: 3,
      storage: { size: '5Gi' },
      bootstrap: { initdb: { database: 'zitadel', owner: 'zitadel' } },
      primaryUpdateStrategy: 'supervised',
    });
  } finally {
    await sandbox.apply([minimalCrd(PSQL_CLUSTER)]);
  }
});
