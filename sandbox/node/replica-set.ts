import { DEPLOYMENT } from '../../src/api/builtin.ts';
import { apiVersionOf, manifest, resource } from '../../src/api/resource.ts';
import type { Kube } from '../../src/clients/kube/kube.ts';
import type { Deployment } from './types.ts';

const REPLICA_SET = resource('apps/v1', 'ReplicaSet');

/** Helm 3 waits for the ReplicaSet that has a Deployment's template. One is enough, which follows that template. */
export async function reportReplicaSet(
  kube: Kube,
  deployment: Deployment,
  readyReplicas: number,
): Promise<void> {
  const { name, namespace, uid } = deployment.metadata;
  const { replicas = 1, selector, template } = deployment.spec;
  const owner = { apiVersion: apiVersionOf(DEPLOYMENT), kind: DEPLOYMENT.kind, name, uid, controller: true };
  const metadata = {
    name: `${name}-${uid.slice(0, 8)}`,
    namespace,
    labels: template.metadata?.labels,
    ownerReferences: [owner],
  };
  const wanted = manifest(REPLICA_SET, metadata, { spec: { replicas, selector, template } });
  const observedGeneration = (await kube.apply(REPLICA_SET, wanted)).metadata.generation;
  const counts = {
    replicas,
    fullyLabeledReplicas: replicas,
    readyReplicas,
    availableReplicas: readyReplicas,
  };
  await kube.patch(REPLICA_SET, metadata, { status: { observedGeneration, ...counts } }, 'status');
}
