/** Where a kind lives in the Kubernetes API. */
export interface Resource {
  readonly group: string;
  readonly version: string;
  readonly kind: string;
  readonly plural: string;
  readonly namespaced: boolean;
  /** Facts from the spec that a list can be narrowed by, so that only the related objects wake its reader. */
  readonly indexes?: (object: KubeObject) => Record<string, string>;
  /** A status field that changes often and that no reader acts on, so it wakes none. */
  readonly quietStatusField?: string;
  /** All that its readers act on, if that is less than the whole object. Nothing else wakes them. */
  readonly readFor?: (object: KubeObject) => unknown;
}

export interface Name {
  name: string;
  namespace?: string;
}

export interface OwnerReference {
  apiVersion: string;
  kind: string;
  name: string;
  uid: string;
  controller?: boolean;
}

interface ManagedFields {
  manager: string;
  operation?: string;
  subresource?: string;
  time?: string;
  fieldsV1?: Record<string, Record<string, object> | undefined>;
}

export interface Metadata extends Name {
  uid: string;
  resourceVersion: string;
  creationTimestamp: string;
  generation?: number;
  deletionTimestamp?: string;
  labels?: Record<string, string>;
  annotations?: Record<string, string>;
  finalizers?: string[];
  ownerReferences?: OwnerReference[];
  managedFields?: ManagedFields[];
}

export interface Condition {
  type: string;
  status: 'True' | 'False' | 'Unknown';
  reason: string;
  message?: string;
  observedGeneration?: number;
  lastTransitionTime?: string;
}

/** `Inherited`: served before consent was asked for, and going on until the owner says otherwise. */
export type Consent = 'Allowed' | 'Inherited' | 'Refused';

export interface CommonStatus {
  /** By the shared thing's key: see `objectKey`. */
  sharedUses?: Record<string, Consent>;
  conditions?: Condition[];
  observedGeneration?: number;
}

export interface KubeObject<Spec = unknown, Status = object> {
  apiVersion: string;
  kind: string;
  metadata: Metadata;
  spec: Spec;
  status?: Status & CommonStatus;
}

/** An object as it is written, before the server adds its own fields. */
export interface Manifest {
  apiVersion: string;
  kind: string;
  metadata: Name & Partial<Metadata>;
  [field: string]: unknown;
}

/** `resource('apps/v1', 'Deployment')`. The plural is the lower-case kind with an s unless given. */
export function resource(
  apiVersion: string,
  kind: string,
  { plural = `${kind.toLowerCase()}s`, namespaced = true }: { plural?: string; namespaced?: boolean } = {},
): Resource {
  const [version = '', group = ''] = apiVersion.split('/').reverse();
  return { group, version, kind, plural, namespaced };
}

export const apiVersionOf = ({ group, version }: Resource): string =>
  group ? `${group}/${version}` : version;

/** `AuthStack.hops.ops.com.ai`, or the bare kind in the core group. */
export const typeOf = ({ group, kind }: Resource): string => (group ? `${kind}.${group}` : kind);

export const pathOf = ({ namespace, name }: Name): string => (namespace ? `${namespace}/${name}` : name);

/** `Secret zitadel/masterkey`: how every message names an object. */
export const describe = ({ kind }: { kind: string }, name: Name): string => `${kind} ${pathOf(name)}`;

export function manifest(type: Resource, metadata: Manifest['metadata'], fields: object = {}): Manifest {
  return { apiVersion: apiVersionOf(type), kind: type.kind, metadata, ...fields };
}

export function conditionOf(
  object: { status?: CommonStatus } | undefined,
  type: string,
): Condition | undefined {
  return object?.status?.conditions?.find((condition) => condition.type === type);
}

/** When a Secret's data may last have changed, in whole seconds. */
export function lastWriteOf({ metadata: { creationTimestamp, managedFields = [] } }: KubeObject): number {
  const writes = managedFields.filter(({ fieldsV1 }) => !fieldsV1 || 'f:data' in fieldsV1);
  return Math.max(...[creationTimestamp, ...writes.flatMap(({ time }) => time ?? [])].map(Date.parse));
}

export function matchesLabels(
  labels: Record<string, string> = {},
  wanted: Record<string, string> = {},
): boolean {
  return Object.entries(wanted).every(([key, value]) => labels[key] === value);
}
