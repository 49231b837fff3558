import { Status } from 'nice-grpc';
import { stall } from '../../../src/api/problem.ts';
import { PROJECT } from '../../../src/api/zitadel/kinds.ts';
import type { Ids, Project } from '../../../src/api/zitadel/schema.ts';
import { unlessCode } from '../../../src/clients/zitadel/errors.ts';
import { planProject, projectSettings, type ProjectSettings } from '../../../src/plan/zitadel/project.ts';
import { owned } from '../owned.ts';
import { organizationOf, projectsNamed, rolesOf } from '../references.ts';
import type { Session } from '../session.ts';

type Found = ProjectSettings & { ids: Ids };

async function get(session: Session, { projectId = '' }: Ids): Promise<Found | undefined> {
  const project = await session.project(projectId);
  return project && { ...project, ids: { projectId, orgId: project.organizationId } };
}

export const project = owned<Project, Found>({
  kind: PROJECT,
  idField: 'projectId',
  choosesId: true,
  title: ({ metadata }) => `project ${metadata.name}`,
  get,
  // Replacing a project would delete all its apps and grants, so a move is refused in the plan.
  fits: () => true,

  async parent(session, { spec }) {
    const named = await organizationOf(session, spec.organizationId, spec.organizationRef);
    return { orgId: named ?? (await session.once('default', () => session.admin.getDefaultOrg({}))).org?.id };
  },

  async search(session, { orgId }, { metadata }) {
    const listed = (await projectsNamed(session, metadata.name)).find(
      (candidate) => candidate.orgId === orgId,
    );
    return listed && get(session, listed);
  },

  async plan(session, object, { parent, found }) {
    const { organizationId, organizationRef } = object.spec;
    if (found && (organizationId || organizationRef) && found.ids.orgId !== parent.orgId) {
      const remedy =
        'Name that one again, or delete this resource, and with it every app of the project, and apply it anew.';
      throw stall(
        'Immutable',
        `The project is in organization ${found.ids.orgId}, and Zitadel cannot move it. ${remedy}`,
      );
    }
    return planProject(object, found && { ...found, roles: await rolesOf(session, found.ids) });
  },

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
