import type { Organization } from '../../api/zitadel/schema.ts';
import { step, update, type Plan } from './step.ts';

export interface SeenOrganization {
  name: string;
  domains: { name: string; primary: boolean }[];
}

export function planOrganization({ spec, status }: Organization, seen?: SeenOrganization): Plan {
  const name = spec.displayName.trim();
  const domain = spec.domain?.trim().toLowerCase();
  const listed = (wanted?: string): SeenOrganization['domains'][number] | undefined =>
    seen?.domains.find((entry) => entry.name.toLowerCase() === wanted);

  const steps = seen ? update('renameOrganization', `organization ${seen.name}`, { name }, seen) : [];
  const earlier = status?.domain === domain ? undefined : listed(status?.domain);
  // Zitadel does not let go of a domain that someone has made the primary one.
  if (earlier && !earlier.primary)
    steps.push(step('removeOrganizationDomain', `domain ${earlier.name}`, { item: earlier.name }));
  if (domain && !listed(domain))
    steps.push(step('addOrganizationDomain', `domain ${domain}`, { item: domain }));
  return { steps, afterwards: status?.domain === domain ? {} : { domain: null } };
}
