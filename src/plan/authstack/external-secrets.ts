import { EXTERNAL_SECRET, PUSH_SECRET } from '../../api/authstack/kinds.ts';
import { SECRET } from '../../api/builtin.ts';
import type { KubeObject } from '../../api/resource.ts';
import type { Child } from './children.ts';
import { accessOf } from './access.ts';
import { ifServed, onTarget, type Observation, type Place } from './observation.ts';
import type { Stack } from './stack.ts';

const refreshInterval = '1h';
export const clusterStore = (name: string): object => ({ name, kind: 'ClusterSecretStore' });

type RemoteRef = { key?: string };
export type Fetcher = KubeObject<{
  secretStoreRef?: { name?: string };
  data?: { remoteRef?: RemoteRef }[];
  dataFrom?: { extract?: RemoteRef }[];
}>;

/** The ExternalSecret of that name in the install namespace. */
export const fetcherOf = (seen: Observation, name: string): Fetcher | undefined =>
  ifServed(() => seen.get({ type: EXTERNAL_SECRET, name, ...onTarget(seen.stack) }));

interface Fetch {
  store: object;
  /** For each key of the Secret, where the store keeps it. */
  data: Record<string, { key: string; property?: string }>;
  template?: object;
  immutable?: true;
}

export function externalSecret(name: string, place: Place, fetch: Fetch): Child {
  const { store, data, template, immutable } = fetch;
  const spec = {
    refreshInterval,
    secretStoreRef: store,
    target: { name, template, immutable },
    data: Object.entries(data).map(([secretKey, remoteRef]) => ({ secretKey, remoteRef })),
  };
  const secret = { type: SECRET, name, ...place };
  return { ...secret, type: EXTERNAL_SECRET, fields: { spec }, immutable, secret };
}

interface Push {
  source: string;
  path: string;
  only?: { secretKey: string; property: string };
  updatePolicy?: 'IfNotExists';
}

/** Pushes the Secret `source` to the entry at `path`: whole, or `only` one key of it as a property. */
export function pushSecret(stack: Stack, name: string, { source, path, only, updatePolicy }: Push): Child {
  const about = {
    secret: 'true',
    'managed-by': 'pushsecret',
    cluster: stack.spec.clusterName,
    namespace: stack.home,
    kind: 'AuthStack',
    name: stack.name,
    apiVersion: 'hops.ops.com.ai/v1alpha1',
  };
  const tags = {
    ...stack.spec.labels,
    ...stack.marks,
    ...Object.fromEntries(Object.entries(about).map(([key, value]) => [`hops.ops.com.ai/${key}`, value])),
  };
  const match = { secretKey: only?.secretKey, remoteRef: { remoteKey: path, property: only?.property } };
  const metadata = { apiVersion: 'kubernetes.external-secrets.io/v1alpha1', kind: 'PushSecretMetadata' };
  const spec = {
    refreshInterval,
    updatePolicy,
    secretStoreRefs: [clusterStore(stack.store)],
    selector: { secret: { name: source } },
    data: [{ match, metadata: { ...metadata, spec: { tags } } }],
  };
  return { type: PUSH_SECRET, name, ...onTarget(stack), fields: { spec } };
}

export const CREDENTIALS_KEY = 'credentials';

/** Builds a ProviderConfig's JSON around the pushed PAT. */
export function credentialsFromStore(stack: Stack, name: string, place: Place, ca?: string): Child {
  const { path = '', property } = stack.push ?? {};
  const access = JSON.stringify(accessOf(stack, ca));
  const json = `{"access_token":{{ .access_token | trim | toJson }},${access.slice(1)}`;
  return externalSecret(name, place, {
    store: clusterStore(stack.store),
    data: { access_token: { key: path, property } },
    template: { engineVersion: 'v2', data: { [CREDENTIALS_KEY]: json } },
  });
}
