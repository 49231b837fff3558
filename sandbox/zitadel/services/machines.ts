import { ManagementServiceDefinition } from '@zitadel/node/dist/api/generated/zitadel/management.js';
import type { User as UserMessage } from '@zitadel/node/dist/api/generated/zitadel/user/v2/user.js';
import {
  UserServiceDefinition,
  type DeepPartial,
} from '@zitadel/node/dist/api/generated/zitadel/user/v2/user_service.js';
import {
  alreadyExists,
  change,
  failedPrecondition,
  found,
  invalidArgument,
  notFound,
  requireLengths,
} from '../errors.ts';
import {
  hasPassed,
  issueMachineKey,
  MACHINE_KEYS,
  matchesText,
  newRow,
  sameText,
  stateOf,
  TOKENS,
  USERS,
  type User,
} from '../model.ts';
import { detailsOf, paginate, search } from '../paging.ts';
import { may, permit } from '../permissions.ts';
import { implement, type Call, type Method } from '../rpc.ts';
import type { Table } from '../store.ts';
import { removeUser } from '../tenant-model.ts';

const MACHINE = 2;

export function futureExpiry(date = new Date(0)): string {
  if (hasPassed(date.toISOString())) throw invalidArgument('DOMAIN-dv3t5', 'Errors.AuthNKey.ExpireBeforeNow');
  return date.toISOString();
}

export const userWithId = ({ store }: Call, id: string): User | undefined =>
  store.rows(USERS).find((user) => user.id === id);

function userInOrg(call: Call, id: string, errorId: string): User {
  permit(call, 'user.write');
  const user = userWithId(call, id);
  return found(user?.orgId === call.orgId ? user : undefined, notFound(errorId, 'User could not be found'));
}

function requireFreeName({ store }: Call, username: string, self?: User): void {
  requireLengths({ UserName: username });
  if (store.rows(USERS).some((user) => user !== self && sameText(user.username, username)))
    throw alreadyExists('V3-DKcYh', 'User already exists');
}

const shown = (user: User): DeepPartial<UserMessage> => ({
  userId: user.id,
  details: detailsOf(user.orgId, user),
  state: stateOf(user),
  username: user.username,
  loginNames: [user.username],
  machine: user.machine,
  human: user.human && {
    profile: user.human,
    email: { email: user.human.email, isVerified: user.human.verified },
  },
});

function credentialOf(
  call: Call,
  from: Table<{ id: string; userId: string; expiresAt: string }>,
  ids: { userId: string; id: string },
  errorId: string,
): { id: string; expirationDate: Date } {
  permit(call, 'user.read');
  const row = call.store.caughtUp(from).find(({ id, userId }) => id === ids.id && userId === ids.userId);
  const { id, expiresAt } = found(
    userWithId(call, ids.userId)?.orgId === call.orgId ? row : undefined,
    notFound(errorId, 'Not found'),
  );
  return { id, expirationDate: new Date(expiresAt) };
}

export const machineMethods: Method[] = [
  ...implement(ManagementServiceDefinition, {
    addMachineUser({ userId, userName, ...machine }, call) {
      permit(call, 'user.write');
      requireLengths({ Name: machine.name });
      if (userId && userWithId(call, userId)?.orgId === call.orgId)
        throw failedPrecondition('COMMAND-k2una', 'User already exists');
      requireFreeName(call, userName);
      const user = { ...newRow(userId), orgId: call.orgId, username: userName, machine };
      call.store.rows(USERS).push(user);
      return { userId: user.id };
    },

    updateMachine({ userId, ...settings }, call) {
      const { machine } = userInOrg(call, userId, 'COMMAND-5M0od');
      change(found(machine, notFound('COMMAND-5M0od', 'User could not be found')), settings, 'COMMAND-2n8vs');
      return {};
    },

    updateUserName({ userId, userName }, call) {
      const user = userInOrg(call, userId, 'COMMAND-5N9ds');
      requireFreeName(call, userName, user);
      change(user, { username: userName }, 'COMMAND-6m9gs');
      return {};
    },

    // Here a role in any of the organization's projects counts.
    listUsers({ query, queries }, call) {
      permit(call, 'user.read', {
        projectId: call.caller.memberships.find(({ orgId }) => orgId === call.orgId)?.aggregateId,
      });
      const users = call.store
        .lagging(USERS)
        .filter(({ orgId }) => orgId === call.orgId)
        .filter(({ human }) =>
          queries.every(
            ({ emailQuery: by }) => !by || matchesText(human?.email ?? '', by.emailAddress, by.method),
          ),
        );
      return search(
        users.map(({ id, username, human }) => ({
          id,
          userName: username,
          human: human && { email: { email: human.email, isEmailVerified: human.verified } },
        })),
        query,
      );
    },

    getMachineKeyByIDs: ({ userId, keyId: id }, call) => ({
      key: credentialOf(call, MACHINE_KEYS, { userId, id }, 'QUERY-Dgr3g'),
    }),
    getPersonalAccessTokenByIDs: ({ userId, tokenId: id }, call) => ({
      token: credentialOf(call, TOKENS, { userId, id }, 'QUERY-fRunu'),
    }),
  }),

  ...implement(UserServiceDefinition, {
    getUserByID({ userId }, call) {
      const user = found(
        call.store.caughtUp(USERS).find(({ id }) => id === userId),
        notFound('QUERY-Dfbg2', 'User could not be found'),
      );
      if (userId !== call.caller.userId) permit(call, 'user.read', { orgId: user.orgId });
      return { user: shown(user) };
    },

    listUsers({ query, queries }, call) {
      const users = call.store
        .lagging(USERS)
        .filter(({ id, orgId }) => id === call.caller.userId || may(call, 'user.read', { orgId }))
        .filter(({ username, orgId, human, machine }) =>
          queries.every(
            ({ userNameQuery: name, emailQuery: email, organizationIdQuery: org, typeQuery }) =>
              (!org || org.organizationId === orgId) &&
              (!name || matchesText(username, name.userName, name.method)) &&
              (!email || matchesText(human?.email ?? '', email.emailAddress, email.method)) &&
              (!typeQuery || (typeQuery.type === MACHINE) === Boolean(machine)),
          ),
        );
      return search(users.map(shown), query);
    },

    deleteUser({ userId }, call) {
      const { orgId } = found(
        userWithId(call, userId),
        notFound('COMMAND-bd4ir1mblj', 'User could not be found'),
      );
      permit(call, 'user.delete', { orgId });
      removeUser(call.store, userId);
      return {};
    },

    addKey({ userId, expirationDate }, call) {
      const user = userWithId(call, userId);
      if (!user?.machine) throw failedPrecondition('COMMAND-bnipwm1', 'User could not be found');
      if (userId !== call.caller.userId) permit(call, 'user.write', { orgId: user.orgId });
      const { id, keyFile } = issueMachineKey(call.store, userId, futureExpiry(expirationDate));
      return { keyId: id, keyContent: Buffer.from(keyFile) };
    },

    removeKey({ userId, keyId }, call) {
      if (userId !== call.caller.userId)
        permit(call, 'user.write', { orgId: userWithId(call, userId)?.orgId });
      if (!call.store.remove(MACHINE_KEYS, (key) => key.id === keyId && key.userId === userId))
        throw notFound('COMMAND-4m77G', 'Machine key not found');
      return {};
    },

    listKeys({ pagination, filters }, call) {
      const keys = call.store
        .lagging(MACHINE_KEYS)
        .filter(({ userId }) => may(call, 'user.read', { orgId: userWithId(call, userId)?.orgId }))
        .filter(({ userId }) =>
          filters.every(({ userIdFilter }) => !userIdFilter || userIdFilter.id === userId),
        );
      return paginate(
        keys.map(({ id, userId, expiresAt }) => ({ id, userId, expirationDate: new Date(expiresAt) })),
        pagination,
      );
    },
  }),
];
