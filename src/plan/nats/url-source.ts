import { CONFIG_MAP, SECRET } from '../../api/builtin.ts';
import { objectKey } from '../../api/fingerprint.ts';
import type { NatsCluster } from '../../api/nats/system-schema.ts';
import { conditionOf, type Name, type Resource } from '../../api/resource.ts';

export interface UrlSource {
  type: Resource;
  name: Name;
  /** For status. */
  key: string;
  /** The server has answered at the address in this very key. */
  reached: boolean;
}

/** Undefined unless `spec.urlFrom` reads from another namespace. */
export function foreignUrlSourceOf(cluster: NatsCluster): UrlSource | undefined {
  const { urlFrom } = cluster.spec;
  const { namespace, generation } = cluster.metadata;
  if (!urlFrom?.namespace || urlFrom.namespace === namespace) return undefined;
  const type = urlFrom.kind === 'Secret' ? SECRET : CONFIG_MAP;
  const name = { name: urlFrom.name, namespace: urlFrom.namespace };
  const key = `${objectKey(type, name)}/${urlFrom.key}`;
  const ready = conditionOf(cluster, 'Ready');
  const isReady =
    ready?.status === 'True' &&
    (ready.observedGeneration ?? cluster.status?.observedGeneration) === generation;
  return { type, name, key, reached: isReady || cluster.status?.urlSource === key };
}
