// The children that hold a stack's data: its namespace, its input Secrets and its database.
import type { EmbeddedDatabase } from '../../api/authstack/database.schema.ts';
import { CNPG_CLUSTER, EXTERNAL_SECRET, PASSWORD, PSQL_CLUSTER } from '../../api/authstack/kinds.ts';
import type { Values } from '../../api/authstack/release.ts';
import { NAMESPACE, SECRET } from '../../api/builtin.ts';
import { RECONCILE_AT } from '../../api/kind.ts';
import { apiVersionOf } from '../../api/resource.ts';
import type { Child } from './children.ts';
import { clusterStore, externalSecret, pushSecret } from './external-secrets.ts';
import { atHome, onTarget } from './observation.ts';
import { ADMIN_PASSWORD_SECRET, type Stack } from './stack.ts';
import { merge, overridesAll } from './values.ts';

export const namespaceChildren = ({ namespace }: Stack): Child[] => [
  { type: NAMESPACE, name: namespace, onTarget: true, shared: true },
];

// Zitadel's default policy wants digits and symbols in a password, and 32 bytes in a masterkey.
const GENERATED = {
  masterkey: { length: 32, digits: 8, symbols: 0, allowRepeat: true },
  'admin-password': { length: 40, digits: 6, symbols: 4, symbolCharacters: '-_.', allowRepeat: true },
};

/** What the generator made, what is pushed in its place, and what the store holds. */
export const inputSecretNames = ({ release }: Stack): Record<'generated' | 'inUse' | 'stored', string> => ({
  generated: `${release}-generated`,
  inUse: `${release}-in-use`,
  stored: `${release}-stored`,
});

// Whole, since AWS would take the entry for existing as soon as it had the first property.
const inputsPush = (stack: Stack, source: string): Child =>
  pushSecret(stack, inputSecretNames(stack).generated, {
    source,
    path: stack.inputPath ?? '',
    updatePolicy: 'IfNotExists',
  });

/** In place of the generator, where there is a masterkey that it did not make. */
export function inUseChildren(stack: Stack, values: Record<keyof typeof GENERATED, string>): Child[] {
  const name = inputSecretNames(stack).inUse;
  const data = Object.entries(values).map(([key, value]) => [key, Buffer.from(value).toString('base64')]);
  return [
    { type: SECRET, name, ...onTarget(stack), fields: { data: Object.fromEntries(data) as object } },
    inputsPush(stack, name),
  ];
}

export function generatorChildren(stack: Stack): Child[] {
  const { release, inputPath: path } = stack;
  if (!path || !stack.spec.externalSecrets?.generate) return [];
  const name = inputSecretNames(stack).generated;
  const keys = Object.keys(GENERATED);
  const dataFrom = keys.map((key) => ({
    sourceRef: {
      generatorRef: { apiVersion: apiVersionOf(PASSWORD), kind: PASSWORD.kind, name: `${release}-${key}` },
    },
    rewrite: [{ regexp: { source: '^password$', target: key } }],
  }));

  return [
    ...Object.entries(GENERATED).map(([key, spec]) => ({
      type: PASSWORD,
      name: `${release}-${key}`,
      ...onTarget(stack),
      fields: { spec },
    })),
    {
      type: EXTERNAL_SECRET,
      name,
      ...onTarget(stack),
      fields: { spec: { refreshPolicy: 'CreatedOnce', target: { name }, dataFrom } },
    },
    inputsPush(stack, name),
  ];
}

export const inlineMasterkeyOf = (stack: Stack): string | undefined =>
  (!overridesAll(stack) && stack.spec.firstInstance?.masterkey.inline) || undefined;

/** The Secrets that come from the store's entry. */
export function fetchedInputsOf(stack: Stack): { name: string; key: string; property: string }[] {
  if (!stack.inputPath) return [];
  const password = { name: ADMIN_PASSWORD_SECRET, key: 'password', property: 'admin-password' };
  const masterkey = { name: stack.masterkeySecret, key: 'masterkey', property: 'masterkey' };
  return stack.spec.firstInstance?.masterkey.secretRef?.name ? [password, masterkey] : [password];
}

/** A copy of the entry to compare with, since the masterkey's own Secret does not follow it. */
export function storedInputs(stack: Stack, refresh?: string): Child {
  const key = stack.inputPath ?? '';
  const data = Object.fromEntries(
    fetchedInputsOf(stack).map(({ property }) => [property, { key, property }]),
  );
  const copy = externalSecret(inputSecretNames(stack).stored, onTarget(stack), {
    store: clusterStore(stack.store),
    data,
  });
  return { ...copy, annotations: refresh ? { [RECONCILE_AT]: refresh } : undefined };
}

export function inputChildren(stack: Stack): Child[] {
  const { inputPath = '', masterkeySecret } = stack;
  const fetched = fetchedInputsOf(stack).map(({ name, key, property }) =>
    externalSecret(name, onTarget(stack), {
      store: clusterStore(stack.store),
      data: { [key]: { key: inputPath, property } },
      immutable: property === 'masterkey' || undefined,
    }),
  );
  const inline = inlineMasterkeyOf(stack);
  const data = inline && { masterkey: Buffer.from(inline).toString('base64') };
  return [
    ...fetched,
    // In an adopted release, the chart has made this one.
    ...(data
      ? [{ type: SECRET, name: masterkeySecret, ...onTarget(stack), fields: { data }, shared: true }]
      : []),
  ];
}

function psqlCluster(stack: Stack, { sslMode, ha, ...database }: EmbeddedDatabase): Child {
  const { clusterName, labels, kubernetesProviderConfigRef: target } = stack.spec;
  const spec = {
    clusterName,
    targetNamespace: stack.namespace,
    labels: { ...labels, ...stack.marks },
    kubernetesProviderConfigRef: {
      name: target?.name || clusterName,
      kind: target?.kind ?? 'ProviderConfig',
    },
    ...database,
    app: { role: 'zitadel', database: 'zitadel', ...database.app },
    ha: ha?.enabled ? ha : undefined,
  };
  return {
    type: PSQL_CLUSTER,
    name: `${stack.name}-pg`,
    ...atHome(stack),
    fields: { spec },
    unpoliced: true,
    secret: { name: `${stack.name}-pg-app`, namespace: stack.namespace },
  };
}

function cnpgSpec(
  { instances, storage, postgresql, app, ha, monitoring, cnpg }: EmbeddedDatabase,
  secret: string,
): Values {
  if (Object.keys(cnpg?.overrideAllValues ?? {}).length > 0) return merge({}, cnpg?.overrideAllValues);
  const initdb = {
    database: app?.database ?? 'zitadel',
    owner: app?.role ?? 'zitadel',
    secret: app?.externalSecret && { name: secret },
  };
  const spec = {
    instances: ha?.enabled ? ha.replicas : instances,
    imageName: `ghcr.io/cloudnative-pg/postgresql:${postgresql?.version ?? '17'}`,
    storage: { size: storage.size, storageClass: storage.class || undefined },
    postgresql: postgresql?.parameters && { parameters: postgresql.parameters },
    bootstrap: { initdb },
    affinity:
      ha?.enabled && ha.topologySpreadByZone ? { topologyKey: 'topology.kubernetes.io/zone' } : undefined,
    monitoring: { enablePodMonitor: monitoring?.enabled ?? true },
  };
  return merge(spec, cnpg?.values);
}

export function databaseChildren(stack: Stack, operator: 'psql' | 'cnpg'): Child[] {
  const { embedded } = stack.spec.database;
  if (!embedded) return [];
  if (operator === 'psql') return [psqlCluster(stack, embedded)];

  const name = `${stack.name}-pg`;
  const cluster = {
    type: CNPG_CLUSTER,
    name,
    ...onTarget(stack),
    fields: { spec: cnpgSpec(embedded, `${name}-app`) },
    unpoliced: true,
    secret: { name: `${name}-app`, namespace: stack.namespace },
  };
  if (!embedded.app?.externalSecret) return [cluster];
  const { secretStore, secretRef } = embedded.app.externalSecret;
  const login = externalSecret(`${name}-app`, onTarget(stack), {
    store: { name: secretStore.name, kind: secretStore.kind },
    data: Object.fromEntries(
      ['username', 'password'].map((property) => [property, { key: secretRef.path, property }]),
    ),
    template: { type: 'kubernetes.io/basic-auth' },
  });
  return [login, cluster];
}
