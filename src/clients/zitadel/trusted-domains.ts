import {
  TrustedDomainFieldName,
  type TrustedDomain,
} from '@zitadel/node/dist/api/generated/zitadel/instance/v2/instance.js';
import { InstanceServiceDefinition as INSTANCES } from '@zitadel/node/dist/api/generated/zitadel/instance/v2/instance_service.js';
import { Status } from 'nice-grpc';
import type { Domain } from '../../api/provider/steps.ts';
import { hasCode, isGone } from './errors.ts';
import { currentInstance } from './instance.ts';
import { allPages } from './paging.ts';
import { shows } from './trailing.ts';
import type { Zitadel } from './zitadel.ts';

const ALREADY_TRUSTED = 'COMMA-hg42a';

function trustedBy(zitadel: Zitadel, instanceId: string, domain?: string): Promise<TrustedDomain[]> {
  const filters = domain ? [{ domainFilter: { domain } }] : [];
  const request = {
    instanceId,
    filters,
    sortingColumn: TrustedDomainFieldName.TRUSTED_DOMAIN_FIELD_NAME_DOMAIN,
  };
  return allPages(
    (pagination) => zitadel.service(INSTANCES).listTrustedDomains({ ...request, pagination }),
    ({ trustedDomain }) => trustedDomain,
  );
}

export const listDomains = async (zitadel: Zitadel, instanceId: string): Promise<string[]> =>
  (await trustedBy(zitadel, instanceId)).map((one) => one.domain);

/** Undefined while the list does not show the domain. */
export async function addedAt(zitadel: Zitadel, { instanceId, domain }: Domain): Promise<number | undefined> {
  const entries = await trustedBy(zitadel, instanceId, domain);
  return entries.find((entry) => entry.domain === domain)?.creationDate?.getTime();
}

/** False if the instance had it already. */
export async function addDomain(zitadel: Zitadel, { instanceId, domain }: Domain): Promise<boolean> {
  try {
    await zitadel.service(INSTANCES).addTrustedDomain({ instanceId, trustedDomain: domain });
  } catch (error) {
    if (hasCode(error, Status.FAILED_PRECONDITION, ALREADY_TRUSTED)) return false;
    throw error;
  }
  await shows(() => addedAt(zitadel, { instanceId, domain }));
  return true;
}

/** False if it has been `replaced`, and the credentials reach another instance. */
export async function removeDomain(zitadel: Zitadel, old: Domain, replaced: boolean): Promise<boolean> {
  const { instanceId, domain } = old;
  try {
    await zitadel.service(INSTANCES).removeTrustedDomain({ instanceId, trustedDomain: domain });
  } catch (error) {
    if (isGone(error)) return true;
    const elsewhere = hasCode(error, Status.UNAUTHENTICATED) || hasCode(error, Status.NOT_FOUND);
    if (replaced && elsewhere && (await currentInstance(zitadel)).id !== instanceId) return false;
    throw error;
  }
  return true;
}
