import {
  DomainFieldName,
  type CustomDomain,
} from '@zitadel/node/dist/api/generated/zitadel/instance/v2/instance.js';
import { InstanceServiceDefinition as INSTANCES } from '@zitadel/node/dist/api/generated/zitadel/instance/v2/instance_service.js';
import { CUSTOM_DOMAIN } from '../../../api/provider/objects/senders.ts';
import { INSTANCE_HOST } from '../endpoint.ts';
import { instanceIdAt } from '../instance.ts';
import { allPages } from '../paging.ts';
import type { Zitadel } from '../zitadel.ts';
import { serve, type Served } from './calls.ts';

const domainsOf = (zitadel: Zitadel, instanceId?: string): Promise<CustomDomain[]> =>
  allPages(
    (pagination) =>
      zitadel.service(INSTANCES).listCustomDomains({
        instanceId,
        pagination,
        sortingColumn: DomainFieldName.DOMAIN_FIELD_NAME_DOMAIN,
      }),
    ({ domains }) => domains,
  );

function hostOf({ endpoint: { url, headers } }: Zitadel): string {
  return (headers?.[INSTANCE_HOST] ?? new URL(url).host).replace(/:\d+$/, '');
}

const customDomain = serve(CUSTOM_DOMAIN, {
  async get(zitadel, { instanceId, domain }) {
    const found = (await domainsOf(zitadel, instanceId)).find((one) => one.domain === domain);
    return found && { values: { instanceId, domain } };
  },
  async check(zitadel, { instanceId }) {
    await instanceIdAt(zitadel, instanceId);
  },
  async create(zitadel, { instanceId, domain }) {
    await zitadel.service(INSTANCES).addCustomDomain({ instanceId, customDomain: domain });
  },
  delete: (zitadel, { instanceId, domain }) =>
    zitadel.service(INSTANCES).removeCustomDomain({ instanceId, customDomain: domain }),
  async indispensable(zitadel, { instanceId, domain }) {
    const found = (await domainsOf(zitadel, instanceId)).find((one) => one.domain === domain);
    if (found?.primary || found?.generated)
      return `It is the instance's ${found.primary ? 'primary' : 'generated'} domain.`;
    return domain === hostOf(zitadel) ? 'The ProviderConfig reaches the instance by it.' : undefined;
  },
  list: {
    all: async (zitadel) =>
      (await domainsOf(zitadel))
        .filter(({ generated, primary }) => !generated && !primary)
        .map(({ instanceId, domain }) => ({ instanceId, domain })),
  },
});

export const calls: Served[] = [customDomain];
