import { PersonalAccessTokenFieldName } from '@zitadel/node/dist/api/generated/zitadel/user/v2/pat.js';
import { factsOf, tried } from '../../../src/api/problem.ts';
import { MACHINE_USER, PERSONAL_ACCESS_TOKEN } from '../../../src/api/zitadel/kinds.ts';
import type { Ids, PersonalAccessToken } from '../../../src/api/zitadel/schema.ts';
import { listed } from '../../../src/clients/zitadel/paging.ts';
import { subjectOf } from '../../../src/clients/zitadel/verdicts.ts';
import { combine } from '../../../src/plan/plan.ts';
import { lifetimeDays } from '../../../src/plan/zitadel/credential.ts';
import { invalidSpec } from '../../../src/plan/zitadel/steps.ts';
import {
  identifyToken,
  keepsToken,
  planRefusedToken,
  planTokenRemoval,
  tokenOnRecord,
} from '../../../src/plan/zitadel/token.ts';
import type { Listed } from '../credentials.ts';
import type { Handler } from '../handler.ts';
import { idsNamedBy } from '../names.ts';
import { readSecrets, withdrawKeys } from '../secret.ts';
import type { Session } from '../session.ts';
import { standalone } from '../standalone.ts';
import { userMissing, userWithId } from '../users.ts';
import { tokenVerdict } from '../verdicts.ts';

function tokensOf({ users }: Session, { userId }: Ids): Promise<Listed[]> {
  const filters = userId ? [{ userIdFilter: { id: userId } }] : [];
  const sortingColumn = PersonalAccessTokenFieldName.PERSONAL_ACCESS_TOKEN_FIELD_NAME_ID;
  return listed((pagination) => users.listPersonalAccessTokens({ pagination, sortingColumn, filters }));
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
    const subject = await subjectOf(session.zitadel.endpoint, stored.secret.trim());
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
  works: async ({ zitadel }, token, { userId }) =>
    (await subjectOf(zitadel.endpoint, token.trim())) === userId,
  revoke: ({ users }, { userId }, tokenId) => users.removePersonalAccessToken({ userId, tokenId }),
});

export const personalAccessToken: Handler<PersonalAccessToken> = {
  ...handler,
  async observe(session, token) {
    const plan = await handler.observe(session, token);
    if (!keepsToken(plan)) return plan;
    const secrets = await readSecrets(session, token);
    const verdict = await tried(() => tokenVerdict(session, secrets, plan.ids?.userId));
    return combine(plan, verdict === 'refused' && planRefusedToken(secrets), { problems: factsOf(verdict) });
  },
  // Its Secret is taken from the status, since the spec may have been edited into something invalid.
  async remains(session, token) {
    const secrets = await readSecrets(session, token, token.status?.secret);
    return planTokenRemoval(secrets, await handler.remains(session, token));
  },
  steps: {
    ...handler.steps,
    removeTokenSecret: (session, token) => withdrawKeys(session, token, token.status?.secret),
  },
};
