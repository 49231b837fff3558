import type { Plan } from '../../api/plan.ts';
import { retry } from '../../api/problem.ts';
import type { OIDCApp, Origin } from '../../api/zitadel/schema.ts';
import { condition } from '../conditions.ts';
import { blockedBy, combine } from '../plan.ts';
import { hasClientSecret } from './layout.ts';
import type { Found, Seen } from './owned.ts';
import { APP_TYPE, planRedirects, publicAppType } from './redirects.ts';
import { isLost, planWrite, requireWritable, titleOfSecret } from './secret-writes.ts';
import { holdsOurKeys, storedIn, type Secrets } from './secret.ts';
import { clusterStep, differences, distinct, invalidSpec, refusing, step, update } from './steps.ts';
import { requireNothingLost } from './takeover.ts';
import { isOff } from './working.ts';

// Zitadel's numbers, which are the same in both versions of its API.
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

export interface FoundApp extends Found<AppSettings> {
  name: string;
  clientId: string;
  /** Moves with each change of the app. */
  sequence?: string;
  devMode?: boolean;
  /** In Zitadel's words, how the app departs from OpenID Connect. */
  complianceProblems?: string[];
}

export const isConfidential = ({ spec }: OIDCApp): boolean => spec.type === 'confidential';

/** As Zitadel stores them. */
export const uris = (list: string[] = []): string[] =>
  distinct(list.map((uri) => uri.trim()).filter(Boolean));

export function appSettings(app: OIDCApp, { devMode }: Pick<FoundApp, 'devMode'> = {}): AppSettings {
  const [{ spec }, redirectUris] = [app, uris(app.spec.redirectUris)];
  if (!isConfidential(app) && spec.authMethod === 'private_key_jwt')
    throw invalidSpec(`A ${spec.type} app cannot keep a private key. Set spec.type to confidential.`);
  return {
    appType: spec.type === 'public' ? publicAppType(redirectUris, devMode) : APP_TYPE[spec.type],
    authMethodType: AUTH_METHOD[isConfidential(app) ? spec.authMethod : 'none'],
    redirectUris,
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
  /** Zitadel has refused the stored client secret. */
  isRefused?: boolean;
}

/** The stored client secret, unless it is known to be that of another client. */
export function clientSecretIn(secrets: Secrets, { clientId, origin }: SeenClient): string | undefined {
  const { parts, noted, secret } = storedIn(secrets) ?? {};
  const clients = [noted, parts?.id?.trim()].filter(Boolean);
  return clients.includes(clientId) || (clients.length === 0 && origin !== 'Created') ? secret : undefined;
}

/** Zitadel checks a client secret only while the app has that method. */
export function secretToTry(
  secrets: Secrets,
  { found, origin }: Pick<Seen<FoundApp>, 'found' | 'origin'>,
): string | undefined {
  const applies =
    found?.values.authMethodType === AUTH_METHOD.basic && hasClientSecret(secrets.object as OIDCApp);
  return applies ? clientSecretIn(secrets, { clientId: found.clientId, origin })?.trim() : undefined;
}

function planClientSecret(app: OIDCApp, client: SeenClient, secrets: Secrets): Plan {
  const [{ clientId: id, keepsFound, isRefused }, title] = [client, titleOfSecret(secrets)];
  if (!isConfidential(app)) {
    const steps = holdsOurKeys(secrets) ? [clusterStep('delete', 'removeClientCredentials', title)] : [];
    return { steps, afterwards: { status: { secret: null } } };
  }
  const secret = isRefused ? undefined : clientSecretIn(secrets, client);
  if (id && (secret || !hasClientSecret(app)))
    return planWrite(secrets, 'writeClientCredentials', { id, secret }, id);
  if (keepsFound) {
    const losses = [`its client secret, which ${title} does not hold, would be replaced`];
    requireNothingLost(app, `the app ${app.metadata.name}`, { losses, changes: [{ field: 'clientSecret' }] });
  }
  requireWritable(secrets);
  const issue = step('rotate', 'issueClientSecret', `the client secret in ${title}`, { item: id });
  const summary = `Issue a new client secret into ${title}${isRefused ? ', since Zitadel refuses the one there' : ''}`;
  return { steps: id ? [{ ...issue, summary, drift: isRefused || isLost(secrets) }] : [] };
}

/** Where nothing that the worker may read explains why Zitadel has no such active client. */
export function planUnserved({ metadata }: OIDCApp, found: FoundApp | undefined, project: Plan): Plan {
  if (isOff(found?.state) || project.problems?.length) return {};
  const message = `Zitadel has the app ${metadata.name}, but does not serve it. Check that its organization is active.`;
  return blockedBy(retry('AppNotServed', message));
}

/** Zitadel also marks apps that work, such as one with no redirect URI that only checks tokens, so this leaves Ready alone. */
function planCompliance(name: string, wanted: AppSettings, found?: FoundApp): Plan {
  const marks = found?.complianceProblems ?? [];
  const redirects = planRedirects(name, { ...wanted, devMode: found?.devMode });
  const mayBeMarked = marks.length > 0 || wanted.redirectUris.length === 0 || !!redirects.problems;
  // Zitadel's verdict on the new settings comes with the next read.
  if (!found || differences(wanted, found.values).length > 0) return { ...redirects, again: mayBeMarked };
  const message = `Zitadel marks the app ${name} as not compliant with OpenID Connect: ${marks.join(' ')}`;
  const NotCompliant = marks.length > 0 ? condition(true, 'MarkedByZitadel', message) : null;
  return { ...redirects, now: { conditions: { NotCompliant } } };
}

export function planApp(
  app: OIDCApp,
  seen: Seen<FoundApp> & Pick<SeenClient, 'isRefused'>,
  secrets?: Secrets,
): Plan {
  const [{ name }, { spec, status }, { found }] = [app.metadata, app, seen];
  const wanted = appSettings(app, found);
  const refused =
    !isConfidential(app) && spec.authMethod === 'basic'
      ? [`A ${spec.type} app has no client secret, so spec.authMethod is taken as none.`]
      : [];
  return combine(
    { now: refusing(refused) },
    found && {
      steps: [
        ...update('renameOIDCApp', `app ${found.name}`, { name }, found),
        ...update('updateOIDCApp', `app ${name}`, wanted, found.values),
      ],
      // A client ID with no origin is what the replaced operator leaves, so it must not come before the adoption.
      [status?.origin ? 'now' : 'afterwards']: { status: { clientId: found.clientId } },
    },
    secrets && planClientSecret(app, { ...seen, clientId: found?.clientId }, secrets),
    planCompliance(name, wanted, found),
  );
}
