import { createHash } from 'node:crypto';
import { SessionServiceDefinition } from '@zitadel/node/dist/api/generated/zitadel/session/v2/session_service.js';
import { UserServiceDefinition } from '@zitadel/node/dist/api/generated/zitadel/user/v2/user_service.js';
import { failedPrecondition, found, invalidArgument, notFound } from '../errors.ts';
import { newId, sameText, USERS, type User } from '../model.ts';
import { detailsOf } from '../paging.ts';
import { permit } from '../permissions.ts';
import { implement, type Call, type Method } from '../rpc.ts';
import { table, type Store } from '../store.ts';
import { requireComplexity } from './policies.ts';

/** The last row of a user counts. */
const PASSWORDS = table<{ userId: string; hash: string }>('passwords');

const hashOf = (password: string): string => createHash('sha256').update(password).digest('hex');

export function storePassword(store: Store, userId: string, password: string): void {
  requireComplexity(store, store.rows(USERS).find(({ id }) => id === userId)?.orgId, password);
  store.rows(PASSWORDS).push({ userId, hash: hashOf(password) });
}

function checkPassword({ store }: Call, { id }: User, password: string): void {
  const { hash } = found(
    store.rows(PASSWORDS).findLast(({ userId }) => userId === id),
    failedPrecondition('COMMAND-3nJ4t', 'User has not set a password'),
  );
  if (hash !== hashOf(password)) throw invalidArgument('COMMAND-3M0fs', 'Password is invalid');
}

const userNamed = ({ store }: Call, by: { userId?: string; loginName?: string } = {}): User =>
  found(
    store.rows(USERS).find(({ id, username }) => id === by.userId || sameText(username, by.loginName ?? '')),
    notFound('QUERY-Dfbg2', 'User could not be found'),
  );

/** A session is only a check of the password here, and no lockout policy locks anyone. */
export const passwordMethods: Method[] = [
  ...implement(SessionServiceDefinition, {
    createSession({ checks }, call) {
      const user = userNamed(call, checks?.user);
      permit(call, 'session.write');
      if (checks?.password) checkPassword(call, user, checks.password.password);
      return { sessionId: newId(), details: detailsOf(call.instance.id) };
    },
  }),

  ...implement(UserServiceDefinition, {
    setPassword({ userId, newPassword, currentPassword }, call) {
      const user = userNamed(call, { userId });
      if (currentPassword) checkPassword(call, user, currentPassword);
      else permit(call, 'user.write', { orgId: user.orgId });
      storePassword(call.store, userId, newPassword?.password ?? '');
      return { details: detailsOf(user.orgId) };
    },

    unlockUser({ userId }, call) {
      permit(call, 'user.write', { orgId: userNamed(call, { userId }).orgId });
      throw failedPrecondition('COMMAND-olb9vb0oca', 'User is not locked');
    },
  }),
];
