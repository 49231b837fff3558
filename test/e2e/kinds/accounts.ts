// Organizations, projects and accounts that are made by hand, and what such an account is allowed.
import { expect } from '@jest/globals';
import { AdminServiceDefinition } from '@zitadel/node/dist/api/generated/zitadel/admin.js';
import { ManagementServiceDefinition } from '@zitadel/node/dist/api/generated/zitadel/management.js';
import { OrganizationServiceDefinition } from '@zitadel/node/dist/api/generated/zitadel/org/v2/org_service.js';
import { ProjectServiceDefinition } from '@zitadel/node/dist/api/generated/zitadel/project/v2/project_service.js';
import { UserServiceDefinition } from '@zitadel/node/dist/api/generated/zitadel/user/v2/user_service.js';
import { unique } from '../../support/cluster.ts';
import { eventually } from '../../support/eventually.ts';
import { zitadelClient } from '../../support/zitadel.ts';
import { Team, asAdmin, credentialsOf } from './world.ts';

export const admin = (more = {}) => zitadelClient(AdminServiceDefinition, asAdmin(more));
export const inOrg = (orgId?: string, more = {}) =>
  zitadelClient(ManagementServiceDefinition, asAdmin({ orgId, ...more }));

export const newOrg = async (name = unique('Org')) =>
  (await zitadelClient(OrganizationServiceDefinition, asAdmin()).addOrganization({ name })).organizationId;

export async function newProject(orgId: string, ...roles: string[]) {
  const projects = zitadelClient(ProjectServiceDefinition, asAdmin());
  const { projectId } = await projects.createProject({ organizationId: orgId, name: unique('project') });
  for (const roleKey of roles) await projects.addProjectRole({ projectId, roleKey, displayName: roleKey });
  return projectId;
}

export async function newAccount(orgId: string, userName = unique('robot')) {
  const { userId } = await inOrg(orgId).addMachineUser({ userName, name: 'Robot' });
  const expirationDate = new Date(Date.now() + 3_600_000);
  const users = zitadelClient(UserServiceDefinition, asAdmin());
  const { token } = await users.addPersonalAccessToken({ userId, expirationDate });
  return { userId, token };
}

const PERMISSION_REFUSED = /PERMISSION_DENIED|AUTHZ-cdgFk/;

export const expectAllowed = (call: () => Promise<unknown>) => eventually(call);
export const expectRefused = (call: () => Promise<unknown>) =>
  eventually(() => expect(call()).rejects.toThrow(PERMISSION_REFUSED));

/** A namespace whose ProviderConfig has only ORG_OWNER of a new organization. */
export async function ownersTeam() {
  const orgId = await newOrg();
  const { userId, token } = await newAccount(orgId);
  await inOrg(orgId).addOrgMember({ userId, roles: ['ORG_OWNER'] });
  await expectAllowed(() => inOrg(orgId, { token }).getMyOrg({}));
  const credentials = credentialsOf(asAdmin({ token }));
  return { orgId, userId, token, credentials, team: await Team.with(credentials) };
}

/** For `life`. What names no organization is then in that one, and so is what `home()` is given for. */
export function asOwner() {
  let orgId = '';
  return {
    home: () => orgId,
    async as() {
      const owner = await ownersTeam();
      orgId = owner.orgId;
      return owner.credentials;
    },
  };
}
