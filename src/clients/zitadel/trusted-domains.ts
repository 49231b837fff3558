import { InstanceServiceDefinition as INSTANCES } from '@zitadel/node/dist/api/generated/zitadel/instance/v2/instance_service.js';
import { Status } from 'nice-grpc';
import type { Domain } from '../../api/provider/steps.ts';
import { hasCode, isGone } from './errors.ts';
import { currentInstance } from './instance.ts';
import { shows } from './trailing.ts';
import type { Zitadel } from './zitadel.ts';

const ALREADY_TRUSTED = 'COMMA-hg42a';

export const listDomains = async (zitadel: Zitadel, instanceId: string): Promise<string[]> =>
  (await zitadel.service(INSTANCES).listTrustedDomains({ instanceId })).trustedDomain.map(
    (one) => one.domain,
  );

/** Undefined while the list does not show the domain. */
export async function addedAt(zitadel: Zitadel, { instanceId, domain }: Domain): Promise<number | undefined> {
  const filters = [{ domainFilter: { domain } }];
  const { trustedDomain } = await zitadel.service(INSTANCES).listTrustedDomains({ instanceId, filters });
  return trustedDomain.find((entry) => entry.domain === domain)?.creationDate?.getTime();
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
