// Resolves everything that a spec names, each by itself, so that one that leads nowhere hides no other.
import { Problem } from '../../src/api/problem.ts';
import { MACHINE_USER, OIDC_APP, ORGANIZATION } from '../../src/api/zitadel/kinds.ts';
import type { Ids, MachineUser, Managed, Organization, Reference } from '../../src/api/zitadel/schema.ts';
import * as plan from '../../src/plan/zitadel/references.ts';
import { rolesOf } from './in-project.ts';
import { projectNamed, projectResource, projectsNamed } from './projects.ts';
import type { Session } from './session.ts';
import { userOf, userWithId } from './users.ts';

type References = Record<string, Reference>;

interface Resolved {
  ids: Ids;
  /** What binds the names from now on. */
  references: References | null;
  problems: Problem[];
}

/** A project that is yet to come has the roles that its resource lists, or else those that it is found with. */
async function requireRolesToCome(session: Session, object: Managed, name: string): Promise<void> {
  const declared = await projectResource(session, name);
  if (!declared || declared.status?.projectId) return;
  const found = declared.spec.roles ? [] : await projectsNamed(session, name);
  const roles = await Promise.all(found.map((project) => rolesOf(session, project)));
  plan.requireRoles(object, declared.spec.roles ?? roles.flat());
}

/** What the name of an Organization resource stands for in this object's spec. */
async function organizationNamed(session: Session, object: Managed, name: string): Promise<Reference> {
  const { ifGone, ...reference } = plan.referenceTo(ORGANIZATION, name, object, {
    bound: plan.boundTo(name, object.status?.references?.organization),
    resource: await session.named(ORGANIZATION, name),
    instanceId: session.instanceId,
  });
  if (ifGone && (await session.isGone({ orgId: reference.id }))) throw ifGone;
  return reference;
}

export async function resolveNames(session: Session, object: Managed): Promise<Resolved> {
  const [spec, { project, organization, user, app }] = [plan.namingOf(object), plan.namesIn(object)];
  const [ids, references, problems]: [Ids, References, Problem[]] = [{}, {}, []];
  async function resolve(name: string | undefined, part: (name: string) => Promise<void>): Promise<void> {
    try {
      if (name) await part(plan.withinLimit(name));
    } catch (error) {
      if (!(error instanceof Problem) || !plan.isUnresolved(error)) throw error;
      problems.push(error);
    }
  }

  await resolve(project, async (name) => {
    const { orgId, ...reference } = await projectNamed(session, object, name);
    [ids.projectId, ids.orgId, references.project] = [reference.id, orgId, reference];
  });
  if (spec.roleKeys && !ids.projectId)
    await resolve(project, (name) => requireRolesToCome(session, object, name));
  await resolve(organization || spec.organizationId || spec.grantedOrgId, async () => {
    if (organization) references.organization = await organizationNamed(session, object, organization);
    const id = references.organization?.id ?? (spec.organizationId || spec.grantedOrgId);
    // Zitadel would accept a deleted one.
    if (await session.isGone({ orgId: id })) throw plan.organizationMissing(id);
    ids[project ? 'grantedOrgId' : 'orgId'] = id;
  });
  await resolve(spec.userEmail || user || spec.userId, async () => {
    ids.userId = await userOf(session, object);
    if (user) references.user = { name: user, id: ids.userId };
  });
  await resolve(app || spec.appId, async (name) => {
    ids.appId = app ? await session.idOf(OIDC_APP, name, object.metadata.namespace) : name;
    if (app) references.app = { name: app, id: ids.appId };
  });
  return { ids, references: Object.keys(references).length > 0 ? references : null, problems };
}

/** Throws a wait for what is not there yet. */
export async function idsNamedBy(session: Session, object: Managed): Promise<Ids> {
  const { ids, problems } = await resolveNames(session, object);
  if (problems[0]) throw problems[0];
  return ids;
}

/** Whether the spec has stopped naming the holder, or the project, of some access. */
export async function isFormer(session: Session, object: Managed, held: Ids): Promise<boolean> {
  const { ids, problems } = await resolveNames(session, object);
  if (problems.length === 0 || !session.ownsInstance) return plan.namesAnother(object, held, ids);
  const { organization, user } = plan.namesIn(object);
  const meant = plan.stillMeant(object, held, {
    project: held.projectId ? await session.project(held.projectId) : undefined,
    organization: held.grantedOrgId ? await session.organization(held.grantedOrgId) : undefined,
    user: held.userId ? await userWithId(session, held.userId) : undefined,
    namedOrganization: await session.named<Organization>(ORGANIZATION, organization),
    namedUser: await session.named<MachineUser>(MACHINE_USER, user, object.metadata.namespace),
  });
  return plan.namesAnother(object, held, { ...meant, ...ids });
}

/** For a deletion: what cannot be found any more holds nothing. */
export const unlessMissing = <T>(reference: Promise<T>, counts = plan.isMissing): Promise<T | undefined> =>
  reference.catch((error: unknown) => {
    if (error instanceof Problem && counts(error)) return undefined;
    throw error;
  });
