import type { Plan, Step } from '../../api/plan.ts';
import type { Organization } from '../../api/zitadel/schema.ts';
import { requireNobodyRenamed } from '../../api/zitadel/waits.ts';
import { step } from './steps.ts';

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

export function planDomain(object: Organization, domains: Domain[], renamed: string[] = []): Plan {
  const item = missingDomain(object, domains);
  if (item) requireNobodyRenamed(object, item, renamed);
  const add = item ? [step('create', 'addOrganizationDomain', `domain ${item}`, { item })] : [];
  if (object.status?.domain === object.spec.domain?.trim().toLowerCase()) return { steps: add };
  return { steps: [...removeAddedDomain(object, domains), ...add], afterwards: { status: { domain: null } } };
}
