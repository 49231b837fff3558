import { Status } from 'nice-grpc';
import { PROJECT } from '../../../src/api/zitadel/kinds.ts';
import type { Project } from '../../../src/api/zitadel/schema.ts';
import { unlessCode } from '../../../src/clients/zitadel/errors.ts';
import {
  planProject,
  projectSettings,
  rolesAfter,
  type FoundProject,
} from '../../../src/plan/zitadel/project.ts';
import { planSet } from '../../../src/plan/zitadel/steps.ts';
import { requireProjectEmpty, requireRolesUnused } from '../contents.ts';
import { rolesOf } from '../in-project.ts';
import { owned } from '../owned.ts';
import { projectsNamed } from '../projects.ts';

export const project = owned<Project, FoundProject>({
  kind: PROJECT,
  idField: 'projectId',
  choosesId: true,
  title: ({ metadata }) => `project ${metadata.name}`,
  wanted: (object, found) => ({
    ...projectSettings(object),
    name: undefined,
    roles: rolesAfter(object, found?.values.roles ?? []),
  }),
  parent: async (session, { orgId }) => ({ orgId: orgId ?? (await session.defaultOrganization()) }),
  // Replacing a project would delete all its apps and grants, so a move is refused in the plan.
  fits: () => true,

  async get(session, { projectId = '' }) {
    const found = await session.project(projectId);
    if (!found) return undefined;
    const {
      organizationId: orgId,
      name,
      projectRoleAssertion,
      authorizationRequired,
      projectAccessRequired,
    } = found;
    const [ids, switches] = [
      { projectId, orgId },
      { projectRoleAssertion, authorizationRequired, projectAccessRequired },
    ];
    return { ids, values: { name, ...switches, roles: await rolesOf(session, ids) } };
  },

  search: async (session, { orgId }, { metadata }) =>
    (await projectsNamed(session, metadata.name)).find((listed) => listed.orgId === orgId),

  plan: async (_session, object, seen) => planProject(object, seen),

  async write({ projects }, { ids: { projectId }, values }, { roles, ...switches }) {
    await projects.updateProject({ ...switches, projectId });
    for (const roleKey of planSet(roles, values.roles).remove)
      await projects.removeProjectRole({ projectId, roleKey });
  },
  requireUnused: (session, object, { ids, values: { roles } }, changes) =>
    changes
      ? requireRolesUnused(session, object, ids, planSet(changes.roles, roles).remove)
      : requireProjectEmpty(session, object, { ids, roles }),

  async create({ projects }, object, { projectId, orgId }) {
    const made = await projects.createProject({
      ...projectSettings(object),
      projectId,
      organizationId: orgId,
    });
    return { ids: { projectId: made.projectId, orgId } };
  },

  delete: ({ projects }, { projectId }) => projects.deleteProject({ projectId }),

  indispensable: async (session, { projectId }) =>
    projectId === (await session.ownProjectOfZitadel()) ? "it holds Zitadel's own console" : undefined,

  steps: {
    async updateProject({ projects }, object, { ids: { projectId } }) {
      await projects.updateProject({ ...projectSettings(object), projectId });
    },
    addProjectRole: ({ projects }, _object, { ids: { projectId }, item: roleKey }) =>
      unlessCode(
        Status.ALREADY_EXISTS,
        projects.addProjectRole({ projectId, roleKey, displayName: roleKey }),
      ),
    async removeProjectRole({ projects }, _object, { ids: { projectId }, item: roleKey }) {
      await projects.removeProjectRole({ projectId, roleKey });
    },
  },
});
