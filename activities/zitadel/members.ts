import type { Ids } from '../../src/api/zitadel/schema.ts';
import { allPages } from '../../src/clients/zitadel/paging.ts';
import { shows } from '../../src/clients/zitadel/trailing.ts';
import { asSet } from '../../src/plan/zitadel/step.ts';
import type { Session } from './session.ts';

export const PROJECT_OWNER = 'PROJECT_OWNER';

/** A user's administrator roles in a project, from a list that trails: Zitadel has no other read. */
export async function memberRoles(session: Session, { orgId, projectId, userId }: Ids): Promise<string[]> {
  const { management } = session;
  const member = await session.lookUp({
    parent: { orgId, projectId },
    one: async () =>
      (await management.listProjectMembers({ projectId, queries: [{ userIdQuery: { userId } }] }, { orgId }))
        .result[0],
    list: [
      `members of ${projectId}`,
      () =>
        allPages(
          async (query) => (await management.listProjectMembers({ projectId, query }, { orgId })).result,
        ),
    ],
    is: (candidate) => candidate.userId === userId,
  });
  return asSet(member?.roles);
}

/** Adds, changes or (with no roles) removes the member, and waits for that to show. */
export async function setMemberRoles(
  session: Session,
  ids: Ids,
  roles: string[],
  { isNew = false } = {},
): Promise<void> {
  const { management } = session;
  const { orgId, projectId, userId } = ids;
  if (roles.length === 0) await management.removeProjectMember({ projectId, userId }, { orgId });
  else if (isNew) await management.addProjectMember({ projectId, userId, roles }, { orgId });
  else await management.updateProjectMember({ projectId, userId, roles }, { orgId });
  // The write is done, so a read that fails must not make it look refused.
  await shows(async () => (await memberRoles(session, ids)).join() === asSet(roles).join()).catch(
    () => false,
  );
}
