import { notFound, permissionDenied } from './errors.ts';
import type { Membership } from './model.ts';
import type { Call } from './rpc.ts';

/** The permissions of each role, as far as the methods served here ask for them. */
const ROLES: Record<string, RegExp> = {
  SYSTEM_OWNER: /^system\./,
  SYSTEM_OWNER_VIEWER: /^system\..*\.read$/,
  IAM_OWNER: /^(?!system\.)/,
  IAM_OWNER_VIEWER: /^(?!system\.).*\.read$/,
  IAM_LOGIN_CLIENT: /^(iam|org|project|policy)\.(.*\.)?read$|^user\.(read|write|grant\.)/,
  ORG_OWNER: /^(org\.(?!create)|user\.|project\.(?!app\.delete)|policy\.)/,
  ORG_OWNER_VIEWER: /^(org|user|project|policy)\.(.*\.)?read$/,
  ORG_USER_MANAGER: /^user\.|^(org|policy|project|project\.role)\.read$/,
  PROJECT_OWNER: /^project\.(?!create)|^user\.(read|grant\.)|^policy\.read/,
  PROJECT_OWNER_VIEWER: /^(project|user|policy)\.(.*\.)?read$/,
  PROJECT_OWNER_GLOBAL: /^project\.(?!create|grant)|^user\.grant\.|^policy\.read/,
  PROJECT_OWNER_VIEWER_GLOBAL: /^(project|policy)\.(.*\.)?read$|^user\.grant\.read/,
  PROJECT_GRANT_OWNER: /^(project|project\.grant|user|policy)\.read$|^(project\.grant\.member|user\.grant)\./,
  PROJECT_GRANT_OWNER_VIEWER: /^(project|project\.grant(\.member)?|user(\.grant)?|policy)\.read$/,
};

export const isRole = (role: string): boolean => role in ROLES;

/** Where a permission is needed. The organization defaults to the request's. */
export interface Scope {
  orgId?: string;
  projectId?: string;
}

function applicable(call: Call, { orgId = call.orgId, projectId }: Scope): Membership[] {
  const wanted = { IAM: call.instance.id, Organization: orgId, Project: projectId };
  return call.caller.memberships.filter(
    ({ type, aggregateId, orgId: home = call.orgId }) =>
      type === 'System' || (wanted[type] === aggregateId && home === call.orgId),
  );
}

export const may = (call: Call, permission: string, scope: Scope = {}): boolean =>
  applicable(call, scope).some(({ roles }) => roles.some((role) => ROLES[role]?.test(permission)));

export function permit(call: Call, permission: string, scope: Scope = {}): void {
  if (may(call, permission, scope)) return;
  if (applicable(call, scope).length === 0) throw notFound('AUTHZ-cdgFk', 'membership not found');
  throw permissionDenied('AUTH-5mWD2', 'No matching permissions found');
}
