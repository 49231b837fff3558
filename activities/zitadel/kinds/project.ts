import { Status } from 'nice-grpc';
import { stall } from '../../../src/api/problem.ts';
import { PROJECT } from '../../../src/api/zitadel/kinds.ts';
import type { Ids, Project } from '../../../src/api/zitadel/schema.ts';
import { unlessCode } from '../../../src/clients/zitadel/errors.ts';
import {
  planProject,
  projectSettings,
  rolesAfter,
  type ProjectSettings,
} from '../../../src/plan/zitadel/project.ts';
import { requireProjectEmpty, requireRolesUnused } from '../contents.ts';
import { owned } from '../owned.ts';
import { projectsNamed } from '../projects.ts';
import { organizationOf, rolesOf } from '../references.ts';
import type { Session } from '../session.ts';

type Found = ProjectSettings & { ids: Ids; roles: string[] };

async function get(session: Session, { projectId = '' }: Ids): Promise<Found | undefined> {
  const project = await session.project(projectId);
  const ids = { projectId, orgId: project?.organizationId };
  return project && { ...project, ids, roles: await rolesOf(session, ids) };
}

const lostRoles = ({ roles }: Found, { roles: kept = roles }: Partial<Found>): string[] =>
  roles.filter((role) => !kept.includes(role));

export const project = owned<Project, Found>({
  kind: PROJECT,
  idField: 'projectId',
  choosesId: true,
  title: ({ metadata }) => `project ${metadata.name}`,
  get,
  // Replacing a project would delete all its apps and grants, so a move is refused in the plan.
  fits: () => true,

  async parent(session, object) {
    const named = await organizationOf(
      session,
      object,
      object.spec.organizationId,
      object.spec.organizationRef,
    );
    return { orgId: named ?? (await session.defaultOrganization()) };
  },

  async search(session, { orgId }, { metadata }) {
    const listed = (await projectsNamed(session, metadata.name)).find(
      (candidate) => candidate.orgId === orgId,
    );
    return listed && get(session, listed);
  },

  async plan(_session, object, { parent, found }) {
    const { organizationId, organizationRef } = object.spec;
    if (found && (organizationId || organizationRef) && found.ids.orgId !== parent.orgId) {
      const remedy = 'Name that one again, or declare another Project and move what this one holds to it.';
      throw stall(
        'Immutable',
        `The project is in organization ${found.ids.orgId}, and Zitadel cannot move it. ${remedy}`,
      );
    }
    return planProject(object, found);
  },

  settings: {
    seen: ({ projectRoleAssertion, authorizationRequired, projectAccessRequired, roles }) => ({
      projectRoleAssertion,
      authorizationRequired,
      projectAccessRequired,
      roles,
    }),
    wanted: (object, { roles }) => ({
      ...projectSettings(object),
      name: undefined,
      roles: rolesAfter(object, roles),
    }),
    async write({ projects }, found, changes) {
      const { projectId } = found.ids;
      const { roles: _roles, ...switches } = changes;
      await projects.updateProject({ ...switches, projectId });
      for (const roleKey of lostRoles(found, changes))
        await projects.removeProjectRole({ projectId, roleKey });
    },
  },
  requireUnused: (session, object, found, changes) =>
    changes
      ? requireRolesUnused(session, object, found.ids, lostRoles(found, changes))
      : requireProjectEmpty(session, object, found),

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
