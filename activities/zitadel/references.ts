import type { Kind } from '../../src/api/kind.ts';
import { wait, type Problem } from '../../src/api/problem.ts';
import { describe, type Name } from '../../src/api/resource.ts';
import { ORGANIZATION } from '../../src/api/zitadel/kinds.ts';
import type { Ids, Managed, Status } from '../../src/api/zitadel/schema.ts';
import type { Reference } from '../../src/api/zitadel/status.ts';
import { allPages } from '../../src/clients/zitadel/paging.ts';
import { pinnedId, referenceGone } from '../../src/plan/zitadel/binding.ts';
import { ZITADEL_POLL_MS } from '../../src/plan/zitadel/step.ts';
import type { Session } from './session.ts';

export const resourceNamed = (session: Session, kind: Kind, name: Name): Promise<Managed | undefined> =>
  session.once(describe(kind, name), () => session.kube.get<Managed>(kind, name));

/** The status of a resource that a spec names, once it has its ID. One that is being deleted serves only `bound`. */
export async function referenced(
  session: Session,
  kind: Kind,
  name: Name,
  idField: keyof Ids,
  bound?: string,
): Promise<Status> {
  const { metadata, status = {} } = (await resourceNamed(session, kind, name)) ?? {};
  const leaving = metadata?.deletionTimestamp && (!bound || bound !== status[idField]);
  const isHere = (status.instanceId ?? session.instanceId) === session.instanceId;
  if (status[idField] && isHere && !leaving) return status;
  const cause = leaving ? 'is being deleted' : 'is not in Zitadel yet. See its conditions';
  const state = metadata ? cause : 'does not exist. Create it, or correct the reference';
  throw wait(`${kind.kind}Missing`, `${describe(kind, name)} ${state}.`);
}

/** What the name of an Organization resource stands for in this object's spec. */
export async function organizationNamed(session: Session, object: Managed, name: string): Promise<Reference> {
  const recorded = object.status?.references?.organization;
  const bound = recorded?.name === name ? recorded : undefined;
  const { metadata, status } = (await resourceNamed(session, ORGANIZATION, { name })) ?? {};
  if (bound && pinnedId(object, bound, { id: status?.orgId, uid: metadata?.uid })) {
    if (await session.isGone({ orgId: bound.id })) throw referenceGone('Organization', bound, status?.orgId);
    return bound;
  }
  const { orgId: id = '' } = await referenced(session, ORGANIZATION, { name }, 'orgId', bound?.id);
  return { name, id, uid: metadata?.uid };
}

/** Undefined if neither names one. Zitadel would accept a deleted organization, so it is checked here. */
export async function organizationOf(
  session: Session,
  object: Managed,
  id?: string,
  name?: string,
): Promise<string | undefined> {
  const orgId = name ? (await organizationNamed(session, object, name)).id : id || undefined;
  if (!orgId || !(await session.isGone({ orgId }))) return orgId;
  throw wait(
    'OrganizationMissing',
    `Zitadel has no organization ${orgId}. Create it, or correct the reference.`,
    ZITADEL_POLL_MS,
  );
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
