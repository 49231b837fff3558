/** A stack's children come in groups. Each group is ready before what needs it begins. */
export type Stage =
  'namespace' | 'generator' | 'inputs' | 'database' | 'push' | 'provider' | 'observer' | 'smtp';

/** What a reinstall needs. It outlasts a change of the spec, and by default the stack itself. */
export const DATA_STAGES: Stage[] = ['database', 'inputs', 'generator', 'namespace'];

const NOUNS = {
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

export type ChildKind = keyof typeof NOUNS;
export type ChildActivity = `${'apply' | 'delete'}${(typeof NOUNS)[ChildKind]}`;

export interface ChildStep {
  action: 'create' | 'update' | 'delete';
  stage: Stage;
  kind: ChildKind;
  name: string;
  namespace?: string;
}

/** Each kind of child has activities of its own name, so that history tells them apart. */
export const activityOf = ({ action, kind }: Pick<ChildStep, 'action' | 'kind'>): ChildActivity =>
  `${action === 'delete' ? 'delete' : 'apply'}${NOUNS[kind]}`;

export const CHILD_KINDS = Object.keys(NOUNS) as ChildKind[];
