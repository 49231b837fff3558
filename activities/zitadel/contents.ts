import type { Kind } from '../../src/api/kind.ts';
import {
  definitions,
  type Ids,
  type Managed,
  type Organization,
  type Project,
} from '../../src/api/zitadel/schema.ts';
import { ORGANIZATION, PROJECT } from '../../src/api/zitadel/kinds.ts';
import { allPages, listed } from '../../src/clients/zitadel/paging.ts';
import { requireEmpty, type Content } from '../../src/plan/zitadel/contents.ts';
import { appsOf, membersOf, projectGrantsOf, userGrantsOf } from './in-project.ts';
import type { Session } from './session.ts';

const OF_ORGANIZATION = 2;

/** The resources of other kinds whose status puts them in it. */
async function declaredIn(
  session: Session,
  parent: Kind,
  isInside: (status: NonNullable<Managed['status']>) => boolean,
): Promise<Managed[]> {
  const kinds = definitions.map(({ kind }) => kind).filter((kind) => kind !== parent);
  const lists = kinds.map(async (kind) => {
    const inside = (await session.all(kind)).filter(({ status }) => status && isInside(status));
    // All must go, so it is enough to be woken by one.
    const current = inside[0] && (await session.kube.get<Managed>(kind, inside[0].metadata));
    return inside.slice(current ? 0 : 1);
  });
  return (await Promise.all(lists)).flat();
}

async function grantsIn(session: Session, ids: Ids): Promise<(Content & { roles: string[] })[]> {
  return [
    ...(await userGrantsOf(session, ids)).map(({ id, userId, roleKeys }) => ({
      title: `the grant to user ${userId}`,
      ids: { grantId: id },
      roles: roleKeys,
    })),
    ...(await projectGrantsOf(session, ids)).map(
      ({ grantId, grantedOrgId, grantedOrgName, grantedRoleKeys }) => ({
        title: `the grant to organization ${grantedOrgName || grantedOrgId}`,
        ids: { grantId },
        roles: grantedRoleKeys,
      }),
    ),
  ];
}

export async function requireProjectEmpty(
  session: Session,
  { metadata, spec, status }: Project,
  { ids, roles }: { ids: Ids; roles: string[] },
): Promise<void> {
  const { projectId } = ids;
  const declared = await declaredIn(session, PROJECT, (child) =>
    [child.projectId, child.ownedProjectId].includes(projectId),
  );
  const [apps, members] = [await appsOf(session, ids), await membersOf(session, ids)];
  // Zitadel may make whoever creates a project its owner.
  const { userId: self } = await session.self();
  const ownRoles = new Set([...(spec.roles ?? []), ...(status?.roles ?? [])]);
  const contents = [
    ...apps.map(({ id, name }) => ({ title: `app ${name}`, ids: { appId: id } })),
    ...(await grantsIn(session, ids)),
    ...members
      .filter(({ userId }) => userId !== self)
      .map(({ userId }) => ({ title: `the membership of user ${userId}`, ids: { userId } })),
    ...roles.filter((role) => !ownRoles.has(role)).map((role) => ({ title: `role ${role}` })),
  ];
  requireEmpty(`the project ${metadata.name}`, contents, declared);
}

/** Removing a role also takes it from every grant. */
export async function requireRolesUnused(
  session: Session,
  { metadata }: Project,
  ids: Ids,
  roles: string[],
): Promise<void> {
  const grants = roles.length > 0 ? await grantsIn(session, ids) : [];
  const using = grants.filter((grant) => grant.roles.some((role) => roles.includes(role)));
  if (using.length === 0) return;
  const declared = await declaredIn(session, PROJECT, ({ grantId }) =>
    using.some((grant) => grant.ids?.grantId === grantId),
  );
  requireEmpty(`the project ${metadata.name}`, using, declared);
}

export async function requireOrganizationEmpty(
  session: Session,
  { spec }: Organization,
  { orgId }: Ids,
): Promise<void> {
  const declared = await declaredIn(session, ORGANIZATION, (child) =>
    [child.orgId, child.grantedOrgId].includes(orgId),
  );
  const queries = [{ organizationIdQuery: { organizationId: orgId } }];
  const users = await listed((query) => session.users.listUsers({ query, queries }));
  const projects = await allPages(
    async (pagination) => (await session.projects.listProjects({ pagination })).projects,
  );
  const providers = await listed((query) => session.management.listProviders({ query }, { orgId }));
  const contents = [
    ...users.map(({ userId, username }) => ({ title: `user ${username}`, ids: { userId } })),
    ...projects
      .filter(({ organizationId }) => organizationId === orgId)
      .map(({ projectId, name }) => ({ title: `project ${name}`, ids: { projectId } })),
    ...projects
      .filter(({ grantedOrganizationId }) => grantedOrganizationId === orgId)
      .map(({ projectId, name }) => ({
        title: `the grant of project ${name}`,
        ids: { projectId, grantedOrgId: orgId },
      })),
    ...providers
      .filter(({ owner }) => owner === OF_ORGANIZATION)
      .map(({ name }) => ({ title: `identity provider ${name}` })),
  ];
  requireEmpty(`the organization ${spec.displayName}`, contents, declared);
}
