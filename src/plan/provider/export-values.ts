// What a manifest says of a thing: the values that someone chose, with references in place of IDs.
import { canonical } from '../../api/fingerprint.ts';
import { Problem, tried } from '../../api/problem.ts';
import { fieldsWhere, type Field, type Fields, type Value, type Values } from '../../api/provider/fields.ts';
import type { ManagedKind } from '../../api/provider/managed-kind.ts';
import { MOST_ITEMS, namesInSpec } from '../../api/provider/spec-names.ts';
import { asWritten, isValues, mapFields, normal, requireChoices, zeroOf } from '../../api/provider/values.ts';
import { isInput } from './managed/wanted.ts';

/** A thing that Zitadel has. */
export interface Listed {
  kind: ManagedKind;
  /** Its fixed fields, and its external name as `id`. */
  at: Values & { id: string };
  values: Values;
  /** The fields whose text looks as if it held a credential. */
  secretive?: string[];
  /** The keys of its connection Secret that Zitadel showed once. */
  issued?: string[];
  trouble?: string;
}

export interface Declared {
  /** Absent if a field that it needs is among the obstacles. */
  values?: Values;
  /** By field, why no spec can say what Zitadel has. */
  obstacles: Map<string, string>;
}

function chosen(field: Field, value: Value, preset = field.preset): Value | undefined {
  const { type, fields, required } = field;
  const usual = preset ?? zeroOf(field);
  if (
    !required &&
    canonical(value) === canonical(type === 'set' && Array.isArray(usual) ? usual.toSorted() : usual)
  )
    return undefined;
  if (!fields) return value;
  if (Array.isArray(value)) return value.map((item) => chosenIn(fields, item as Values));
  const inner = chosenIn(fields, value as Values, isValues(preset) ? preset : {});
  // An empty block chooses among alternatives just by being there.
  return type === 'group' && Object.keys(inner).length === 0 ? undefined : inner;
}

const chosenIn = (fields: Fields, values: Values, presets: Values = {}): Values =>
  mapFields(fields, (field, name) => {
    const value = values[name];
    return value === undefined ? undefined : chosen(field, value, presets[name]);
  });

/** A later Zitadel may know more choices than the CRD does. */
function written(name: string, field: Field, values: Values): Value | undefined | Problem {
  return tried(() => {
    const one = normal({ [name]: field }, values);
    requireChoices({ [name]: field }, one);
    return one[name];
  });
}

export function declaredOf({ kind, at, values: read, secretive = [] }: Listed): Declared {
  const found = { ...at, ...read };
  const obstacles = new Map<string, string>();
  // Zitadel shows only whether it has one.
  for (const name of Object.keys(fieldsWhere(kind.fields, ({ type }) => type === 'file')))
    if (read[name] !== '') obstacles.set(name, `is a file, which ${name}From takes from a ConfigMap`);
  // An ID that a spec may choose is in the external name.
  const isOwnId = (name: string, { fixed, to }: Field): boolean =>
    !kind.externalName && !!fixed && !to && found[name] === at.id;
  const shown = fieldsWhere(kind.fields, (field) => !isInput(field) && !field.atCreation && !field.ignored);
  const values = mapFields(shown, (field, name) => {
    const value = field.unread ? undefined : written(name, field, found);
    if (secretive.includes(name)) obstacles.set(name, 'looks as if it held a credential');
    else if (value instanceof Problem) obstacles.set(name, 'has a value that a spec cannot have');
    else if (value === undefined && field.required) obstacles.set(name, 'is not shown by Zitadel');
    else if (!isOwnId(name, field) && !field.to?.includes('Instance.instance')) return value;
    return undefined;
  });
  const isComplete = ![...obstacles.keys()].some((name) => shown[name]?.required);
  return { values: isComplete ? chosenIn(shown, values) : undefined, obstacles };
}

/** A setting that has only its address. */
export const saysNothing = ({ setting, fields }: ManagedKind, values: Values): boolean =>
  !!setting && Object.keys(values).every((name) => fields[name]?.fixed ?? fields[name]?.view);

/** Finds the resource for an ID among those of these kinds. */
export type Referrer = (id: string, kinds: readonly string[]) => { kind: string; name: string } | undefined;

function withReferences(name: string, field: Field, value: Value, find: Referrer): Values {
  const [lookup] = field.to ? namesInSpec(name, field).lookups : [];
  if (!lookup) return { [name]: value };
  const ids = [value].flat().map(String);
  const targets = ids.map((id) => find(id, lookup.to));
  const refs = targets.flatMap((target) =>
    target ? { ...(lookup.to.length > 1 && { kind: target.kind }), name: target.name } : [],
  );
  const rest = ids.filter((_, at) => !targets[at]);
  // IDs come before references, which would put a list out of order.
  if (refs.length === 0 || refs.length > MOST_ITEMS || (field.type === 'list' && rest.length > 0))
    return { [name]: value };
  return { ...(rest.length > 0 && { [name]: rest }), [lookup.ref]: field.type === 'text' ? refs[0] : refs };
}

export function forProviderOf({ fields }: ManagedKind, values: Values, find: Referrer): Values {
  const parts = Object.entries(asWritten(fields, values)).map(([name, value]) => {
    const field = fields[name];
    return field && value !== undefined ? withReferences(name, field, value, find) : {};
  });
  return Object.assign({}, ...parts) as Values;
}
