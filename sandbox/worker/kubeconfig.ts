import { createHash } from 'node:crypto';
import { CLUSTER_ROLE, NAMESPACE, SERVICE_ACCOUNT } from '../../src/api/builtin.ts';
import { apiVersionOf, manifest, resource } from '../../src/api/resource.ts';
import { urlPath, type Kube } from '../../src/clients/kube/kube.ts';
import { statePath, writePrivate } from '../folder.ts';
import { applyManifests } from '../kubernetes/apply.ts';
import { adminKube, renderKubeconfig } from '../kubernetes/kubeconfig.ts';

const BINDING = resource(apiVersionOf(CLUSTER_ROLE), 'ClusterRoleBinding', { namespaced: false });
const ROLE_PREFIX = 'authloom-';
const WORKER_NAMESPACE = 'authloom-system';
const TOKEN_SECONDS = 365 * 24 * 3600;

async function rolesOf(kube: Kube, modules: readonly string[] | 'all'): Promise<string[]> {
  const names = (await kube.list(CLUSTER_ROLE)).map(({ metadata }) => metadata.name);
  if (modules === 'all') return names.filter((name) => name.startsWith(ROLE_PREFIX));
  const roles = modules.map((module) => ROLE_PREFIX + module).sort();
  const missing = roles.find((role) => !names.includes(role));
  if (missing) throw new Error(`The sandbox has no ClusterRole ${missing}. Check the module's name.`);
  return roles;
}

/** The path of a kubeconfig for a ServiceAccount that has these modules' ClusterRoles and no others. */
export async function workerKubeconfig(dir: string, modules: readonly string[] | 'all'): Promise<string> {
  const kube = adminKube(dir, 'main');
  const roles = await rolesOf(kube, modules);
  const digest = createHash('sha256').update(roles.join()).digest('hex').slice(0, 8);
  const account = { namespace: WORKER_NAMESPACE, name: `worker-${digest}` };
  await applyManifests(kube, [
    manifest(NAMESPACE, { name: account.namespace }),
    manifest(SERVICE_ACCOUNT, account),
    ...roles.map((role) =>
      manifest(
        BINDING,
        { name: `${account.name}-${role}` },
        {
          roleRef: { apiGroup: CLUSTER_ROLE.group, kind: CLUSTER_ROLE.kind, name: role },
          subjects: [{ kind: SERVICE_ACCOUNT.kind, ...account }],
        },
      ),
    ),
  ]);
  const { status } = await kube.send<{ status: { token: string } }>(
    { verb: 'create', type: SERVICE_ACCOUNT, target: `a token for ${account.name}` },
    {
      method: 'POST',
      path: `${urlPath(SERVICE_ACCOUNT, account)}/token`,
      body: { spec: { expirationSeconds: TOKEN_SECONDS } },
    },
  );
  const file = statePath(dir, 'worker', `${account.name}.kubeconfig`);
  return writePrivate(file, renderKubeconfig(dir, kube.transport.server, status.token));
}
