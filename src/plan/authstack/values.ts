import type { Values } from '../../api/authstack/release.ts';
import { isMap } from '../status.ts';
import { ADMIN_PASSWORD_SECRET, DEFAULT_EXPIRY, loginHasPat, overridesAll, type Stack } from './stack.ts';

/** Maps merge; anything else, lists included, replaces. */
export function merge(base: Values, ...layers: (Values | undefined)[]): Values {
  const merged = new Map(Object.entries(base));
  for (const [key, value] of layers.flatMap((layer) => Object.entries(layer ?? {}))) {
    const before = merged.get(key);
    merged.set(key, isMap(before) && isMap(value) ? merge(before, value) : value);
  }
  return Object.fromEntries(merged);
}

/** `valueAt(values, 'image.tag')`. */
export const valueAt = (values: unknown, path: string): unknown =>
  path.split('.').reduce((value, key) => (isMap(value) ? value[key] : undefined), values);

export function textAt(values: unknown, path: string): string | undefined {
  const value = valueAt(values, path);
  return (typeof value === 'string' && value) || undefined;
}

export function listAt(values: unknown, path: string): unknown[] {
  const value = valueAt(values, path);
  return Array.isArray(value) ? value : [];
}

export const FIRST_INSTANCE = 'zitadel.configmapConfig.FirstInstance';

const config = (settings: Values): Values => ({ zitadel: { configmapConfig: settings } });
const fromSecret = (variable: string, name: string, key: string): Values => ({
  name: variable,
  valueFrom: { secretKeyRef: { name, key } },
});

interface Section {
  values?: Values;
  env?: Values[];
}

function bootstrap(stack: Stack, chartVersion?: string): Section {
  const first = stack.spec.firstInstance;
  const adminExpiry = first?.iamAdmin?.patExpiration || DEFAULT_EXPIRY;
  const LoginClient = {
    Machine: { Username: first?.loginClient?.username || 'login-client' },
    Pat: { ExpirationDate: first?.loginClient?.patExpiration || DEFAULT_EXPIRY },
  };
  const Org = {
    Name: first?.org || 'ZITADEL',
    Machine: {
      Machine: { Username: stack.admin },
      MachineKey: { ExpirationDate: adminExpiry, Type: 1 },
      Pat: { ExpirationDate: adminExpiry },
    },
    ...(loginHasPat(chartVersion) && { LoginClient }),
  };
  return { values: config({ FirstInstance: { Skip: !stack.bootstraps, Org } }) };
}

export const DSN_VARIABLE = 'ZITADEL_DATABASE_POSTGRES_DSN';
export const ADMIN_PASSWORD_VARIABLE = 'ZITADEL_FIRSTINSTANCE_ORG_HUMAN_PASSWORD';

function humanAdmin({ spec }: Stack): Section {
  if (!spec.externalSecrets?.secretPath) return {};
  const Human = {
    UserName: 'zitadel-admin',
    FirstName: 'Zitadel',
    LastName: 'Admin',
    Email: { Address: 'zitadel-admin@localhost', Verified: true },
    PasswordChangeRequired: false,
  };
  return {
    values: config({ FirstInstance: { Org: { Human } } }),
    env: [fromSecret(ADMIN_PASSWORD_VARIABLE, ADMIN_PASSWORD_SECRET, 'password')],
  };
}

function database({ name, home, namespace, spec }: Stack): Section {
  const { external, psqlClusterRef: shared, embedded } = spec.database;
  if (external) {
    const secret = external.dsnSecretRef;
    return { env: [fromSecret(DSN_VARIABLE, secret.name, secret.key || 'dsn')] };
  }
  const cluster = shared?.name ?? `${name}-pg`;
  const Database = shared ? 'app' : (embedded?.app?.database ?? 'zitadel');
  const SSL = { Mode: (shared ?? embedded)?.sslMode ?? 'disable' };
  const Postgres = {
    Host: `${cluster}-rw.${shared ? shared.namespace || home : namespace}.svc.cluster.local`,
    Port: 5432,
    Database,
    User: { SSL },
    Admin: { ExistingDatabase: Database, SSL },
  };
  const env = ['USER', 'ADMIN'].flatMap((login) =>
    ['username', 'password'].map((key) =>
      fromSecret(`ZITADEL_DATABASE_POSTGRES_${login}_${key.toUpperCase()}`, `${cluster}-app`, key),
    ),
  );
  return { values: config({ Database: { Postgres } }), env };
}

function gateway({ spec }: Stack): Section {
  if (!spec.gateway?.enabled) return {};
  const parentRef = Object.fromEntries(
    Object.entries(spec.gateway.parentRef ?? {}).filter(([, value]) => value),
  );
  const route = { enabled: true, parentRefs: [parentRef], hostnames: [spec.domain] };
  return {
    values: { gateway: { httpRoute: route, grpcRoute: route }, login: { gateway: { httpRoute: route } } },
  };
}

function systemApi({ spec: { systemAPIUsers: users = [] } }: Stack): Section {
  if (users.length === 0) return {};
  const folder = (id: string): string => `/system-api-users/${id}`;
  const entries = users.map(({ id, memberships = [] }) => {
    const Memberships = memberships.map(({ memberType, roles, aggregateId }) => ({
      MemberType: memberType,
      Roles: roles,
      ...(aggregateId && { AggregateID: aggregateId }),
    }));
    return [id, { Path: `${folder(id)}/public.pem`, ...(Memberships.length > 0 && { Memberships }) }];
  });
  return {
    values: {
      ...config({ SystemAPIUsers: Object.fromEntries(entries) }),
      extraVolumes: users.map(({ publicKeySecretRef: { name, key } }, at) => ({
        name: `system-api-user-${at}`,
        secret: { secretName: name, items: [{ key, path: 'public.pem' }] },
      })),
      extraVolumeMounts: users.map(({ id }, at) => ({
        name: `system-api-user-${at}`,
        mountPath: folder(id),
        readOnly: true,
      })),
    },
  };
}

export const inlineMasterkeyOf = (stack: Stack): string | undefined =>
  (!overridesAll(stack.spec) && stack.spec.firstInstance?.masterkey.inline) || undefined;

/** An inline masterkey goes through a Secret too, since the chart would put it into YAML unquoted. */
export function ownValues(stack: Stack, chartVersion?: string): Values {
  const others = [database, humanAdmin, gateway, systemApi].map((section) => section(stack));
  const sections = [bootstrap(stack, chartVersion), ...others];
  return merge(
    config({ ExternalDomain: stack.spec.domain, ExternalSecure: stack.spec.externalSecure }),
    { zitadel: { masterkeySecretName: stack.masterkeySecret } },
    ...sections.map(({ values }) => values),
    { env: sections.flatMap(({ env = [] }) => env) },
  );
}

/** The lists that hold entries of ours, each with the field that tells its entries apart. */
const SHARED_LISTS = { env: 'name', extraVolumes: 'name', extraVolumeMounts: 'mountPath' };

/** In those lists, the user's entries come after ours, and replace only their namesakes. */
export function helmValues(stack: Stack, chartVersion?: string): Values {
  const { chartValues, overrideAllValues } = stack.spec;
  if (overridesAll(stack.spec)) return merge({}, overrideAllValues);
  const own = ownValues(stack, chartVersion);
  const lists = Object.entries(SHARED_LISTS).flatMap(([list, field]): Values[] => {
    const theirs = chartValues?.[list] ?? [];
    if (!(list in own) || !Array.isArray(theirs)) return [];
    const taken = theirs.map((entry) => textAt(entry, field));
    const ours = listAt(own, list).filter((entry) => !taken.includes(textAt(entry, field)));
    return [{ [list]: ours.concat(theirs) }];
  });
  return merge(own, chartValues, ...lists);
}
