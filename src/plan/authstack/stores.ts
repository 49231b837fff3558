// What each kind of External Secrets store takes: the names of its entries, their shape, and a push's metadata.
import { CLUSTER_SECRET_STORE } from '../../api/authstack/kinds.ts';
import { objectKey } from '../../api/fingerprint.ts';
import { stall, waitFor } from '../../api/problem.ts';
import { describe, type KubeObject } from '../../api/resource.ts';
import type { Observation } from './observation.ts';
import type { Stack } from './stack.ts';

interface Naming {
  pattern: RegExp;
  /** Reads as the end of "…takes only". */
  rule: string;
  /** The nearest name that it takes. */
  fit(path: string): string;
}

export interface Store {
  naming?: Naming;
  /**
   * `value`: a push ignores its property, and replaces the entry with the bare value.
   * `fields`: a Secret cannot be pushed whole.
   * `paths`: a reader names a property in its key.
   */
  shape?: 'value' | 'fields' | 'paths';
  /** Most stores refuse a field that they do not know. */
  metadata?(stack: Stack): object;
}

export interface RemoteRef {
  key: string;
  property?: string;
}

interface Provider {
  service?: string;
  prefix?: string;
}

/** External Secrets keeps this tag for itself. */
const RESERVED_TAG = 'managed-by';
const MOST_AWS_TAGS = 50;
const LONGEST_AWS_TAG = 128;

function awsTagsOf(stack: Stack): Record<string, string> {
  const about = {
    secret: 'true',
    'managed-by': 'pushsecret',
    cluster: stack.spec.clusterName,
    namespace: stack.home,
    kind: 'AuthStack',
    name: stack.name,
    apiVersion: 'hops.ops.com.ai/v1alpha1',
  };
  const ours = {
    ...stack.marks,
    ...Object.fromEntries(Object.entries(about).map(([key, value]) => [`hops.ops.com.ai/${key}`, value])),
  };
  const labels = Object.entries(stack.spec.labels ?? {})
    .filter(([key]) => key !== RESERVED_TAG && key.length <= LONGEST_AWS_TAG && !Object.hasOwn(ours, key))
    .slice(0, MOST_AWS_TAGS - 1 - Object.keys(ours).length);
  return { ...Object.fromEntries(labels), ...ours };
}

const dashed = (path: string): string => (path.match(/[a-z0-9]+/gi) ?? []).join('-');
const flat = (pattern: RegExp, rule: string): Naming => ({ pattern, rule, fit: dashed });

const SECRETS_MANAGER: Store = {
  // The default is binary, which AWS's console and most of its clients do not show.
  metadata: (stack) => ({ secretPushFormat: 'string', tags: awsTagsOf(stack) }),
};

const parameterStore = ({ prefix }: Provider): Store => ({
  naming: prefix
    ? undefined
    : { pattern: /^(\/|[^/]*$)/, rule: 'a path that starts with a slash', fit: (path) => `/${path}` },
  shape: 'value',
  // The defaults are no encryption, and base64 inside the JSON of a whole Secret.
  metadata: (stack) => ({ secretType: 'SecureString', encodeAsDecoded: true, tags: awsTagsOf(stack) }),
});

const VALUES_ONLY = ['bitwardensecretsmanager', 'doppler', 'fake', 'oracle', 'scaleway', 'webhook'];

/** By the field in a store's `spec.provider`. Any other is treated like Vault. */
const STORES: Record<string, Store> = {
  kubernetes: {
    naming: {
      pattern: /^(?=.{1,253}$)[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$/,
      rule: 'the name of a Secret',
      fit: (path) => dashed(path).toLowerCase(),
    },
    // With its source's labels, the entry would pass for one of the stack's Secrets, and be deleted with them.
    metadata: ({ spec }) => ({ sourceMergePolicy: 'Replace', labels: spec.labels }),
  },
  gcpsm: { naming: flat(/^[\w-]{1,255}$/, 'letters, digits, dashes and underscores') },
  azurekv: { naming: flat(/^(secret\/)?[a-z0-9-]{1,127}$/i, 'letters, digits and dashes'), shape: 'value' },
  onepassword: { shape: 'fields' },
  onepasswordSDK: { naming: flat(/^[^/]+$/, 'a title without a slash'), shape: 'paths' },
  ...Object.fromEntries(VALUES_ONLY.map((name) => [name, { shape: 'value' }])),
};

/** The stack's store as the target cluster has it, since that is where the pushes run. */
export function findStore(seen: Observation): Store | undefined {
  const where = { type: CLUSTER_SECRET_STORE, name: seen.stack.store, onTarget: true };
  const found = seen.get<KubeObject<{ provider?: Record<string, Provider> } | undefined>>(where);
  if (!found) return undefined;
  const [kind = '', provider = {}] = Object.entries(found.spec?.provider ?? {})[0] ?? [];
  if (kind !== 'aws') return STORES[kind] ?? {};
  return provider.service === 'ParameterStore' ? parameterStore(provider) : SECRETS_MANAGER;
}

export function storeOf(seen: Observation): Store {
  const [store, name] = [findStore(seen), { name: seen.stack.store }];
  if (store) return store;
  throw waitFor(
    objectKey(CLUSTER_SECRET_STORE, name),
    'SecretStoreMissing',
    `${describe(CLUSTER_SECRET_STORE, name)} does not exist${seen.remote ? ' in the target cluster' : ''}. Create it, or name yours in spec.externalSecrets.secretStoreName.`,
  );
}

/** For an entry that is to be written. `field` is where the spec names it. */
export function checkEntryName(stack: Stack, { naming }: Store, field: string, path: string): void {
  if (!naming || naming.pattern.test(path)) return;
  const nearest = naming.fit(path);
  throw stall(
    'InvalidSpec',
    `spec.externalSecrets.${field} cannot name an entry of ${describe(CLUSTER_SECRET_STORE, { name: stack.store })}, which takes only ${naming.rule}. ${naming.pattern.test(nearest) ? `Set it to ${nearest}` : 'Choose another'}.`,
  );
}

/** How a reader names a property of an entry. */
export const readerRef = ({ shape }: Store, { key, property }: RemoteRef): RemoteRef =>
  shape === 'paths' ? { key: `${key}/${property}` } : { key, property };
