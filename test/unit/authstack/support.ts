import { definition } from '../../../src/api/authstack/schema.ts';
import { digest } from '../../../src/api/fingerprint.ts';
import { describe, matchesLabels } from '../../../src/api/resource.ts';
import { scrub } from '../../../src/clients/secrecy.ts';
import type { Located, Observation } from '../../../src/plan/authstack/observation.ts';
import { stackOf } from '../../../src/plan/authstack/stack.ts';
import { helmValues, merge } from '../../../src/plan/authstack/values.ts';

const MINIMAL = {
  clusterName: 'prod',
  domain: 'auth.example.com',
  firstInstance: { masterkey: { secretRef: { name: 'key' } } },
  database: { external: { dsnSecretRef: { name: 'db' } } },
};

/** The stack platform/identity, with the defaults that admission adds. */
export const stackWith = (changes: object = {}) =>
  stackOf({
    metadata: { name: 'identity', namespace: 'platform' },
    spec: definition.spec.parse(merge(MINIMAL, changes as any)),
  } as any);

/** The Problem that a call throws, as one line. */
export function problemOf(call: () => unknown) {
  try {
    call();
    return undefined;
  } catch (error: any) {
    return `${error.handling} ${error.reason}: ${error.message}`;
  }
}

/** Objects by `Kind namespace/name`. An Error in an object's place is what reading it throws. */
export type World = Record<string, object | undefined>;

const STORE: World = {
  'ClusterSecretStore hops-aws-secrets-manager': {
    spec: { provider: { aws: { service: 'SecretsManager' } } },
  },
};

export const secret = (values: Record<string, string>) => ({
  data: Object.fromEntries(Object.entries(values).map(([key, value]) => [key, btoa(value)])),
});

export const workload = (kind: string, name: string, pod: object, metadata: object = {}): any => ({
  apiVersion: kind === 'Job' ? 'batch/v1' : 'apps/v1',
  kind,
  metadata: { name, ...metadata },
  spec: { template: { spec: pod } },
});

/** A stand-in for the chart: a setup that stores the credentials and reads the values' Secrets, and `extraManifests`. */
export function chartObjects(values: any, stored = ['iam-admin', 'iam-admin-pat', 'login-client']): any[] {
  const envFrom = values.envVarsSecret && [{ secretRef: { name: values.envVarsSecret } }];
  const writers = stored.map((name) => ({
    command: ['sh', '-c', `kubectl create secret generic ${name} \\`],
  }));
  const pod = { containers: [{ env: values.env, envFrom }, ...writers], volumes: values.extraVolumes };
  const annotations = { 'helm.sh/hook': 'pre-install,pre-upgrade' };
  return [
    workload('Job', 'setup', pod, { annotations, labels: { 'app.kubernetes.io/component': 'setup' } }),
    ...(values.extraManifests ?? []),
  ];
}

/** The stack platform/identity with these changes, among these objects and revisions. */
export function observed(changes: any, world: World, revisions: object[] = []): Observation {
  const metadata = {
    name: 'identity',
    namespace: 'platform',
    uid: 'u',
    creationTimestamp: '2030-01-01T00:00:00Z',
  };
  const object: any = {
    ...merge({ kind: 'AuthStack', metadata }, changes),
    spec: stackWith(changes.spec).spec,
  };
  function get({ type, ...name }: Located): any {
    if (type.group.endsWith('helm.m.crossplane.io'))
      return { spec: { credentials: { source: 'InjectedIdentity' } } };
    const found = { ...STORE, ...world }[describe(type, name)];
    if (found instanceof Error) throw found;
    const { name: own, namespace } = name;
    return found && merge({ kind: type.kind, metadata: { ...metadata, name: own, namespace } }, found as any);
  }
  const seen: Observation = {
    object,
    stack: stackOf(object),
    values: helmValues(stackOf(object)),
    remote: false,
    now: Date.parse('2028-01-01T00:00:00Z'),
    newPassword: 'New-1',
    settings: { stackNamespaces: ['platform'], helmDeadlineMs: 0, helmTimeoutMs: 300_000 },
    at: () => seen,
    get,
    list: ({ type, namespace, labels }) =>
      Object.keys(world)
        .filter(
          (key) =>
            key.startsWith(`${type.kind} ${namespace ? `${namespace}/` : ''}`) &&
            !(world[key] instanceof Error),
        )
        .map((key) => key.split(/[ /]/).slice(1).reverse())
        .map(([name, home]) => get({ type, name: name!, namespace: home, onTarget: false }))
        .filter((one) => one && matchesLabels(one.metadata.labels, labels)),
    managed: () => [],
    revisions: () => revisions as any,
    objectsOf: ({ manifest }) => JSON.parse(manifest ?? '[]'),
    lastLockedRevision: () => undefined,
    onlyChart: () => undefined,
    chart: (version) => ({ version, appVersion: `v4.${version.split('.')[1]}.0` }),
    render: ({ values }) => chartObjects(values),
    previewMerge: (where, wanted) => merge(get(where), wanted) as any,
    logOf: () => '',
    refusesPat: () => false,
    userOf: () => undefined,
    machineNamed: () => undefined,
    issuedTo: () => [],
    clusterVersion: () => '1.34.0',
    heldSecrets: () => ({}),
    fingerprint: (text) => digest(text),
    valueIn: (found, key) => found?.data?.[key] && atob(found.data[key]),
    scrub,
  };
  return seen;
}
