import * as builtin from '../builtin.ts';
import type { Kind } from '../kind.ts';
import { pausedByPolicy } from '../provider/kinds.ts';
import { apiVersionOf, resource, type KubeObject, type Manifest, type Resource } from '../resource.ts';

/** Those that the first install makes. */
export const CREDENTIALS = ['adminPat', 'adminKey', 'loginPat'] as const;
export type CredentialName = (typeof CREDENTIALS)[number];

function expiriesOf({ status }: KubeObject): Record<string, string> {
  const times = (status ?? {}) as Record<string, string | undefined>;
  const all = CREDENTIALS.map((name) => [name, times[`${name}ExpiresAt`]]);
  return Object.fromEntries(all.filter(([, time]) => time)) as Record<string, string>;
}

export const AUTH_STACK: Kind = {
  ...resource('hops.ops.com.ai/v1alpha1', 'AuthStack'),
  module: 'authstack',
  finalizer: 'authloom.io/finalizer',
  paused: pausedByPolicy,
  expiresAt: (object) => Object.values(expiriesOf(object)).sort((a, b) => Date.parse(a) - Date.parse(b))[0],
  expiries: expiriesOf,
};

export const EXTERNAL_SECRET = resource('external-secrets.io/v1', 'ExternalSecret');
export const CLUSTER_EXTERNAL_SECRET = resource('external-secrets.io/v1', 'ClusterExternalSecret', {
  namespaced: false,
});
export const CLUSTER_SECRET_STORE = resource('external-secrets.io/v1', 'ClusterSecretStore', {
  namespaced: false,
});
export const PUSH_SECRET = resource('external-secrets.io/v1alpha1', 'PushSecret');
export const PASSWORD = resource('generators.external-secrets.io/v1alpha1', 'Password');
export const PSQL_CLUSTER = resource('hops.ops.com.ai/v1alpha1', 'PSQLCluster');
export const CNPG_CLUSTER = resource('postgresql.cnpg.io/v1', 'Cluster');
export const SMTP_SENDER = resource('aws.hops.ops.com.ai/v1alpha1', 'SMTPSender');
export const LEASE = resource('coordination.k8s.io/v1', 'Lease');
export const VOLUME_CLAIM = resource('v1', 'PersistentVolumeClaim');
export const VOLUME = resource('v1', 'PersistentVolume', { namespaced: false });

export const AUTOSCALER = resource('autoscaling/v2', 'HorizontalPodAutoscaler');

/** The kinds that the chart itself renders. Helm runs with the worker's rights, which cover these. */
export const CHART_KINDS = [
  builtin.SECRET,
  builtin.CONFIG_MAP,
  builtin.SERVICE,
  builtin.SERVICE_ACCOUNT,
  builtin.DEPLOYMENT,
  builtin.JOB,
  builtin.ROLE,
  builtin.ROLE_BINDING,
  resource('apps/v1', 'ReplicaSet'),
  resource('gateway.networking.k8s.io/v1', 'HTTPRoute'),
  resource('gateway.networking.k8s.io/v1', 'GRPCRoute'),
  resource('networking.k8s.io/v1', 'Ingress', { plural: 'ingresses' }),
  AUTOSCALER,
  resource('policy/v1', 'PodDisruptionBudget'),
  resource('monitoring.coreos.com/v1', 'ServiceMonitor'),
];

export const chartKindOf = ({ apiVersion, kind }: Manifest): Resource | undefined =>
  CHART_KINDS.find((type) => type.kind === kind && apiVersionOf(type) === apiVersion);

export type TargetProvider = 'helm' | 'kubernetes';
const TARGET_APIS = {
  helm: 'helm.m.crossplane.io/v1beta1',
  kubernetes: 'kubernetes.m.crossplane.io/v1alpha1',
};

/** One of Crossplane's ProviderConfigs, which name a stack's target cluster. */
export const targetConfig = (provider: TargetProvider, kind: string): Resource =>
  resource(TARGET_APIS[provider], kind, { namespaced: kind === 'ProviderConfig' });

export const TARGET_CONFIGS: Resource[] = (['helm', 'kubernetes'] as const).flatMap((provider) =>
  ['ProviderConfig', 'ClusterProviderConfig'].map((kind) => targetConfig(provider, kind)),
);

/** On a Namespace: with "true", the AuthStacks in it are served. */
export const STACKS_LABEL = 'authloom.io/stacks';

export const STACK_LABEL = 'hops.ops.com.ai/authstack';
export const MANAGED_LABEL = 'hops.ops.com.ai/managed';
/** The label by which the chart marks what belongs to a release. */
export const RELEASE_LABEL = 'app.kubernetes.io/instance';

/** On the admin PAT's Secret: when a PAT that the chart did not make expires. */
export const EXPIRES_AT = 'authloom.io/expires-at';
/** On a credential's Secret: which of Zitadel's a rotation has put there, as JSON. */
export const ISSUED = 'authloom.io/issued';
/** On a stack: the older Zitadel version that may start, since the database was restored for it. */
export const ALLOW_DOWNGRADE = 'authloom.io/allow-downgrade';
