import { generateKeyPairSync, randomUUID } from 'node:crypto';
import { existsSync, readFileSync } from 'node:fs';
import { STACKS_LABEL } from '../../src/api/authstack/kinds.ts';
import { NAMESPACE } from '../../src/api/builtin.ts';
import { manifest } from '../../src/api/resource.ts';
import { writePrivate } from '../folder.ts';
import type { Cluster, Context, Part } from '../part.ts';
import { adminKubeconfig, renderKubeconfig } from './kubeconfig.ts';

// No Job, Deployment or ReplicaSet controller: the node stand-in writes their status itself.
const CONTROLLERS = [
  'garbage-collector-controller',
  'namespace-controller',
  'serviceaccount-controller',
  'serviceaccount-token-controller',
  'root-ca-certificate-publisher-controller',
  'clusterrole-aggregation-controller',
];

// Cores are what a sandbox lacks, so Go collects less often while there is room.
const GO_HEAP = { GOGC: '400', GOMEMLIMIT: '1200MiB' };

const SERVERS = {
  main: { prefix: '', title: '', variable: 'KUBECONFIG' },
  controlplane: { prefix: 'controlplane-', title: ' (second cluster)', variable: 'CONTROLPLANE_KUBECONFIG' },
};

const etcdUrl = async (context: Context): Promise<string> => `http://127.0.0.1:${await context.port('etcd')}`;

function writeOnce(file: string, content: () => string): string {
  return existsSync(file) ? file : writePrivate(file, content());
}

function serviceAccountKey(context: Context, cluster: Cluster): string {
  return writeOnce(context.path(cluster, 'service-account.key'), () => {
    const { privateKey } = generateKeyPairSync('rsa', { modulusLength: 2048 });
    return privateKey.export({ type: 'pkcs8', format: 'pem' }).toString();
  });
}

async function runApiServer(context: Context, cluster: Cluster): Promise<void> {
  const { prefix, title, variable } = SERVERS[cluster];
  const name = `${prefix}apiserver`;
  const port = await context.port(name);
  const url = `https://127.0.0.1:${port}`;
  const { certFile, keyFile, caFile } = await context.certificate();
  const tokenFile = writeOnce(
    context.path(cluster, 'tokens.csv'),
    () => `${randomUUID()},admin,admin,system:masters\n`,
  );
  const [token = ''] = readFileSync(tokenFile, 'utf8').split(',');
  const signingKey = serviceAccountKey(context, cluster);
  const kubeconfig = writePrivate(
    adminKubeconfig(context.dir, cluster),
    renderKubeconfig(context.dir, url, token),
  );
  context.setEnv({ [variable]: kubeconfig });

  await context.run({
    name,
    label: `kube-apiserver${title} at ${url}`,
    command: await context.program('kube-apiserver'),
    args: [
      `--etcd-servers=${await etcdUrl(context)}`,
      `--etcd-prefix=/${cluster}`,
      '--bind-address=127.0.0.1',
      '--advertise-address=127.0.0.1',
      `--secure-port=${port}`,
      `--tls-cert-file=${certFile}`,
      `--tls-private-key-file=${keyFile}`,
      `--token-auth-file=${tokenFile}`,
      '--authorization-mode=RBAC',
      `--service-account-issuer=${url}`,
      `--service-account-jwks-uri=${url}/openid/v1/jwks`,
      `--service-account-key-file=${signingKey}`,
      `--service-account-signing-key-file=${signingKey}`,
      '--service-cluster-ip-range=10.96.0.0/16',
      // The `kubernetes` Service may not point at loopback.
      '--endpoint-reconciler-type=none',
      '--profiling=false',
    ],
    env: GO_HEAP,
    // Asked politely, it waits a minute for open watches. It holds no state.
    stopSignal: 'SIGKILL',
    ready: { url: `${url}/readyz`, caFile, headers: { authorization: `Bearer ${token}` } },
  });
}

async function runControllerManager(context: Context, cluster: Cluster): Promise<void> {
  const { prefix, title } = SERVERS[cluster];
  const name = `${prefix}controller-manager`;
  const port = await context.port(name);
  const { certFile, keyFile, caFile } = await context.certificate();
  await context.run({
    name,
    label: `kube-controller-manager${title}`,
    command: await context.program('kube-controller-manager'),
    args: [
      `--kubeconfig=${adminKubeconfig(context.dir, cluster)}`,
      `--controllers=${CONTROLLERS.join()}`,
      `--service-account-private-key-file=${serviceAccountKey(context, cluster)}`,
      `--root-ca-file=${caFile}`,
      '--bind-address=127.0.0.1',
      `--secure-port=${port}`,
      `--tls-cert-file=${certFile}`,
      `--tls-private-key-file=${keyFile}`,
      '--leader-elect=false',
      '--kube-api-qps=200',
      '--kube-api-burst=400',
      '--profiling=false',
    ],
    ready: { url: `https://127.0.0.1:${port}/healthz`, caFile },
  });
}

export const etcd: Part = {
  name: 'etcd',
  programs: ['etcd'],
  async start(context) {
    const url = await etcdUrl(context);
    const peerUrl = `http://127.0.0.1:${await context.port('etcd-peer')}`;
    await context.run({
      name: 'etcd',
      label: 'etcd',
      command: await context.program('etcd'),
      args: [
        `--data-dir=${context.path('etcd')}`,
        `--listen-client-urls=${url}`,
        `--advertise-client-urls=${url}`,
        `--listen-peer-urls=${peerUrl}`,
        `--initial-advertise-peer-urls=${peerUrl}`,
        `--initial-cluster=default=${peerUrl}`,
        // A lone member has only itself to elect.
        '--heartbeat-interval=20',
        '--election-timeout=100',
        '--unsafe-no-fsync',
      ],
      env: { ...GO_HEAP, ...(process.arch === 'arm64' && { ETCD_UNSUPPORTED_ARCH: 'arm64' }) },
      ready: { url: `${url}/health` },
    });
  },
};

export const kubernetes: Part = {
  name: 'kubernetes',
  after: ['etcd'],
  programs: ['kube-apiserver', 'kubectl', 'helm'],
  async start(context) {
    await runApiServer(context, 'main');
    await context.apply([
      manifest(NAMESPACE, { name: 'platform', labels: { [STACKS_LABEL]: 'true' } }),
      manifest(NAMESPACE, { name: 'preview' }),
    ]);
    context.setEnv({
      KUBECACHEDIR: context.path('kubectl'),
      HELM_CACHE_HOME: context.path('helm', 'cache'),
      HELM_CONFIG_HOME: context.path('helm', 'config'),
      HELM_DATA_HOME: context.path('helm', 'data'),
    });
  },
};

export const controlPlane: Part = {
  name: 'controlplane',
  after: ['etcd'],
  programs: ['kube-apiserver'],
  start: (context) => runApiServer(context, 'controlplane'),
};

export const controllersAfter = (parts: Part[]): Part => ({
  name: 'controllers',
  after: ['kubernetes', 'controlplane', ...parts.filter((part) => part.installsCrds).map(({ name }) => name)],
  programs: ['kube-controller-manager'],
  async start(context) {
    await Promise.all([runControllerManager(context, 'main'), runControllerManager(context, 'controlplane')]);
  },
});
