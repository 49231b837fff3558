import { Problem } from '../../api/problem.ts';
import { RENAME_USERS } from '../../api/zitadel/kinds.ts';
import type { Organization } from '../../api/zitadel/schema.ts';
import { ZITADEL_POLL_MS, someOf, step, update, type Plan, type Step } from './step.ts';

export interface SeenOrganization {
  name: string;
  domains: { name: string; primary: boolean }[];
}

type Domains = SeenOrganization['domains'];

const listed = (domains: Domains, wanted?: string): Domains[number] | undefined =>
  domains.find(({ name }) => name.toLowerCase() === wanted);

/** The domain of the spec, if the organization does not have it yet. */
export function missingDomain({ spec }: Organization, domains: Domains = []): string | undefined {
  const domain = spec.domain?.trim().toLowerCase();
  return domain && !listed(domains, domain) ? domain : undefined;
}

/** Zitadel does not let go of a domain that someone has made the primary one. */
export function removeAddedDomain({ status }: Organization, domains: Domains = []): Step[] {
  const added = listed(domains, status?.domain);
  return added && !added.primary
    ? [step('removeOrganizationDomain', `domain ${added.name}`, { item: added.name })]
    : [];
}

/** `renamed` are the users of other organizations whose names Zitadel would replace. */
export function domainRefusal(
  { metadata }: Organization,
  domain: string,
  renamed: string[],
): Problem | undefined {
  if (renamed.length === 0 || metadata.annotations?.[RENAME_USERS]?.toLowerCase() === domain)
    return undefined;
  const remedy = `Rename them first, or agree by annotating this resource with ${RENAME_USERS}=${domain}.`;
  const message = `Adding the domain ${domain} makes Zitadel rename these users of other organizations: ${someOf(renamed)}. ${remedy}`;
  return new Problem({ handling: 'stall', reason: 'WouldRenameUsers', message, pollMs: ZITADEL_POLL_MS });
}

export function planOrganization(
  object: Organization,
  seen?: SeenOrganization,
  renamed: string[] = [],
): Plan {
  const { spec, status } = object;
  const name = spec.displayName.trim();
  const steps = seen ? update('renameOrganization', `organization ${seen.name}`, { name }, seen) : [];
  const missing = missingDomain(object, seen?.domains);
  const refusal = missing ? domainRefusal(object, missing, renamed) : undefined;
  if (refusal) return { steps, problem: refusal.facts };

  const unchanged = status?.domain === spec.domain?.trim().toLowerCase();
  if (!unchanged) steps.push(...removeAddedDomain(object, seen?.domains));
  if (missing) steps.push(step('addOrganizationDomain', `domain ${missing}`, { item: missing }));
  return { steps, afterwards: unchanged ? {} : { domain: null } };
}
