// The calls to a stack's Zitadel about its machine users and their credentials.
import { AuthServiceDefinition } from '@zitadel/node/dist/api/generated/zitadel/auth.js';
import { ManagementServiceDefinition } from '@zitadel/node/dist/api/generated/zitadel/management.js';
import { KeyFieldName } from '@zitadel/node/dist/api/generated/zitadel/user/v2/key.js';
import { PersonalAccessTokenFieldName } from '@zitadel/node/dist/api/generated/zitadel/user/v2/pat.js';
import { hasReason } from '../../src/clients/kube/errors.ts';
import { parseCredentials } from '../../src/clients/zitadel/credentials.ts';
import { unlessGone } from '../../src/clients/zitadel/errors.ts';
import { listed } from '../../src/clients/zitadel/paging.ts';
import { users } from '../../src/clients/zitadel/users.ts';
import { Zitadel } from '../../src/clients/zitadel/zitadel.ts';
import type { Caller, Listed } from '../../src/plan/authstack/observation.ts';

/** On a connection of its own: a kept access token would outlive the key that it was got with. */
export async function callAs<T>(
  { access, type, value }: Caller,
  call: (zitadel: Zitadel) => Promise<T>,
): Promise<T> {
  const json = JSON.stringify({ ...access, [type === 'pat' ? 'access_token' : 'jwt_profile_json']: value });
  const { endpoint, credential, origin } = await parseCredentials(json, "the stack's Secret", {
    mayReadFiles: false,
  });
  const zitadel = new Zitadel(endpoint, credential, origin);
  return call(zitadel).finally(() => zitadel.close());
}

export const userOf = (caller: Caller): Promise<string | undefined> =>
  callAs(caller, (zitadel) => zitadel.service(AuthServiceDefinition).getMyUser({})).then(
    ({ user }) => user?.id,
    (error: unknown) =>
      hasReason(error, 'ZitadelUnauthenticated', 'InvalidCredentials') ? undefined : Promise.reject(error),
  );

/** In the caller's own organization. */
export const machineNamed = (caller: Caller, userName: string): Promise<string | undefined> =>
  callAs(caller, async (zitadel) => {
    const { user } = await zitadel.service(AuthServiceDefinition).getMyUser({});
    const organizationIdQuery = { organizationId: user?.details?.resourceOwner };
    const queries = [{ userNameQuery: { userName } }, { organizationIdQuery }];
    return (await users(zitadel).listUsers({ queries })).result.find(({ machine }) => machine)?.userId;
  });

interface Calls {
  /** A read by ID brings the list up to date, whether or not it finds anything. */
  catchUp(zitadel: Zitadel, userId: string): Promise<unknown>;
  list(
    zitadel: Zitadel,
    filters: { userIdFilter: { id: string } }[],
  ): Promise<{ id: string; creationDate?: Date; expirationDate?: Date }[]>;
  issue(zitadel: Zitadel, userId: string, expirationDate: Date): Promise<{ id: string; value: string }>;
  remove(zitadel: Zitadel, userId: string, id: string): Promise<unknown>;
}

export const CALLS: Record<Caller['type'], Calls> = {
  pat: {
    catchUp: (zitadel, userId) =>
      zitadel.service(ManagementServiceDefinition).getPersonalAccessTokenByIDs({ userId, tokenId: '0' }),
    list(zitadel, filters) {
      const sortingColumn = PersonalAccessTokenFieldName.PERSONAL_ACCESS_TOKEN_FIELD_NAME_ID;
      return listed((pagination) =>
        users(zitadel).listPersonalAccessTokens({ pagination, sortingColumn, filters }),
      );
    },
    async issue(zitadel, userId, expirationDate) {
      const { tokenId, token } = await users(zitadel).addPersonalAccessToken({ userId, expirationDate });
      return { id: tokenId, value: token };
    },
    remove: (zitadel, userId, tokenId) => users(zitadel).removePersonalAccessToken({ userId, tokenId }),
  },
  key: {
    catchUp: (zitadel, userId) =>
      zitadel.service(ManagementServiceDefinition).getMachineKeyByIDs({ userId, keyId: '0' }),
    list(zitadel, filters) {
      const sortingColumn = KeyFieldName.KEY_FIELD_NAME_ID;
      return listed((pagination) => users(zitadel).listKeys({ pagination, sortingColumn, filters }));
    },
    async issue(zitadel, userId, expirationDate) {
      const { keyId, keyContent } = await users(zitadel).addKey({ userId, expirationDate });
      return { id: keyId, value: keyContent.toString() };
    },
    remove: (zitadel, userId, keyId) => users(zitadel).removeKey({ userId, keyId }),
  },
};

export const issuedTo = (caller: Caller, userId: string, type: Caller['type']): Promise<Listed[]> =>
  callAs(caller, async (zitadel) => {
    await unlessGone(CALLS[type].catchUp(zitadel, userId));
    const all = await CALLS[type].list(zitadel, [{ userIdFilter: { id: userId } }]);
    return all.map(({ id, creationDate, expirationDate }) => ({
      id,
      issuedAt: creationDate?.getTime() ?? 0,
      expiresAt: expirationDate?.getTime() ?? 0,
    }));
  });
