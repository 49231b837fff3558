import { SERVICE_ACCOUNT } from '../../src/api/builtin.ts';
import { resource, type Manifest, type Name } from '../../src/api/resource.ts';
import { CONTROL_PLANE } from '../../src/api/trust/kinds.ts';
import { urlPath, type Kube } from '../../src/clients/kube/kube.ts';
import { statePath } from '../folder.ts';
import { ANY_OBJECT, minimalCrd } from '../kubernetes/crd.ts';

export const MY_CONTROL_PLANE = { namespace: 'project-my-team--ws-dev', name: 'my-controlplane' };
export const ACCESS_SECRET = { namespace: MY_CONTROL_PLANE.namespace, name: 'my-controlplane-token' };
/** In the second cluster: the operator that is to call the first. */
export const MY_OPERATOR = { namespace: 'default', name: 'my-operator' };

export const CLUSTER_ROLE_BINDING = resource('rbac.authorization.k8s.io/v1', 'ClusterRoleBinding', {
  namespaced: false,
});

/** What the main API server has as its --authentication-config. */
export const authenticationFile = (dir: string): string =>
  statePath(dir, 'trust', 'authentication', 'config.yaml');

/** Like the platform's own, it drops unknown status fields and requires two. */
export function controlPlaneCrd(): Manifest {
  const list = { type: 'array', items: ANY_OBJECT };
  const properties = {
    phase: { type: 'string' },
    observedGeneration: { type: 'integer' },
    access: ANY_OBJECT,
    endpoints: list,
    conditions: list,
  };
  return minimalCrd(CONTROL_PLANE, {
    status: { type: 'object', required: ['observedGeneration', 'phase'], properties },
  });
}

export async function mintToken(
  kube: Kube,
  account: Name,
  spec: { audiences?: string[]; expirationSeconds?: number },
): Promise<string> {
  const { status } = await kube.send<{ status: { token: string } }>(
    { verb: 'create', type: SERVICE_ACCOUNT, target: `a token for ${account.name}` },
    { method: 'POST', path: `${urlPath(SERVICE_ACCOUNT, account)}/token`, body: { spec } },
  );
  return status.token;
}
