import { ALLOWED_NAMESPACES } from '../kind.ts';
import type { Name } from '../resource.ts';
import type { Site } from './status.schema.ts';

/** A stack's children come in groups. Each group is ready before what needs it begins. */
export type Stage =
  'namespace' | 'generator' | 'inputs' | 'database' | 'push' | 'provider' | 'observer' | 'smtp';

/** Each kind of child has steps of its own name, so that history tells them apart. */
export const CHILD_NOUNS = {
  Namespace: 'InstallNamespace',
  Secret: 'StackSecret',
  ExternalSecret: 'ExternalSecret',
  PushSecret: 'PushSecret',
  Password: 'PasswordGenerator',
  PSQLCluster: 'Database',
  Cluster: 'Database',
  ProviderConfig: 'ProviderConfig',
  ClusterProviderConfig: 'ProviderConfig',
  Instance: 'Observer',
  Config: 'SmtpConfig',
} as const;
export type ChildKind = keyof typeof CHILD_NOUNS;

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

export type ChildSteps = Record<`${'apply' | 'delete'}${(typeof CHILD_NOUNS)[ChildKind]}`, ChildRef>;

export interface StackSteps extends ChildSteps {
  restrictProviderConfigs: { target: string };
  claimSite: Site;
  guardDatabase: { target: string };
  unlockRelease: { revision: number };
  recordDatabaseFacts: undefined;
  backUpCredentials: { secret: string };
  refreshPatReaders: { push: string };
  replacePublishedPassword: undefined;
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

export interface StackJobs {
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
  ...['spec.instances', 'spec.storage', 'spec.ha', 'spec.imageName', 'spec.postgresql.version'],
  ...['spec.secretStoreRef', 'spec.secretStoreRefs', 'spec.selector', 'spec.refreshInterval'],
  ...['spec.managementPolicies', 'spec.providerConfigRef', 'spec.credentials.secretRef'],
  `metadata.annotations.${ALLOWED_NAMESPACES}`,
  ...['host', 'tls', 'setActive', 'passwordSecretRef'].map((field) => `spec.forProvider.${field}`),
];
