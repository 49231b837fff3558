import type { User } from '@zitadel/node/dist/api/generated/zitadel/user/v2/user.js';
import { Type } from '@zitadel/node/dist/api/generated/zitadel/user/v2/query.js';
import { stall, wait, type Problem } from '../../src/api/problem.ts';
import { MACHINE_USER } from '../../src/api/zitadel/kinds.ts';
import type { Ids, Managed, UserGrant } from '../../src/api/zitadel/schema.ts';
import { allPages } from '../../src/clients/zitadel/paging.ts';
import { condition } from '../../src/plan/conditions.ts';
import { addressee, notVerified, type Addressee } from '../../src/plan/zitadel/email.ts';
import { ZITADEL_POLL_MS, type Facts } from '../../src/plan/zitadel/step.ts';
import { referenced } from './references.ts';
import { IGNORE_CASE, type Session } from './session.ts';

type ForUser = Managed<Pick<UserGrant['spec'], 'userId' | 'userEmail' | 'userRef'>>;

/** A sweep sees machine users only. */
export function userWithId(session: Session, userId?: string): Promise<User | undefined> {
  const queries = [{ typeQuery: { type: Type.TYPE_MACHINE } }];
  return session.lookUp({
    one: async () => (await session.users.getUserByID({ userId })).user,
    list: [
      'machine users',
      () => allPages(async (query) => (await session.users.listUsers({ query, queries })).result),
    ],
    is: (user) => user.userId === userId,
  });
}

function usersWithEmail(session: Session, email: string, orgId?: string): Promise<Addressee[]> {
  const queries = [{ emailQuery: { emailAddress: email.trim(), method: IGNORE_CASE } }];
  return session.once(`users with ${email}`, async () => {
    if (session.ownsInstance) {
      const { result } = await session.users.listUsers({ queries });
      return result.map(({ userId, human }) => ({ userId, verified: !!human?.email?.isVerified }));
    }
    // To a project's owner the instance-wide list is always empty.
    const { result } = await session.management.listUsers({ queries }, { orgId });
    return result.map(({ id, human }) => ({ userId: id, verified: !!human?.email?.isEmailVerified }));
  });
}

export async function userOf(session: Session, object: ForUser, { orgId }: Ids): Promise<string | undefined> {
  const { userId, userEmail, userRef } = object.spec;
  if (userEmail) return addressee(object, userEmail, await usersWithEmail(session, userEmail, orgId)).userId;
  const { namespace } = object.metadata;
  if (userRef)
    return (await referenced(session, MACHINE_USER, { name: userRef, namespace }, 'userId')).userId;
  if (userId) return userId;
  throw stall('InvalidSpec', 'The spec names no user. Set spec.userId, spec.userEmail or spec.userRef.');
}

/** A user who was served on an address that is not verified keeps the roles that they have, and gets no more. */
export async function checkAddress(
  session: Session,
  { spec: { userEmail } }: ForUser,
  { userId, orgId }: Ids,
  { wanted, held }: { wanted: string[]; held?: string[] },
): Promise<Facts> {
  const users = userEmail ? await usersWithEmail(session, userEmail, orgId) : [];
  if (!userEmail || users.some((user) => user.userId === userId && user.verified))
    return { conditions: { EmailUnverified: null } };
  if (!held || wanted.some((role) => !held.includes(role))) throw notVerified(userEmail);
  const message = `User ${userId} has not verified ${userEmail}. If that is the right person, set spec.userId; if not, delete this resource and apply it again.`;
  return { conditions: { EmailUnverified: condition(true, 'NotVerified', message) } };
}

export const userMissing = (userId?: string): Problem =>
  wait('UserPending', `Zitadel has no user ${userId}. Create it, or correct the reference.`, ZITADEL_POLL_MS);

export async function requireUser(session: Session, { userId }: Ids): Promise<void> {
  if (session.ownsInstance && !(await session.unlessGone(session.users.getUserByID({ userId }))))
    throw userMissing(userId);
}
