import { assertedSubject, tokenHolder } from '../authentication.ts';
import { digestOf, hasPassed, isActive, issueToken, MACHINE_KEYS, ORGS, USERS } from '../model.ts';
import { header, instanceOf, issuerOf, type Visit } from '../origin.ts';
import { mayReturnTo } from '../redirects.ts';
import { shownKeys } from '../services/web-keys.ts';
import { APP_KEYS, APPS, PROJECTS, type App } from '../tenant-model.ts';
import { ok, type Reply, type Route } from './route.ts';

const JWT_BEARER = 'urn:ietf:params:oauth:grant-type:jwt-bearer';
const API_SCOPE = 'urn:zitadel:iam:org:project:id:zitadel:aud';
const TOKEN_SECONDS = 12 * 3600;

const refuse = (status: number, error: string, description: string): Reply => ({
  status,
  body: { error, error_description: description },
});

function servedApp({ store }: Visit, clientId?: string | null): App | undefined {
  const app = store.rows(APPS).find((row) => row.clientId === clientId);
  const project = store.rows(PROJECTS).find(({ id }) => id === app?.projectId);
  const org = store.rows(ORGS).find(({ id }) => id === project?.orgId);
  return [app, project, org].every(isActive) ? app : undefined;
}

function basicOf(visit: Visit): string[] {
  const basic = header(visit, 'authorization').replace(/^Basic /, '');
  return Buffer.from(basic, 'base64').toString().split(':').map(decodeURIComponent);
}

function isClient(visit: Visit, assertion: string | null): boolean {
  const { store } = visit;
  if (assertion) {
    const keys = store.rows(APP_KEYS).filter(({ expiresAt }) => !hasPassed(expiresAt));
    const publicKeyOf = (clientId: string, keyId?: string): string | undefined =>
      keys.find(({ id, appId }) => id === keyId && appId === servedApp(visit, clientId)?.id)?.publicKey;
    return assertedSubject(assertion, issuerOf(visit), publicKeyOf) !== undefined;
  }
  const [clientId, secret = ''] = basicOf(visit);
  return servedApp(visit, clientId)?.secretDigest === digestOf(store, secret);
}

/** Each gives the machine user that it logs in, or a refusal. */
const GRANTS: Record<string, (visit: Visit, form: URLSearchParams) => string | Reply> = {
  [JWT_BEARER](visit, form) {
    const keys = visit.store.rows(MACHINE_KEYS).filter(({ expiresAt }) => !hasPassed(expiresAt));
    const userId = assertedSubject(
      form.get('assertion') ?? '',
      issuerOf(visit),
      (subject, keyId) => keys.find((key) => key.id === keyId && key.userId === subject)?.publicKey,
    );
    return userId ?? refuse(400, 'invalid_grant', 'assertion invalid');
  },

  client_credentials(visit, form) {
    const [name, secret] = form.has('client_id')
      ? [form.get('client_id'), form.get('client_secret')]
      : basicOf(visit);
    const user = visit.store.rows(USERS).find(({ username }) => username === name);
    if (!user) return refuse(400, 'invalid_client', 'client not found');
    if (user.secretDigest !== digestOf(visit.store, secret ?? ''))
      return refuse(
        400,
        'invalid_request',
        `Errors.User.Machine.Secret.${user.secretDigest ? 'Invalid' : 'NotExisting'}`,
      );
    return form.get('scope')
      ? user.id
      : refuse(400, 'invalid_request', 'The scope of your request is missing.');
  },
};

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

  // Only their IDs, since nothing here is signed with one.
  'GET /oauth/v2/keys'(visit) {
    const keys = shownKeys({ ...visit, instance: instanceOf(visit) }).map(({ id }) => ({
      kid: id,
      use: 'sig',
    }));
    return { ...ok({ keys }), headers: { 'cache-control': 'max-age=300, must-revalidate' } };
  },

  'POST /oauth/v2/token'(visit, body) {
    instanceOf(visit);
    const form = new URLSearchParams(body);
    const userId =
      GRANTS[form.get('grant_type') ?? '']?.(visit, form) ??
      refuse(400, 'unsupported_grant_type', 'not supported');
    if (typeof userId !== 'string') return userId;
    if (!isActive(visit.store.rows(USERS).find(({ id }) => id === userId)))
      return refuse(400, 'invalid_request', 'Errors.User.NotActive');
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

  // Only as far as the client is checked.
  'POST /oauth/v2/revoke'(visit) {
    instanceOf(visit);
    const app = servedApp(visit, basicOf(visit)[0]);
    if (!app || app.isApi) return refuse(400, 'invalid_client', 'no active client not found');
    return isClient(visit, null)
      ? refuse(400, 'invalid_request', 'token missing')
      : refuse(400, 'invalid_client', 'invalid secret');
  },

  // Only as far as the login page, which there is none of.
  'GET /oauth/v2/authorize'(visit, query) {
    instanceOf(visit);
    const form = new URLSearchParams(query);
    const app = servedApp(visit, form.get('client_id'));
    const mayStart = app && mayReturnTo(app.config, form.get('redirect_uri') ?? '');
    return mayStart
      ? { status: 302, body: '' }
      : refuse(400, 'invalid_request', 'client or redirect_uri refused');
  },

  'GET /oidc/v1/userinfo'(visit) {
    instanceOf(visit);
    const user = tokenHolder(visit)?.user;
    if (!user) return refuse(401, 'access_denied', 'access token invalid');
    return ok({ sub: user.id });
  },
};
