// How wanted values differ from those that Zitadel has, and what a change would cost a thing that was only found.
import { canonical } from '../../../api/fingerprint.ts';
import type { Change } from '../../../api/plan.ts';
import {
  fieldsWhere,
  type Field,
  type Fields,
  type Value,
  type Values,
} from '../../../api/provider/fields.ts';
import type { ManagedKind } from '../../../api/provider/managed-kind.ts';
import { isValues, mapFields, zeroOf } from '../../../api/provider/values.ts';
import { someOf } from '../../plan.ts';

const LONGEST_VALUE = 60;

const isList = ({ type }: Field): boolean => type === 'set' || type === 'list';
const itemsOf = (value?: Value): Value[] => (Array.isArray(value) ? value : []);
const without = (items: Value | undefined, others: Value | undefined): Value[] => {
  const unwanted = new Set(itemsOf(others));
  return itemsOf(items).filter((item) => !unwanted.has(item));
};

function agrees(field: Field, wanted: Value, found: Value | undefined, nested = false): boolean {
  const { fields, type } = field;
  if (type === 'items')
    return (
      itemsOf(wanted).length === itemsOf(found).length &&
      itemsOf(wanted).every((item, at) => agrees({ ...field, type: 'group' }, item, itemsOf(found)[at]))
    );
  if (fields && isValues(wanted)) {
    const chosen = (values: Values = {}): string | undefined =>
      Object.keys(fields).find((name) => values[name]);
    if (field.oneOf && chosen(wanted) !== chosen(found as Values | undefined)) return false;
    if (field.oneOf && !chosen(wanted)) return true;
    // An empty block, or one within another, chooses among alternatives just by being there.
    if (type === 'block' && !found && (nested || Object.keys(wanted).length === 0)) return false;
    return Object.entries(fields).every(
      ([name, inner]) =>
        wanted[name] === undefined ||
        inner.unread ||
        agrees(inner, wanted[name], (found as Values | undefined)?.[name], true),
    );
  }
  const there = found ?? zeroOf(field);
  return type === 'text'
    ? String(wanted).trim() === String(there).trim()
    : canonical(wanted) === canonical(there);
}

/** Among the fields that Zitadel shows. */
export const differences = (fields: Fields, wanted: Values, found: Values): Change[] =>
  Object.entries(fieldsWhere(fields, ({ unread, atCreation }) => !unread && !atCreation)).flatMap(
    ([name, field]) => {
      const [from, to] = [found[name], wanted[name]];
      return to === undefined || agrees(field, to, from) ? [] : [{ field: name, from, to }];
    },
  );

/** What Zitadel will have. A block is replaced whole, since its fields may be alternatives. */
export const overlaid = (fields: Fields, found: Values, wanted: Values): Values =>
  mapFields(fields, (field, name) => {
    const [from, to] = [found[name], wanted[name]];
    if (to === undefined || (field.type === 'block' && agrees(field, to, from))) return from;
    return field.type === 'group' ? overlaid(field.fields ?? {}, (from ?? {}) as Values, to as Values) : to;
  });

function lossOf(
  { fields, setting }: ManagedKind,
  { field: name, from, to }: Change,
  changed: Values,
): string | undefined {
  const field = fields[name];
  if (!field) return undefined;
  if (isList(field) && !setting) {
    const lost = without(without(from as Value, to as Value), changed[name]).map(String);
    return lost.length > 0 ? `${name} would lose ${field.personal ? 'items' : someOf(lost)}` : undefined;
  }
  if (name in changed) return undefined;
  // A first choice, such as an app's BASIC, is one like any other.
  const isEmpty =
    field.type === 'choice'
      ? String(from).endsWith('_UNSPECIFIED')
      : agrees(field, field.preset ?? zeroOf(field) ?? {}, from as Value);
  const isNobodys = setting || (from !== undefined && isEmpty);
  if (from !== field.check || from === undefined)
    if (isNobodys || (from === undefined && !field.unread)) return undefined;
  const text = (value: unknown): string => JSON.stringify(value).slice(0, LONGEST_VALUE);
  return field.personal || field.unread
    ? `${name} would change`
    : `${name} would go from ${text(from)} to ${text(to)}`;
}

/** What the changes would take away that the resource did not add, in words. */
export const lossesOf = (kind: ManagedKind, changes: Change[], changed: Values = {}): string[] =>
  changes.flatMap((change) => lossOf(kind, change, changed) ?? []);

/** For `status.changed`, once these changes are made. */
export function changedAfter(
  { fields, setting }: ManagedKind,
  changes: Change[],
  changed: Values = {},
): Values {
  const entries = changes.flatMap(({ field: name, from, to }): [string, Value][] => {
    const field = fields[name];
    if (!field) return [];
    if (!isList(field) || setting)
      return [[name, changed[name] ?? (from as Value | undefined) ?? zeroOf(field) ?? {}]];
    return [[name, [...new Set([...itemsOf(changed[name]), ...without(to as Value, from as Value)])]]];
  });
  return { ...changed, ...Object.fromEntries(entries) };
}

/** The values that take those changes back, for these fields. */
export const restored = (
  { setting }: ManagedKind,
  fields: Fields,
  found: Values,
  changed: Values = {},
): Values =>
  mapFields(fields, (field, name) => {
    const earlier =
      name in changed && isList(field) && !setting ? without(found[name], changed[name]) : changed[name];
    // Zitadel cannot be brought to empty such a field.
    const isEmpty = (field.filledIn ?? field.staysFilled) && canonical(earlier) === canonical(zeroOf(field));
    return isEmpty || field.kept ? undefined : earlier;
  });

/**
 * The values that take away the access that `written`, the spec as it stands, no longer gives. Of a thing that was only
 * found, that is what `changed` has.
 */
export const narrowed = (fields: Fields, written: Values, found: Values, changed?: Values): Values =>
  mapFields(
    fieldsWhere(fields, ({ grants }) => grants),
    (field, name) => {
      const [given, there] = [written[name], found[name]];
      if (given === undefined || (changed && !(name in changed))) return undefined;
      if (!isList(field)) return given === false && there ? false : undefined;
      const unwanted = without(
        there,
        itemsOf(given).map((item) => String(item).trim()),
      );
      return without(there, changed ? without(unwanted, without(unwanted, changed[name])) : unwanted);
    },
  );
