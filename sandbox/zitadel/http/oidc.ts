import { assertedSubject, tokenHolder } from '../authentication.ts';
import { digestOf, hasPassed, issueToken, MACHINE_KEYS } from '../model.ts';
import { header, instanceOf, issuerOf, type Visit } from '../origin.ts';
import { APP_KEYS, APPS } from '../tenant-model.ts';
import { ok, type Reply, type Route } from './route.ts';

const JWT_BEARER = 'urn:ietf:params:oauth:grant-type:jwt-bearer';
const API_SCOPE = 'urn:zitadel:iam:org:project:id:zitadel:aud';
const TOKEN_SECONDS = 12 * 3600;

const refuse = (status: number, error: string, description: string): Reply => ({
  status,
  body: { error, error_description: description },
});

function isClient(visit: Visit, assertion: string | null): boolean {
  const { store } = visit;
  const appOf = (clientId?: string): { id: string; secretDigest?: string } | undefined =>
    store.rows(APPS).find((app) => app.clientId === clientId);
  if (assertion) {
    const keys = store.rows(APP_KEYS).filter(({ expiresAt }) => !hasPassed(expiresAt));
    const publicKeyOf = (clientId: string, keyId?: string): string | undefined =>
      keys.find(({ id, appId }) => id === keyId && appId === appOf(clientId)?.id)?.publicKey;
    return assertedSubject(assertion, issuerOf(visit), publicKeyOf) !== undefined;
  }
  const basic = header(visit, 'authorization').replace(/^Basic /, '');
  const [clientId, secret = ''] = Buffer.from(basic, 'base64').toString().split(':');
  return appOf(clientId)?.secretDigest === digestOf(store, secret);
}

export const oidcRoutes: Record<string, Route> = {
  'GET /.well-known/openid-configuration'(visit) {
    instanceOf(visit);
    const issuer = issuerOf(visit);
    return ok({
      issuer,
      authorization_endpoint: `${issuer}/oauth/v2/authorize`,
      token_endpoint: `${issuer}/oauth/v2/token`,
      introspection_endpoint: `${issuer}/oauth/v2/introspect`,
      userinfo_endpoint: `${issuer}/oidc/v1/userinfo`,
      jwks_uri: `${issuer}/oauth/v2/keys`,
    });
  },

  'POST /oauth/v2/token'(visit, body) {
    instanceOf(visit);
    const form = new URLSearchParams(body);
    if (form.get('grant_type') !== JWT_BEARER) return refuse(400, 'unsupported_grant_type', 'not supported');
    const keys = visit.store.rows(MACHINE_KEYS).filter(({ expiresAt }) => !hasPassed(expiresAt));
    const userId = assertedSubject(
      form.get('assertion') ?? '',
      issuerOf(visit),
      (subject, keyId) => keys.find((key) => key.id === keyId && key.userId === subject)?.publicKey,
    );
    if (!userId) return refuse(400, 'invalid_grant', 'assertion invalid');
    const { token } = issueToken(visit.store, {
      userId,
      kind: form.get('scope')?.split(' ').includes(API_SCOPE) ? 'api' : 'other',
      expiresAt: new Date(Date.now() + TOKEN_SECONDS * 1000).toISOString(),
    });
    return ok({ access_token: token, token_type: 'Bearer', expires_in: TOKEN_SECONDS - 1 });
  },

  // No person signs in here, so no token is ever meant for an app.
  'POST /oauth/v2/introspect'(visit, body) {
    instanceOf(visit);
    const known = isClient(visit, new URLSearchParams(body).get('client_assertion'));
    return known ? ok({ active: false }) : refuse(400, 'unauthorized_client', 'client not authenticated');
  },

  'GET /oidc/v1/userinfo'(visit) {
    instanceOf(visit);
    const user = tokenHolder(visit)?.user;
    if (!user) return refuse(401, 'access_denied', 'access token invalid');
    return ok({ sub: user.id });
  },
};
