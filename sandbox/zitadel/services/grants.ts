import { ManagementServiceDefinition } from '@zitadel/node/dist/api/generated/zitadel/management.js';
import { alreadyExists, change, failedPrecondition, found, notFound } from '../errors.ts';
import { ACTIVE, newRow } from '../model.ts';
import { search } from '../paging.ts';
import { may, permit } from '../permissions.ts';
import { implement, type Call, type Method } from '../rpc.ts';
import { PROJECT_GRANTS, USER_GRANTS, type Grant, type Project } from '../tenant-model.ts';
import { userWithId } from './machines.ts';
import { liveOrg } from './orgs.ts';
import { projectInOrg } from './projects.ts';

function requireRoles(project: Project | undefined, roleKeys: string[], errorId: string): void {
  const { roles } = found(project, failedPrecondition('COMMAND-m9gsd', 'Project not found'));
  if (!roleKeys.every((key) => roles.includes(key)))
    throw failedPrecondition(errorId, 'Errors.Project.Role.NotFound');
}

function projectGrantOf(
  call: Call,
  permission: string,
  { projectId, grantId }: { projectId: string; grantId: string },
): Grant & { grantedOrgId: string } {
  const project = projectInOrg(call, permission, projectId);
  const grant = call.store
    .caughtUp(PROJECT_GRANTS)
    .find((row) => row.id === grantId && row.projectId === project?.id);
  return found(
    grant,
    notFound(permission.endsWith('read') ? 'QUERY-n98GGs' : 'PROJECT-D8JxR', 'Grant not found'),
  );
}

const shownProjectGrant = (
  call: Call,
  { id, projectId, grantedOrgId, roleKeys, state = ACTIVE }: Grant & { grantedOrgId: string },
): object => ({
  grantId: id,
  projectId,
  grantedOrgId,
  grantedOrgName: liveOrg(call, grantedOrgId)?.name,
  grantedRoleKeys: roleKeys,
  state,
});

function userGrantOf(call: Call, permission: string, grantId: string, errorId: string): Grant {
  const row = call.store
    .caughtUp(USER_GRANTS)
    .find(({ id, orgId }) => id === grantId && orgId === call.orgId);
  const grant = found(row, notFound(errorId, 'User grant not found'));
  permit(call, permission, { projectId: grant.projectId });
  return grant;
}

export const grantMethods: Method[] = implement(ManagementServiceDefinition, {
  addProjectGrant({ projectId, grantedOrgId, roleKeys }, call) {
    requireRoles(projectInOrg(call, 'project.grant.write', projectId), roleKeys, 'COMMAND-6m9gd');
    if (!liveOrg(call, grantedOrgId)) throw failedPrecondition('COMMAND-3m9gg', 'Organisation not found');
    const rows = call.store.rows(PROJECT_GRANTS);
    if (rows.some((row) => row.projectId === projectId && row.grantedOrgId === grantedOrgId))
      throw alreadyExists('V3-DKcYh', 'Project grant already exists');
    const grant = { ...newRow(), projectId, grantedOrgId, roleKeys };
    rows.push(grant);
    return { grantId: grant.id };
  },

  getProjectGrantByID: (request, call) => ({
    projectGrant: shownProjectGrant(call, projectGrantOf(call, 'project.grant.read', request)),
  }),

  listProjectGrants({ projectId, query }, call) {
    const project = projectInOrg(call, 'project.grant.read', projectId);
    const grants = call.store.lagging(PROJECT_GRANTS).filter((row) => row.projectId === project?.id);
    return search(
      grants.map((grant) => shownProjectGrant(call, grant)),
      query,
    );
  },

  updateProjectGrant(request, call) {
    const grant = projectGrantOf(call, 'project.grant.write', request);
    requireRoles(
      projectInOrg(call, 'project.grant.write', grant.projectId),
      request.roleKeys,
      'COMMAND-6m9gd',
    );
    grant.roleKeys = request.roleKeys;
    return {};
  },

  removeProjectGrant(request, call) {
    const grant = projectGrantOf(call, 'project.grant.delete', request);
    call.store.remove(PROJECT_GRANTS, (row) => row === grant);
    return {};
  },

  addUserGrant({ userId, projectId, roleKeys }, call) {
    if (!userWithId(call, userId)) throw failedPrecondition('COMMAND-4f8sg', 'User could not be found');
    requireRoles(projectInOrg(call, 'user.grant.write', projectId), roleKeys, 'COMMAND-mm9F4');
    const rows = call.store.rows(USER_GRANTS);
    if (rows.some((row) => row.projectId === projectId && row.userId === userId))
      throw alreadyExists('V3-DKcYh', 'User grant already exists');
    const grant = { ...newRow(), projectId, userId, orgId: call.orgId, roleKeys, state: ACTIVE };
    rows.push(grant);
    return { userGrantId: grant.id };
  },

  getUserGrantByID: ({ grantId }, call) => ({
    userGrant: userGrantOf(call, 'user.grant.read', grantId, 'QUERY-wIPkA'),
  }),

  listUserGrants({ query, queries }, call) {
    const grants = call.store
      .lagging(USER_GRANTS)
      .filter(({ orgId, projectId }) => orgId === call.orgId && may(call, 'user.grant.read', { projectId }))
      .filter(({ projectId, userId }) =>
        queries.every(
          ({ projectIdQuery: project, userIdQuery: user }) =>
            (!project || project.projectId === projectId) && (!user || user.userId === userId),
        ),
      );
    return search(grants, query);
  },

  updateUserGrant({ grantId, roleKeys }, call) {
    const grant = userGrantOf(call, 'user.grant.write', grantId, 'COMMAND-3M9sd');
    requireRoles(projectInOrg(call, 'user.grant.write', grant.projectId), roleKeys, 'COMMAND-mm9F4');
    change(grant, { roleKeys }, 'COMMAND-Rs8fy');
    return {};
  },

  removeUserGrant({ grantId }, call) {
    const grant = userGrantOf(call, 'user.grant.delete', grantId, 'COMMAND-1My0t');
    call.store.remove(USER_GRANTS, (row) => row === grant);
    return {};
  },
});
