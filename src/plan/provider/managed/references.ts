// How `xRef` and `xSelector` come to IDs.
import { digest, objectKey, queryKey } from '../../../api/fingerprint.ts';
import { stall, waitFor, type Problem } from '../../../api/problem.ts';
import type { Fields, Values } from '../../../api/provider/fields.ts';
import { INSTANCE, observedId } from '../../../api/provider/kinds.ts';
import type { Binding, ManagedKind, ManagedObject } from '../../../api/provider/managed-kind.ts';
import type { Resolved } from '../../../api/provider/managed-steps.ts';
import { kindsWith } from '../../../api/provider/objects/index.ts';
import type { Instance } from '../../../api/provider/schema.ts';
import { namesInSpec } from '../../../api/provider/spec-names.ts';
import type { Kind } from '../../../api/kind.ts';
import { describe, pathOf } from '../../../api/resource.ts';
import { isOlder } from '../../ownership.ts';
import { parametersOf } from '../config-use.ts';
import { madeId } from '../ownership.ts';
import { controllerOf } from '../references.ts';

interface Written {
  name?: string;
  namespace?: string;
  kind?: string;
  matchLabels?: Record<string, string>;
  matchControllerRef?: boolean;
  policy?: { resolve?: string; resolution?: string };
}

/** One reference, which has a `name`, or one selector. */
export interface Lookup extends Written {
  field: string;
  /** Its own name in the spec. */
  source: string;
  kinds: Kind[];
  /** A selector for a list, which takes all that match at the time. */
  all: boolean;
  /** Only the creation needs it. */
  atCreation: boolean;
}

const kindsOf = (keys: readonly string[]): Kind[] =>
  keys.includes('Instance.instance') ? [INSTANCE] : kindsWith(keys);

const isAlways = ({ policy }: Written): boolean => policy?.resolve === 'Always';

function lookupsIn(fields: Fields, values: Values, at: string, late: (name: string) => boolean): Lookup[] {
  return Object.entries(fields).flatMap(([name, field]): Lookup[] => {
    if (field.type === 'items')
      return ((values[name] ?? []) as Values[]).flatMap((item, index) =>
        lookupsIn(
          field.fields ?? {},
          item,
          `${at}${name}[${index}].`,
          () => !!field.atCreation || late(name),
        ),
      );
    const many = field.type !== 'text';
    return namesInSpec(name, field).lookups.flatMap(({ ref, selector, to }) => {
      const [refs, selectors] = [ref, selector].map((source) =>
        ([values[source] ?? []].flat() as Written[]).map((written) => ({
          ...written,
          field: at + name,
          source: at + source,
          kinds: kindsOf(to).filter(({ kind }) => !written.kind || kind === written.kind),
          all: many && source === selector,
          atCreation: !!field.atCreation || late(source),
        })),
      ) as [Lookup[], Lookup[]];
      if (many) return [...refs, ...selectors];
      // Crossplane wrote what it had resolved into the spec, where it wins unless a policy says Always.
      const given = values[name] ? [] : [...refs, ...selectors];
      return [...[...selectors, ...refs].filter(isAlways), ...given].slice(0, 1);
    });
  });
}

export const lookupsOf = ({ fields }: ManagedKind, object: ManagedObject): Lookup[] =>
  lookupsIn(fields, parametersOf(object), '', (name) => !(name in object.spec.forProvider)).map((lookup) => ({
    ...lookup,
    namespace: lookup.namespace || object.metadata.namespace,
  }));

const askedOf = ({ name, namespace, kind, matchLabels, matchControllerRef }: Lookup): string =>
  digest([name, namespace, kind, matchLabels, matchControllerRef]);

const isOptional = ({ policy, field }: Lookup): boolean =>
  policy?.resolution === 'Optional' && !/(^|\.)(org|organization)Id$/.test(field);

/** What it gave before, if that still holds. */
export const boundFor = ({ status }: ManagedObject, lookup: Lookup): Binding | undefined =>
  lookup.all || isAlways(lookup)
    ? undefined
    : status?.references?.find(({ field, asked }) => field === lookup.field && asked === askedOf(lookup));

const idOf = (target: ManagedObject): string | undefined =>
  target.kind === INSTANCE.kind ? observedId(target as unknown as Instance) : target.status?.atProvider?.id;

function bindingTo(lookup: Lookup, target: ManagedObject): Binding {
  const { name, namespace = '', uid } = target.metadata;
  return {
    field: lookup.field,
    asked: askedOf(lookup),
    id: idOf(target) ?? '',
    kind: target.kind,
    namespace,
    name,
    uid,
  };
}

export interface Resolution {
  bindings: Binding[];
  /** The organization of the thing that it names. */
  orgId?: string;
  /** Its target has gone. What exists may stay as it is, and nothing is written. */
  gone?: Problem;
}

function orgOf({ status }: ManagedObject): string | undefined {
  return (status?.atProvider?.grantedOrgId ?? status?.atProvider?.orgId) as string | undefined;
}

/** A bound reference follows only its own target, when that has made its thing anew. */
export function followed(lookup: Lookup, bound: Binding, target?: ManagedObject): Resolution {
  const id = target && !target.metadata.deletionTimestamp ? idOf(target) : undefined;
  if (target && (id === bound.id || (id && target.metadata.uid === bound.uid && madeId(target) === id)))
    return { bindings: [bindingTo(lookup, target)], orgId: orgOf(target) };
  if (isOptional(lookup) && (!target || target.metadata.deletionTimestamp)) return { bindings: [] };
  const message = `${lookup.source} is bound to ${bound.id}, which ${describe(bound, bound)} no longer stands for. To follow a new one, set its policy.resolve to Always. Else delete this resource.`;
  return { bindings: [bound], gone: stall('ReferenceGone', message) };
}

function unresolved({ source, name, namespace, kinds }: Lookup, there: ManagedObject[]): Problem {
  const [kind] = kinds;
  if (!kind) return stall('InvalidSpec', `${source} names a kind that it cannot refer to. Correct its kind.`);
  const what = kinds.length > 2 ? 'resource' : kinds.map((one) => one.kind).join(' or ');
  const [first] = there;
  if (first) {
    const message = `${source} waits for ${describe(first, first.metadata)}, which has no ID yet or is being deleted. Look at its status.`;
    return waitFor(
      objectKey(kinds.find((one) => one.kind === first.kind) ?? kind, first.metadata),
      'ReferenceNotReady',
      message,
    );
  }
  const message = name
    ? `${source} names the ${what} ${pathOf({ name, namespace })}, which does not exist. Create it, or correct the name.`
    : `No ${what} in ${namespace} matches ${source}. Create one, or correct the selector.`;
  return waitFor(
    name ? objectKey(kind, { name, namespace }) : queryKey(kind, { namespace }),
    'ReferenceMissing',
    message,
  );
}

/** `candidates` have the name or the labels, and may be used. */
export function resolved(
  user: ManagedObject,
  lookup: Lookup,
  candidates: ManagedObject[],
  instanceId: string,
): Resolution {
  const controller = controllerOf(user)?.uid;
  const matching = candidates
    .filter((one) => !lookup.matchControllerRef || (controller && controllerOf(one)?.uid === controller))
    .toSorted((one, other) => (isOlder(one, other) ? -1 : 1));
  const [first, second] = matching;
  if (lookup.name && first && second)
    throw stall(
      'InvalidSpec',
      `${lookup.source} could mean the ${first.kind} or the ${second.kind} ${lookup.name}. Set its kind.`,
    );
  const here = matching.filter(({ status }) => (status?.zitadel?.instanceId ?? instanceId) === instanceId);
  if (first && here.length === 0) {
    const message = `${lookup.source} names ${describe(first, first.metadata)}, which is in another Zitadel. Correct it, or providerConfigRef.`;
    throw stall('InstanceIdMismatch', message);
  }
  const live = here.filter(({ metadata }) => !metadata.deletionTimestamp);
  // Which one is taken must not depend on which was made first.
  const chosen = lookup.all ? live : live.slice(0, 1);
  if (chosen[0] && chosen.every(idOf))
    return { bindings: chosen.map((one) => bindingTo(lookup, one)), orgId: orgOf(chosen[0]) };
  if (isOptional(lookup)) return { bindings: chosen.filter(idOf).map((one) => bindingTo(lookup, one)) };
  throw unresolved(lookup, [...chosen.filter((one) => !idOf(one)), ...here]);
}

/** By field. An organization that is left out is the parent's, or else the account's. */
export function idsOf(
  { orgFrom = [], fields }: ManagedKind,
  object: ManagedObject,
  resolutions: (Resolution & { lookup: Lookup })[],
  account: { instanceId: string; orgId?: string },
): Resolved {
  const ids: Resolved = {};
  for (const { lookup, bindings } of resolutions)
    if (bindings.length > 0 || lookup.all) (ids[lookup.field] ??= []).push(...bindings.map(({ id }) => id));
  const written = parametersOf(object);
  const parent = orgFrom.find((field) => written[field] || ids[field]);
  const ofParent = resolutions.find(({ lookup }) => lookup.field === parent)?.orgId;
  const defaults = {
    orgId: ofParent ?? (object.status?.atProvider?.orgId as string | undefined) ?? account.orgId,
    instanceId: account.instanceId,
  };
  for (const [field, id] of Object.entries(defaults))
    if (id && fields[field]?.to && !written[field]) ids[field] ??= [id];
  return ids;
}

/** For a binding whose reference the spec may have lost. */
export function lookupFor({ fields }: ManagedKind, { field }: Binding): Lookup {
  return { field, source: field, kinds: kindsOf(fields[field]?.to ?? []), all: false, atCreation: false };
}
