import { AdminServiceDefinition } from '@zitadel/node/dist/api/generated/zitadel/admin.js';
import { ManagementServiceDefinition } from '@zitadel/node/dist/api/generated/zitadel/management.js';
import { OrganizationServiceDefinition } from '@zitadel/node/dist/api/generated/zitadel/org/v2/org_service.js';
import { alreadyExists, change, failedPrecondition, found, notFound, requireLengths } from '../errors.ts';
import { ACTIVE, matchesText, newId, newRow, ORGS, sameText, USERS, type Org } from '../model.ts';
import { search } from '../paging.ts';
import { may, permit } from '../permissions.ts';
import { implement, type Call, type Method } from '../rpc.ts';
import { ORG_DOMAINS, PROJECT_GRANTS, PROJECTS, removeProject, removeUser } from '../tenant-model.ts';

const REMOVED = 3;

const shown = ({ id, name, removed, state = ACTIVE }: Org): { id: string; name: string; state: number } => ({
  id,
  name,
  state: removed ? REMOVED : state,
});

export const liveOrg = ({ store }: Call, id: string): Org | undefined =>
  store.rows(ORGS).find((org) => org.id === id && !org.removed);

function requireFreeName({ store }: Call, name: string, self?: Org): void {
  requireLengths({ Name: name });
  if (store.rows(ORGS).some((org) => org !== self && !org.removed && sameText(org.name, name)))
    throw alreadyExists('V3-DKcYh', "Organisation's name or id already taken");
}

export const orgMethods: Method[] = [
  ...implement(OrganizationServiceDefinition, {
    addOrganization({ name, orgId }, call) {
      permit(call, 'org.create');
      if (orgId && liveOrg(call, orgId)) throw alreadyExists('ORG-laho2n', 'Errors.Org.AlreadyExisting');
      requireFreeName(call, name);
      const org = { ...newRow(orgId), name: name.trim() };
      call.store.remove(ORGS, ({ id }) => id === org.id);
      call.store.rows(ORGS).push(org);
      return { organizationId: org.id };
    },

    listOrganizations({ query, queries }, call) {
      const orgs = call.store
        .lagging(ORGS)
        .filter(
          ({ id, name, removed }) =>
            !removed &&
            may(call, 'org.read', { orgId: id }) &&
            queries.every(
              ({ idQuery, nameQuery, defaultQuery }) =>
                (!idQuery || idQuery.id === id) &&
                (!nameQuery || matchesText(name, nameQuery.name, nameQuery.method)) &&
                (!defaultQuery || id === call.instance.defaultOrgId),
            ),
        );
      return search(orgs.map(shown), query);
    },
  }),

  ...implement(AdminServiceDefinition, {
    getOrgByID({ id }, call) {
      permit(call, 'iam.read');
      const org = call.store.rows(ORGS).find((row) => row.id === id);
      return { org: shown(found(org, notFound('QUERY-leq5Q', 'Organisation not found'))) };
    },

    getDefaultOrg(_, call) {
      permit(call, 'iam.read');
      const org = liveOrg(call, call.instance.defaultOrgId);
      return { org: org && shown(org) };
    },

    removeOrg({ orgId }, call) {
      const { store } = call;
      permit(call, 'iam.write');
      if (orgId === call.instance.defaultOrgId)
        throw failedPrecondition('COMMA-wG9p1', 'Default Organisation must not be deleted');
      found(liveOrg(call, orgId), notFound('COMMA-aps2n', 'Organisation not found')).removed = true;
      for (const { id } of store.rows(PROJECTS).filter((row) => row.orgId === orgId))
        removeProject(store, id);
      for (const { id } of store.rows(USERS).filter((row) => row.orgId === orgId)) removeUser(store, id);
      store.remove(PROJECT_GRANTS, ({ grantedOrgId }) => grantedOrgId === orgId);
      store.remove(ORG_DOMAINS, (row) => row.orgId === orgId);
      return {};
    },
  }),

  ...implement(ManagementServiceDefinition, {
    updateOrg({ name }, call) {
      permit(call, 'org.write');
      const org = found(liveOrg(call, call.orgId), notFound('ORG-1MRds', 'Organisation not found'));
      requireFreeName(call, name, org);
      change(org, { name: name.trim() }, 'ORG-4VSdf');
      return {};
    },

    listOrgDomains({ query }, call) {
      permit(call, 'org.read');
      const rows = call.store.lagging(ORG_DOMAINS).filter(({ orgId }) => orgId === call.orgId);
      return search(
        rows.map(({ orgId, domain }) => ({ orgId, domainName: domain, isVerified: true })),
        query,
      );
    },

    addOrgDomain({ domain }, call) {
      permit(call, 'org.write');
      requireLengths({ Domain: domain });
      const twin = call.store.rows(ORG_DOMAINS).find((row) => sameText(row.domain, domain));
      if (twin)
        throw alreadyExists(twin.orgId === call.orgId ? 'V2-e1wse' : 'V3-DKcYh', 'Domain already exists');
      call.store.rows(ORG_DOMAINS).push({ orgId: call.orgId, domain });
      for (const user of call.store.rows(USERS))
        if (user.orgId !== call.orgId && user.username.toLowerCase().endsWith(`@${domain}`))
          user.username = `${newId()}@temporary.${call.instance.domains[1]}`;
      return {};
    },

    removeOrgDomain({ domain }, call) {
      permit(call, 'org.write');
      if (!call.store.remove(ORG_DOMAINS, (row) => row.orgId === call.orgId && row.domain === domain))
        throw notFound('ORG-GDfA3', "Domain doesn't exist on organization");
      return {};
    },
  }),
];
