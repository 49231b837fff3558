import type { Kind, Ref } from '../../src/api/kind.ts';
import { CLUSTER_PROVIDER_CONFIG, INSTANCE, PROVIDER_CONFIG } from '../../src/api/provider/kinds.ts';
import type { ProviderConfig } from '../../src/api/provider/schema.ts';
import type { Name } from '../../src/api/resource.ts';
import type { TrackedKube } from '../../src/clients/kube/tracking.ts';
import { load } from '../core/module.ts';
import { connectionOf, secretOf } from './connection.ts';
import { usersOf, type User } from './users.ts';

export type ProviderConfigReads = {
  observeProviderConfigUsers(ref: Ref): Promise<{ observers: number; dependants: User[]; secret?: Name }>;
  checkProviderConfigCredentials(ref: Ref): Promise<{ url: string }>;
};

const kindOf = ({ namespace }: Ref): Kind => (namespace ? PROVIDER_CONFIG : CLUSTER_PROVIDER_CONFIG);

export function providerConfigReads(kube: TrackedKube): ProviderConfigReads {
  return {
    async observeProviderConfigUsers(ref) {
      const secret = secretOf(await load<ProviderConfig>(kube, kindOf(ref), ref));
      const [observers, dependants] = await Promise.all([usersOf(kube, ref, [INSTANCE]), usersOf(kube, ref)]);
      return {
        observers: observers.length,
        dependants,
        secret: secret?.namespace ? { name: secret.name, namespace: secret.namespace } : undefined,
      };
    },

    async checkProviderConfigCredentials(ref) {
      const { endpoint } = await connectionOf(kube, kindOf(ref), await load(kube, kindOf(ref), ref));
      return { url: endpoint.url };
    },
  };
}
