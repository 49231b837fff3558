import { EXTERNAL_SECRET, PUSH_SECRET } from '../../api/authstack/kinds.ts';
import { SECRET } from '../../api/builtin.ts';
import type { KubeObject } from '../../api/resource.ts';
import type { Child } from './children.ts';
import { accessOf } from './access.ts';
import { ifServed, onTarget, type Observation, type Place } from './observation.ts';
import type { Stack } from './stack.ts';
import type { RemoteRef, Store } from './stores.ts';

const refreshInterval = '1h';
export const clusterStore = (name: string): object => ({ name, kind: 'ClusterSecretStore' });

/** External Secrets does not watch a PushSecret's source, but syncs when an annotation changes. */
export const FORCE_SYNC = 'external-secrets.io/force-sync';

export type Fetcher = KubeObject<{
  secretStoreRef?: { name?: string };
  data?: { remoteRef?: Partial<RemoteRef> }[];
}>;

/** The ExternalSecret of that name in the install namespace. */
export const fetcherOf = (seen: Observation, name: string): Fetcher | undefined =>
  ifServed(() => seen.get({ type: EXTERNAL_SECRET, name, ...onTarget(seen.stack) }));

interface Fetch {
  store: object;
  /** For each key of the Secret, where the store keeps it. */
  data: Record<string, RemoteRef>;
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
  store: Store;
  source: string;
  path: string;
  /** The keys of the Secret to push, each as a property. By default it goes whole. */
  only?: { secretKey: string; property?: string }[];
  updatePolicy?: 'IfNotExists';
}

/** Pushes the Secret `source` to the entry at `path`. */
export function pushSecret(stack: Stack, name: string, push: Push): Child {
  const { store, source, path, only = [undefined], updatePolicy } = push;
  const metadata = store.metadata && {
    apiVersion: 'kubernetes.external-secrets.io/v1alpha1',
    kind: 'PushSecretMetadata',
    spec: store.metadata(stack),
  };
  const data = only.map((one) => ({
    match: { secretKey: one?.secretKey, remoteRef: { remoteKey: path, property: one?.property } },
    metadata,
  }));
  const spec = {
    refreshInterval,
    updatePolicy,
    secretStoreRefs: [clusterStore(stack.store)],
    selector: { secret: { name: source } },
    data,
  };
  return { type: PUSH_SECRET, name, ...onTarget(stack), fields: { spec } };
}

export const CREDENTIALS_KEY = 'credentials';

/** Builds a ProviderConfig's JSON around the pushed PAT. */
export function credentialsFromStore(
  stack: Stack,
  name: string,
  place: Place,
  { pat, ca }: { pat: RemoteRef; ca?: string },
): Child {
  const access = JSON.stringify(accessOf(stack, ca));
  const json = `{"access_token":{{ .access_token | trim | toJson }},${access.slice(1)}`;
  return externalSecret(name, place, {
    store: clusterStore(stack.store),
    data: { access_token: pat },
    template: { engineVersion: 'v2', data: { [CREDENTIALS_KEY]: json } },
  });
}
