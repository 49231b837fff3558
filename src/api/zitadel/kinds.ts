import type { Kind } from '../kind.ts';
import { resource } from '../resource.ts';
import type { Ids, Status } from './status.ts';

/** `idField` is where its status has the ID of its object. */
export type ZitadelKind = Kind & { idField?: keyof Ids };

const kind = (name: string, scope: 'cluster' | 'namespace', idField?: keyof Ids): ZitadelKind => ({
  ...resource('zitadel.truvity.io/v1alpha1', name, {
    plural: `${name.toLowerCase().replace(/y$/, name.endsWith('Policy') ? 'ie' : 'y')}s`,
    namespaced: scope === 'namespace',
  }),
  module: 'zitadel',
  idField,
  // The replaced operator's own, so that objects pass between it and Authloom in both directions.
  finalizer: 'zitadel.truvity.io/finalizer',
  timestampField: 'lastSyncTime',
  expiresAt: ({ status }) => (status as Status | undefined)?.expiresAt,
});

export const ORGANIZATION = kind('Organization', 'cluster', 'orgId');
export const PROJECT = kind('Project', 'cluster', 'projectId');
export const IDENTITY_PROVIDER = kind('IdentityProvider', 'cluster', 'idpId');
export const LOGIN_POLICY = kind('LoginPolicy', 'cluster');
export const PASSWORD_COMPLEXITY_POLICY = kind('PasswordComplexityPolicy', 'cluster');
export const LOCKOUT_POLICY = kind('LockoutPolicy', 'cluster');
export const OIDC_APP = kind('OIDCApp', 'namespace', 'appId');
export const MACHINE_USER = kind('MachineUser', 'namespace', 'userId');
export const PROJECT_GRANT = kind('ProjectGrant', 'namespace', 'grantId');
export const USER_GRANT = kind('UserGrant', 'namespace', 'grantId');
export const PROJECT_MEMBER = kind('ProjectMember', 'namespace');
export const APPLICATION_KEY = kind('ApplicationKey', 'namespace');
export const PERSONAL_ACCESS_TOKEN = kind('PersonalAccessToken', 'namespace');

/** What an account with only the role PROJECT_OWNER can serve. */
export const PROJECT_OWNER_KINDS = [OIDC_APP, APPLICATION_KEY, PROJECT_GRANT, USER_GRANT, PROJECT_MEMBER];
export const SECRET_WRITERS = [OIDC_APP, MACHINE_USER, APPLICATION_KEY, PERSONAL_ACCESS_TOKEN];
/** The kinds that give access in a project, and so need its consent. */
export const ACCESS_KINDS = [MACHINE_USER, PROJECT_GRANT, USER_GRANT, PROJECT_MEMBER];
/** The kinds that have a place in a project, and may claim it for their namespace. */
export const PROJECT_USERS = [OIDC_APP, ...ACCESS_KINDS];

/** IDs of an instance, project or organization that may replace the one that a resource is bound to. */
export const BIND_TO = 'authloom.io/bind-to';
/** The domain for whose sake Zitadel may rename users of other organizations. */
export const RENAME_USERS = 'authloom.io/rename-users';
/** On a Secret: which resource wrote which keys, and the ID, hash and instance of the credential in them. */
export const WRITTEN_BY = 'authloom.io/written-by';
