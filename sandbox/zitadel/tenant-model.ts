import type { OIDCConfig } from '@zitadel/node/dist/api/generated/zitadel/app.js';
import { MACHINE_KEYS, MEMBERSHIPS, ORGS, TOKENS, USERS, type Org, type Row } from './model.ts';
import { table, type Store } from './store.ts';

export interface Role {
  key: string;
  displayName: string;
  group?: string;
}

export interface Project extends Row {
  orgId: string;
  name: string;
  roles: Role[];
  settings: {
    projectRoleAssertion?: boolean;
    authorizationRequired?: boolean;
    projectAccessRequired?: boolean;
    privateLabelingSetting?: number;
  };
}

export interface App extends Row {
  projectId: string;
  name: string;
  clientId: string;
  secretDigest?: string;
  /** As the first version of the API gives it for an OIDC app. The others use what they have of it. */
  config: Partial<Omit<OIDCConfig, 'clockSkew'>> & { clockSkew?: { seconds: number; nanos?: number } };
  isApi?: boolean;
  saml?: { xml: string; url: string };
}

export interface Grant extends Row {
  projectId: string;
  roleKeys: string[];
}

export type ProjectGrant = Grant & { grantedOrgId: string };
export type UserGrant = Grant & { userId: string; orgId: string; projectGrantId?: string };

export interface OrgDomain {
  orgId: string;
  domain: string;
  isVerified: boolean;
  isPrimary?: boolean;
  validationType?: number;
}

/** The first one is Zitadel's own. */
export const PROJECTS = table<Project>('projects');
export const APPS = table<App>('apps');
export const APP_KEYS = table<
  Row & { appId: string; projectId: string; publicKey: string; expiresAt: string }
>('appKeys');
export const PROJECT_GRANTS = table<ProjectGrant>('projectGrants');
export const USER_GRANTS = table<UserGrant>('userGrants');
export const ORG_DOMAINS = table<OrgDomain>('orgDomains');
/** The values are in base64. */
export const ORG_METADATA = table<{ orgId: string; key: string; value: string }>('orgMetadata');
/** The IDs of deleted apps, and of the deleted projects that they went with. */
export const SPENT_IDS = table<string>('spentIds');

export const liveOrg = ({ store }: { store: Store }, id: string): Org | undefined =>
  store.rows(ORGS).find((org) => org.id === id && !org.removed);

export function removeProjectGrants(store: Store, matches: (grant: ProjectGrant) => boolean): void {
  for (const { id } of store.rows(PROJECT_GRANTS).filter(matches)) {
    store.remove(USER_GRANTS, ({ projectGrantId }) => projectGrantId === id);
    store.remove(MEMBERSHIPS, ({ aggregateId }) => aggregateId === id);
  }
  store.remove(PROJECT_GRANTS, matches);
}

export function removeProject(store: Store, id: string): void {
  removeProjectGrants(store, ({ projectId }) => projectId === id);
  if (store.remove(APPS, ({ projectId }) => projectId === id)) store.rows(SPENT_IDS).push(id);
  for (const children of [APP_KEYS, USER_GRANTS])
    store.remove<{ projectId: string }>(children, ({ projectId }) => projectId === id);
  store.remove(MEMBERSHIPS, ({ type, aggregateId }) => type === 'Project' && aggregateId === id);
  store.remove(PROJECTS, (project) => project.id === id);
}

export function removeUser(store: Store, id: string): void {
  for (const children of [MACHINE_KEYS, TOKENS, MEMBERSHIPS, USER_GRANTS])
    store.remove<{ userId: string }>(children, ({ userId }) => userId === id);
  store.remove(USERS, (user) => user.id === id);
}
