// Between a kind's values and Zitadel's messages, by way of the messages' JSON, which has the names of the choices.
import { fromSecondsAndNanos, secondsAndNanosOf } from '../../../api/provider/durations.ts';
import type { Field, Fields, Value, Values, ValuesOf } from '../../../api/provider/fields.ts';
import { isValues, mapFields, zeroOf } from '../../../api/provider/values.ts';

/** One of @zitadel/node's message types. */
export interface MessageType<Message> {
  fromJSON(json: unknown): Message;
  toJSON(message: Message): unknown;
}

function jsonValue({ type, fields }: Field, value: Value): Value {
  if (type === 'duration') return secondsAndNanosOf(String(value));
  if (!fields) return value;
  return Array.isArray(value)
    ? value.map((item) => toJson(fields, item as Values))
    : toJson(fields, value as Values);
}

/** The values that are set, under Zitadel's names. */
export function toJson<F extends Fields>(fields: F, values: ValuesOf<F>): Values {
  const json: Values = {};
  for (const [name, field] of Object.entries(fields)) {
    const value = (values as Values)[name];
    const path = (field.as ?? name).split('.');
    const last = path.pop() ?? name;
    if (value !== undefined)
      path.reduce((parent, step) => (parent[step] ??= {}) as Values, json)[last] = jsonValue(field, value);
  }
  return json;
}

/** Every field that Zitadel shows. One that the JSON leaves out is empty, off or the first choice. */
export function fromJson<F extends Fields>(fields: F, json: unknown): ValuesOf<F> {
  return mapFields(fields, (field, name) => {
    const { type, as = name, fields: inner, unread, atCreation } = field;
    if (unread || atCreation || field.ignored) return undefined;
    const value = as
      .split('.')
      .reduce((at, step) => (isValues(at) ? at[step] : undefined), json as Value | undefined);
    if (value === undefined) return zeroOf(field);
    if (type === 'duration') return fromSecondsAndNanos(value as object);
    if (type === 'count') return Number(value);
    if (!inner) return value;
    return (
      Array.isArray(value) ? value.map((item) => fromJson(inner, item)) : fromJson(inner, value)
    ) as Value;
  }) as ValuesOf<F>;
}

/** A request with the values that its type has a field for, and `more` over them, in JSON. */
export const toMessage = <Message, F extends Fields>(
  type: MessageType<Message>,
  fields: F,
  values: ValuesOf<F>,
  more?: object,
): Message => type.fromJSON({ ...toJson(fields, values), ...more });

export const fromMessage = <Message, F extends Fields>(
  type: MessageType<Message>,
  fields: F,
  message: Message,
): ValuesOf<F> => fromJson(fields, type.toJSON(message));
