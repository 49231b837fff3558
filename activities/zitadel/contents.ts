// Reads what an organization or a project holds.
import type { Kind } from '../../src/api/kind.ts';
import { ORGANIZATION, PROJECT } from '../../src/api/zitadel/kinds.ts';
import { definitions, type Ids, type Managed, type Project } from '../../src/api/zitadel/schema.ts';
import { usersWhere } from '../../src/clients/zitadel/in-organization.ts';
import { membersOf } from '../../src/clients/zitadel/in-project.ts';
import { listed } from '../../src/clients/zitadel/paging.ts';
import type { Grant } from '../../src/plan/zitadel/access.ts';
import * as plan from '../../src/plan/zitadel/contents.ts';
import { appsOf, grantsOf, rolesOf } from './in-project.ts';
import { projectsWhere } from './projects.ts';
import type { Session } from './session.ts';

type IsInside = (status: Ids & { ownedProjectId?: string }) => boolean;

/** The resources of other kinds whose status puts them in it. */
async function declaredIn(session: Session, parent: Kind, isInside: IsInside): Promise<Managed[]> {
  const kinds = definitions.map(({ kind }) => kind).filter((kind) => kind !== parent);
  const lists = kinds.map(async (kind) => {
    const inside = (await session.all(kind)).filter(({ status }) => status && isInside(status));
    // All must go, so it is enough to be woken by one.
    const current = inside[0] && (await session.kube.get<Managed>(kind, inside[0].metadata));
    return inside.slice(current ? 0 : 1);
  });
  return (await Promise.all(lists)).flat();
}

const grantsIn = async (session: Session, ids: Ids): Promise<Grant[]> => [
  ...(await grantsOf(session, 'UserGrant', ids)),
  ...(await grantsOf(session, 'ProjectGrant', ids)),
];

export async function requireProjectEmpty(session: Session, project: Project, ids: Ids): Promise<void> {
  const declared = await declaredIn(session, PROJECT, ({ projectId, ownedProjectId }) =>
    [projectId, ownedProjectId].includes(ids.projectId),
  );
  const contents = plan.projectContents(project, {
    apps: await appsOf(session, ids),
    members: await membersOf(session.zitadel, ids),
    grants: await grantsIn(session, ids),
    roles: await rolesOf(session, ids),
    self: await session.self(),
  });
  plan.requireEmpty(`the project ${project.metadata.name}`, contents, declared);
}

export async function requireRolesUnused(
  session: Session,
  name: string,
  ids: Ids,
  roles: string[],
): Promise<void> {
  const using = plan.grantsWith(roles, roles.length > 0 ? await grantsIn(session, ids) : []);
  if (using.length === 0) return;
  const declared = await declaredIn(session, PROJECT, ({ grantId }) =>
    using.some((grant) => grant.ids?.grantId === grantId),
  );
  plan.requireEmpty(`the project ${name}`, using, declared);
}

export async function requireOrganizationEmpty(session: Session, name: string, ids: Ids): Promise<void> {
  const declared = await declaredIn(session, ORGANIZATION, ({ orgId, grantedOrgId }) =>
    [orgId, grantedOrgId].includes(ids.orgId),
  );
  const within = { organizationId: ids.orgId };
  const contents = plan.organizationContents(ids, {
    users: await usersWhere(session.zitadel, { organizationIdQuery: within }),
    // Its own, and those that are granted to it.
    projects: await projectsWhere(session, { organizationIdFilter: within }),
    providers: await listed((query) => session.management.listProviders({ query }, ids)),
  });
  plan.requireEmpty(`the organization ${name}`, contents, declared);
}
