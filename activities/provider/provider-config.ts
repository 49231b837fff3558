import type { Kind, Ref } from '../../src/api/kind.ts';
import { messageOf } from '../../src/api/problem.ts';
import { CLUSTER_PROVIDER_CONFIG, INSTANCE, PROVIDER_CONFIG } from '../../src/api/provider/kinds.ts';
import type { MailUser, ProviderConfig } from '../../src/api/provider/schema.ts';
import { describe, type Name } from '../../src/api/resource.ts';
import { unlessUnserved } from '../../src/clients/kube/kube.ts';
import type { TrackedKube } from '../../src/clients/kube/tracking.ts';
import { load, type Finding, type Preview } from '../core/module.ts';
import { connectionOf, goesWithItsServer, secretOf, type Connector } from './connection.ts';
import { currentInstance } from './instance.ts';
import type { MailUsers } from './mail-users.ts';
import { holdersOf, usersOf, type User } from './users.ts';

export type ProviderConfigReads = {
  observeProviderConfigUsers(
    ref: Ref,
  ): Promise<{ observers: number; dependants: User[]; secret?: Name; mailUsers?: MailUser[] }>;
  checkProviderConfigCredentials(ref: Ref): Promise<{ url: string }>;
};

const KINDS = [PROVIDER_CONFIG, CLUSTER_PROVIDER_CONFIG];

const kindOf = ({ namespace }: Ref): Kind => (namespace ? PROVIDER_CONFIG : CLUSTER_PROVIDER_CONFIG);

export function providerConfigReads(kube: TrackedKube, mailUsers: MailUsers): ProviderConfigReads {
  return {
    async observeProviderConfigUsers(ref) {
      const config = await load<ProviderConfig>(kube, kindOf(ref), ref);
      const secret = secretOf(config);
      const [observers, dependants] = await Promise.all([
        usersOf(kube, ref, [INSTANCE]),
        config.metadata.deletionTimestamp
          ? holdersOf(kube, ref, { serverRemoved: goesWithItsServer(config) })
          : usersOf(kube, ref),
      ]);
      return {
        observers: observers.length,
        dependants,
        secret: secret?.namespace ? { name: secret.name, namespace: secret.namespace } : undefined,
        mailUsers: await mailUsers.of(config),
      };
    },

    async checkProviderConfigCredentials(ref) {
      const { endpoint } = await connectionOf(kube, kindOf(ref), await load(kube, kindOf(ref), ref));
      return { url: endpoint.url };
    },
  };
}

/** Its credentials can be found wanting, and a shorter list of namespaces takes SMTP providers away. */
export const providerConfigPreviews = (kube: TrackedKube, mailUsers: MailUsers): Preview[] =>
  KINDS.map((kind) => ({
    kind,
    async changes(config) {
      if (!config.metadata.deletionTimestamp) await connectionOf(kube, kind, config as ProviderConfig);
      return mailUsers.changes(config as ProviderConfig);
    },
  }));

/** Calls Zitadel with the credentials of each, which a pass never does. */
export async function examineProviderConfigs(kube: TrackedKube, connector: Connector): Promise<Finding[]> {
  async function examine(kind: Kind, config: ProviderConfig): Promise<Finding> {
    const named = describe(kind, config.metadata);
    try {
      const zitadel = await connector.connectWith(kind, config);
      const { id, version } = await currentInstance(zitadel);
      return {
        level: 'ok',
        message: `${named} reaches instance ${id} (Zitadel ${version}) at ${zitadel.endpoint.url}.`,
      };
    } catch (error) {
      return { level: 'error', message: `${named}: ${messageOf(error)}` };
    }
  }
  const findings = KINDS.map(async (kind) => {
    const configs = (await unlessUnserved(kube.list<ProviderConfig>(kind))) ?? [];
    return Promise.all(configs.map((config) => examine(kind, config)));
  });
  return (await Promise.all(findings)).flat();
}
