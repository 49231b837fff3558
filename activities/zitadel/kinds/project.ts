import { Status } from 'nice-grpc';
import { PROJECT } from '../../../src/api/zitadel/kinds.ts';
import type { Project } from '../../../src/api/zitadel/schema.ts';
import { unlessCode } from '../../../src/clients/zitadel/errors.ts';
import { combine } from '../../../src/plan/plan.ts';
import * as plan from '../../../src/plan/zitadel/project.ts';
import { planSet } from '../../../src/plan/zitadel/steps.ts';
import { requireProjectEmpty, requireRolesUnused } from '../contents.ts';
import { rolesOf } from '../in-project.ts';
import { owned } from '../owned.ts';
import { observeOrganization } from '../parents.ts';
import { projectsNamed } from '../projects.ts';

export const project = owned<Project, plan.FoundProject>({
  kind: PROJECT,
  choosesId: true,
  title: ({ metadata }) => `project ${metadata.name}`,
  wanted: (object, found) => ({
    ...plan.projectSettings(object),
    name: undefined,
    roles: plan.rolesAfter(object, found?.values.roles ?? []),
  }),
  parent: async (session, { orgId }) => ({ orgId: orgId ?? (await session.defaultOrganization()) }),
  // Replacing a project would delete all its apps and grants, so a move is refused in the plan.
  fits: () => true,

  async get(session, { projectId = '' }) {
    const found = await session.project(projectId);
    if (!found) return undefined;
    const ids = { projectId, orgId: found.organizationId };
    return { ids, state: found.state, values: { ...found, roles: await rolesOf(session, ids) } };
  },

  search: async (session, { orgId }, { metadata }) =>
    (await projectsNamed(session, metadata.name)).find((listed) => listed.orgId === orgId),

  plan: async (session, object, seen) =>
    combine(
      plan.planProject(object, seen),
      await observeOrganization(session, (seen.found?.ids ?? seen.parent).orgId),
    ),

  async write({ projects }, { ids: { projectId }, values }, { roles, ...switches }) {
    await projects.updateProject({ ...switches, projectId });
    for (const roleKey of planSet(roles, values.roles).remove)
      await projects.removeProjectRole({ projectId, roleKey });
  },
  requireUnused: (session, object, { ids, values: { roles } }, changes) =>
    changes
      ? requireRolesUnused(session, object.metadata.name, ids, planSet(changes.roles, roles).remove)
      : requireProjectEmpty(session, object, ids),

  async create({ projects }, object, { projectId, orgId }) {
    const request = { ...plan.projectSettings(object), projectId, organizationId: orgId };
    return { ids: { projectId: (await projects.createProject(request)).projectId, orgId } };
  },

  delete: ({ projects }, { projectId }) => projects.deleteProject({ projectId }),

  indispensable: async (session, { projectId }) =>
    projectId === (await session.ownProjectOfZitadel()) ? "it holds Zitadel's own console" : undefined,

  steps: {
    async updateProject({ projects }, object, { ids: { projectId } }) {
      await projects.updateProject({ ...plan.projectSettings(object), projectId });
    },
    async addProjectRole({ projects }, _object, { ids: { projectId }, item: roleKey }) {
      const role = { projectId, roleKey, displayName: roleKey };
      await unlessCode(Status.ALREADY_EXISTS, projects.addProjectRole(role));
    },
    async removeProjectRole({ projects }, _object, { ids: { projectId }, item: roleKey }) {
      await projects.removeProjectRole({ projectId, roleKey });
    },
  },
});
