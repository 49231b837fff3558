import type { Plan, Step } from '../../api/plan.ts';
import { stall } from '../../api/problem.ts';
import { RENAME_USERS } from '../../api/zitadel/kinds.ts';
import type { Organization } from '../../api/zitadel/schema.ts';
import { someOf } from '../plan.ts';
import { ZITADEL_POLL_MS, asSet, step } from './steps.ts';

export interface Domain {
  name: string;
  primary: boolean;
}

const listed = (domains: Domain[], wanted?: string): Domain | undefined =>
  domains.find(({ name }) => name.toLowerCase() === wanted);

/** The domain of the spec, if the organization does not have it yet. */
export function missingDomain({ spec }: Organization, domains: Domain[]): string | undefined {
  const domain = spec.domain?.trim().toLowerCase();
  return domain && !listed(domains, domain) ? domain : undefined;
}

/** Zitadel does not let go of a domain that someone has made the primary one. */
export function removeAddedDomain({ status }: Organization, domains: Domain[]): Step[] {
  const { name: item, primary } = listed(domains, status?.domain) ?? {};
  return item && !primary ? [step('delete', 'removeOrganizationDomain', `domain ${item}`, { item })] : [];
}

/** `renamed` are the IDs of other organizations' users whose names Zitadel would replace. */
export function requireNobodyRenamed({ metadata }: Organization, domain: string, renamed: string[]): void {
  if (renamed.length === 0 || metadata.annotations?.[RENAME_USERS]?.toLowerCase() === domain) return;
  const remedy = `Rename them first, or agree by annotating this resource with ${RENAME_USERS}=${domain}.`;
  const message = `Adding the domain ${domain} makes Zitadel rename the users of other organizations with these IDs: ${someOf(asSet(renamed))}. ${remedy}`;
  throw stall('WouldRenameUsers', message, ZITADEL_POLL_MS);
}

export function planDomain(object: Organization, domains: Domain[], renamed: string[] = []): Plan {
  const item = missingDomain(object, domains);
  if (item) requireNobodyRenamed(object, item, renamed);
  const add = item ? [step('create', 'addOrganizationDomain', `domain ${item}`, { item })] : [];
  if (object.status?.domain === object.spec.domain?.trim().toLowerCase()) return { steps: add };
  return { steps: [...removeAddedDomain(object, domains), ...add], afterwards: { status: { domain: null } } };
}
