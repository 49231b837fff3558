import { createHash } from 'node:crypto';
import { z } from 'zod';
import type { Kind } from './kind.ts';
import { matchesLabels, pathOf, typeOf, type KubeObject, type Name, type Resource } from './resource.ts';
import { RECORD } from './run.ts';

export const ABSENT = 'absent';
export const UNSERVED = 'no-crd';
export const FORBIDDEN = 'forbidden';

export const LAST_APPLIED = 'kubectl.kubernetes.io/last-applied-configuration';

function sortedKeys(_key: string, value: unknown): unknown {
  if (typeof value !== 'object' || value === null || Array.isArray(value)) return value;
  return Object.fromEntries(Object.entries(value).sort(([a], [b]) => (a < b ? -1 : 1)));
}

export const canonical = (value: unknown): string => JSON.stringify(value ?? null, sortedKeys);

export const digest = (value: unknown): string =>
  createHash('sha256').update(canonical(value)).digest('hex').slice(0, 12);

function intentOf({ metadata }: KubeObject): unknown[] {
  const { [RECORD]: _record, [LAST_APPLIED]: _applied, ...annotations } = metadata.annotations ?? {};
  return [metadata.uid, metadata.generation, metadata.deletionTimestamp, metadata.labels ?? {}, annotations];
}

/**
 * The version of an object as another's input. It leaves out the run record: two objects that read
 * each other would otherwise wake each other for ever.
 */
export function versionOf(object: KubeObject, { quietStatusField, readFor }: Partial<Resource> = {}): string {
  if (readFor) return digest(readFor(object));
  const { uid, generation, resourceVersion } = object.metadata;
  const status = quietStatusField ? { ...object.status, [quietStatusField]: undefined } : object.status;
  return digest(generation === undefined ? [uid, resourceVersion] : [intentOf(object), status]);
}

/** Changes when an object needs another pass for its own sake. A foreign kind's status is an input too. */
export function fingerprintOf(kind: Kind, object: KubeObject): string {
  return kind.foreign ? versionOf(object) : digest(intentOf(object));
}

export interface Query {
  namespace?: string;
  labels?: Record<string, string>;
  /** Matched against the kind's `indexes`. */
  where?: Record<string, string>;
  /** Wake the reader only when an object joins, leaves or starts to be deleted. */
  membersOnly?: boolean;
}

/** What is kept of an object to tell whether its readers must look again. */
export interface Trace {
  namespace?: string;
  labels?: Record<string, string>;
  indexes?: Record<string, string>;
  membership: string;
  version: string;
}

export function traceOf(type: Resource, object: KubeObject): Trace {
  const { namespace, labels, uid, deletionTimestamp = '' } = object.metadata;
  const membership = uid + deletionTimestamp;
  return { namespace, labels, indexes: type.indexes?.(object), membership, version: versionOf(object, type) };
}

export function matches(trace: Trace, { namespace, labels, where }: Query): boolean {
  if (namespace && trace.namespace !== namespace) return false;
  return matchesLabels(trace.labels, labels) && matchesLabels(trace.indexes, where);
}

export function versionOfList(members: Trace[], { membersOnly }: Query): string {
  return digest(members.map((member) => (membersOnly ? member.membership : member.version)).sort());
}

export const objectKey = (type: Resource, name: Name): string =>
  `${typeOf(type)}/${type.namespaced ? pathOf(name) : name.name}`;

export const queryKey = (type: Resource, query: Query): string => `${typeOf(type)}?${canonical(query)}`;

const texts = z.record(z.string(), z.string()).optional();
const querySchema = z.object({
  namespace: z.string().optional(),
  labels: texts,
  where: texts,
  membersOnly: z.boolean().optional(),
});

/** Undefined for a key that no run wrote: anyone who may edit an object may edit its record. */
export function parseKey(key: string): { type: string; query?: Query } | undefined {
  const [, type, separator, rest = ''] = /^([^/?]+)([/?])(.*)$/.exec(key) ?? [];
  if (type === undefined) return undefined;
  if (separator === '/') return { type };
  try {
    return { type, query: querySchema.parse(JSON.parse(rest)) };
  } catch {
    return undefined;
  }
}

/** `Secret login/masterkey`, or for a list `the list of User objects`. */
export function describeKey(key: string): string {
  const [, kind, path] = /^(\w*)[^/?]*(?:\/([\w./:-]{0,200}))?/.exec(key) ?? [];
  return path ? `${kind} ${path}` : `the list of ${kind} objects`;
}
