import { Status } from 'nice-grpc';
import { wait } from '../../../src/api/problem.ts';
import { ORGANIZATION } from '../../../src/api/zitadel/kinds.ts';
import type { Ids, Organization } from '../../../src/api/zitadel/schema.ts';
import { unlessCode, unlessUnchanged } from '../../../src/clients/zitadel/errors.ts';
import { allPages } from '../../../src/clients/zitadel/paging.ts';
import { shows } from '../../../src/clients/zitadel/trailing.ts';
import {
  domainRefusal,
  missingDomain,
  planOrganization,
  removeAddedDomain,
  type SeenOrganization,
} from '../../../src/plan/zitadel/organization.ts';
import { ZITADEL_POLL_MS } from '../../../src/plan/zitadel/step.ts';
import { requireOrganizationEmpty } from '../contents.ts';
import { record } from '../handler.ts';
import { owned } from '../owned.ts';
import { IGNORE_CASE, type Session } from '../session.ts';

async function domainsOf({ management }: Session, { orgId }: Ids): Promise<SeenOrganization['domains']> {
  const domains = await allPages(
    async (query) => (await management.listOrgDomains({ query }, { orgId })).result,
  );
  return domains.map(({ domainName, isPrimary }) => ({ name: domainName, primary: isPrimary }));
}

const hasDomain = async (session: Session, ids: Ids, domain?: string): Promise<boolean> =>
  (await domainsOf(session, ids)).some(({ name }) => name === domain);

const ENDS_WITH_IGNORE_CASE = 7;

/** Zitadel renames the users of other organizations whose bare login name ends in a domain that is added. */
async function usersRenamedBy({ users }: Session, domain: string, orgId?: string): Promise<string[]> {
  const queries = [{ userNameQuery: { userName: `@${domain}`, method: ENDS_WITH_IGNORE_CASE } }];
  const named = await allPages(async (query) => (await users.listUsers({ query, queries })).result);
  return named
    .filter(
      ({ details, username, loginNames }) =>
        details?.resourceOwner !== orgId && loginNames.includes(username),
    )
    .map(({ username }) => username);
}

export const organization = owned<Organization, { ids: Ids; name: string }>({
  kind: ORGANIZATION,
  idField: 'orgId',
  choosesId: true,
  renamable: true,
  title: ({ spec }) => `organization ${spec.displayName}`,
  parent: async () => ({}),

  async get(session, { orgId = '' }) {
    const org = await session.organization(orgId);
    return org && { ids: { orgId }, name: org.name };
  },

  async search({ organizations }, _parent, { spec }) {
    const queries = [{ nameQuery: { name: spec.displayName.trim(), method: IGNORE_CASE } }];
    const [org] = (await organizations.listOrganizations({ queries })).result;
    return org && { ids: { orgId: org.id }, name: org.name };
  },

  async plan(session, object, { found }) {
    const domains =
      found && (object.spec.domain || object.status?.domain) ? await domainsOf(session, found.ids) : [];
    const missing = missingDomain(object, domains);
    const renamed = missing ? await usersRenamedBy(session, missing, found?.ids.orgId) : [];
    return planOrganization(object, found && { name: found.name, domains }, renamed);
  },

  settings: {
    seen: ({ name }) => ({ displayName: name.toLowerCase() }),
    wanted: ({ spec }) => ({ displayName: spec.displayName.trim().toLowerCase() }),
  },
  additions: async (session, object, { ids }) => ({
    steps: removeAddedDomain(object, await domainsOf(session, ids)),
  }),
  async requireUnused(session, object, { ids }, changes) {
    if (!changes) await requireOrganizationEmpty(session, object, ids);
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
    renameOrganization: ({ management }, { spec }, { ids }) =>
      unlessUnchanged(management.updateOrg({ name: spec.displayName.trim() }, ids)),

    async addOrganizationDomain(session, object, { ids, item: domain = '' }) {
      const refusal = domainRefusal(object, domain, await usersRenamedBy(session, domain, ids.orgId));
      if (refusal) throw refusal;
      await record(session, ORGANIZATION, object, { domain });
      await unlessCode(Status.ALREADY_EXISTS, session.management.addOrgDomain({ domain }, ids));
      if (await shows(() => hasDomain(session, ids, domain))) return { afterwards: { domain } };
      throw wait(
        'Conflict',
        `Another organization has the domain ${domain}. Remove it there, or correct spec.domain.`,
        ZITADEL_POLL_MS,
      );
    },

    async removeOrganizationDomain(session, _object, { ids, item: domain }) {
      await session.unlessGone(session.management.removeOrgDomain({ domain }, ids));
      await shows(async () => !(await hasDomain(session, ids, domain)));
    },
  },
});
