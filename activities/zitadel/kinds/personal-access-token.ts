import { SECRET } from '../../../src/api/builtin.ts';
import { adopts } from '../../../src/api/kind.ts';
import { messageOf, retry, stall, wait } from '../../../src/api/problem.ts';
import { describe } from '../../../src/api/resource.ts';
import { MACHINE_USER, PERSONAL_ACCESS_TOKEN } from '../../../src/api/zitadel/kinds.ts';
import type { PersonalAccessToken } from '../../../src/api/zitadel/schema.ts';
import { request } from '../../../src/clients/zitadel/endpoint.ts';
import { allPages } from '../../../src/clients/zitadel/paging.ts';
import { lifetimeDays } from '../../../src/plan/zitadel/credential.ts';
import { layoutOf } from '../../../src/plan/zitadel/secret.ts';
import { combine, step } from '../../../src/plan/zitadel/step.ts';
import { fieldOf, type Listed } from '../credentials.ts';
import type { Handler } from '../handler.ts';
import { CredentialSecret } from '../secret.ts';
import type { Session } from '../session.ts';
import { standalone } from '../standalone.ts';
import { userMissing, userOf, userWithId } from '../users.ts';

function tokensOf({ users }: Session, userId?: string): Promise<(Listed & { userId: string })[]> {
  const filters = userId ? [{ userIdFilter: { id: userId } }] : [];
  return allPages(
    async (pagination) => (await users.listPersonalAccessTokens({ pagination, filters })).result,
  );
}

/** The user whom a token authenticates, if any. */
async function subjectOf({ zitadel: { endpoint } }: Session, token: string): Promise<string | undefined> {
  if (!/^[!-~]+$/.test(token)) return undefined;
  const failed = (cause: string): Error =>
    retry('ZitadelUnavailable', `Checking the Secret's token at ${endpoint.url} failed: ${cause}`);
  const { status, body } = await request(endpoint, '/oidc/v1/userinfo', {
    headers: { authorization: `Bearer ${token}` },
  }).catch((error: unknown) => Promise.reject(failed(messageOf(error))));
  if (status !== 200 && status !== 401) throw failed(`HTTP ${status}.`);
  return fieldOf(body, 'sub');
}

const { credentials, ...handler } = standalone<PersonalAccessToken>({
  kind: PERSONAL_ACCESS_TOKEN,
  name: 'PersonalAccessToken',
  noun: 'token',
  idField: 'tokenId',
  maker: { kind: MACHINE_USER, idField: 'userId', noun: 'user' },
  days: ({ spec }) => lifetimeDays(spec.expirationDays, 365),
  layout: ({ spec: { tokenSecretRef: ref } }) =>
    layoutOf(ref, { secret: 'token' }, { secret: ref.keys?.clientId || ref.keys?.clientSecret }),
  parts: (secret) => ({ secret }),

  // A token does not tell its ID. One that was put there by hand is known only if its user has no other.
  async identify(session, { metadata, status }, { secret, noted, altered, holder: { userId } }) {
    if (altered) return undefined;
    if (noted || (status?.tokenId && status.origin !== 'Created')) return noted ?? status?.tokenId;
    const subject = await subjectOf(session, secret.trim());
    // A refusal proves nothing: Zitadel also refuses a token that has expired, or that it failed to look up.
    if (status?.tokenId) return !subject || subject === userId ? status.tokenId : undefined;
    if (subject !== userId) return undefined;
    const [token, ...others] = await tokensOf(session, userId);
    if (others.length === 0) return token?.id;
    const remedy = `Delete the Secret to get a new one, or make it this resource's own: kubectl patch personalaccesstoken ${metadata.name} --subresource status --type merge -p '{"status":{"tokenId":"ID"}}'`;
    throw wait(
      'Ambiguous',
      `The Secret holds one of the ${others.length + 1} tokens of user ${userId}, and Zitadel does not say which. ${remedy}`,
      15_000,
    );
  },

  async holder(session, token) {
    const userId = await userOf(session, token, {});
    const user = await userWithId(session, userId);
    if (!user) throw userMissing(userId);
    const unfit = user.machine
      ? undefined
      : stall('InvalidSpec', `User ${userId} is a person. Name a machine user.`);
    return { ids: { userId, orgId: user.details?.resourceOwner }, unfit };
  },

  get: (session, { userId, orgId }, tokenId) =>
    session.lookUp<Listed & { userId?: string }>({
      parent: { orgId },
      one: async () =>
        (await session.management.getPersonalAccessTokenByIDs({ userId, tokenId }, { orgId })).token,
      list: ['tokens', () => tokensOf(session)],
      is: (token) => token.id === tokenId && token.userId === userId,
    }),
  list: (session, { userId }) => tokensOf(session, userId),

  async issue({ users }, { userId }, expirationDate) {
    const { tokenId, token } = await users.addPersonalAccessToken({ userId, expirationDate });
    return { id: tokenId, secret: token };
  },
  revoke: ({ users }, { userId }, tokenId) => users.removePersonalAccessToken({ userId, tokenId }),
});

/** As the status has it, since the spec may have been edited into something invalid. */
function writtenSecret(session: Session, token: PersonalAccessToken): Promise<CredentialSecret> {
  const { name = token.spec.tokenSecretRef.name, keys } = token.status?.secret ?? {};
  if (!keys) return credentials.secretOf(session, token);
  return CredentialSecret.read(session, PERSONAL_ACCESS_TOKEN, token, {
    name,
    keys,
    defaultKeys: keys,
    extraData: {},
  });
}

/** The one kind whose Secret goes with it. */
export const personalAccessToken: Handler<PersonalAccessToken> = {
  ...handler,

  async remains(session, token) {
    const secret = await writtenSecret(session, token);
    const named = describe(SECRET, { name: secret.layout.name, namespace: token.metadata.namespace });
    if (secret.isReserved && token.status?.tokenId)
      return { steps: [], leftBehind: `The token stays in Zitadel: the worker or its stack needs ${named}.` };
    const plan = await handler.remains(session, token);
    const stays = !secret.holdsOurKeys || (token.status?.foundId && !adopts(token));
    return stays ? plan : combine(plan, { steps: [step('removeTokenSecret', named)] });
  },

  steps: {
    ...handler.steps,
    removeTokenSecret: async (session, token) => (await writtenSecret(session, token)).withdraw(),
  },
};
