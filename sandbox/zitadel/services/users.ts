// What people and machines have in common.
import { AuthServiceDefinition } from '@zitadel/node/dist/api/generated/zitadel/auth.js';
import { ManagementServiceDefinition } from '@zitadel/node/dist/api/generated/zitadel/management.js';
import type { SearchQuery } from '@zitadel/node/dist/api/generated/zitadel/user/v2/query.js';
import { UserServiceDefinition } from '@zitadel/node/dist/api/generated/zitadel/user/v2/user_service.js';
import { alreadyExists, change, found, notFound, requireLengths } from '../errors.ts';
import { matchesText, sameText, stateOf, USERS, type User } from '../model.ts';
import { detailsOf, search } from '../paging.ts';
import { may, permit } from '../permissions.ts';
import { implement, type Call, type Method } from '../rpc.ts';
import { removeUser } from '../tenant-model.ts';

const MACHINE = 2;

export const userWithId = ({ store }: Call, id: string): User | undefined =>
  store.rows(USERS).find((user) => user.id === id);

export function userInOrg(call: Call, id: string, errorId: string): User {
  permit(call, 'user.write');
  const user = userWithId(call, id);
  return found(user?.orgId === call.orgId ? user : undefined, notFound(errorId, 'User could not be found'));
}

export function requireFreeName({ store }: Call, username: string, self?: User): void {
  requireLengths({ UserName: username });
  if (store.rows(USERS).some((user) => user !== self && sameText(user.username, username)))
    throw alreadyExists('V3-DKcYh', 'User already exists');
}

const common = (user: User): object => ({
  details: detailsOf(user.orgId, user),
  state: stateOf(user),
  loginNames: [user.username],
  preferredLoginName: user.username,
  machine: user.machine && { ...user.machine, hasSecret: !!user.secretDigest },
});

const shown = ({ human, ...user }: User): object => ({
  ...common(user),
  userId: user.id,
  username: user.username,
  human: human && { ...human, profile: human, email: { email: human.email, isVerified: human.verified } },
});

const shownInV1 = ({ human, ...user }: User): object => ({
  ...common(user),
  id: user.id,
  userName: user.username,
  human: human && {
    profile: {
      ...human,
      firstName: human.givenName,
      lastName: human.familyName,
      preferredLanguage: human.preferredLanguage || 'und',
    },
    email: { email: human.email, isEmailVerified: human.verified },
    phone: { phone: human.phone?.phone, isPhoneVerified: human.phone?.isVerified },
  },
});

/** The filters have the same fields in both versions of the API. */
function matches(user: User, query: object): boolean {
  const {
    userNameQuery: name,
    emailQuery: email,
    organizationIdQuery: org,
    typeQuery,
    andQuery,
  } = query as Partial<SearchQuery>;
  return [
    !org || org.organizationId === user.orgId,
    !name || matchesText(user.username, name.userName, name.method),
    !email || matchesText(user.human?.email ?? '', email.emailAddress, email.method),
    !typeQuery || (typeQuery.type === MACHINE) === Boolean(user.machine),
    !andQuery || andQuery.queries.every((one) => matches(user, one)),
  ].every(Boolean);
}

export const userMethods: Method[] = [
  ...implement(AuthServiceDefinition, {
    getMyUser: (_, { caller }) => ({
      user: shownInV1(found(caller.user, notFound('QUERY-Dfbg2', 'User could not be found'))),
    }),
  }),

  ...implement(ManagementServiceDefinition, {
    getUserByID({ id }, call) {
      permit(call, 'user.read');
      const user = call.store.caughtUp(USERS).find((one) => one.id === id && one.orgId === call.orgId);
      return { user: shownInV1(found(user, notFound('QUERY-Dfbg2', 'User could not be found'))) };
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
        .filter((user) => queries.every((query) => matches(user, query)));
      return search(users.map(shownInV1), query);
    },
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
        .filter((user) => queries.every((query) => matches(user, query)));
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
  }),
];
