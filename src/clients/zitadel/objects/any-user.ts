// What the two kinds of user have in common, and what the kinds that belong to a user need.
import { User } from '@zitadel/node/dist/api/generated/zitadel/user.js';
import { Type } from '@zitadel/node/dist/api/generated/zitadel/user/v2/query.js';
import { stall } from '../../../api/problem.ts';
import type { ManagedKind } from '../../../api/provider/managed-kind.ts';
import { waitInZitadel } from '../../../api/zitadel/waits.ts';
import { hasReason } from '../../kube/errors.ts';
import { unlessGone } from '../errors.ts';
import { usersWhere } from '../in-organization.ts';
import { deleteUser, machineIn, troubleOf, userIn, users, type UserAt } from '../users.ts';
import type { Zitadel } from '../zitadel.ts';
import type { At, Calls } from './calls.ts';
import { fromMessage } from './messages.ts';
import { IGNORE_CASE, accountOf, management } from './services.ts';

export async function requireUser(zitadel: Zitadel, at: UserAt): Promise<User> {
  const user = await userIn(zitadel, at);
  if (user) return user;
  const message = `Organization ${at.orgId} has no user ${at.userId}. Correct userId, or set orgId to the user's organization.`;
  throw waitInZitadel('UserMissing', message);
}

/** For a machine user Zitadel looks only in the one organization, and would write over another's user. */
async function requireFreeId(zitadel: Zitadel, { orgId, userId }: UserAt): Promise<void> {
  const isAnothers = await unlessGone(users(zitadel).getUserByID({ userId })).then(
    (reply) => !!reply && reply.user?.details?.resourceOwner !== orgId,
    (error: unknown) => hasReason(error, 'ZitadelPermissionDenied') || Promise.reject(error),
  );
  if (isAnothers)
    throw stall(
      'AlreadyExists',
      `A user of another organization has the ID ${userId}. Choose another userId.`,
    );
}

export function userCalls<V extends UserAt & { userName?: string }>(
  { fields, reports }: ManagedKind,
  type: 'human' | 'machine',
): Omit<Calls<V>, 'create'> {
  return {
    choosesId: 'userId',
    unique: true,
    async get(zitadel, { orgId, id }) {
      const user = await (type === 'human' ? userIn : machineIn)(zitadel, { orgId, userId: id });
      if (!user) return undefined;
      if (!user[type])
        throw stall(
          'Conflict',
          `User ${id} is no ${type} user. Use the kind that fits it, or correct the ID.`,
        );
      return {
        values: { ...fromMessage(User, { ...fields, ...reports }, user), orgId } as V,
        details: user.machine?.hasSecret ? { client_id: user.preferredLoginName } : undefined,
        sequence: user.details?.sequence.toString(),
        trouble: troubleOf(user, 'It'),
      };
    },
    async similar(zitadel, { orgId, userName = '' }) {
      const queries = [{ userNameQuery: { userName: userName.trim(), method: IGNORE_CASE } }];
      return (await management(zitadel).listUsers({ queries }, { orgId })).result.map(({ id }) => id);
    },
    async check(zitadel, wanted, found) {
      if (!found && wanted.userId) await requireFreeId(zitadel, wanted);
    },
    delete: (zitadel, { id }) => deleteUser(zitadel, { userId: id }),
    indispensable: async (zitadel, { id }) =>
      id === (await accountOf(zitadel)).userId ? 'it is the account of the ProviderConfig' : undefined,
    list: {
      in: 'orgId',
      async all(zitadel, { orgId }) {
        const typeQuery = { type: type === 'human' ? Type.TYPE_HUMAN : Type.TYPE_MACHINE };
        const queries = [{ organizationIdQuery: { organizationId: orgId } }, { typeQuery }];
        return (await usersWhere(zitadel, { andQuery: { queries } })).map(
          ({ userId: id }) => ({ id, orgId }) as At<V>,
        );
      },
    },
  };
}
