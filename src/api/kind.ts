import type { KubeObject, Name, Resource } from './resource.ts';

/** A kind that Authloom reconciles. */
export interface Kind extends Resource {
  readonly module: string;
  /** The workflow type that it shares with other kinds, and that is given the kind. Else it has `reconcileKIND`. */
  readonly workflow?: string;
  /** Added before the first effect. A kind with nothing to clean up has none. */
  readonly finalizer?: string;
  /** Another controller owns the kind: only our finalizer, conditions and fields are written. */
  readonly foreign?: boolean;
  /** Whether the object asks for our work. When it stops asking, that work is removed as on deletion. */
  readonly wanted?: (object: KubeObject) => boolean;
  /** Whether its status still shows our work, which is then removed even if the finalizer was lost. */
  readonly showsOurWork?: (object: KubeObject) => boolean;
  /** A way of the kind's own to pause an object, beside the annotation. */
  readonly paused?: (object: KubeObject) => boolean;
  /** Its removal takes access away, which a pause must not hold up. */
  readonly removesWhilePaused?: boolean;
  /** Whether a pause has no effect on it, since it would keep access from being checked. */
  readonly ignoresPause?: (object: KubeObject) => boolean;
  /** A status field that is set to the time of each status change. */
  readonly timestampField?: string;
  /** When the object's credential expires, for the expiry metric. */
  readonly expiresAt?: (object: KubeObject) => string | undefined;
  /** For an object with several credentials: when each expires, by its name. `expiresAt` is then the earliest. */
  readonly expiries?: (object: KubeObject) => Record<string, string>;
}

/** One version of one object. An activity given a Ref refuses to act on any other. */
export interface Ref extends Name {
  uid: string;
  generation: number;
  /** For a step that takes access away, which an edit must not hold up. */
  anyGeneration?: boolean;
}

export function refOf({ metadata: { name, namespace, uid, generation = 0 } }: KubeObject): Ref {
  return { name, namespace, uid, generation };
}

/** A workflow type that many kinds share is also told the kind, as far as a run needs it. */
export function runArgumentsOf(type: Resource & Partial<Kind>, name: Name): unknown[] {
  const { group, kind, module, workflow } = type;
  return workflow ? [name, { group, kind, module, workflow }] : [name];
}

export const PAUSED = 'authloom.io/paused';
export const RECONCILE_AT = 'authloom.io/reconcile-at';
export const DELETION_POLICY = 'authloom.io/deletion-policy';
export const ADOPT = 'authloom.io/adopt';
export const ALLOWED_NAMESPACES = 'authloom.io/allowed-namespaces';
/** On a ClusterProviderConfig: the AuthStack, as NAMESPACE/NAME, whose list of namespaces it carries. */
export const PASSED_ON = 'authloom.io/allowed-by-stack';

export const crdNameOf = ({ plural, group }: Resource): string => `${plural}.${group}`;

/** Whether what the object finds already there is to become its own, to change and to delete. */
export const adopts = ({ metadata }: KubeObject): boolean => metadata.annotations?.[ADOPT] === 'true';

/** `delete` also takes what others still use. `unknown` is a slip, which must not be read as leave to delete. */
export function deletionPolicyOf({ metadata }: KubeObject): 'default' | 'orphan' | 'delete' | 'unknown' {
  const policy = metadata.annotations?.[DELETION_POLICY]?.trim().toLowerCase();
  if (!policy) return 'default';
  return policy === 'orphan' || policy === 'delete' ? policy : 'unknown';
}

export function isPaused(object: KubeObject, kind?: Kind): boolean {
  const { annotations = {}, deletionTimestamp } = object.metadata;
  if (kind?.ignoresPause?.(object)) return false;
  if (!deletionTimestamp && kind?.paused?.(object)) return true;
  return annotations[PAUSED] === 'true' || annotations['crossplane.io/paused'] === 'true';
}

export function isRemoving(kind: Kind, object: KubeObject): boolean {
  return object.metadata.deletionTimestamp !== undefined || kind.wanted?.(object) === false;
}

export function hasFinalizer({ finalizer }: Kind, object: KubeObject): boolean {
  return finalizer !== undefined && (object.metadata.finalizers ?? []).includes(finalizer);
}

/** False once an object is on its way out and holds nothing of ours. */
export function needsUs(kind: Kind, object: KubeObject): boolean {
  if (!isRemoving(kind, object) || hasFinalizer(kind, object)) return true;
  // A deleted object takes no new finalizer.
  return !object.metadata.deletionTimestamp && (kind.showsOurWork?.(object) ?? false);
}
