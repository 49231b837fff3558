import { choice, flag, orgId, text } from '../fields.ts';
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
    projectRoleCheck: flag('Let in only users who have a role in it.', { check: true }),
    hasProjectCheck: flag('Let in only users whose organization owns it or was granted it.', { check: true }),
    privateLabelingSetting: choice('Whose branding the login shows.', [
      'PRIVATE_LABELING_SETTING_UNSPECIFIED',
      'PRIVATE_LABELING_SETTING_ENFORCE_PROJECT_RESOURCE_OWNER_POLICY',
      'PRIVATE_LABELING_SETTING_ALLOW_LOGIN_USER_RESOURCE_OWNER_POLICY',
    ]),
  },
  reports: { state: text('PROJECT_STATE_ACTIVE or PROJECT_STATE_INACTIVE.') },
});

export const kinds: ManagedKind[] = [PROJECT];
