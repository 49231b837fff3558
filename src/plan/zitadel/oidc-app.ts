import type { Plan } from '../../api/plan.ts';
import type { OIDCApp, Origin } from '../../api/zitadel/schema.ts';
import { combine } from '../plan.ts';
import { hasClientSecret } from './layout.ts';
import type { Found, Seen } from './owned.ts';
import { isLost, planWrite, requireWritable, titleOfSecret } from './secret-writes.ts';
import { holdsOurKeys, storedIn, type Secrets } from './secret.ts';
import { clusterStep, distinct, invalidSpec, refusing, step, update } from './steps.ts';
import { requireNothingLost } from './takeover.ts';

// Zitadel's numbers, which are the same in both versions of its API.
const APP_TYPE = { confidential: 0, public: 1 };
export const AUTH_METHOD = { basic: 0, none: 2, private_key_jwt: 3 };
export const TOKEN_TYPE = { bearer: 0, jwt: 1 };

export type AppSettings = {
  appType: number;
  authMethodType: number;
  redirectUris: string[];
  postLogoutRedirectUris: string[];
  accessTokenType: number;
  accessTokenRoleAssertion: boolean;
  idTokenRoleAssertion: boolean;
};

export type FoundApp = Found<AppSettings> & { name: string; clientId: string };

/** As Zitadel stores them. */
export const uris = (list: string[] = []): string[] =>
  distinct(list.map((uri) => uri.trim()).filter(Boolean));

export function appSettings({ spec }: OIDCApp): AppSettings {
  if (spec.type === 'public' && spec.authMethod === 'private_key_jwt')
    throw invalidSpec('A public app cannot keep a private key. Set spec.type to confidential.');
  return {
    appType: APP_TYPE[spec.type],
    authMethodType: AUTH_METHOD[spec.type === 'public' ? 'none' : spec.authMethod],
    redirectUris: uris(spec.redirectUris),
    postLogoutRedirectUris: uris(spec.postLogoutRedirectUris),
    accessTokenType: TOKEN_TYPE[spec.accessTokenType ?? 'bearer'],
    accessTokenRoleAssertion: spec.accessTokenRoleAssertion ?? false,
    idTokenRoleAssertion: spec.idTokenRoleAssertion ?? false,
  };
}

interface SeenClient {
  /** Without one the app is yet to be created, and that step stores its credentials. */
  clientId?: string;
  origin?: Origin;
  keepsFound?: boolean;
}

/** The stored client secret, unless it is known to be that of another client. */
export function clientSecretIn(secrets: Secrets, { clientId, origin }: SeenClient): string | undefined {
  const { parts, noted, secret } = storedIn(secrets) ?? {};
  const clients = [noted, parts?.id?.trim()].filter(Boolean);
  return clients.includes(clientId) || (clients.length === 0 && origin !== 'Created') ? secret : undefined;
}

function planClientSecret(app: OIDCApp, client: SeenClient, secrets: Secrets): Plan {
  const [{ clientId: id, keepsFound }, title] = [client, titleOfSecret(secrets)];
  if (app.spec.type === 'public') {
    const steps = holdsOurKeys(secrets) ? [clusterStep('delete', 'removeClientCredentials', title)] : [];
    return { steps, afterwards: { status: { secret: null } } };
  }
  const secret = clientSecretIn(secrets, client);
  if (id && (secret || !hasClientSecret(app)))
    return planWrite(secrets, 'writeClientCredentials', { id, secret }, id);
  if (keepsFound) {
    const losses = [`its client secret, which ${title} does not hold, would be replaced`];
    requireNothingLost(app, `the app ${app.metadata.name}`, { losses, changes: [{ field: 'clientSecret' }] });
  }
  requireWritable(secrets);
  const issue = step('rotate', 'issueClientSecret', `the client secret in ${title}`, { item: id });
  const summary = `Issue a new client secret into ${title}`;
  return { steps: id ? [{ ...issue, summary, drift: isLost(secrets) }] : [] };
}

export function planApp(app: OIDCApp, seen: Seen<FoundApp>, secrets?: Secrets): Plan {
  const [{ name }, { spec, status }, { found }] = [app.metadata, app, seen];
  const refused =
    spec.type === 'public' && spec.authMethod === 'basic'
      ? ['A public app has no client secret, so spec.authMethod is taken as none.']
      : [];
  return combine(
    { now: refusing(refused) },
    found && {
      steps: [
        ...update('renameOIDCApp', `app ${found.name}`, { name }, found),
        ...update('updateOIDCApp', `app ${name}`, appSettings(app), found.values),
      ],
      // A client ID with no origin is what the replaced operator leaves, so it must not come before the adoption.
      [status?.origin ? 'now' : 'afterwards']: { status: { clientId: found.clientId } },
    },
    secrets && planClientSecret(app, { ...seen, clientId: found?.clientId }, secrets),
  );
}
