import { messageOf } from '../../src/api/problem.ts';
import { CONFIGS } from '../../src/api/provider/kinds.ts';
import type { ProviderConfig } from '../../src/api/provider/schema.ts';
import { describe } from '../../src/api/resource.ts';
import { unlessUnserved } from '../../src/clients/kube/kube.ts';
import { currentInstance } from '../../src/clients/zitadel/instance.ts';
import { error, ok, type Finding } from '../core/finding.ts';
import type { Services } from './connection.ts';

/** Calls Zitadel with the credentials of each, which a pass never does. */
export async function examineProviderConfigs({ kube, connector }: Services): Promise<Finding[]> {
  async function examine(config: ProviderConfig): Promise<Finding> {
    const named = describe(config, config.metadata);
    try {
      const zitadel = await connector.open(config);
      const { id, version } = await currentInstance(zitadel);
      return ok(`${named} reaches instance ${id} (Zitadel ${version}) at ${zitadel.endpoint.url}.`);
    } catch (caught) {
      return error(`${named}: ${messageOf(caught)}`);
    }
  }
  const lists = CONFIGS.map((kind) => unlessUnserved(kube.list<ProviderConfig>(kind)));
  return Promise.all((await Promise.all(lists)).flatMap((configs = []) => configs.map(examine)));
}
