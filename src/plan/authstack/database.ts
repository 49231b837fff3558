// The children that make up an embedded database.
import type { EmbeddedDatabase } from '../../api/authstack/database.schema.ts';
import { CNPG_CLUSTER, PSQL_CLUSTER } from '../../api/authstack/kinds.ts';
import type { Values } from '../../api/authstack/release.ts';
import { CRD, SECRET } from '../../api/builtin.ts';
import { objectKey } from '../../api/fingerprint.ts';
import { crdNameOf } from '../../api/kind.ts';
import { waitFor } from '../../api/problem.ts';
import type { KubeObject, Resource } from '../../api/resource.ts';
import type { Child } from './children.ts';
import { externalSecret } from './external-secrets.ts';
import { atHome, ifServed, onTarget, type Observation, type Place } from './observation.ts';
import type { Stack } from './stack.ts';
import { merge } from './values.ts';

/** The kind that already holds the data wins, so that installing the other operator moves nothing. */
export function databaseOperator(seen: Observation): 'psql' | 'cnpg' {
  const look = (type: Resource, place: Place): { found?: KubeObject } | undefined =>
    ifServed(() => ({ found: seen.get({ type, name: `${seen.stack.name}-pg`, ...place }) }));
  const psql = look(PSQL_CLUSTER, atHome(seen.stack));
  if (psql?.found) return 'psql';
  const cnpg = look(CNPG_CLUSTER, onTarget(seen.stack));
  if (psql && !cnpg?.found) return 'psql';
  if (cnpg) return 'cnpg';
  throw waitFor(
    objectKey(CRD, { name: crdNameOf(CNPG_CLUSTER) }),
    'CrdMissing',
    "spec.database.embedded needs the CRD of PSQLCluster or of CloudNativePG's Cluster. Install one of the operators.",
  );
}

function psqlSpec(stack: Stack, { sslMode, ha, ...database }: EmbeddedDatabase): Values {
  const { clusterName, labels, kubernetesProviderConfigRef: target } = stack.spec;
  return {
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
}

function cnpgSpec(database: EmbeddedDatabase, secret: string): Values {
  const { instances, storage, postgresql, app, ha, monitoring, cnpg } = database;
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
  const name = `${stack.name}-pg`;
  const secret = { type: SECRET, name: `${name}-app`, ...onTarget(stack) };
  const shared = { name, unpoliced: true, secret };
  if (operator === 'psql')
    return [{ ...shared, type: PSQL_CLUSTER, ...atHome(stack), fields: { spec: psqlSpec(stack, embedded) } }];

  const fields = { spec: cnpgSpec(embedded, secret.name) };
  const cluster = { ...shared, type: CNPG_CLUSTER, ...onTarget(stack), fields };
  if (!embedded.app?.externalSecret) return [cluster];
  const { secretStore, secretRef } = embedded.app.externalSecret;
  const key = secretRef.path;
  const login = externalSecret(secret.name, onTarget(stack), {
    store: { name: secretStore.name, kind: secretStore.kind },
    data: { username: { key, property: 'username' }, password: { key, property: 'password' } },
    // CloudNativePG follows a changed password only in a Secret with this label.
    template: { type: 'kubernetes.io/basic-auth', metadata: { labels: { 'cnpg.io/reload': 'true' } } },
  });
  return [login, cluster];
}
