import { UserServiceDefinition } from '@zitadel/node/dist/api/generated/zitadel/user/v2/user_service.js';
import { failedPrecondition, invalidArgument, notFound } from '../errors.ts';
import { hasPassed, issueToken, TOKENS, USERS, type User } from '../model.ts';
import { paginate } from '../paging.ts';
import { may, permit } from '../permissions.ts';
import { implement, type Call, type Method } from '../rpc.ts';

const userOf = (call: Call, userId: string): User | undefined =>
  call.store.rows(USERS).find(({ id }) => id === userId);

function permitWrite(call: Call, user: User | undefined): void {
  if (user?.id !== call.caller.userId) permit(call, 'user.write', { orgId: user?.orgId });
}

export const tokenMethods: Method[] = implement(UserServiceDefinition, {
  addPersonalAccessToken({ userId, expirationDate }, call) {
    const expiresAt = (expirationDate ?? new Date(0)).toISOString();
    if (hasPassed(expiresAt)) throw invalidArgument('DOMAIN-dv3t5', 'Errors.AuthNKey.ExpireBeforeNow');
    const user = userOf(call, userId);
    if (!user) throw failedPrecondition('COMMAND-Dggw2', 'Errors.User.NotFound');
    permitWrite(call, user);
    if (!user.machine) throw failedPrecondition('COMMAND-Df2f1', 'Errors.User.WrongType');
    const { id, token } = issueToken(call.store, { userId, expiresAt, kind: 'personal' });
    return { creationDate: new Date(), tokenId: id, token };
  },

  removePersonalAccessToken({ userId, tokenId }, call) {
    permitWrite(call, userOf(call, userId));
    if (!call.store.remove(TOKENS, (row) => row.id === tokenId && row.userId === userId)) {
      throw notFound('COMMAND-4m77G', 'Errors.User.PAT.NotFound');
    }
    return { deletionDate: new Date() };
  },

  listPersonalAccessTokens({ filters, pagination }, call) {
    const tokens = call.store
      .lagging(TOKENS)
      .filter(({ kind }) => kind === 'personal')
      .map(({ id, userId, createdAt, expiresAt }) => ({
        id,
        userId,
        organizationId: userOf(call, userId)?.orgId,
        creationDate: new Date(createdAt),
        changeDate: new Date(createdAt),
        expirationDate: new Date(expiresAt),
      }))
      .filter(
        ({ userId, organizationId: orgId }) =>
          userId === call.caller.userId || may(call, 'user.read', { orgId }),
      )
      .filter((token) =>
        filters.every(
          ({ tokenIdFilter, userIdFilter, organizationIdFilter }) =>
            (!tokenIdFilter || tokenIdFilter.id === token.id) &&
            (!userIdFilter || userIdFilter.id === token.userId) &&
            (!organizationIdFilter || organizationIdFilter.id === token.organizationId),
        ),
      );
    return paginate(tokens, pagination);
  },
});
