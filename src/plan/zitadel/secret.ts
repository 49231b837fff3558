// Which keys of a Secret are a resource's own. Other keys, and other writers, are left alone.
import type { Secret } from '../../api/builtin.ts';
import { digest } from '../../api/fingerprint.ts';
import type { OwnerReference } from '../../api/resource.ts';
import type { Managed } from '../../api/zitadel/schema.ts';
import { keysOf, placeOf, type Layout, type Parts, type Place } from './layout.ts';

/** One writer's part of the annotation WRITTEN_BY. */
export type Entry = Omit<Place, 'name'> & { id?: string; hash?: string; instanceId?: string };

export interface SeenSecret extends Secret {
  immutable?: boolean;
  values: Record<string, string>;
  entries: Record<string, Entry>;
}

export interface Secrets {
  object: Managed;
  layout: Layout;
  instanceId?: string;
  current?: SeenSecret;
  /** The Secret that the spec named before. */
  former?: SeenSecret;
  /** The names of the namespace's Secrets that the worker or its stack depends on. */
  reserved: string[];
  /** The namespace's resources that write Secrets, if one of these two has other keys. */
  writers: Managed[];
}

export const writerOf = ({ kind, metadata }: Managed): string => `${kind}/${metadata.name}`;

export const hashOf = (credential?: string): string | undefined => credential && digest(credential.trim());

export const controllerOf = ({ metadata }: Secret): OwnerReference | undefined =>
  metadata.ownerReferences?.find(({ controller }) => controller);

/** Whether the Secret has more than what it says this resource wrote. */
export function hasOtherKeys(object: Managed, secret?: SeenSecret): boolean {
  const entry = secret?.entries[writerOf(object)];
  const ours = new Set(entry && keysOf(entry));
  return Object.keys(secret?.values ?? {}).some((key) => !ours.has(key));
}

/** The other writers, by key. A Secret that was adopted as it was does not say, so the status of its adopter does. */
export function theirsIn({ object, writers }: Secrets, secret?: SeenSecret): Map<string, string> {
  const noted = Object.entries(secret?.entries ?? {}).flatMap(([writer, entry]) =>
    keysOf(entry).map((key) => [key, writer] as const),
  );
  const explained = new Set(noted.map(([key]) => key));
  const recorded = writers.flatMap((writer) => {
    const place = writer.status?.secret;
    const keys = secret && place?.name === secret.metadata.name ? keysOf(place) : [];
    const held = keys.filter((key) => key in (secret?.values ?? {}) && !explained.has(key));
    return held.map((key) => [key, writerOf(writer)] as const);
  });
  return new Map([...noted, ...recorded].filter(([, writer]) => writer !== writerOf(object)));
}

function entryIn({ object }: Secrets, secret?: SeenSecret): Entry | undefined {
  const recorded = object.status?.secret;
  return (
    secret?.entries[writerOf(object)] ?? (recorded?.name === secret?.metadata.name ? recorded : undefined)
  );
}

export function oursIn(seen: Secrets, secret?: SeenSecret): string[] {
  const { status } = seen.object;
  const inherited = status?.tokenId && !status.secret ? placeOf(seen.layout) : undefined;
  const [entry, theirs] = [entryIn(seen, secret) ?? inherited, theirsIn(seen, secret)];
  return secret && entry ? keysOf(entry).filter((key) => key in secret.values && !theirs.has(key)) : [];
}

/** Two resources adopted the same key at once. Whose credential it holds cannot be told. */
export function isContested(seen: Secrets): boolean {
  const place = seen.object.status?.secret;
  const holder = [seen.current, seen.former].find((one) => one && one.metadata.name === place?.name);
  const other = holder && theirsIn(seen, holder).get(place?.keys.secret ?? '');
  return !!other && !holder.entries[other];
}

export interface Stored {
  parts: Parts;
  secret: string;
  /** The ID that was written beside it. */
  noted?: string;
  /** It was written beside another value. */
  altered: boolean;
}

/** The credential, wherever it was last put: a renamed key or Secret does not rotate it. */
export function storedIn(seen: Secrets): Stored | undefined {
  const { current, former, layout } = seen;
  const places: [SeenSecret | undefined, Partial<Entry> | undefined][] = [
    [current, entryIn(seen, current)],
    [former, entryIn(seen, former)],
    [current, layout],
    [current, { keys: layout.defaultKeys }],
  ];
  for (const [holder, { keys = {}, id, hash } = {}] of places) {
    const parts = Object.fromEntries(Object.entries(keys).map(([part, key]) => [part, holder?.values[key]]));
    const { secret } = parts;
    if (secret && !theirsIn(seen, holder).has(keys.secret ?? ''))
      return { parts, secret, noted: id, altered: !!hash && hash !== hashOf(secret) };
  }
  return undefined;
}

/** The keys that must change for the Secret to hold these parts. Null takes one out. */
export function changesFor(seen: Secrets, parts: Parts): Record<string, string | null> {
  const { layout, current } = seen;
  const credential = Object.entries(layout.keys).map(([part, key]) => [key, parts[part] ?? '']);
  const wanted: Record<string, string> = { ...layout.extraData, ...Object.fromEntries(credential) };
  const stale = oursIn(seen, current).filter((key) => !(key in wanted));
  return Object.fromEntries([
    ...stale.map((key) => [key, null]),
    ...Object.entries(wanted).filter(([key, value]) => current?.values[key] !== value),
  ]);
}

/** The keys of ours that may be taken out of a Secret. */
export function removableFrom(seen: Secrets, secret?: SeenSecret): string[] {
  if (!secret || controllerOf(secret) || seen.reserved.includes(secret.metadata.name)) return [];
  const ours = oursIn(seen, secret);
  // An immutable Secret can only go whole.
  return secret.immutable && ours.length < Object.keys(secret.values).length ? [] : ours;
}

export const holdsOurKeys = (seen: Secrets): boolean =>
  [seen.current, seen.former].some((secret) => removableFrom(seen, secret).length > 0);
