// The calls for what a project holds.
import type { App } from '@zitadel/node/dist/api/generated/zitadel/app.js';
import type { Member } from '@zitadel/node/dist/api/generated/zitadel/member.js';
import type { GrantedProject } from '@zitadel/node/dist/api/generated/zitadel/project.js';
import type { UserGrant } from '@zitadel/node/dist/api/generated/zitadel/user.js';
import type { Ids } from '../../src/api/zitadel/schema.ts';
import { listed } from '../../src/clients/zitadel/paging.ts';
import { shows } from '../../src/clients/zitadel/trailing.ts';
import type { Grant } from '../../src/plan/zitadel/access.ts';
import { asSet } from '../../src/plan/zitadel/steps.ts';
import type { Session } from './session.ts';

export const appsOf = ({ management }: Session, { projectId, orgId }: Ids): Promise<App[]> =>
  listed((query) => management.listApps({ projectId, query }, { orgId }));

type AppAddress = { applicationId?: string; projectId?: string };

/** How the second version of the API names an app. */
export const addressOf = ({ appId, projectId }: Ids): AppAddress => ({ applicationId: appId, projectId });

export const appOf = (session: Session, ids: Ids): Promise<App | undefined> =>
  session.lookUp([`apps of ${ids.projectId}`, ids.appId], {
    parent: ids,
    one: async () => (await session.management.getAppByID(ids, ids)).app,
    all: () => appsOf(session, ids),
    is: ({ id }) => id === ids.appId,
  });

export const membersOf = ({ management }: Session, { projectId, orgId }: Ids): Promise<Member[]> =>
  listed((query) => management.listProjectMembers({ projectId, query }, { orgId }));

const fromUserGrant = ({ id: grantId, userId, projectId, orgId, roleKeys, state }: UserGrant): Grant => ({
  title: `the grant to user ${userId}`,
  ids: { grantId, userId, projectId, orgId },
  state,
  values: { roleKeys: asSet(roleKeys) },
});

const fromProjectGrant = ({ projectId, orgId }: Ids, grant: GrantedProject): Grant => ({
  title: `the grant to organization ${grant.grantedOrgName || grant.grantedOrgId}`,
  ids: { grantId: grant.grantId, grantedOrgId: grant.grantedOrgId, projectId, orgId },
  state: grant.state,
  values: { roleKeys: asSet(grant.grantedRoleKeys) },
});

export type GrantType = 'UserGrant' | 'ProjectGrant';

/** Of the user in `ids`, if there is one. */
export async function grantsOf({ management }: Session, type: GrantType, ids: Ids): Promise<Grant[]> {
  const { projectId, userId } = ids;
  if (type === 'ProjectGrant') {
    const grants = await listed((query) => management.listProjectGrants({ projectId, query }, ids));
    return grants.map((grant) => fromProjectGrant(ids, grant));
  }
  const queries = [{ projectIdQuery: { projectId } }, ...(userId ? [{ userIdQuery: { userId } }] : [])];
  return (await listed((query) => management.listUserGrants({ query, queries }, ids))).map(fromUserGrant);
}

export const grantOf = (session: Session, type: GrantType, ids: Ids): Promise<Grant | undefined> =>
  session.lookUp([`${type}s of ${ids.projectId}`, ids.grantId], {
    parent: ids,
    async one() {
      const reply = await session.management[`get${type}ByID`](ids, ids);
      if ('userGrant' in reply) return reply.userGrant && fromUserGrant(reply.userGrant);
      return reply.projectGrant && fromProjectGrant(ids, reply.projectGrant);
    },
    all: () => grantsOf(session, type, { ...ids, userId: undefined }),
    is: (grant) => grant.ids.grantId === ids.grantId,
  });

export async function rolesOf({ management }: Session, { projectId, orgId }: Ids): Promise<string[]> {
  const roles = await listed((query) => management.listProjectRoles({ projectId, query }, { orgId }));
  return roles.map(({ key }) => key);
}

/** A user's administrator roles in a project, from a list that trails: Zitadel has no other read. */
export async function memberRoles(session: Session, ids: Ids): Promise<string[]> {
  const [{ projectId, userId }, { management }] = [ids, session];
  const queries = [{ userIdQuery: { userId } }];
  const member = await session.lookUp([`members of ${projectId}`, userId], {
    parent: ids,
    one: async () => (await management.listProjectMembers({ projectId, queries }, ids)).result[0],
    all: () => membersOf(session, ids),
    is: (candidate) => candidate.userId === userId,
  });
  return asSet(member?.roles);
}

/** Adds, changes or (with no roles) removes the member, and waits for that to show. */
export async function setMemberRoles(
  session: Session,
  ids: Ids,
  roles: string[],
  held?: string[],
): Promise<void> {
  const [{ projectId, userId }, { management }] = [ids, session];
  const areSet = (current?: string[]): boolean => current?.join() === asSet(roles).join();
  if (roles.length === 0) await management.removeProjectMember({ projectId, userId }, ids);
  else if (held?.length === 0) await management.addProjectMember({ projectId, userId, roles }, ids);
  else if (!areSet(held)) await management.updateProjectMember({ projectId, userId, roles }, ids);
  // The write is done, so a read that fails must not make it look refused.
  await shows(async () => areSet(await memberRoles(session, ids))).catch(() => false);
}
