// The one-off steps of docker-compose.yaml. They run in the volume that holds the stack's first credentials.
import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { parse, stringify } from 'yaml';
import { CLUSTER_ROLE, NAMESPACE, SECRET, SERVICE_ACCOUNT, type Secret } from '../src/api/builtin.ts';
import { crdOf } from '../src/api/crd.ts';
import { MODULES } from '../src/api/modules.ts';
import { CLUSTER_PROVIDER_CONFIG } from '../src/api/provider/kinds.ts';
import { clusterRoleOf } from '../src/api/rbac.ts';
import { apiVersionOf, manifest, resource, type Manifest } from '../src/api/resource.ts';
import { kubeFromText } from '../src/clients/kube/kubeconfig.ts';
import { secretValue } from '../src/clients/kube/secrets.ts';
import { INSTANCE_HOST } from '../src/clients/zitadel/endpoint.ts';
import { applyManifests } from './kubernetes/apply.ts';
import { clusterManifests, createOperator, serverConfig, type Operator } from './nats/operator.ts';
import { until } from './wait.ts';

const OPERATOR_FILE = 'nats-operator.json';
const ACCOUNT = { namespace: 'authloom', name: 'authloom' };
const BINDING = resource(apiVersionOf(CLUSTER_ROLE), 'ClusterRoleBinding', { namespaced: false });

const read = (file: string): string => readFileSync(file, 'utf8');
const natsOperator = (): Operator => JSON.parse(read(OPERATOR_FILE)) as Operator;

function writeNatsKeys(): void {
  if (!existsSync(OPERATOR_FILE))
    writeFileSync(OPERATOR_FILE, JSON.stringify(createOperator('compose')), { mode: 0o600 });
  writeFileSync('nats.conf', serverConfig(natsOperator(), { port: 4222, dir: '/data' }));
}

function workerAccess(): Manifest[] {
  const roles = MODULES.map(clusterRoleOf);
  const subjects = [{ kind: SERVICE_ACCOUNT.kind, ...ACCOUNT }];
  const annotations = { 'kubernetes.io/service-account.name': ACCOUNT.name };
  return [
    manifest(SERVICE_ACCOUNT, ACCOUNT),
    manifest(SECRET, { ...ACCOUNT, annotations }, { type: 'kubernetes.io/service-account-token' }),
    ...roles,
    ...roles.map(({ kind, metadata: { name } }) =>
      manifest(BINDING, { name }, { roleRef: { apiGroup: CLUSTER_ROLE.group, kind, name }, subjects }),
    ),
  ];
}

function zitadelAccess(): Manifest[] {
  const secret = { namespace: 'zitadel', name: 'zitadel-admin-sa' };
  const credentials = JSON.stringify({
    domain: 'zitadel',
    port: '8080',
    insecure: true,
    transport_headers: { [INSTANCE_HOST]: 'localhost:8080' },
    access_token: read('admin.pat').trim(),
  });
  const spec = { credentials: { source: 'Secret', secretRef: { ...secret, key: 'credentials' } } };
  return [
    manifest(SECRET, secret, { stringData: { [`${secret.name}.json`]: read('admin.json'), credentials } }),
    manifest(CLUSTER_PROVIDER_CONFIG, { name: 'default' }, { spec }),
  ];
}

/** Installs the CRDs and the credentials, and writes a kubeconfig with the worker's own rights. */
async function prepareCluster(server: string, workerKubeconfig: string): Promise<void> {
  const config = parse(read('kubeconfig')) as { clusters: [{ cluster: object }]; users: [{ user: object }] };
  Object.assign(config.clusters[0].cluster, { server });
  const kube = kubeFromText(stringify(config), 'the bootstrap volume');
  await applyManifests(kube, [
    ...MODULES.flatMap(({ definitions }) => definitions.map(crdOf)),
    ...[ACCOUNT.namespace, 'zitadel', 'nats'].map((name) => manifest(NAMESPACE, { name })),
    ...workerAccess(),
    ...zitadelAccess(),
    ...clusterManifests(
      { namespace: 'nats', name: 'alpha' },
      { operator: natsOperator(), url: 'nats://nats:4222', legacy: true },
    ),
  ]);
  const token = await until("the worker's token", async () =>
    secretValue(await kube.get<Secret>(SECRET, ACCOUNT), 'token'),
  );
  config.users[0].user = { token };
  writeFileSync(workerKubeconfig, stringify(config));
}

const [step, server, workerKubeconfig] = process.argv.slice(2);
if (step === 'nats-keys') writeNatsKeys();
else if (step === 'cluster' && server && workerKubeconfig) await prepareCluster(server, workerKubeconfig);
else throw new Error('Usage: compose.js nats-keys | cluster SERVER WORKER_KUBECONFIG');
