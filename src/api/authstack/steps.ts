import { NAMESPACE, SECRET } from '../builtin.ts';
import { ALLOWED_NAMESPACES } from '../kind.ts';
import { CLUSTER_PROVIDER_CONFIG, INSTANCE, PROVIDER_CONFIG, SMTP_CONFIG } from '../provider/kinds.ts';
import type { Name, Resource } from '../resource.ts';
import { CNPG_CLUSTER, EXTERNAL_SECRET, PASSWORD, PSQL_CLUSTER, PUSH_SECRET } from './kinds.ts';
import type { Site } from './status.schema.ts';

/** A stack's children come in groups. Each group is ready before what needs it begins. */
export type Stage =
  'namespace' | 'generator' | 'inputs' | 'database' | 'push' | 'provider' | 'observer' | 'smtp';

/** Each kind of child has steps of its own name, so that history tells them apart. */
const CHILDREN = [
  [NAMESPACE, 'InstallNamespace'],
  [SECRET, 'StackSecret'],
  [EXTERNAL_SECRET, 'ExternalSecret'],
  [PUSH_SECRET, 'PushSecret'],
  [PASSWORD, 'PasswordGenerator'],
  [PSQL_CLUSTER, 'Database'],
  [CNPG_CLUSTER, 'Database'],
  [PROVIDER_CONFIG, 'ProviderConfig'],
  [CLUSTER_PROVIDER_CONFIG, 'ProviderConfig'],
  [INSTANCE, 'Observer'],
  [SMTP_CONFIG, 'SmtpConfig'],
] as const;
export type ChildStep = `${'apply' | 'delete'}${(typeof CHILDREN)[number][1]}`;
export const CHILD_NOUNS = new Map<Resource, string>(CHILDREN);

export interface ChildRef extends Name {
  stage: Stage;
  kind: string;
  /** A digest of what is to be written. */
  content?: string;
}

export interface Upgrade {
  chartVersion: string;
  /** A fingerprint of all that decides how it goes. */
  input: string;
}

export interface HomeSteps {
  restrictProviderConfigs: { target: string };
  claimSite: Site;
}

export interface ObjectSteps extends Record<ChildStep, ChildRef> {
  guardDatabase: { target: string };
  recordDatabaseFacts: undefined;
  backUpCredentials: { secret: string };
  restoreCredentials: { secret: string; onlyPat: boolean };
  restoreReleaseObject: { target: string };
  restartPods: { target: string };
  refreshPatReaders: { push: string };
  removeEarlierDiscovery: undefined;
  releaseZitadelUsers: undefined;
  deleteBootstrapCredentials: undefined;
}

export interface HelmSteps {
  installRelease: { chartVersion: string };
  upgradeRelease: Upgrade;
  rollBackRelease: { revision: number };
  uninstallRelease: undefined;
}

export interface StackSteps extends HomeSteps, ObjectSteps, HelmSteps {
  unlockRelease: { revision: number };
  replacePublishedPassword: undefined;
  // The jobs.
  installAuthStack: undefined;
  upgradeAuthStack: Upgrade;
  enableSmtp: undefined;
  removeAuthStack: undefined;
}

/** The plans that those jobs ask for. */
export type JobPlan = 'install' | 'afterFailedUpgrade' | 'smtp' | 'teardown';

/** Not Helm values, a Secret's data, a database's free-form settings, or a mail login or address. */
export const SHOWN_FIELDS = [
  ...['zitadelVersion', 'chartVersion', 'allowedNamespaces', 'reclaimPolicy', 'kept', 'metadata.labels'],
  ...[
    'spec.replicas',
    'spec.instances',
    'spec.storage',
    'spec.ha',
    'spec.imageName',
    'spec.postgresql.version',
  ],
  ...['spec.secretStoreRef', 'spec.secretStoreRefs', 'spec.selector', 'spec.refreshInterval'],
  ...['spec.managementPolicies', 'spec.providerConfigRef', 'spec.credentials.secretRef'],
  `metadata.annotations.${ALLOWED_NAMESPACES}`,
  ...['host', 'tls', 'setActive', 'passwordSecretRef'].map((field) => `spec.forProvider.${field}`),
];
