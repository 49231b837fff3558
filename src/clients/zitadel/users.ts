// The calls for a user that people and machines have in common.
import { Type, UserState, type User } from '@zitadel/node/dist/api/generated/zitadel/user.js';
import { UserServiceDefinition } from '@zitadel/node/dist/api/generated/zitadel/user/v2/user_service.js';
import { unlessUnchanged } from './errors.ts';
import { management, oneOrListed, unlessGoneFrom } from './objects/services.ts';
import { listed } from './paging.ts';
import type { Service, Zitadel } from './zitadel.ts';

export interface UserAt {
  orgId?: string;
  userId?: string;
}

export const users = (zitadel: Zitadel): Service<typeof UserServiceDefinition> =>
  zitadel.service(UserServiceDefinition);

/** Only of that organization. This read does not trail. */
export const userIn = async (zitadel: Zitadel, { orgId, userId: id }: UserAt): Promise<User | undefined> =>
  (await unlessGoneFrom(zitadel, { orgId }, management(zitadel).getUserByID({ id }, { orgId })))?.user;

/** The same, but a sweep sees machine users only. It does not list people, of whom there may be millions. */
export function machineIn(zitadel: Zitadel, at: UserAt): Promise<User | undefined> {
  const [{ orgId }, queries] = [at, [{ typeQuery: { type: Type.TYPE_MACHINE } }]];
  const all = (): Promise<User[]> =>
    listed((query) => management(zitadel).listUsers({ query, queries }, { orgId }));
  return oneOrListed(zitadel, `machines of ${orgId}`, {
    one: () => userIn(zitadel, at),
    all: async () => (await unlessGoneFrom(zitadel, at, all())) ?? [],
    is: ({ id }) => id === at.userId,
  });
}

/** Why the user cannot log in, and the next move. */
export function troubleOf({ state }: User, subject: string): string | undefined {
  if (state === UserState.USER_STATE_LOCKED) return `${subject} is locked. Unlock it in Zitadel.`;
  return state === UserState.USER_STATE_INACTIVE
    ? `${subject} was deactivated. Reactivate it in Zitadel.`
    : undefined;
}

export const renameUser = (zitadel: Zitadel, { orgId, userId }: UserAt, userName = ''): Promise<void> =>
  unlessUnchanged(management(zitadel).updateUserName({ userId, userName: userName.trim() }, { orgId }));

export const deleteUser = (zitadel: Zitadel, { userId }: UserAt): Promise<unknown> =>
  users(zitadel).deleteUser({ userId });
