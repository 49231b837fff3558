// Manifests for the things that a Zitadel has.
import { fieldsWhere, type Values } from '../../api/provider/fields.ts';
import { EXTERNAL_NAME } from '../../api/provider/kinds.ts';
import type { ManagedKind } from '../../api/provider/managed-kind.ts';
import type { ConfigRef } from '../../api/provider/schema.ts';
import { describe, manifest, typeOf } from '../../api/resource.ts';
import {
  adoptionMark,
  namesFor,
  slugOf,
  type ExportOptions,
  type Exported,
  type Nameless,
} from '../export.ts';
import { EXPORTED_KINDS, holdersAmong, type Resource } from './export-holders.ts';
import { declaredOf, forProviderOf, saysNothing, type Listed, type Referrer } from './export-values.ts';
import { identityOf, titleOf } from './managed/address.ts';
import type { Server } from './managed/record.ts';

export interface SeenZitadel {
  server: Server;
  things: Listed[];
  /** The cluster's, of `HOLDING_KINDS`. */
  resources: Resource[];
}

export interface ZitadelOptions extends ExportOptions {
  providerConfigRef: ConfigRef;
}

type Finder = (id: unknown, kinds?: readonly string[]) => Listed | undefined;

function finderOf(things: Listed[]): Finder {
  const byId = new Map(things.map((thing) => [`${thing.kind.key}/${thing.at.id}`, thing]));
  return (id, kinds = []) => kinds.map((key) => byId.get(`${key}/${String(id)}`)).find(Boolean);
}

const isOrganization = ({ kind }: Listed): boolean => kind.noun === 'organization';

function ownWords({ kind, at, values }: Listed): string[] {
  const { fields, nameField = 'name', externalName, noun } = kind;
  const address = Object.keys(fieldsWhere(fields, ({ fixed, to }) => externalName && fixed && !to));
  return (address.length > 0 ? address : [nameField]).flatMap((name) => {
    const value = values[name] ?? at[name];
    // Every choice of a field begins with the same words.
    const word = fields[name]?.choices ? String(value).replace(/^[A-Z]+_TYPE_/, '') : value;
    if (word === true) return name;
    return word ? slugOf(String(word)) || noun : [];
  });
}

/** A role is `shop-admin`, and if two organizations have that, `acme-shop-admin`. */
function wishesOf(thing: Listed, find: Finder): string[] {
  const { kind, at } = thing;
  const parents = Object.entries(kind.fields).flatMap(
    ([name, { fixed, to }]) => (fixed && find(at[name], to)) || [],
  );
  const home = parents.find(isOrganization);
  const words = [...parents.filter((parent) => parent !== home), thing].flatMap(ownWords);
  const [short, whole] = [words, [...(home ? ownWords(home) : []), ...words]].map((all) => all.join(' '));
  return short ? [short, whole ?? ''] : [whole || (kind.setting ? 'default' : kind.noun)];
}

function namesOf(
  things: Listed[],
  find: Finder,
  resources: Resource[],
  namespace: string,
): Map<Listed, string> {
  const entries = EXPORTED_KINDS.flatMap((kind) => {
    const taken = resources.filter(
      (one) => typeOf(one.kind) === typeOf(kind) && one.object.metadata.namespace === namespace,
    );
    const wishing = things
      .filter((thing) => thing.kind === kind)
      .map((thing): Nameless & { thing: Listed } => ({
        thing,
        identity: identityOf(kind, thing.at),
        wishes: wishesOf(thing, find),
      }));
    const names = namesFor(
      wishing,
      kind.noun,
      taken.map(({ object }) => object.metadata.name),
    );
    const named = wishing.map(({ thing, identity }) => [thing, names.get(identity) ?? ''] as const);
    return named.sort(([, a], [, b]) => (a < b ? -1 : 1));
  });
  return new Map(entries);
}

const titled = ({ kind, at, values }: Listed): string => titleOf(kind, { ...values, ...at });

/** The values for its manifest, if it gets one, and what the user is to be told. */
function verdictOn(thing: Listed, holder?: Resource): { values?: Values; omissions: string[] } {
  const leftOut = (why: string): { omissions: string[] } => ({
    omissions: [`The ${titled(thing)}: ${why}.`],
  });
  if (holder) return leftOut(`${describe(holder.kind, holder.object.metadata)} holds it`);
  const { values, obstacles } = declaredOf(thing);
  const reasons = [...obstacles].map(([name, why]) => `its ${name} ${why}`).join(', and ');
  if (!values) return leftOut(reasons);
  if (saysNothing(thing.kind, values)) {
    // The instance has every setting, but an organization has one only if someone chose that.
    const why = reasons || (thing.at.orgId && "it has only Zitadel's built-in values");
    return why ? leftOut(why) : { omissions: [] };
  }
  const omissions = [
    reasons && `Part of the ${titled(thing)}, which stays as it is: ${reasons}.`,
    thing.trouble && `The state of the ${titled(thing)}, which keeps it from being Ready. ${thing.trouble}`,
  ];
  return { values, omissions: omissions.filter((line): line is string => !!line) };
}

/** A resource that the cluster has can be referred to as well. */
function referenceTo(
  { kind, object: { metadata } }: Resource,
  kinds: readonly string[],
  namespace: string,
): ReturnType<Referrer> {
  const isUsable =
    metadata.namespace === namespace &&
    !metadata.deletionTimestamp &&
    kinds.includes((kind as ManagedKind).key);
  return isUsable ? { kind: kind.kind, name: metadata.name } : undefined;
}

/** One line for each kind. */
function secretsOf(things: Listed[]): string[] {
  return EXPORTED_KINDS.flatMap((kind) => {
    const all = things.filter((thing) => thing.kind === kind);
    const inputs = Object.keys(
      fieldsWhere(kind.fields, ({ type, atCreation }) => type === 'secret' && !atCreation),
    );
    const names = new Set([...inputs, ...all.flatMap(({ issued = [] }) => issued)]);
    if (all.length > 0 && kind.key === 'HumanUser.user')
      names.add('passwords, second factors and links to identity providers');
    return all.length > 0 && names.size > 0
      ? `Of each ${kind.key}, what stays in Zitadel and goes on working: ${[...names].join(', ')}.`
      : [];
  });
}

export function planExport({ server, things, resources }: SeenZitadel, options: ZitadelOptions): Exported {
  const { namespace, providerConfigRef } = options;
  const [find, holderOf] = [finderOf(things), holdersAmong(resources, server)];
  const verdicts = things.map((thing) => ({ thing, ...verdictOn(thing, holderOf(thing)) }));
  const declared = new Map(
    verdicts.flatMap(({ thing, values }) => (values ? [[thing, values] as const] : [])),
  );
  const omissions = verdicts.flatMap((verdict) => verdict.omissions);
  const names = namesOf([...declared.keys()], find, resources, namespace);
  const referrer: Referrer = (id, kinds) => {
    const thing = find(id, kinds);
    if (!thing) return undefined;
    const [name, holder] = [names.get(thing), holderOf(thing)];
    return name ? { kind: thing.kind.kind, name } : holder && referenceTo(holder, kinds, namespace);
  };
  const manifests = [...names].map(([thing, name]) => {
    const annotations = { [EXTERNAL_NAME]: thing.at.id, ...adoptionMark(options) };
    const forProvider = forProviderOf(thing.kind, declared.get(thing) ?? {}, referrer);
    return manifest(
      thing.kind,
      { name, namespace, annotations },
      { spec: { providerConfigRef, forProvider } },
    );
  });
  return { manifests, omissions: [...omissions.sort(), ...secretsOf([...declared.keys()])] };
}
