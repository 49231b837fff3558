// The calls for what a project holds.
import type { App } from '@zitadel/node/dist/api/generated/zitadel/app.js';
import type { GrantedProject } from '@zitadel/node/dist/api/generated/zitadel/project.js';
import type { UserGrant } from '@zitadel/node/dist/api/generated/zitadel/user.js';
import type { Ids } from '../../src/api/zitadel/schema.ts';
import { readApp } from '../../src/clients/zitadel/apps.ts';
import * as read from '../../src/clients/zitadel/in-project.ts';
import { shows } from '../../src/clients/zitadel/trailing.ts';
import type { Grant } from '../../src/plan/zitadel/access.ts';
import { asSet } from '../../src/plan/zitadel/steps.ts';
import type { Session } from './session.ts';

export const appsOf = ({ zitadel }: Session, ids: Ids): Promise<App[]> => read.appsOf(zitadel, ids);

export const appOf = (session: Session, ids: Ids): Promise<App | undefined> =>
  session.lookUp([`apps of ${ids.projectId}`, ids.appId], {
    parent: ids,
    one: () => readApp(session.zitadel, ids),
    all: () => appsOf(session, ids),
    is: ({ id }) => id === ids.appId,
  });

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
export async function grantsOf({ zitadel }: Session, type: GrantType, ids: Ids): Promise<Grant[]> {
  if (type === 'UserGrant') return (await read.userGrantsOf(zitadel, ids)).map(fromUserGrant);
  return (await read.projectGrantsOf(zitadel, ids)).map((grant) => fromProjectGrant(ids, grant));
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

export const rolesOf = async ({ zitadel }: Session, ids: Ids): Promise<string[]> =>
  (await read.rolesOf(zitadel, ids)).map(({ key }) => key);

/** A user's administrator roles in a project, from a list that trails: Zitadel has no other read. */
export async function memberRoles(session: Session, ids: Ids): Promise<string[]> {
  const [{ projectId, userId }, { management }] = [ids, session];
  const queries = [{ userIdQuery: { userId } }];
  const member = await session.lookUp([`members of ${projectId}`, userId], {
    parent: ids,
    one: async () => (await management.listProjectMembers({ projectId, queries }, ids)).result[0],
    all: () => read.membersOf(session.zitadel, ids),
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
