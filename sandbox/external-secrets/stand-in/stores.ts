import { conditionOf } from '../../../src/api/resource.ts';
import type { Kube } from '../../../src/clients/kube/kube.ts';
import { CLUSTER_SECRET_STORE } from '../kinds.ts';
import { mirror } from './mirror.ts';

export interface StoreRef {
  name?: string;
  kind?: string;
}

/** Every ClusterSecretStore that exists is the one local store, whatever provider it names. */
export async function requireStore(
  kube: Kube,
  { name = '', kind = 'SecretStore' }: StoreRef = {},
): Promise<void> {
  if (kind !== CLUSTER_SECRET_STORE.kind || !(await kube.get(CLUSTER_SECRET_STORE, { name }))) {
    throw new Error(`${kind} ${name} does not exist.`);
  }
}

export function markStoresReady(kube: Kube): void {
  const status = { conditions: [{ type: 'Ready', status: 'True', reason: 'Valid' }] };
  mirror(kube, CLUSTER_SECRET_STORE, async (store) => {
    if (!conditionOf(store, 'Ready'))
      await kube.patch(CLUSTER_SECRET_STORE, store.metadata, { status }, 'status');
  });
}
