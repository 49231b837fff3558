import { messageOf } from '../../src/api/problem.ts';
import { CLUSTER_PROVIDER_CONFIG, PROVIDER_CONFIG, configRefTo } from '../../src/api/provider/kinds.ts';
import { describe, type KubeObject } from '../../src/api/resource.ts';
import { unlessUnserved } from '../../src/clients/kube/kube.ts';
import { currentInstance } from '../../src/clients/zitadel/instance.ts';
import type { Finding } from '../core/module.ts';
import type { Services } from './connection.ts';

/** Calls Zitadel with the credentials of each, which a pass never does. */
export async function examineProviderConfigs({ kube, connector }: Services): Promise<Finding[]> {
  async function examine({ kind, metadata }: KubeObject): Promise<Finding> {
    const named = describe({ kind }, metadata);
    try {
      const zitadel = await connector.connect({
        metadata,
        spec: { providerConfigRef: configRefTo(metadata) },
      });
      const { id, version } = await currentInstance(zitadel);
      const message = `${named} reaches instance ${id} (Zitadel ${version}) at ${zitadel.endpoint.url}.`;
      return { level: 'ok', message };
    } catch (error) {
      return { level: 'error', message: `${named}: ${messageOf(error)}` };
    }
  }
  const lists = [PROVIDER_CONFIG, CLUSTER_PROVIDER_CONFIG].map((kind) => unlessUnserved(kube.list(kind)));
  return Promise.all((await Promise.all(lists)).flatMap((configs = []) => configs.map(examine)));
}
