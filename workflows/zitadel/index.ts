import type { Name } from '../../src/api/resource.ts';
import type { State } from '../../src/api/run.ts';
import * as kinds from '../../src/api/zitadel/kinds.ts';
import { reconcile } from '../core/loop.ts';

export const reconcileOrganization = (name: Name): Promise<State> => reconcile(kinds.ORGANIZATION, name);
export const reconcileProject = (name: Name): Promise<State> => reconcile(kinds.PROJECT, name);
export const reconcileIdentityProvider = (name: Name): Promise<State> =>
  reconcile(kinds.IDENTITY_PROVIDER, name);
export const reconcileLoginPolicy = (name: Name): Promise<State> => reconcile(kinds.LOGIN_POLICY, name);
export const reconcilePasswordComplexityPolicy = (name: Name): Promise<State> =>
  reconcile(kinds.PASSWORD_COMPLEXITY_POLICY, name);
export const reconcileLockoutPolicy = (name: Name): Promise<State> => reconcile(kinds.LOCKOUT_POLICY, name);
export const reconcileOIDCApp = (name: Name): Promise<State> => reconcile(kinds.OIDC_APP, name);
export const reconcileMachineUser = (name: Name): Promise<State> => reconcile(kinds.MACHINE_USER, name);
export const reconcileProjectGrant = (name: Name): Promise<State> => reconcile(kinds.PROJECT_GRANT, name);
export const reconcileUserGrant = (name: Name): Promise<State> => reconcile(kinds.USER_GRANT, name);
export const reconcileProjectMember = (name: Name): Promise<State> => reconcile(kinds.PROJECT_MEMBER, name);
export const reconcileApplicationKey = (name: Name): Promise<State> => reconcile(kinds.APPLICATION_KEY, name);
export const reconcilePersonalAccessToken = (name: Name): Promise<State> =>
  reconcile(kinds.PERSONAL_ACCESS_TOKEN, name);
