import { z } from 'zod';
import { flag, optional, rules, stringMap, text, type Definition } from '../schema.ts';
import { column, exactlyOne, notBoth, strings } from './fields.ts';
import * as kinds from './kinds.ts';
import { statusWith, type Managed } from './status.ts';

export interface SecretRef {
  name: string;
  keys?: { clientId?: string; clientSecret?: string };
  extraData?: Record<string, string>;
}

const secretRef = (clientId: string, clientSecret: string): z.ZodType<SecretRef> =>
  z.object({
    name: text.describe('Name of the Secret, in this namespace. Its other keys are kept.'),
    keys: z
      .object({ clientId: optional(clientId), clientSecret: optional(clientSecret) })
      .optional()
      .describe('Other names for its keys.'),
    extraData: stringMap.optional().describe('More keys to write into it.'),
  });

const projectRef = text.describe(
  "Name of a Project resource or, if there is none, a project's ID, or its name in the default organization.",
);
const userRef = optional('Name of a MachineUser in this namespace, in place of userId.');
const user = {
  userId: optional('ID of the user.'),
  userEmail: optional('Verified email address of the user. It wins over userId and userRef.'),
  userRef,
};
const accessTokenType = z
  .enum(['bearer', 'jwt'])
  .optional()
  .describe('Opaque (bearer, the default) or JWT access tokens.');
const lifetime = (fallback: number): z.ZodOptional<z.ZodInt> =>
  z.int().optional().describe(`Days until it expires; ${fallback} unless above 0. A change replaces it.`);

const oidcApp = z.object({
  project: projectRef,
  type: z
    .enum(['confidential', 'public', 'native'])
    .describe(
      'A web app that can keep a secret, one in the browser, or one on a device. A public app that returns only to loopback or its own scheme is made native.',
    ),
  authMethod: z
    .enum(['basic', 'none', 'private_key_jwt'])
    .describe(
      'A client secret, nothing (PKCE), or an ApplicationKey. A public or native app always has none.',
    ),
  redirectUris: strings('Where people may be sent after signing in.'),
  postLogoutRedirectUris: strings('Where people may be sent after signing out.').optional(),
  accessTokenType,
  accessTokenRoleAssertion: flag("Put the user's roles into JWT access tokens."),
  idTokenRoleAssertion: flag("Put the user's roles into ID tokens."),
  secretRef: secretRef('In place of client_id.', 'In place of client_secret.').describe(
    'Where the client ID and secret go. A public or native app has no Secret.',
  ),
});

const machineUser = z.object({
  username: text.describe('The login name. A change renames the user.'),
  name: text.describe('The display name.'),
  description: optional('What the user is for.'),
  projectRef: optional("A project for the user to own. A new user is made in that project's organization."),
  accessTokenType,
  keyExpirationDays: lifetime(3650),
  keySecretRef: secretRef('In place of key_id.', 'In place of key.json.').describe(
    "Where the user's key goes.",
  ),
});

const projectGrant = z
  .object({
    projectRef,
    grantedOrgId: optional('ID of the organization that gets the project.'),
    grantedOrgRef: optional('Name of an Organization resource, in place of grantedOrgId.'),
    roleKeys: strings('The roles that the organization may hand out.').optional(),
  })
  .meta(rules(exactlyOne('grantedOrgId', 'grantedOrgRef')));

const userGrant = z
  .object({ projectRef, ...user, roleKeys: strings("The user's exact roles in the project.") })
  .meta(
    rules(notBoth('userId', 'userRef'), {
      rule: 'has(self.userId) || has(self.userEmail) || has(self.userRef)',
      message: 'set userId, userEmail or userRef',
    }),
  );

const projectMember = z
  .object({
    projectRef,
    ...user,
    roles: strings("The user's exact administrator roles, such as PROJECT_OWNER."),
  })
  .meta(rules(notBoth('userId', 'userRef')));

const applicationKey = z
  .object({
    projectRef,
    appId: optional('ID of the app, which must use private_key_jwt.'),
    appRef: optional('Name of an OIDCApp in this namespace, in place of appId.'),
    expirationDays: lifetime(3650),
    keySecretRef: secretRef(
      'A key for the client ID, which is otherwise only in the file.',
      'In place of key.json.',
    ).describe('Where the key goes.'),
  })
  .meta(rules(exactlyOne('appId', 'appRef')));

const personalAccessToken = z
  .object({
    userId: optional('ID of the machine user.'),
    userRef,
    expirationDays: lifetime(365),
    tokenSecretRef: secretRef('In place of token.', 'In place of token, if clientId is not set.').describe(
      'Where the token goes.',
    ),
  })
  .meta(rules(exactlyOne('userId', 'userRef')));

export type OIDCApp = Managed<z.infer<typeof oidcApp>>;
export type MachineUser = Managed<z.infer<typeof machineUser>>;
export type ApplicationKey = Managed<z.infer<typeof applicationKey>>;
export type PersonalAccessToken = Managed<z.infer<typeof personalAccessToken>>;

const OWNED = ['origin', 'added', 'pending', 'references'] as const;
const IN_PROJECT = ['projectId', 'orgId', ...OWNED] as const;
const EXPIRING = ['foundId', 'expiresAt', 'expirationDays', 'issuing', 'secret'] as const;
const project = column('Project', '.spec.projectRef');
const userId = column('User', '.status.userId');
const expires = column('Expires', '.status.expiresAt');

export const tenantDefinitions: Definition[] = [
  {
    kind: kinds.OIDC_APP,
    description: 'An OpenID Connect app, named as this resource is, and its client credentials.',
    spec: oidcApp,
    rotates: true,
    status: statusWith('clientId', 'appId', 'secret', ...IN_PROJECT),
    columns: [column('Project', '.spec.project'), column('Type', '.spec.type')],
  },
  {
    kind: kinds.MACHINE_USER,
    description: 'A service account in Zitadel, and a key for it.',
    spec: machineUser,
    rotates: true,
    status: statusWith('userId', 'orgId', 'ownedProjectId', ...OWNED, 'keyId', ...EXPIRING),
    columns: [column('Username', '.spec.username'), expires],
  },
  {
    kind: kinds.PROJECT_GRANT,
    description: 'Lets another organization use a project.',
    spec: projectGrant,
    status: statusWith('grantId', 'grantedOrgId', ...IN_PROJECT),
    columns: [project, column('GrantedOrg', '.status.grantedOrgId')],
  },
  {
    kind: kinds.USER_GRANT,
    description: "A user's roles in a project.",
    spec: userGrant,
    status: statusWith('grantId', 'userId', ...IN_PROJECT),
    columns: [userId, project],
  },
  {
    kind: kinds.PROJECT_MEMBER,
    description: 'An administrator of a project.',
    spec: projectMember,
    status: statusWith('userId', ...IN_PROJECT),
    columns: [project, userId],
  },
  {
    kind: kinds.APPLICATION_KEY,
    description: 'A key with which an app authenticates.',
    spec: applicationKey,
    rotates: true,
    status: statusWith('keyId', 'appId', 'projectId', 'orgId', 'origin', 'references', ...EXPIRING),
    columns: [column('AppId', '.status.appId'), project, expires],
  },
  {
    kind: kinds.PERSONAL_ACCESS_TOKEN,
    description: 'A personal access token of a machine user.',
    spec: personalAccessToken,
    rotates: true,
    status: statusWith('tokenId', 'userId', 'orgId', 'origin', 'references', ...EXPIRING),
    columns: [userId, expires],
  },
];
