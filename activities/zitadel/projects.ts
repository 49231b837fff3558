import {
  ProjectFieldName,
  type Project as Row,
  type ProjectSearchFilter,
} from '@zitadel/node/dist/api/generated/zitadel/project/v2/query.js';
import type { DeepPartial } from '@zitadel/node/dist/api/generated/zitadel/project/v2/project_service.js';
import { PROJECT } from '../../src/api/zitadel/kinds.ts';
import type { Ids, Managed, Project, Reference } from '../../src/api/zitadel/schema.ts';
import { allPages, listed } from '../../src/clients/zitadel/paging.ts';
import * as plan from '../../src/plan/zitadel/project-names.ts';
import type { InProject } from '../../src/plan/zitadel/project-names.ts';
import { boundTo, referenceTo } from '../../src/plan/zitadel/references.ts';
import { IGNORE_CASE, type Session } from './session.ts';

export function projectsWhere(
  { projects }: Session,
  filter: DeepPartial<ProjectSearchFilter>,
): Promise<Row[]> {
  const request = { filters: [filter], sortingColumn: ProjectFieldName.PROJECT_FIELD_NAME_ID };
  return allPages(
    (pagination) => projects.listProjects({ ...request, pagination }),
    (reply) => reply.projects,
  );
}

export async function projectsNamed(session: Session, projectName: string): Promise<InProject[]> {
  const rows = await session.shared(`projects named ${projectName}`, () =>
    projectsWhere(session, { projectNameFilter: { projectName, method: IGNORE_CASE } }),
  );
  // A project is listed once more for each of its grants.
  const homes = new Map(rows.map(({ projectId, organizationId }) => [projectId, organizationId]));
  return [...homes].map(([projectId, orgId]) => ({ projectId, orgId }));
}

/** The one project of project-owner mode. An owner from another organization cannot list it, but its memberships name it. */
export function workersProject(session: Session): Promise<InProject> {
  const { project: name = '' } = session.settings;
  return session.shared("the worker's project", async () => {
    const memberships = await listed((query) => session.auth.listMyMemberships({ query }));
    const owned = memberships.flatMap(({ projectId, projectGrantId, displayName, details }) =>
      projectId && !projectGrantId && displayName.toLowerCase() === name.toLowerCase()
        ? [{ projectId, orgId: details?.resourceOwner ?? '' }]
        : [],
    );
    const project = plan.theOnly(name, owned.length > 0 ? owned : await projectsNamed(session, name));
    if (!project) throw plan.projectMissing(name);
    return project;
  });
}

export const projectResource = async (session: Session, name?: string): Promise<Project | undefined> =>
  session.ownsInstance ? session.named<Project>(PROJECT, name) : undefined;

/** The Project resource of a project, by whatever name a spec knows it. */
export async function declarationOf(session: Session, { id, name }: Reference): Promise<Project | undefined> {
  const declares = (project?: Managed): boolean => project?.status?.projectId === id;
  const named = await projectResource(session, name);
  if (declares(named) || !session.ownsInstance) return named;
  const other = (await session.all(PROJECT)).find(declares);
  return other && projectResource(session, other.metadata.name);
}

async function withId(session: Session, projectId: string): Promise<InProject | undefined> {
  const project = session.ownsInstance ? await session.project(projectId) : undefined;
  return project && { projectId, orgId: project.organizationId };
}

/** A project that has no resource. */
async function undeclared(session: Session, object: Managed, name: string): Promise<InProject | undefined> {
  if (!session.ownsInstance) return workersProject(session);
  const byId = /^\d+$/.test(name) ? await withId(session, name) : undefined;
  if (byId) return byId;
  const meant = plan.meantBy(object, await projectsNamed(session, name), await session.defaultOrganization());
  return plan.theOnly(name, await Promise.all(meant.map(({ projectId }) => withId(session, projectId))));
}

/** What this name was resolved to before. */
async function boundBy(session: Session, object: Managed, name: string): Promise<Reference | undefined> {
  const id = session.ownsInstance && plan.unrecordedProject(object);
  if (id) return plan.boundById(name, id, (await session.project(id))?.name);
  return boundTo(name, object.status?.references?.project);
}

type InOrganization = Reference & { orgId: string };

/** What a project's name stands for in this object's spec. */
export async function projectNamed(session: Session, object: Managed, name: string): Promise<InOrganization> {
  if (!session.ownsInstance && name !== session.settings.project)
    throw plan.outOfScope(session.settings, `project ${name}`);
  const bound = await boundBy(session, object, name);
  const resource = await projectResource(session, name);
  const found = resource ? undefined : await undeclared(session, object, name);
  const seen = { bound, resource, found: found?.projectId, instanceId: session.instanceId };
  const { ifGone, ...reference } = referenceTo(PROJECT, name, object, seen);
  const known = ifGone ? undefined : (found ?? resource?.status)?.orgId;
  const orgId = known ?? (await withId(session, reference.id))?.orgId;
  if (!orgId) throw ifGone ?? plan.projectMissing(name);
  return { ...reference, orgId };
}

/** In project-owner mode, what lies in another project is out of reach whatever the account could do. */
export const isInReach = async (session: Session, projectId?: string): Promise<boolean> =>
  session.ownsInstance || !projectId || (await workersProject(session)).projectId === projectId;

export async function confine(session: Session, { projectId }: Ids = {}): Promise<void> {
  if (!(await isInReach(session, projectId)))
    throw plan.outOfScope(session.settings, `project ${projectId}, where this resource has its object`);
}
