import { NAMESPACE } from '../../api/builtin.ts';
import { retry } from '../../api/problem.ts';
import type { Kube } from './kube.ts';

/** The UID of kube-system, shortened: it is unique to a cluster and lasts as long. */
export async function defaultClusterName(kube: Kube): Promise<string> {
  const namespace = await kube.get(NAMESPACE, { name: 'kube-system' });
  if (!namespace)
    throw retry('KubernetesUnavailable', 'The cluster has no kube-system namespace. Set --cluster-name.');
  return namespace.metadata.uid.slice(0, 8);
}
