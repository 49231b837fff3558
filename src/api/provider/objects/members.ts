import { ADDRESS, id, orgId, projectId, set, userId, type Field } from '../fields.ts';
import { managedKind, type ManagedKind } from '../managed-kind.ts';
import { PROJECT_GRANTS } from './projects.ts';

// A Zitadel's settings may define more roles, so these are no choices.
const roles = (examples: string): Field<string[]> =>
  set(`At least one administrator role, such as ${examples}.`, { required: true, grants: true });

export const INSTANCE_MEMBER = managedKind('Member.instance', {
  description: 'Makes a user an administrator of the instance.',
  noun: 'instance member',
  access: true,
  fields: { userId, roles: roles('IAM_OWNER, IAM_OWNER_VIEWER or IAM_LOGIN_CLIENT') },
  externalName: '{instanceId}_{userId}',
  importName: ['userId'],
});

export const ORG_MEMBER = managedKind('Member.org', {
  description: 'Makes a user an administrator of an organization.',
  noun: 'organization member',
  access: true,
  fields: { orgId, userId, roles: roles('ORG_OWNER, ORG_OWNER_VIEWER or ORG_USER_MANAGER') },
  externalName: '{orgId}_{userId}',
  importName: ['userId', 'orgId'],
  orgFrom: ['userId'],
});

export const PROJECT_MEMBER = managedKind('Member.project', {
  description: 'Makes a user an administrator of a project.',
  noun: 'project member',
  access: true,
  fields: { orgId, projectId, userId, roles: roles('PROJECT_OWNER or PROJECT_OWNER_VIEWER') },
  externalName: '{orgId}_{projectId}_{userId}',
  importName: ['projectId', 'userId', 'orgId'],
  orgFrom: ['projectId'],
});

export const GRANT_MEMBER = managedKind('GrantMember.project', {
  description: 'Lets a user give out the roles of a project that was granted to an organization.',
  noun: 'project grant member',
  access: true,
  fields: {
    orgId,
    projectId,
    grantId: id('The grant of that project.', PROJECT_GRANTS, ADDRESS),
    userId,
    roles: roles('PROJECT_GRANT_OWNER or PROJECT_GRANT_OWNER_VIEWER'),
  },
  externalName: '{orgId}_{projectId}_{grantId}_{userId}',
  importName: ['projectId', 'grantId', 'userId', 'orgId'],
  orgFrom: ['grantId', 'projectId'],
});

export const kinds: ManagedKind[] = [INSTANCE_MEMBER, ORG_MEMBER, PROJECT_MEMBER, GRANT_MEMBER];
