// One form for each value, so that what a spec says and what Zitadel says can be compared.
import { stall } from '../problem.ts';
import { durationOf, nanosOf } from './durations.ts';
import type { Field, Fields, Value, Values } from './fields.ts';

const RFC_3339 = /^\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(\.\d+)?(Z|[+-]\d\d:\d\d)$/i;

export const isValues = (value: unknown): value is Values =>
  typeof value === 'object' && value !== null && !Array.isArray(value);

/** What a message of Zitadel's means by leaving the field out. */
export function zeroOf({ type, choices, fields = {} }: Field): Value | undefined {
  if (type === 'group') return mapFields(fields, zeroOf);
  if (type === 'block') return undefined;
  if (type === 'set' || type === 'list' || type === 'items') return [];
  return { flag: false, count: 0, duration: '0s', choice: choices?.[0] }[type as string] ?? '';
}

/** Without the fields for which `each` gives nothing. */
export function mapFields(fields: Fields, each: (field: Field, name: string) => Value | undefined): Values {
  const entries = Object.entries(fields).map(([name, field]) => [name, each(field, name)] as const);
  return Object.fromEntries(entries.filter(([, value]) => value !== undefined));
}

function refuse(path: string, expected: string): never {
  throw stall('InvalidSpec', `forProvider.${path} must be ${expected}. Correct it.`);
}

function textsOf({ type, canonical }: Field, value: Value): string[] {
  const texts = [value].flat().map((item) => (canonical ?? String)(String(item).trim()));
  const distinct = [...new Set(texts.filter(Boolean))];
  return type === 'set' ? distinct.sort() : distinct;
}

function scalarOf(field: Field, text: string, path: string): Value {
  if (field.type === 'flag')
    return /^(true|false)$/.test(text) ? text === 'true' : refuse(path, 'true or false');
  if (field.type === 'count')
    return /^\d{1,9}$/.test(text) ? Number(text) : refuse(path, 'a whole number from 0 to 999999999');
  if (field.type === 'duration')
    return durationOf(nanosOf(text) ?? refuse(path, 'a duration such as 90s or 1h30m'));
  if (field.type !== 'time') return text;
  const isTime = RFC_3339.test(text) && !Number.isNaN(Date.parse(text));
  return isTime ? new Date(text).toISOString() : refuse(path, 'a time such as 2030-01-31T12:00:00Z');
}

function normalValue(field: Field, value: Value, path: string): Value | undefined {
  const { type, fields = {}, canonical } = field;
  const inner = (one: Value): Values =>
    isValues(one) ? normal(fields, one, `${path}.`) : refuse(path, 'an object');
  if (type === 'items') return [value].flat().map(inner);
  if (type === 'group') return inner(value);
  if (type === 'block') {
    const [only, ...more] = [value].flat().map(inner);
    return more.length > 0 ? refuse(path, 'a list of one') : (only ?? (field.oneOf ? {} : undefined));
  }
  if (type === 'set' || type === 'list') {
    const texts = textsOf(field, value);
    return field.filledIn && texts.length === 0 ? undefined : texts;
  }
  if (type === 'secret' || type === 'file') return value;
  const text = String(value);
  if (text.trim() === '') return type === 'text' && !field.filledIn ? '' : undefined;
  if (type === 'text') return canonical?.(text) ?? text;
  const scalar = scalarOf(field, text.trim(), path);
  return field.filledIn && scalar === zeroOf(field) ? undefined : scalar;
}

/** The values of these fields as calls get them. One that is to be left alone is absent. */
export const normal = (fields: Fields, values: Values, at = ''): Values =>
  mapFields(fields, (field, name) => {
    const value = values[name] ?? undefined;
    return value === undefined || field.ignored ? undefined : normalValue(field, value, at + name);
  });

/** Only a spec is held to the choices: a later Zitadel may know more. */
export function requireChoices(fields: Fields, values: Values, at = ''): void {
  for (const [name, { choices, fields: inner }] of Object.entries(fields)) {
    for (const item of [values[name] ?? []].flat()) {
      if (inner && isValues(item)) requireChoices(inner, item, `${at}${name}.`);
      else if (choices && !choices.includes(String(item))) refuse(at + name, `among ${choices.join(', ')}`);
    }
  }
}

/** As a spec and a status have them: a block is a list of one. */
export const asWritten = (fields: Fields, values: Values): Values =>
  mapFields(fields, ({ type, fields: inner }, name) => {
    const value = values[name];
    if (!inner || value === undefined) return value;
    const written = [value].flat().map((one) => asWritten(inner, one as Values));
    return type === 'group' ? written[0] : written;
  });

/** What Zitadel never shows of a value: all of it, or some fields of a group. */
export function unreadOf({ type, unread, fields = {} }: Field, value?: Value): Value | undefined {
  if (unread) return value;
  if (type !== 'group' || !isValues(value)) return undefined;
  const inner = mapFields(fields, (field, name) => unreadOf(field, value[name]));
  return Object.keys(inner).length > 0 ? inner : undefined;
}
