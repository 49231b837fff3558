import type { User } from '@zitadel/node/dist/api/generated/zitadel/user/v2/user.js';
import { Type } from '@zitadel/node/dist/api/generated/zitadel/user/v2/query.js';
import type { Problem } from '../../src/api/problem.ts';
import { MACHINE_USER } from '../../src/api/zitadel/kinds.ts';
import type { Managed } from '../../src/api/zitadel/schema.ts';
import { waitInZitadel } from '../../src/api/zitadel/waits.ts';
import * as read from '../../src/clients/zitadel/in-organization.ts';
import { listed } from '../../src/clients/zitadel/paging.ts';
import { addressee, type Addressee } from '../../src/plan/zitadel/email.ts';
import { namingOf } from '../../src/plan/zitadel/references.ts';
import { workersProject } from './projects.ts';
import { IGNORE_CASE, type Session } from './session.ts';

export const usersWhere = (
  { zitadel }: Session,
  filter: Parameters<typeof read.usersWhere>[1],
): Promise<User[]> => read.usersWhere(zitadel, filter);

/** A sweep sees machine users only. */
export function userWithId(session: Session, userId?: string): Promise<User | undefined> {
  return session.lookUp(['machine users', userId], {
    one: async () => (await session.users.getUserByID({ userId })).user,
    all: () => usersWhere(session, { typeQuery: { type: Type.TYPE_MACHINE } }),
    is: (user) => user.userId === userId,
  });
}

function usersWithEmail(session: Session, email: string): Promise<Addressee[]> {
  const filter = { emailQuery: { emailAddress: email.trim(), method: IGNORE_CASE } };
  return session.shared(`users with ${email}`, async () => {
    if (session.ownsInstance) {
      const result = await usersWhere(session, filter);
      return result.map(({ userId, human }) => ({ userId, verified: !!human?.email?.isVerified }));
    }
    // To a project's owner the instance-wide list is always empty.
    const home = await workersProject(session);
    const result = await listed((query) => session.management.listUsers({ query, queries: [filter] }, home));
    return result.map(({ id, human }) => ({ userId: id, verified: !!human?.email?.isEmailVerified }));
  });
}

/** Undefined if the spec has no address. */
export async function addresseeOf(session: Session, object: Managed): Promise<Addressee | undefined> {
  const { userEmail } = namingOf(object);
  return userEmail ? addressee(object, await usersWithEmail(session, userEmail)) : undefined;
}

export const userMissing = (userId?: string): Problem =>
  waitInZitadel('UserPending', `Zitadel has no user ${userId}. Create it, or correct the reference.`);

export async function requireUser(session: Session, userId?: string): Promise<void> {
  const find = (): Promise<unknown> => session.unlessGone(session.users.getUserByID({ userId }));
  if (session.ownsInstance && !(await session.shared(`user ${userId}`, find))) throw userMissing(userId);
}

export async function userOf(session: Session, object: Managed): Promise<string> {
  const [{ userId = '', userRef }, person] = [namingOf(object), await addresseeOf(session, object)];
  if (person) return person.userId;
  if (userRef) return session.idOf(MACHINE_USER, userRef, object.metadata.namespace);
  if (userId !== object.status?.userId) await requireUser(session, userId);
  return userId;
}
