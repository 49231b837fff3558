import { stall, wait, type Problem } from '../../src/api/problem.ts';
import { PROJECT } from '../../src/api/zitadel/kinds.ts';
import type { Ids, Managed } from '../../src/api/zitadel/schema.ts';
import type { Reference } from '../../src/api/zitadel/status.ts';
import { allPages } from '../../src/clients/zitadel/paging.ts';
import { isInherited, pinnedId, referenceGone } from '../../src/plan/zitadel/binding.ts';
import { ZITADEL_POLL_MS } from '../../src/plan/zitadel/step.ts';
import { referenced, resourceNamed } from './references.ts';
import { IGNORE_CASE, type Session } from './session.ts';

export type InProject = Required<Pick<Ids, 'projectId' | 'orgId'>>;

export const projectMissing = (project?: string): Problem =>
  wait(
    'ProjectMissing',
    `Zitadel has no project ${project} that the worker's account can see. Create it, or correct the reference.`,
    ZITADEL_POLL_MS,
  );

export const outOfScope = ({ settings }: Pick<Session, 'settings'>, what: string): Problem =>
  stall(
    'OutOfScope',
    `In project-owner mode the worker serves only project ${settings.project}, and not ${what}. Use a worker in iam-owner mode.`,
  );

export async function projectsNamed(session: Session, projectName: string): Promise<InProject[]> {
  const filters = [{ projectNameFilter: { projectName, method: IGNORE_CASE } }];
  const rows = await allPages(
    async (pagination) => (await session.projects.listProjects({ pagination, filters })).projects,
  );
  // A project is listed once more for each of its grants.
  return [
    ...new Map(
      rows.map(({ projectId, organizationId }) => [projectId, { projectId, orgId: organizationId }]),
    ).values(),
  ];
}

function theOnly(name: string, [project, ...others]: InProject[]): InProject | undefined {
  if (others.length === 0) return project;
  const message = `${others.length + 1} organizations have a project named ${name}. Rename the others, or add a Project resource that says which is meant.`;
  throw wait('Ambiguous', message, ZITADEL_POLL_MS);
}

/** The one project of project-owner mode. An owner from another organization cannot list it, but its memberships name it. */
export function workersProject(session: Session): Promise<InProject> {
  const { project: name = '' } = session.settings;
  return session.once("the worker's project", async () => {
    const memberships = await allPages(
      async (query) => (await session.auth.listMyMemberships({ query })).result,
    );
    const owned = memberships.flatMap(({ projectId, projectGrantId, displayName, details }) =>
      projectId && !projectGrantId && displayName.toLowerCase() === name.toLowerCase()
        ? [{ projectId, orgId: details?.resourceOwner ?? '' }]
        : [],
    );
    const project = theOnly(name, owned.length > 0 ? owned : await projectsNamed(session, name));
    if (!project) throw projectMissing(name);
    return project;
  });
}

/** A project in Zitadel may have a name that no resource can. */
export const projectResource = async (session: Session, name: string): Promise<Managed | undefined> =>
  session.ownsInstance && /^[a-z0-9][a-z0-9.-]*$/.test(name)
    ? resourceNamed(session, PROJECT, { name })
    : undefined;

async function withId(session: Session, projectId: string): Promise<InProject | undefined> {
  const project = await session.project(projectId);
  return project && { projectId, orgId: project.organizationId };
}

/**
 * A project that has no resource. Any organization can take a name, and the resource may be yet to come, so a
 * name counts only in the default one, unless the replaced operator has resolved it before.
 */
async function undeclared(session: Session, object: Managed, name: string): Promise<InProject | undefined> {
  if (!session.ownsInstance) return workersProject(session);
  const byId = /^\d+$/.test(name) ? await withId(session, name) : undefined;
  if (byId) return byId;
  const listed = await session.once(`projects named ${name}`, () => projectsNamed(session, name));
  const inherited = isInherited(object) && !object.status?.userId;
  const home = inherited ? undefined : await session.defaultOrganization();
  const meant = listed.filter(({ orgId }) => inherited || orgId === home);
  const live = await Promise.all(meant.map(({ projectId }) => withId(session, projectId)));
  return theOnly(
    name,
    live.filter((project) => project !== undefined),
  );
}

/** What this name was resolved to before. A status without that record still has the project's ID. */
async function boundBy(
  session: Session,
  { status = {} }: Managed,
  name: string,
): Promise<Reference | undefined> {
  const recorded = status.references?.project;
  if (recorded) return recorded.name === name ? recorded : undefined;
  const id = status.ownedProjectId ?? status.projectId;
  if (!id || !session.ownsInstance) return undefined;
  const known = (await session.project(id))?.name ?? name;
  return id === name || known.toLowerCase() === name.toLowerCase() ? { name, id } : undefined;
}

/** What a project's name stands for in this object's spec. */
export async function projectNamed(
  session: Session,
  object: Managed,
  name: string,
): Promise<Reference & { orgId: string }> {
  if (!session.ownsInstance && name !== session.settings.project)
    throw outOfScope(session, `project ${name}`);
  const [bound, resource] = await Promise.all([
    boundBy(session, object, name),
    projectResource(session, name),
  ]);
  const found = resource ? undefined : await undeclared(session, object, name);
  const named = { id: (resource?.status ?? found)?.projectId, uid: resource?.metadata.uid };

  if (bound && pinnedId(object, bound, named)) {
    const project = session.ownsInstance ? await withId(session, bound.id) : undefined;
    if (!project) throw referenceGone('Project', bound, named.id);
    return { ...bound, orgId: project.orgId };
  }
  if (found) return { name, id: found.projectId, orgId: found.orgId };
  if (!resource) {
    const message = `There is no Project resource ${name}, and no project of that name in Zitadel's default organization. Apply the Project, or name the project by its ID.`;
    throw wait('ProjectMissing', message, ZITADEL_POLL_MS);
  }
  const { projectId: id = '', orgId: known } = await referenced(
    session,
    PROJECT,
    { name },
    'projectId',
    bound?.id,
  );
  const orgId = known ?? (await withId(session, id))?.orgId;
  if (!orgId) throw projectMissing(name);
  return { name, id, uid: named.uid, orgId };
}

export async function projectOf(session: Session, object: Managed, name: string): Promise<InProject> {
  const { id: projectId, orgId } = await projectNamed(session, object, name);
  return { projectId, orgId };
}

/** The kinds have two names for this field. */
export function projectNameIn({ spec }: Managed): string | undefined {
  const { project, projectRef } = spec as { project?: string; projectRef?: string };
  return project || projectRef || undefined;
}
