import { AdminServiceDefinition } from '@zitadel/node/dist/api/generated/zitadel/admin.js';
import { ManagementServiceDefinition } from '@zitadel/node/dist/api/generated/zitadel/management.js';
import { OrganizationServiceDefinition } from '@zitadel/node/dist/api/generated/zitadel/org/v2/org_service.js';
import { alreadyExists, change, failedPrecondition, found, notFound, requireLengths } from '../errors.ts';
import { matchesText, MEMBERSHIPS, newRow, ORGS, sameText, stateOf, USERS, type Org } from '../model.ts';
import { search } from '../paging.ts';
import { may, permit } from '../permissions.ts';
import { implement, type Call, type Method } from '../rpc.ts';
import {
  liveOrg,
  ORG_DOMAINS,
  ORG_METADATA,
  PROJECTS,
  removeProject,
  removeProjectGrants,
  removeUser,
} from '../tenant-model.ts';
import { primaryDomain } from './domains.ts';

export { liveOrg };

// Zitadel has a state for this, and shows none.
const REMOVED = 0;

const shown = (call: Call, org: Org): { id: string; name: string; state: number; primaryDomain: string } => ({
  id: org.id,
  name: org.name,
  state: org.removed ? REMOVED : stateOf(org),
  primaryDomain: primaryDomain(call, org),
});

function orgWithId(call: Call, id: string): Org {
  const org = call.store.rows(ORGS).find((row) => row.id === id);
  return found(org, notFound('QUERY-leq5Q', 'Organisation not found'));
}

function orgToChange(call: Call): string {
  permit(call, 'org.write');
  return found(liveOrg(call, call.orgId), failedPrecondition('COMMAND-QXPGs', 'Organisation not found')).id;
}

const shownEntry = ({ key, value }: { key: string; value: string }): { key: string; value: Buffer } => ({
  key,
  value: Buffer.from(value, 'base64'),
});

function requireFreeName({ store }: Call, name: string, self?: Org): void {
  requireLengths({ Name: name });
  if (store.rows(ORGS).some((org) => org !== self && !org.removed && sameText(org.name, name)))
    throw alreadyExists('V3-DKcYh', "Organisation's name or id already taken");
}

export const orgMethods: Method[] = [
  ...implement(OrganizationServiceDefinition, {
    addOrganization({ name, orgId, admins }, call) {
      permit(call, 'org.create');
      if (orgId && liveOrg(call, orgId)) throw alreadyExists('ORG-laho2n', 'Errors.Org.AlreadyExisting');
      requireFreeName(call, name);
      const org = { ...newRow(orgId), name: name.trim() };
      call.store.remove(ORGS, ({ id }) => id === org.id);
      call.store.rows(ORGS).push(org);
      for (const { userId = '', roles } of admins) {
        if (!call.store.rows(USERS).some(({ id }) => id === userId))
          throw failedPrecondition('ORG-GoXOn', 'User could not be found');
        const given = roles.length > 0 ? roles : ['ORG_OWNER'];
        call.store
          .rows(MEMBERSHIPS)
          .push({ userId, type: 'Organization', aggregateId: org.id, roles: given });
      }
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
      return search(
        orgs.map((org) => shown(call, org)),
        query,
      );
    },
  }),

  ...implement(AdminServiceDefinition, {
    getOrgByID({ id }, call) {
      permit(call, 'iam.read');
      return { org: shown(call, orgWithId(call, id)) };
    },

    getDefaultOrg(_, call) {
      permit(call, 'iam.read');
      const org = liveOrg(call, call.instance.defaultOrgId);
      return { org: org && shown(call, org) };
    },

    setDefaultOrg({ orgId }, call) {
      permit(call, 'iam.write');
      found(liveOrg(call, orgId), failedPrecondition('INSTA-Wfe21', 'Organisation not found'));
      change(call.instance, { defaultOrgId: orgId }, 'INST-SDfw2');
      return {};
    },

    removeOrg({ orgId }, call) {
      const { store } = call;
      permit(call, 'iam.write');
      if (orgId === call.instance.defaultOrgId)
        throw failedPrecondition('COMMA-wG9p1', 'Default Organisation must not be deleted');
      if (orgId === store.rows(PROJECTS)[0]?.orgId)
        throw failedPrecondition('COMMA-AF3JW', 'Organisation with ZITADEL project must not be deleted');
      found(liveOrg(call, orgId), notFound('COMMA-aps2n', 'Organisation not found')).removed = true;
      for (const { id } of store.rows(PROJECTS).filter((row) => row.orgId === orgId))
        removeProject(store, id);
      for (const { id } of store.rows(USERS).filter((row) => row.orgId === orgId)) removeUser(store, id);
      removeProjectGrants(store, ({ grantedOrgId }) => grantedOrgId === orgId);
      store.remove(MEMBERSHIPS, ({ aggregateId }) => aggregateId === orgId);
      for (const rows of [ORG_DOMAINS, ORG_METADATA])
        store.remove<{ orgId: string }>(rows, (row) => row.orgId === orgId);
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

    getMyOrg(_, call) {
      permit(call, 'org.read');
      return { org: shown(call, orgWithId(call, call.orgId)) };
    },

    setOrgMetadata({ key, value }, call) {
      const orgId = orgToChange(call);
      requireLengths({ Key: key });
      requireLengths({ Value: value.toString() }, { max: 500_000 });
      call.store.remove(ORG_METADATA, (row) => row.orgId === orgId && row.key === key);
      call.store.rows(ORG_METADATA).push({ orgId, key, value: value.toString('base64') });
      return {};
    },

    getOrgMetadata({ key }, call) {
      permit(call, 'org.read');
      const entry = call.store
        .caughtUp(ORG_METADATA)
        .find((row) => row.orgId === call.orgId && row.key === key);
      return { metadata: shownEntry(found(entry, notFound('QUERY-Rph32', 'Metadata not found'))) };
    },

    listOrgMetadata({ query }, call) {
      permit(call, 'org.read');
      return search(
        call.store
          .caughtUp(ORG_METADATA)
          .filter(({ orgId }) => orgId === call.orgId)
          .map(shownEntry),
        query,
      );
    },

    removeOrgMetadata({ key }, call) {
      const orgId = orgToChange(call);
      if (!call.store.remove(ORG_METADATA, (row) => row.orgId === orgId && row.key === key))
        throw notFound('META-mcnw3', 'Metadata not found');
      return {};
    },
  }),
];
