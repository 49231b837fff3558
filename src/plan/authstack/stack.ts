import { MANAGED_LABEL, STACK_LABEL } from '../../api/authstack/kinds.ts';
import type { AuthStack, AuthStackSpec } from '../../api/authstack/schema.ts';
import type { AuthStackStatus } from '../../api/authstack/status.schema.ts';
import { ALLOWED_NAMESPACES, adopts } from '../../api/kind.ts';

export const DEFAULT_STORE = 'hops-aws-secrets-manager';
export const DEFAULT_EXPIRY = '2029-01-01T00:00:00Z';
export const ADMIN_PASSWORD_SECRET = 'zitadel-admin-password';
export const PAT_PUSH = 'zitadel-iam-admin-pat';
const LOGIN_SECRET = 'login-client';

/** An AuthStack with its defaults and the names that follow from it. */
export interface Stack {
  name: string;
  /** The namespace of the AuthStack itself. */
  home: string;
  /** The install namespace, on the target cluster. */
  namespace: string;
  release: string;
  spec: AuthStackSpec;
  /** The two labels that mark what belongs to the stack. */
  marks: Record<string, string>;
  bootstraps: boolean;
  admin: string;
  patSecret: string;
  loginSecret: string;
  masterkeySecret: string;
  store: string;
  /** The entry that holds the masterkey and the admin's password, if External Secrets fetches them. */
  inputPath?: string;
  /** As the spec has it. The store's kind decides where that is: see `patEntryIn`. */
  push?: { path: string; property: string };
  adopts: boolean;
  /** For the ClusterProviderConfig that it builds. */
  allowedNamespaces?: string;
  /** Its Zitadel is dialled by a Service's name, which its certificate does not have. */
  skipsTlsVerify?: boolean;
}

/** The user's Helm values that the chart names the bootstrap Secrets after. The plan holds the chart to them. */
interface NamingValues {
  login?: { loginClientSecretPrefix?: unknown };
  zitadel?: {
    configmapConfig?: { FirstInstance?: { Org?: { Machine?: { Machine?: { Username?: unknown } } } } };
  };
}

export const overridesAll = (spec: AuthStackSpec): boolean =>
  Object.keys(spec.overrideAllValues ?? {}).length > 0;

function bootstrapNamesOf(spec: AuthStackSpec): Pick<Stack, 'admin' | 'patSecret' | 'loginSecret'> {
  const given: NamingValues | undefined = overridesAll(spec) ? spec.overrideAllValues : spec.chartValues;
  const text = (value: unknown): string => (typeof value === 'string' ? value : '');
  const named = text(given?.zitadel?.configmapConfig?.FirstInstance?.Org?.Machine?.Machine?.Username);
  const admin = named || spec.firstInstance?.iamAdmin?.username || 'iam-admin';
  const loginSecret = text(given?.login?.loginClientSecretPrefix) + LOGIN_SECRET;
  return { admin, patSecret: `${admin}-pat`, loginSecret };
}

/** From chart 10 on, the login has a key pair in place of a PAT. */
export const loginHasPat = (chartVersion = ''): boolean => !/^v?\d{2,}\./.test(chartVersion);

export function stackOf(object: AuthStack): Stack {
  const { metadata, spec } = object;
  const { name, namespace: home = '' } = metadata;
  const { firstInstance, externalSecrets } = spec;
  const pushSpec = externalSecrets?.pushCredentials;
  const pushes = spec.smtp?.enabled || (pushSpec?.enabled ?? externalSecrets?.enabled);
  const release = `${name}-zitadel`;
  return {
    name,
    home,
    namespace: spec.namespace || 'zitadel',
    release,
    spec,
    marks: { [MANAGED_LABEL]: 'true', [STACK_LABEL]: name },
    bootstraps: firstInstance?.enabled ?? true,
    ...bootstrapNamesOf(spec),
    masterkeySecret: firstInstance?.masterkey.secretRef?.name || `${release}-masterkey`,
    store: externalSecrets?.secretStoreName || DEFAULT_STORE,
    inputPath: (externalSecrets?.enabled && externalSecrets.secretPath) || undefined,
    push: pushes
      ? {
          path: pushSpec?.path || `push/${spec.clusterName}/zitadel-credentials`,
          property: pushSpec?.accessTokenProperty || 'access_token',
        }
      : undefined,
    adopts: adopts(object),
    allowedNamespaces: metadata.annotations?.[ALLOWED_NAMESPACES],
  };
}

export const releasePathOf = ({ namespace, release }: Stack): string => `${namespace}/${release}`;

export const usesPat = ({ push, spec }: Stack): boolean => Boolean(push ?? spec.providerConfig?.create);

/** The Secrets that the chart's setup writes. */
export const bootstrapSecretsOf = ({ bootstraps, admin, patSecret, loginSecret }: Stack): string[] =>
  bootstraps ? [admin, patSecret, loginSecret] : [];

/** What the generator made, what is pushed in its place, and what the store holds. */
export const inputSecretNames = ({ release }: Stack): Record<'generated' | 'inUse' | 'stored', string> => ({
  generated: `${release}-generated`,
  inUse: `${release}-in-use`,
  stored: `${release}-stored`,
});

export const issuerOf = ({ spec }: Stack): string =>
  `${spec.externalSecure ? 'https' : 'http'}://${spec.domain}`;

export const observerOf = ({ name, home }: Stack): { name: string; namespace: string } => ({
  name: `${name}-instance`,
  namespace: home,
});

type StatusChanges = { [Field in keyof AuthStackStatus]?: AuthStackStatus[Field] | null };

/** The part of status that follows from the spec alone. */
export function declaredStatus(stack: Stack, { storesLoginPat = true } = {}): StatusChanges {
  const { namespace, admin, loginSecret } = stack;
  const issuerURL = issuerOf(stack);
  return {
    oidc: { issuerURL, discoveryURL: `${issuerURL}/.well-known/openid-configuration` },
    bootstrap: stack.bootstraps
      ? {
          iamAdminPatSecretRef: { name: stack.patSecret, namespace, key: 'pat' },
          iamAdminKeySecretRef: { name: admin, namespace, key: `${admin}.json` },
          ...(storesLoginPat && { loginClientPatSecretRef: { name: loginSecret, namespace, key: 'pat' } }),
        }
      : null,
  };
}
