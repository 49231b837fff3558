import { EXTERNAL_SECRET, PUSH_SECRET } from '../../api/authstack/kinds.ts';
import type { Child } from './children.ts';
import { accessOf } from './access.ts';
import { onTarget, type Place } from './observation.ts';
import type { Stack } from './stack.ts';

const refreshInterval = '1h';
export const clusterStore = (name: string): object => ({ name, kind: 'ClusterSecretStore' });

/** `data` maps each key of the Secret to where the store keeps it. */
export function externalSecret(
  name: string,
  place: Place,
  {
    store,
    data,
    template,
    immutable,
  }: {
    store: object;
    data: Record<string, { key: string; property?: string }>;
    template?: object;
    immutable?: true;
  },
): Child {
  const spec = {
    refreshInterval,
    secretStoreRef: store,
    target: { name, template, immutable },
    data: Object.entries(data).map(([secretKey, remoteRef]) => ({ secretKey, remoteRef })),
  };
  return { type: EXTERNAL_SECRET, name, ...place, fields: { spec }, immutable, secret: { name, ...place } };
}

/** Pushes the Secret `source` to the entry at `path`: whole, or `only` one key of it as a property. */
export function pushSecret(
  stack: Stack,
  name: string,
  push: {
    source: string;
    path: string;
    only?: { secretKey: string; property: string };
    updatePolicy?: 'IfNotExists';
  },
): Child {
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
  const spec = {
    refreshInterval,
    updatePolicy: push.updatePolicy,
    secretStoreRefs: [clusterStore(stack.store)],
    selector: { secret: { name: push.source } },
    data: [
      {
        match: {
          secretKey: push.only?.secretKey,
          remoteRef: { remoteKey: push.path, property: push.only?.property },
        },
        metadata: {
          apiVersion: 'kubernetes.external-secrets.io/v1alpha1',
          kind: 'PushSecretMetadata',
          spec: { tags },
        },
      },
    ],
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
