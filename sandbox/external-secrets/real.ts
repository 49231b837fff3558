import { randomUUID } from 'node:crypto';
import { readdirSync, readFileSync, statSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { CRD, NAMESPACE, SECRET } from '../../src/api/builtin.ts';
import { conditionOf, manifest, type Manifest } from '../../src/api/resource.ts';
import { writeJson } from '../folder.ts';
import { parseManifests } from '../kubernetes/apply.ts';
import { adminKube, adminKubeconfig, CLUSTERS } from '../kubernetes/kubeconfig.ts';
import type { Cluster, Context } from '../part.ts';
import { until } from '../wait.ts';
import { CLUSTER_SECRET_STORE, STORE_NAME } from './kinds.ts';
import { vaultAccessFile, type VaultAccess } from './store.ts';

const TOKEN_SECRET = { namespace: 'external-secrets', name: 'vault-token' };

function readCrds(path: string): Manifest[] {
  const files = statSync(path).isDirectory()
    ? readdirSync(path).flatMap((file) => (/\.ya?ml$/.test(file) ? join(path, file) : []))
    : [path];
  const crds = files
    .flatMap((file) => parseManifests(readFileSync(file, 'utf8')))
    .filter(({ kind }) => kind === CRD.kind);
  if (crds.length === 0) throw new Error(`EXTERNAL_SECRETS_CRDS names ${path}, which holds no CRD.`);
  return crds;
}

async function startVault(context: Context): Promise<VaultAccess> {
  const address = `127.0.0.1:${await context.port('vault')}`;
  const access = { url: `http://${address}`, token: randomUUID() };
  await context.run({
    name: 'vault',
    label: `Vault at ${access.url}`,
    command: await context.program('vault'),
    args: ['server', '-dev', '-dev-no-store-token', `-dev-listen-address=${address}`],
    env: { VAULT_DEV_ROOT_TOKEN_ID: access.token },
    ready: { url: `${access.url}/v1/secret/config`, headers: { 'x-vault-token': access.token } },
  });
  writeJson(vaultAccessFile(context.dir), access);
  return access;
}

function storeManifests({ url, token }: VaultAccess): Manifest[] {
  const auth = { tokenSecretRef: { ...TOKEN_SECRET, key: 'token' } };
  const vault = { server: url, path: 'secret', version: 'v2', auth };
  return [
    manifest(NAMESPACE, { name: TOKEN_SECRET.namespace }),
    manifest(SECRET, TOKEN_SECRET, { stringData: { token } }),
    manifest(CLUSTER_SECRET_STORE, { name: STORE_NAME }, { spec: { provider: { vault } } }),
  ];
}

async function runController(context: Context, cluster: Cluster, binary: string): Promise<void> {
  const name = cluster === 'main' ? 'external-secrets' : `${cluster}-external-secrets`;
  const port = await context.port(name);
  await context.run({
    name,
    label: `External Secrets${cluster === 'main' ? '' : ' (second cluster)'}`,
    command: resolve(binary),
    args: ['--metrics-addr=0', `--live-addr=127.0.0.1:${port}`],
    // For a store without credentials, AWS's client would ask a cloud's metadata address.
    env: { KUBECONFIG: adminKubeconfig(context.dir, cluster), AWS_EC2_METADATA_DISABLED: 'true' },
    ready: { port },
  });
  const kube = adminKube(context.dir, cluster);
  await until(`ClusterSecretStore ${STORE_NAME} to be ready`, async () => {
    return (
      conditionOf(await kube.get(CLUSTER_SECRET_STORE, { name: STORE_NAME }), 'Ready')?.status === 'True'
    );
  });
}

/** One controller for each cluster, both over one Vault. */
export async function startRealExternalSecrets(
  context: Context,
  binary: string,
  crdPath: string,
): Promise<void> {
  const manifests = [...readCrds(crdPath), ...storeManifests(await startVault(context))];
  await Promise.all(
    CLUSTERS.map(async (cluster) => {
      await context.apply(manifests, cluster);
      await runController(context, cluster, binary);
    }),
  );
}
