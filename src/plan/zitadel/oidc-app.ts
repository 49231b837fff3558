import type { Plan } from '../../api/plan.ts';
import { stall } from '../../api/problem.ts';
import type { OIDCApp } from '../../api/zitadel/schema.ts';
import { combine } from '../plan.ts';
import { planClientSecret } from './client-secret.ts';
import type { Found, Seen } from './owned.ts';
import type { Secrets } from './secret.ts';
import { distinct, refusing, update } from './steps.ts';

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
    throw stall('InvalidSpec', 'A public app cannot keep a private key. Set spec.type to confidential.');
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
