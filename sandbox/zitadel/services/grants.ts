import { ManagementServiceDefinition } from '@zitadel/node/dist/api/generated/zitadel/management.js';
import { alreadyExists, change, failedPrecondition, found, notFound } from '../errors.ts';
import { ACTIVE, newRow, USERS } from '../model.ts';
import { search } from '../paging.ts';
import { may, permit } from '../permissions.ts';
import { implement, type Call, type Method } from '../rpc.ts';
import {
  liveOrg,
  PROJECT_GRANTS,
  removeProjectGrants,
  USER_GRANTS,
  type Project,
  type ProjectGrant,
  type UserGrant,
} from '../tenant-model.ts';
import { projectInOrg, projectWithId } from './projects.ts';

function requireAmong(roles: string[], roleKeys: string[], errorId: string): void {
  if (!roleKeys.every((key) => roles.includes(key)))
    throw failedPrecondition(errorId, 'Errors.Project.Role.NotFound');
}

const rolesOf = (project?: Project): string[] =>
  found(project, failedPrecondition('COMMAND-m9gsd', 'Project not found')).roles.map(({ key }) => key);

function projectGrantOf(
  call: Call,
  permission: string,
  { projectId, grantId }: { projectId: string; grantId: string },
): ProjectGrant {
  const project = projectInOrg(call, permission, projectId);
  const grant = call.store
    .rows(PROJECT_GRANTS)
    .find((row) => row.id === grantId && row.projectId === project?.id);
  return found(grant, notFound('PROJECT-D8JxR', 'Grant not found'));
}

const shownProjectGrant = (
  call: Call,
  { id, projectId, grantedOrgId, roleKeys, state = ACTIVE }: ProjectGrant,
): object => ({
  grantId: id,
  projectId,
  projectName: projectWithId(call, projectId)?.name,
  projectOwnerId: projectWithId(call, projectId)?.orgId,
  grantedOrgId,
  grantedOrgName: liveOrg(call, grantedOrgId)?.name,
  grantedRoleKeys: roleKeys,
  state,
});

function userGrantOf(call: Call, permission: string, grantId: string, errorId: string): UserGrant {
  const row = call.store
    .caughtUp(USER_GRANTS)
    .find(({ id, orgId }) => id === grantId && orgId === call.orgId);
  const grant = found(row, notFound(errorId, 'User grant not found'));
  permit(call, permission, { projectId: grant.projectGrantId ?? grant.projectId });
  return grant;
}

/** Checks that the request's organization may give these roles. Gives the grant by which it may, if the project is another's. */
function authorize(
  call: Call,
  { projectId, projectGrantId, roleKeys }: Pick<UserGrant, 'projectId' | 'projectGrantId' | 'roleKeys'>,
): string | undefined {
  const grant = call.store
    .rows(PROJECT_GRANTS)
    .find((row) => row.projectId === projectId && row.grantedOrgId === call.orgId);
  if (projectGrantId && projectGrantId !== grant?.id)
    throw failedPrecondition('COMMAND-4m9ff', 'Project grant not found');
  if (grant) permit(call, 'user.grant.write', { projectId: grant.id });
  requireAmong(
    grant?.roleKeys ?? rolesOf(projectInOrg(call, 'user.grant.write', projectId)),
    roleKeys,
    'COMMAND-mm9F4',
  );
  return grant?.id;
}

export const grantMethods: Method[] = implement(ManagementServiceDefinition, {
  addProjectGrant({ projectId, grantedOrgId, roleKeys }, call) {
    requireAmong(rolesOf(projectInOrg(call, 'project.grant.write', projectId)), roleKeys, 'COMMAND-6m9gd');
    if (!liveOrg(call, grantedOrgId)) throw failedPrecondition('COMMAND-3m9gg', 'Organisation not found');
    const rows = call.store.rows(PROJECT_GRANTS);
    if (rows.some((row) => row.projectId === projectId && row.grantedOrgId === grantedOrgId))
      throw alreadyExists('V3-DKcYh', 'Project grant already exists');
    const grant = { ...newRow(), projectId, grantedOrgId, roleKeys };
    rows.push(grant);
    return { grantId: grant.id };
  },

  getProjectGrantByID({ projectId, grantId }, call) {
    if (!may(call, 'project.grant.read', { projectId: grantId }))
      permit(call, 'project.grant.read', { projectId });
    const row = call.store.caughtUp(PROJECT_GRANTS).find(({ id }) => id === grantId);
    const grant = found(row, notFound('QUERY-n98GGs', 'Grant not found'));
    if (![grant.grantedOrgId, projectWithId(call, grant.projectId)?.orgId].includes(call.orgId))
      throw notFound('MANAG-d3g31', 'Errors.ProjectGrant.NotFound');
    return { projectGrant: shownProjectGrant(call, grant) };
  },

  listGrantedProjects({ query }, call) {
    permit(call, 'project.read');
    const grants = call.store.lagging(PROJECT_GRANTS).filter((row) => row.grantedOrgId === call.orgId);
    return search(
      grants.map((grant) => shownProjectGrant(call, grant)),
      query,
    );
  },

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
    requireAmong(rolesOf(projectWithId(call, grant.projectId)), request.roleKeys, 'COMMAND-6m9gd');
    grant.roleKeys = request.roleKeys;
    for (const given of call.store.rows(USER_GRANTS).filter((row) => row.projectGrantId === grant.id))
      given.roleKeys = given.roleKeys.filter((key) => grant.roleKeys.includes(key));
    return {};
  },

  removeProjectGrant(request, call) {
    const grant = projectGrantOf(call, 'project.grant.delete', request);
    removeProjectGrants(call.store, (row) => row === grant);
    return {};
  },

  addUserGrant(request, call) {
    const { userId, projectId, roleKeys } = request;
    if (!call.store.rows(USERS).some(({ id }) => id === userId))
      throw failedPrecondition('COMMAND-4f8sg', 'User could not be found');
    const projectGrantId = authorize(call, request);
    const rows = call.store.rows(USER_GRANTS);
    if (rows.some((row) => row.projectId === projectId && row.userId === userId && row.orgId === call.orgId))
      throw alreadyExists('V3-DKcYh', 'User grant already exists');
    const grant = {
      ...newRow(),
      projectId,
      projectGrantId,
      userId,
      orgId: call.orgId,
      roleKeys,
      state: ACTIVE,
    };
    rows.push(grant);
    return { userGrantId: grant.id };
  },

  getUserGrantByID: ({ grantId }, call) => ({
    userGrant: userGrantOf(call, 'user.grant.read', grantId, 'QUERY-wIPkA'),
  }),

  listUserGrants({ query, queries }, call) {
    const grants = call.store
      .lagging(USER_GRANTS)
      .filter(
        ({ orgId, projectId, projectGrantId }) =>
          orgId === call.orgId && may(call, 'user.grant.read', { projectId: projectGrantId ?? projectId }),
      )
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
    authorize(call, { ...grant, roleKeys });
    change(grant, { roleKeys }, 'COMMAND-Rs8fy');
    return {};
  },

  removeUserGrant({ grantId }, call) {
    const grant = userGrantOf(call, 'user.grant.delete', grantId, 'COMMAND-1My0t');
    call.store.remove(USER_GRANTS, (row) => row === grant);
    return {};
  },
});
