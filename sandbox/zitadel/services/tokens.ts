// The keys and personal access tokens of machine users.
import { ManagementServiceDefinition } from '@zitadel/node/dist/api/generated/zitadel/management.js';
import { UserServiceDefinition } from '@zitadel/node/dist/api/generated/zitadel/user/v2/user_service.js';
import { failedPrecondition, found, invalidArgument, notFound } from '../errors.ts';
import { hasPassed, issueMachineKey, issueToken, MACHINE_KEYS, NEVER, newRow, TOKENS } from '../model.ts';
import { paginate, search } from '../paging.ts';
import { may, permit } from '../permissions.ts';
import { implement, type Call, type Method } from '../rpc.ts';
import type { Table } from '../store.ts';
import { userWithId } from './users.ts';

type Credentials = Table<{ id: string; userId: string; expiresAt: string; kind?: string }>;
type Request = { userId: string; expirationDate?: Date; publicKey?: Buffer };

export function futureExpiry(date = new Date(0)): string {
  if (hasPassed(date.toISOString())) throw invalidArgument('DOMAIN-dv3t5', 'Errors.AuthNKey.ExpireBeforeNow');
  return date.toISOString();
}

/** Only the first version of the API takes no expiry for none. */
const inV1 = (request: Request): Request => ({
  ...request,
  expirationDate: request.expirationDate ?? new Date(NEVER),
});

function permitWrite(call: Call, userId: string): void {
  if (userId !== call.caller.userId) permit(call, 'user.write', { orgId: userWithId(call, userId)?.orgId });
}

function addToken({ userId, expirationDate }: Request, call: Call): { tokenId: string; token: string } {
  const [expiresAt, user] = [futureExpiry(expirationDate), userWithId(call, userId)];
  if (!user) throw failedPrecondition('COMMAND-Dggw2', 'Errors.User.NotFound');
  permitWrite(call, userId);
  if (!user.machine) throw failedPrecondition('COMMAND-Df2f1', 'Errors.User.WrongType');
  const { id: tokenId, token } = issueToken(call.store, { userId, expiresAt, kind: 'personal' });
  return { tokenId, token };
}

/** Each version of the API has its own name for the key file. */
function addKey(
  { userId, expirationDate, publicKey }: Request,
  call: Call,
): { keyId: string; keyContent?: Buffer; keyDetails?: Buffer } {
  if (!userWithId(call, userId)?.machine)
    throw failedPrecondition('COMMAND-bnipwm1', 'User could not be found');
  permitWrite(call, userId);
  const expiresAt = futureExpiry(expirationDate);
  if (publicKey?.length) {
    const row = { ...newRow(), userId, expiresAt, publicKey: publicKey.toString() };
    call.store.rows(MACHINE_KEYS).push(row);
    return { keyId: row.id };
  }
  const { id: keyId, keyFile } = issueMachineKey(call.store, userId, expiresAt);
  return { keyId, keyContent: Buffer.from(keyFile), keyDetails: Buffer.from(keyFile) };
}

const removeFrom =
  (from: Credentials) =>
  (
    { userId, keyId, tokenId = keyId }: { userId: string; keyId?: string; tokenId?: string },
    call: Call,
  ): object => {
    permitWrite(call, userId);
    if (call.store.remove(from, (row) => row.id === tokenId && row.userId === userId)) return {};
    throw notFound('COMMAND-4m77G', 'Key or token not found');
  };

function heldBy(
  call: Call,
  userId: string,
  rows: readonly NonNullable<Credentials['row']>[],
): { id: string; expirationDate: Date }[] {
  permit(call, 'user.read');
  if (userWithId(call, userId)?.orgId !== call.orgId) return [];
  return rows
    .filter(({ kind = 'personal', ...row }) => row.userId === userId && kind === 'personal')
    .map(({ id, expiresAt }) => ({ id, expirationDate: new Date(expiresAt) }));
}

export const tokenMethods: Method[] = [
  ...implement(ManagementServiceDefinition, {
    addMachineKey: (request, call) => addKey(inV1(request), call),
    removeMachineKey: removeFrom(MACHINE_KEYS),
    listMachineKeys: ({ userId, query }, call) =>
      search(heldBy(call, userId, call.store.lagging(MACHINE_KEYS)), query),
    getMachineKeyByIDs({ userId, keyId }, call) {
      const key = heldBy(call, userId, call.store.caughtUp(MACHINE_KEYS)).find(({ id }) => id === keyId);
      return { key: found(key, notFound('QUERY-Dgr3g', 'Not found')) };
    },

    addPersonalAccessToken: (request, call) => addToken(inV1(request), call),
    removePersonalAccessToken: removeFrom(TOKENS),
    listPersonalAccessTokens: ({ userId, query }, call) =>
      search(heldBy(call, userId, call.store.lagging(TOKENS)), query),
    getPersonalAccessTokenByIDs({ userId, tokenId }, call) {
      const token = heldBy(call, userId, call.store.caughtUp(TOKENS)).find(({ id }) => id === tokenId);
      return { token: found(token, notFound('QUERY-fRunu', 'Not found')) };
    },
  }),

  ...implement(UserServiceDefinition, {
    addKey,
    removeKey: removeFrom(MACHINE_KEYS),
    listKeys({ pagination, filters }, call) {
      const keys = call.store
        .lagging(MACHINE_KEYS)
        .filter(({ userId }) => may(call, 'user.read', { orgId: userWithId(call, userId)?.orgId }))
        .filter(({ userId }) =>
          filters.every(({ userIdFilter }) => !userIdFilter || userIdFilter.id === userId),
        );
      return paginate(
        keys.map(({ id, userId, createdAt, expiresAt }) => ({
          id,
          userId,
          creationDate: new Date(createdAt),
          expirationDate: new Date(expiresAt),
        })),
        pagination,
      );
    },

    addPersonalAccessToken: (request, call) => ({ ...addToken(request, call), creationDate: new Date() }),
    removePersonalAccessToken: removeFrom(TOKENS),
    listPersonalAccessTokens({ filters, pagination }, call) {
      const tokens = call.store
        .lagging(TOKENS)
        .filter(({ kind }) => kind === 'personal')
        .map(({ id, userId, createdAt, expiresAt }) => ({
          id,
          userId,
          organizationId: userWithId(call, userId)?.orgId,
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
  }),
];
