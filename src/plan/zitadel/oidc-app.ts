import { stall } from '../../api/problem.ts';
import type { OIDCApp } from '../../api/zitadel/schema.ts';
import { distinct, refusing, update, type Plan } from './step.ts';
import type { Values } from './takeover.ts';

// Zitadel's numbers, which are the same in both versions of its API.
const APP_TYPE = { confidential: 0, public: 1 };
export const AUTH_METHOD = { basic: 0, none: 2, private_key_jwt: 3 };
export const TOKEN_TYPE = { bearer: 0, jwt: 1 };

export interface AppSettings {
  appType: number;
  authMethodType: number;
  redirectUris: string[];
  postLogoutRedirectUris: string[];
  accessTokenType: number;
  accessTokenRoleAssertion: boolean;
  idTokenRoleAssertion: boolean;
}

/** As Zitadel stores them. */
const uris = (list: string[] = []): string[] => distinct(list.map((uri) => uri.trim()).filter(Boolean));

export const hasClientSecret = ({ spec }: OIDCApp): boolean =>
  spec.type === 'confidential' && spec.authMethod === 'basic';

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

const nameOf = (numbers: Record<string, number>, number: number): string =>
  Object.keys(numbers).find((name) => numbers[name] === number) ?? 'other';

/** In the words of the spec. */
export const appValues = (settings: AppSettings): Values => ({
  type: nameOf(APP_TYPE, settings.appType),
  authMethod: nameOf(AUTH_METHOD, settings.authMethodType),
  accessTokenType: nameOf(TOKEN_TYPE, settings.accessTokenType),
  redirectUris: uris(settings.redirectUris),
  postLogoutRedirectUris: uris(settings.postLogoutRedirectUris),
  accessTokenRoleAssertion: settings.accessTokenRoleAssertion,
  idTokenRoleAssertion: settings.idTokenRoleAssertion,
});

export function planApp(app: OIDCApp, seen?: { name: string; config: AppSettings }): Plan {
  const { name } = app.metadata;
  const wanted = appSettings(app);
  const conditions =
    app.spec.type === 'public' && app.spec.authMethod === 'basic'
      ? refusing('A public app has no client secret, so spec.authMethod is taken as none.')
      : refusing();
  if (!seen) return { steps: [], conditions };
  const found = {
    ...seen.config,
    redirectUris: uris(seen.config.redirectUris),
    postLogoutRedirectUris: uris(seen.config.postLogoutRedirectUris),
  };
  const steps = [
    ...update('renameOIDCApp', `app ${seen.name}`, { name }, seen),
    ...update('updateOIDCApp', `app ${name}`, wanted, found),
  ];
  return { steps, conditions };
}
