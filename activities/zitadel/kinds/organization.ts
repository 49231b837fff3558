import { Status } from 'nice-grpc';
import { ORGANIZATION } from '../../../src/api/zitadel/kinds.ts';
import type { Ids, Organization } from '../../../src/api/zitadel/schema.ts';
import { requireNobodyRenamed, waitInZitadel } from '../../../src/api/zitadel/waits.ts';
import { unlessCode, unlessUnchanged } from '../../../src/clients/zitadel/errors.ts';
import * as read from '../../../src/clients/zitadel/in-organization.ts';
import { shows } from '../../../src/clients/zitadel/trailing.ts';
import { orBlocked } from '../../../src/plan/plan.ts';
import * as plan from '../../../src/plan/zitadel/organization.ts';
import type { Found } from '../../../src/plan/zitadel/owned.ts';
import { wantedName } from '../../../src/plan/zitadel/rename.ts';
import { requireOrganizationEmpty } from '../contents.ts';
import { owned } from '../owned.ts';
import { record } from '../record.ts';
import type { Session } from '../session.ts';

async function domainsOf({ zitadel }: Session, ids: Ids): Promise<plan.Domain[]> {
  const domains = await read.domainsOf(zitadel, ids);
  return domains.map(({ domainName, isPrimary }) => ({ name: domainName, primary: isPrimary }));
}

const hasDomain = async (session: Session, ids: Ids, domain?: string): Promise<boolean> =>
  (await domainsOf(session, ids)).some(({ name }) => name === domain);

export const organization = owned<Organization, Found>({
  kind: ORGANIZATION,
  choosesId: true,
  nameField: 'displayName',
  title: ({ spec }) => `organization ${spec.displayName}`,
  wanted: (object, found) => wantedName(object, 'displayName', found),

  async get(session, { orgId = '' }) {
    const org = await session.organization(orgId);
    return org && { ids: { orgId }, state: org.state, values: { displayName: org.name } };
  },

  async search({ zitadel }, _parent, { spec }) {
    const orgId = await read.organizationNamed(zitadel, spec.displayName);
    return orgId ? { orgId } : undefined;
  },

  async plan(session, object, { found }) {
    const domains =
      found && (object.spec.domain || object.status?.domain) ? await domainsOf(session, found.ids) : [];
    const missing = plan.missingDomain(object, domains);
    const renamed = missing ? await read.usersRenamedBy(session.zitadel, missing, found?.ids.orgId) : [];
    return orBlocked(() => plan.planDomain(object, domains, renamed));
  },

  additions: async (session, object, { ids }) => ({
    ids,
    steps: plan.removeAddedDomain(object, await domainsOf(session, ids)),
  }),
  async requireUnused(session, object, { ids }, changes) {
    if (!changes) await requireOrganizationEmpty(session, object.spec.displayName, ids);
  },

  async create({ organizations }, { spec }, { orgId }) {
    const { organizationId } = await organizations.addOrganization({ orgId, name: spec.displayName.trim() });
    return { ids: { orgId: organizationId } };
  },

  delete: ({ admin }, { orgId }) => admin.removeOrg({ orgId }),

  async indispensable(session, { orgId }) {
    if (orgId === (await session.self()).orgId) return "the worker's own account is in it";
    if (orgId === (await session.defaultOrganization())) return 'it is the default one';
    const own = await session.project(await session.ownProjectOfZitadel());
    return orgId === own?.organizationId ? "Zitadel's own project is in it" : undefined;
  },

  steps: {
    renameOrganization: ({ management }, _object, { ids, item: name }) =>
      unlessUnchanged(management.updateOrg({ name }, ids)),

    async addOrganizationDomain(session, object, { ids, item: domain = '' }) {
      requireNobodyRenamed(object, domain, await read.usersRenamedBy(session.zitadel, domain, ids.orgId));
      await record(session, object, { domain });
      await unlessCode(Status.ALREADY_EXISTS, session.management.addOrgDomain({ domain }, ids));
      if (await shows(() => hasDomain(session, ids, domain))) return { afterwards: { status: { domain } } };
      const message = `Another organization has the domain ${domain}. Remove it there, or correct spec.domain.`;
      throw waitInZitadel('Conflict', message);
    },

    async removeOrganizationDomain(session, _object, { ids, item: domain }) {
      await session.unlessGone(session.management.removeOrgDomain({ domain }, ids));
      await shows(async () => !(await hasDomain(session, ids, domain)));
    },
  },
});
