import type { OIDCConfig } from '@zitadel/node/dist/api/generated/zitadel/app.js';
import { MACHINE_KEYS, MEMBERSHIPS, TOKENS, USERS, type Row } from './model.ts';
import { table, type Store } from './store.ts';

export interface Project extends Row {
  orgId: string;
  name: string;
  roles: string[];
  settings: {
    projectRoleAssertion?: boolean;
    authorizationRequired?: boolean;
    projectAccessRequired?: boolean;
  };
}

export interface App extends Row {
  projectId: string;
  name: string;
  clientId: string;
  secretDigest?: string;
  /** As the first version of the API gives it, with the clock skew in seconds. */
  config: Partial<Omit<OIDCConfig, 'clockSkew'>> & { clockSkew: { seconds: number } };
}

export interface Grant extends Row {
  projectId: string;
  roleKeys: string[];
}

/** The first one is Zitadel's own. */
export const PROJECTS = table<Project>('projects');
export const APPS = table<App>('apps');
export const APP_KEYS = table<
  Row & { appId: string; projectId: string; publicKey: string; expiresAt: string }
>('appKeys');
export const PROJECT_GRANTS = table<Grant & { grantedOrgId: string }>('projectGrants');
export const USER_GRANTS = table<Grant & { userId: string; orgId: string }>('userGrants');
export const ORG_DOMAINS = table<{ orgId: string; domain: string }>('orgDomains');
/** The IDs of deleted apps, and of the deleted projects that they went with. */
export const SPENT_IDS = table<string>('spentIds');

export function removeProject(store: Store, id: string): void {
  if (store.remove(APPS, ({ projectId }) => projectId === id)) store.rows(SPENT_IDS).push(id);
  for (const children of [APP_KEYS, PROJECT_GRANTS, USER_GRANTS])
    store.remove<{ projectId: string }>(children, ({ projectId }) => projectId === id);
  store.remove(MEMBERSHIPS, ({ type, aggregateId }) => type === 'Project' && aggregateId === id);
  store.remove(PROJECTS, (project) => project.id === id);
}

export function removeUser(store: Store, id: string): void {
  for (const children of [MACHINE_KEYS, TOKENS, MEMBERSHIPS, USER_GRANTS])
    store.remove<{ userId: string }>(children, ({ userId }) => userId === id);
  store.remove(USERS, (user) => user.id === id);
}
