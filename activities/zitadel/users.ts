import type { User } from '@zitadel/node/dist/api/generated/zitadel/user/v2/user.js';
import { Type } from '@zitadel/node/dist/api/generated/zitadel/user/v2/query.js';
import { allPages } from '../../src/clients/zitadel/paging.ts';
import type { Session } from './session.ts';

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
