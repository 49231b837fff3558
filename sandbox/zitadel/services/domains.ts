import { randomBytes } from 'node:crypto';
import { ManagementServiceDefinition } from '@zitadel/node/dist/api/generated/zitadel/management.js';
import {
  alreadyExists,
  failedPrecondition,
  found,
  internal,
  invalidArgument,
  notFound,
  requireLengths,
} from '../errors.ts';
import { newId, sameText, USERS, type Org } from '../model.ts';
import { search } from '../paging.ts';
import { permit } from '../permissions.ts';
import { implement, type Call, type Method } from '../rpc.ts';
import { liveOrg, ORG_DOMAINS, type OrgDomain } from '../tenant-model.ts';
import { validatesOrgDomains } from './policies.ts';

const generatedDomain = ({ instance }: Call, { name }: Org): string =>
  `${name.replaceAll(' ', '-').replace(/[^\p{L}\p{M}0-9-]/gu, '')}.${instance.domains[1]}`.toLowerCase();

export const primaryDomain = (call: Call, org: Org): string =>
  call.store.rows(ORG_DOMAINS).find((row) => row.orgId === org.id && row.isPrimary)?.domain ??
  generatedDomain(call, org);

/** The generated one has no row, since it follows the organization's name. */
function domainsOf(call: Call, rows: readonly OrgDomain[] = call.store.rows(ORG_DOMAINS)): OrgDomain[] {
  const org = liveOrg(call, call.orgId);
  if (!org) return [];
  const added = rows.filter(({ orgId }) => orgId === org.id);
  const isPrimary = !added.some((row) => row.isPrimary);
  return [{ orgId: org.id, domain: generatedDomain(call, org), isVerified: true, isPrimary }, ...added];
}

function domainToChange(call: Call, domain: string, errorId: string): OrgDomain {
  permit(call, 'org.write');
  const row = domainsOf(call).find((one) => one.domain === domain);
  return found(row, notFound(errorId, "Domain doesn't exist on organization"));
}

function unverified(call: Call, domain: string, errorId: string): OrgDomain {
  const row = domainToChange(call, domain, errorId);
  if (row.isVerified) throw failedPrecondition('ORG-HGw21', 'Domain is already verified');
  return row;
}

export const domainMethods: Method[] = implement(ManagementServiceDefinition, {
  listOrgDomains({ query }, call) {
    permit(call, 'org.read');
    const rows = domainsOf(call, call.store.lagging(ORG_DOMAINS));
    return search(
      rows.map((row) => ({ ...row, domainName: row.domain })),
      query,
    );
  },

  addOrgDomain({ domain }, call) {
    permit(call, 'org.write');
    requireLengths({ Domain: domain });
    found(liveOrg(call, call.orgId), failedPrecondition('COMMAND-QXPGs', 'Organisation not found'));
    if (domainsOf(call).some((row) => row.domain === domain))
      throw alreadyExists('V2-e1wse', 'Errors.Already.Exists');
    const [rows, isVerified] = [call.store.rows(ORG_DOMAINS), !validatesOrgDomains(call)];
    if (isVerified && rows.some((row) => row.isVerified && sameText(row.domain, domain)))
      throw alreadyExists('V3-DKcYh', 'Domain already exists');
    rows.push({ orgId: call.orgId, domain, isVerified });
    for (const user of isVerified ? call.store.rows(USERS) : [])
      if (user.orgId !== call.orgId && user.username.toLowerCase().endsWith(`@${domain}`))
        user.username = `${newId()}@temporary.${call.instance.domains[1]}`;
    return {};
  },

  generateOrgDomainValidation({ domain, type }, call) {
    if (!type) throw invalidArgument('', 'invalid Type: value must not be in list [0]');
    unverified(call, domain, 'ORG-AGD31').validationType = type;
    return { token: randomBytes(16).toString('hex') };
  },

  // It dials nothing, and so never finds a token.
  validateOrgDomain({ domain }, call) {
    if (!unverified(call, domain, 'ORG-Sjdi3').validationType)
      throw failedPrecondition('ORG-SFBB3', 'Domain verification not yet started');
    throw internal('HTTP-BH42h', 'An internal error occurred');
  },

  setPrimaryOrgDomain({ domain }, call) {
    if (!domainToChange(call, domain, 'ORG-GDfA3').isVerified)
      throw failedPrecondition('ORG-Ggd32', 'Domain is not verified');
    for (const row of domainsOf(call)) row.isPrimary = row.domain === domain;
    return {};
  },

  removeOrgDomain({ domain }, call) {
    const row = domainToChange(call, domain, 'ORG-GDfA3');
    if (row.isPrimary) throw failedPrecondition('ORG-Sjdi3', 'Primary domain must not be deleted');
    call.store.remove(ORG_DOMAINS, (one) => one === row);
    return {};
  },
});
