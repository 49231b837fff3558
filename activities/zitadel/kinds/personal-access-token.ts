import { PersonalAccessTokenFieldName } from '@zitadel/node/dist/api/generated/zitadel/user/v2/pat.js';
import { retry } from '../../../src/api/problem.ts';
import { MACHINE_USER, PERSONAL_ACCESS_TOKEN } from '../../../src/api/zitadel/kinds.ts';
import type { Ids, PersonalAccessToken } from '../../../src/api/zitadel/schema.ts';
import { request } from '../../../src/clients/zitadel/endpoint.ts';
import { listed } from '../../../src/clients/zitadel/paging.ts';
import { lifetimeDays } from '../../../src/plan/zitadel/credential.ts';
import { invalidSpec } from '../../../src/plan/zitadel/steps.ts';
import { identifyToken, planTokenRemoval, tokenOnRecord } from '../../../src/plan/zitadel/token.ts';
import { fieldOf, type Listed } from '../credentials.ts';
import type { Handler } from '../handler.ts';
import { idsNamedBy } from '../names.ts';
import { readSecrets, withdrawKeys } from '../secret.ts';
import type { Session } from '../session.ts';
import { standalone } from '../standalone.ts';
import { userMissing, userWithId } from '../users.ts';

function tokensOf({ users }: Session, { userId }: Ids): Promise<Listed[]> {
  const filters = userId ? [{ userIdFilter: { id: userId } }] : [];
  const sortingColumn = PersonalAccessTokenFieldName.PERSONAL_ACCESS_TOKEN_FIELD_NAME_ID;
  return listed((pagination) => users.listPersonalAccessTokens({ pagination, sortingColumn, filters }));
}

/** The user whom a token authenticates, if any. */
async function subjectOf({ zitadel: { endpoint } }: Session, token: string): Promise<string | undefined> {
  if (!/^[!-~]+$/.test(token)) return undefined;
  const headers = { authorization: `Bearer ${token}` };
  const { status, body } = await request(endpoint, '/oidc/v1/userinfo', { headers });
  if (status === 200 || status === 401) return fieldOf(body, 'sub');
  throw retry('ZitadelUnavailable', `Checking the Secret's token at ${endpoint.url} failed: HTTP ${status}.`);
}

const handler = standalone<PersonalAccessToken>({
  kind: PERSONAL_ACCESS_TOKEN,
  name: 'PersonalAccessToken',
  noun: 'token',
  idField: 'tokenId',
  maker: { kind: MACHINE_USER, noun: 'user' },
  days: ({ spec }) => lifetimeDays(spec.expirationDays, 365),
  parts: (secret) => ({ secret }),

  async identify(session, token, stored, { userId }) {
    const known = tokenOnRecord(token, stored);
    if (known) return known.id;
    const subject = await subjectOf(session, stored.secret.trim());
    const tokens = subject === userId ? await tokensOf(session, { userId }) : [];
    return identifyToken(token, { userId, subject, tokenIds: tokens.map(({ id }) => id) });
  },

  async holder(session, token) {
    const { userId } = await idsNamedBy(session, token);
    const user = await userWithId(session, userId);
    if (!user) throw userMissing(userId);
    const unfit = user.machine ? undefined : invalidSpec(`User ${userId} is a person. Name a machine user.`);
    return { ids: { userId, orgId: user.details?.resourceOwner }, state: user.state, unfit };
  },

  get: async ({ management }, { userId, orgId }, tokenId) =>
    (await management.getPersonalAccessTokenByIDs({ userId, tokenId }, { orgId })).token,
  list: tokensOf,

  async issue({ users }, { userId }, expirationDate) {
    const { tokenId, token } = await users.addPersonalAccessToken({ userId, expirationDate });
    return { id: tokenId, secret: token };
  },
  revoke: ({ users }, { userId }, tokenId) => users.removePersonalAccessToken({ userId, tokenId }),
});

// Its Secret is taken from the status, since the spec may have been edited into something invalid.
export const personalAccessToken: Handler<PersonalAccessToken> = {
  ...handler,
  async remains(session, token) {
    const secrets = await readSecrets(session, token, token.status?.secret);
    return planTokenRemoval(secrets, await handler.remains(session, token));
  },
  steps: {
    ...handler.steps,
    removeTokenSecret: (session, token) => withdrawKeys(session, token, token.status?.secret),
  },
};
