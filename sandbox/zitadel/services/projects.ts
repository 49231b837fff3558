import { ManagementServiceDefinition } from '@zitadel/node/dist/api/generated/zitadel/management.js';
import { ProjectServiceDefinition } from '@zitadel/node/dist/api/generated/zitadel/project/v2/project_service.js';
import { alreadyExists, failedPrecondition, found, notFound, requireLengths } from '../errors.ts';
import { ACTIVE, matchesText, newRow, sameText } from '../model.ts';
import { detailsOf, paginate, search } from '../paging.ts';
import { may, permit } from '../permissions.ts';
import { implement, type Call, type Method } from '../rpc.ts';
import {
  PROJECT_GRANTS,
  PROJECTS,
  removeProject,
  USER_GRANTS,
  type Project,
  type Role,
} from '../tenant-model.ts';

export const projectWithId = ({ store }: Call, id: string): Project | undefined =>
  store.rows(PROJECTS).find((row) => row.id === id);

/** The first version of the API sees only the projects of the request's organization. */
export function projectInOrg(call: Call, permission: string, projectId: string): Project | undefined {
  permit(call, permission, { projectId });
  const project = projectWithId(call, projectId);
  return project?.orgId === call.orgId ? project : undefined;
}

/** For a write under a project. */
export function parentProject(call: Call, permission: string, projectId: string): Project {
  const project = found(
    projectWithId(call, projectId),
    failedPrecondition('COMMA-VCnwD', 'Project not found'),
  );
  permit(call, permission, { projectId, orgId: project.orgId });
  return project;
}

const shown = ({ id, orgId, name, settings, state = ACTIVE }: Project): Record<string, unknown> => ({
  projectId: id,
  organizationId: orgId,
  name,
  state,
  ...settings,
});

const shownInOrg = ({ id, orgId, name, settings, state = ACTIVE }: Project): Record<string, unknown> => ({
  id,
  details: detailsOf(orgId),
  name,
  state,
  ...settings,
  projectRoleCheck: settings.authorizationRequired,
  hasProjectCheck: settings.projectAccessRequired,
});

function requireFreeName({ store }: Call, { id, orgId }: Pick<Project, 'id' | 'orgId'>, name: string): void {
  requireLengths({ Name: name });
  if (store.rows(PROJECTS).some((row) => row.id !== id && row.orgId === orgId && sameText(row.name, name)))
    throw alreadyExists('V3-DKcYh', 'Project already exists on organization');
}

function addRoles(project: Project, roles: Role[]): void {
  for (const { key, displayName, group } of roles) {
    requireLengths({ RoleKey: key, DisplayName: displayName });
    if (project.roles.some((role) => sameText(role.key, key)))
      throw alreadyExists('V3-DKcYh', 'Role already exists');
    project.roles.push({ key, displayName, group });
  }
}

export const projectMethods: Method[] = [
  ...implement(ProjectServiceDefinition, {
    // Like Zitadel, this does not check that the organization exists.
    createProject({ organizationId: orgId, projectId, name, ...settings }, call) {
      requireLengths({ OrganizationId: orgId });
      permit(call, 'project.create', { orgId });
      const project = { ...newRow(projectId), orgId, name, roles: [], settings };
      if (projectWithId(call, project.id)?.orgId === orgId)
        throw alreadyExists('COMMAND-opamwu', 'Project already exists');
      requireFreeName(call, project, name);
      call.store.rows(PROJECTS).push(project);
      return { projectId: project.id };
    },

    getProject({ projectId }, call) {
      const row = call.store.caughtUp(PROJECTS).find(({ id }) => id === projectId);
      const project = found(row, notFound('QUERY-fk2fs', 'Project not found'));
      permit(call, 'project.read', { projectId, orgId: project.orgId });
      return { project: shown(project) };
    },

    listProjects({ pagination, filters }, call) {
      const grants = call.store.lagging(PROJECT_GRANTS);
      const rows = call.store
        .lagging(PROJECTS)
        .filter(({ id, orgId }) => may(call, 'project.read', { projectId: id, orgId }))
        .filter(({ id, name }) =>
          filters.every(
            ({ projectNameFilter: named, inProjectIdsFilter: among }) =>
              (!named || matchesText(name, named.projectName, named.method)) &&
              (!among || among.ids.includes(id)),
          ),
        )
        .flatMap((project) => [
          shown(project),
          ...grants
            .filter(({ projectId }) => projectId === project.id)
            .map(({ grantedOrgId }) => ({ ...shown(project), grantedOrganizationId: grantedOrgId })),
        ])
        .filter((row: Record<string, unknown>) =>
          filters.every(
            ({ organizationIdFilter: of }) =>
              !of || [row.grantedOrganizationId, row.organizationId].includes(of.organizationId),
          ),
        );
      const { result, ...page } = paginate(rows, pagination);
      return { ...page, projects: result };
    },

    updateProject({ projectId, name, ...settings }, call) {
      const project = found(projectWithId(call, projectId), notFound('COMMAND-3M9sd', 'Project not found'));
      permit(call, 'project.write', { projectId, orgId: project.orgId });
      if (name !== undefined) requireFreeName(call, project, name);
      project.name = name ?? project.name;
      Object.assign(project.settings, JSON.parse(JSON.stringify(settings)));
      return {};
    },

    deleteProject({ projectId }, call) {
      if (projectWithId(call, projectId))
        removeProject(call.store, parentProject(call, 'project.delete', projectId).id);
      return {};
    },

    addProjectRole({ projectId, roleKey: key, displayName, group }, call) {
      addRoles(parentProject(call, 'project.role.write', projectId), [{ key, displayName, group }]);
      return {};
    },

    updateProjectRole({ projectId, roleKey, displayName = '', group }, call) {
      requireLengths({ DisplayName: displayName });
      const role = parentProject(call, 'project.role.write', projectId).roles.find(
        ({ key }) => key === roleKey,
      );
      Object.assign(found(role, notFound('COMMAND-vv8M9', "Role doesn't exist")), { displayName, group });
      return {};
    },

    removeProjectRole({ projectId, roleKey }, call) {
      if (!projectWithId(call, projectId)) return {};
      const project = parentProject(call, 'project.role.delete', projectId);
      project.roles = project.roles.filter(({ key }) => key !== roleKey);
      for (const grant of [...call.store.rows(PROJECT_GRANTS), ...call.store.rows(USER_GRANTS)])
        if (grant.projectId === projectId) grant.roleKeys = grant.roleKeys.filter((role) => role !== roleKey);
      return {};
    },
  }),

  ...implement(ManagementServiceDefinition, {
    getIAM: (_, { store }) => ({ iamProjectId: store.rows(PROJECTS)[0]?.id }),

    getProjectByID({ id }, call) {
      const project = projectInOrg(call, 'project.read', id);
      const errorId = call.store.caughtUp(PROJECTS).some((row) => row.id === id)
        ? 'MANAG-SFf2a'
        : 'QUERY-fk2fs';
      return { project: shownInOrg(found(project, notFound(errorId, 'Project not found'))) };
    },

    listProjects({ query, queries }, call) {
      permit(call, 'project.read');
      const rows = call.store
        .lagging(PROJECTS)
        .filter(({ orgId }) => orgId === call.orgId)
        .filter(({ name }) =>
          queries.every(({ nameQuery: by }) => !by || matchesText(name, by.name, by.method)),
        );
      return search(rows.map(shownInOrg), query);
    },

    bulkAddProjectRoles({ projectId, roles }, call) {
      addRoles(parentProject(call, 'project.role.write', projectId), roles);
      return {};
    },

    listProjectRoles({ projectId, query, queries }, call) {
      const roles = projectInOrg(call, 'project.role.read', projectId)?.roles ?? [];
      return search(
        roles.filter(({ key }) =>
          queries.every(({ keyQuery: by }) => !by || matchesText(key, by.key, by.method)),
        ),
        query,
      );
    },
  }),
];
