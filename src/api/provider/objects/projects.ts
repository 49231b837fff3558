import { ADDRESS, choice, flag, id, ORGANIZATIONS, orgId, projectId, set, text, userId } from '../fields.ts';
import { managedKind, type ManagedKind } from '../managed-kind.ts';

export const PROJECT = managedKind('Project.project', {
  description: 'A project: the apps that share a set of roles.',
  noun: 'project',
  fields: {
    orgId,
    name: text('Unique in its organization.', { required: true }),
    projectRoleAssertion: flag(
      "Put the user's roles in userinfo, and in the tokens of apps that ask for that.",
    ),
    projectRoleCheck: flag('Let in only users who have a role in it.', {
      check: true,
      as: 'authorizationRequired',
    }),
    hasProjectCheck: flag('Let in only users whose organization owns it or was granted it.', {
      check: true,
      as: 'projectAccessRequired',
    }),
    privateLabelingSetting: choice('Whose branding the login shows.', [
      'PRIVATE_LABELING_SETTING_UNSPECIFIED',
      'PRIVATE_LABELING_SETTING_ENFORCE_PROJECT_RESOURCE_OWNER_POLICY',
      'PRIVATE_LABELING_SETTING_ALLOW_LOGIN_USER_RESOURCE_OWNER_POLICY',
    ]),
  },
  reports: { state: text('PROJECT_STATE_ACTIVE or PROJECT_STATE_INACTIVE.') },
});

export const ROLE = managedKind('Role.project', {
  description: 'A role of a project, which grants give to users and to other organizations.',
  noun: 'role',
  fields: {
    orgId,
    projectId,
    roleKey: text('What tokens and grants call it. Unique in its project.', ADDRESS),
    displayName: text('What the console calls it.', { required: true }),
    group: text('A heading for related roles in the console. It gives no access.'),
  },
  nameField: 'roleKey',
  externalName: '{orgId}_{projectId}_{roleKey}',
  importName: ['projectId', 'roleKey', 'orgId'],
  orgFrom: ['projectId'],
});

export const PROJECT_GRANTS = ['Grant.project'];

export const PROJECT_GRANT = managedKind('Grant.project', {
  description: "Lets another organization give its users some of a project's roles.",
  noun: 'project grant',
  access: true,
  fields: {
    orgId,
    projectId,
    grantedOrgId: id('The organization that gets the project.', ORGANIZATIONS, ADDRESS),
    roleKeys: set('The roles that it may give. One that is taken off is also taken from its users.', {
      grants: true,
    }),
  },
  importName: ['id', 'projectId', 'orgId'],
  orgFrom: ['projectId'],
  awaits: [ROLE.key],
});

export const USER_GRANT = managedKind('Grant.user', {
  description: 'Gives a user roles in a project.',
  noun: 'user grant',
  access: true,
  fields: {
    orgId,
    userId,
    projectId,
    projectGrantId: id(
      'For a project of another organization: the grant by which this one has it.',
      PROJECT_GRANTS,
      { fixed: true },
    ),
    roleKeys: set("The keys of the user's roles.", { grants: true }),
  },
  importName: ['id', 'userId', 'orgId'],
  orgFrom: ['projectGrantId', 'projectId'],
  awaits: [ROLE.key, PROJECT_GRANT.key],
});

export const kinds: ManagedKind[] = [PROJECT, ROLE, PROJECT_GRANT, USER_GRANT];
