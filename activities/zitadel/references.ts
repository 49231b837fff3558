import type { Kind } from '../../src/api/kind.ts';
import { stall, wait, type Problem } from '../../src/api/problem.ts';
import { describe, type Name } from '../../src/api/resource.ts';
import { MACHINE_USER, ORGANIZATION, PROJECT } from '../../src/api/zitadel/kinds.ts';
import type { Ids, Managed, Status, UserGrant } from '../../src/api/zitadel/schema.ts';
import { allPages } from '../../src/clients/zitadel/paging.ts';
import { distinct } from '../../src/plan/zitadel/step.ts';
import { IGNORE_CASE, type Session } from './session.ts';

// What is made in Zitadel by hand wakes nobody.
export const ZITADEL_POLL_MS = 15_000;

export type InProject = Required<Pick<Ids, 'projectId' | 'orgId'>>;

const resourceNamed = (session: Session, kind: Kind, name: Name): Promise<Managed | undefined> =>
  session.once(describe(kind, name), () => session.kube.get<Managed>(kind, name));

/** The status of a resource that a spec names, once it has its ID. */
export async function referenced(
  session: Session,
  kind: Kind,
  name: Name,
  idField: keyof Ids,
): Promise<Status> {
  const { metadata, status } = (await resourceNamed(session, kind, name)) ?? {};
  if (status?.[idField] && !metadata?.deletionTimestamp) return status;
  const cause = metadata?.deletionTimestamp
    ? 'is being deleted'
    : 'is not in Zitadel yet. See its conditions';
  const state = metadata ? cause : 'does not exist. Create it, or correct the reference';
  throw wait(`${kind.kind}Missing`, `${describe(kind, name)} ${state}.`);
}

/** Undefined if neither names one. Zitadel would accept a deleted organization, so it is checked here. */
export async function organizationOf(
  session: Session,
  id?: string,
  name?: string,
): Promise<string | undefined> {
  const orgId = name ? (await referenced(session, ORGANIZATION, { name }, 'orgId')).orgId : id || undefined;
  if (!orgId || !(await session.isGone({ orgId }))) return orgId;
  throw wait(
    'OrganizationMissing',
    `Zitadel has no organization ${orgId}. Create it, or correct the reference.`,
    ZITADEL_POLL_MS,
  );
}

export const projectMissing = (project?: string): Problem =>
  wait(
    'ProjectMissing',
    `Zitadel has no project ${project} that the worker's account can see. Create it, or correct the reference.`,
    ZITADEL_POLL_MS,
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

/** An owner from another organization cannot list projects, but its memberships name them. */
async function projectsOwned(session: Session, name: string): Promise<InProject[]> {
  const memberships = await allPages(
    async (query) => (await session.auth.listMyMemberships({ query })).result,
  );
  return memberships.flatMap(({ projectId, projectGrantId, displayName, details }) =>
    projectId && !projectGrantId && displayName.toLowerCase() === name.toLowerCase()
      ? [{ projectId, orgId: details?.resourceOwner ?? '' }]
      : [],
  );
}

async function findProject(session: Session, name: string): Promise<InProject> {
  // A project in Zitadel may have a name that no resource can.
  if (
    session.ownsInstance &&
    /^[a-z0-9][a-z0-9.-]*$/.test(name) &&
    (await resourceNamed(session, PROJECT, { name }))
  ) {
    const { projectId = '', orgId: known } = await referenced(session, PROJECT, { name }, 'projectId');
    const orgId = known ?? (await session.project(projectId))?.organizationId;
    if (!orgId) throw projectMissing(name);
    return { projectId, orgId };
  }
  const owned = session.ownsInstance ? [] : await projectsOwned(session, name);
  const listed = owned.length > 0 ? owned : await projectsNamed(session, name);
  const gone = await Promise.all(listed.map((project) => session.isGone(project)));
  const [project, ...others] = listed.filter((_, at) => !gone[at]);
  if (!project) throw projectMissing(name);
  if (others.length === 0) return project;
  const message = `${others.length + 1} organizations have a project named ${name}. Rename the others, or add a Project resource that says which is meant.`;
  throw wait('Ambiguous', message, ZITADEL_POLL_MS);
}

export const outOfScope = ({ settings }: Pick<Session, 'settings'>, what: string): Problem =>
  stall(
    'OutOfScope',
    `In project-owner mode the worker serves only project ${settings.project}, and not ${what}. Use a worker in iam-owner mode.`,
  );

export async function projectOf(session: Session, name: string): Promise<InProject> {
  if (!session.ownsInstance && name !== session.settings.project)
    throw outOfScope(session, `project ${name}`);
  return session.once(`project named ${name}`, () => findProject(session, name));
}

/** Waits for roles that the project does not have. */
export async function requireRoles(session: Session, project: Ids, wanted: string[]): Promise<void> {
  const roles = wanted.length > 0 ? await rolesOf(session, project) : [];
  const missing = wanted.filter((role) => !roles.includes(role));
  if (missing.length === 0) return;
  throw wait(
    'RoleMissing',
    `Project ${project.projectId} has no role ${missing.join(', ')}. Add it there, or correct spec.roleKeys.`,
    ZITADEL_POLL_MS,
  );
}

export async function rolesOf(session: Session, { projectId, orgId }: Ids): Promise<string[]> {
  const roles = await allPages(
    async (query) => (await session.management.listProjectRoles({ projectId, query }, { orgId })).result,
  );
  return roles.map(({ key }) => key);
}

async function usersWithEmail(session: Session, emailAddress: string, orgId?: string): Promise<string[]> {
  const queries = [{ emailQuery: { emailAddress, method: IGNORE_CASE } }];
  // To a project's owner the instance-wide list is always empty.
  if (!session.ownsInstance)
    return (await session.management.listUsers({ queries }, { orgId })).result.map(({ id }) => id);
  return (await session.users.listUsers({ queries })).result.map(({ userId }) => userId);
}

export async function userOf(
  session: Session,
  { metadata: { namespace }, spec }: Managed<Pick<UserGrant['spec'], 'userId' | 'userEmail' | 'userRef'>>,
  project: Ids,
): Promise<string | undefined> {
  const { userId, userEmail, userRef } = spec;
  if (userEmail) {
    const [id, ...others] = distinct(await usersWithEmail(session, userEmail.trim(), project.orgId));
    if (!id) throw wait('UserPending', `No user has the email address ${userEmail} yet.`, ZITADEL_POLL_MS);
    if (others.length === 0) return id;
    throw wait(
      'Ambiguous',
      `${others.length + 1} users have the email address ${userEmail}. Use spec.userId instead.`,
      ZITADEL_POLL_MS,
    );
  }
  if (userRef)
    return (await referenced(session, MACHINE_USER, { name: userRef, namespace }, 'userId')).userId;
  if (userId) return userId;
  throw stall('InvalidSpec', 'The spec names no user. Set spec.userId, spec.userEmail or spec.userRef.');
}

export const userMissing = (userId?: string): Problem =>
  wait('UserPending', `Zitadel has no user ${userId}. Create it, or correct the reference.`, ZITADEL_POLL_MS);

export async function requireUser(session: Session, { userId }: Ids): Promise<void> {
  if (session.ownsInstance && !(await session.unlessGone(session.users.getUserByID({ userId }))))
    throw userMissing(userId);
}

/** For a deletion: what cannot be found any more holds nothing. */
export async function unlessMissing<T>(reference: Promise<T>): Promise<T | undefined> {
  try {
    return await reference;
  } catch (error) {
    const { reason } = error as Partial<Problem>;
    if (/^(Organization|Project|MachineUser|OIDCApp|App)Missing$|^UserPending$/.test(reason ?? ''))
      return undefined;
    throw error;
  }
}
