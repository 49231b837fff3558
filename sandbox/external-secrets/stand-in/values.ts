import type { Entry } from '../store.ts';

export const mapValues = <T, U>(
  record: Record<string, T> | undefined,
  change: (value: T) => U,
): Record<string, U> =>
  Object.fromEntries(Object.entries(record ?? {}).map(([key, value]) => [key, change(value)]));

function sortKeys(_key: string, value: unknown): unknown {
  if (typeof value !== 'object' || value === null || Array.isArray(value)) return value;
  return Object.fromEntries(Object.entries(value).sort(([a], [b]) => (a < b ? -1 : 1)));
}

/** JSON as Go writes it: keys sorted, and the characters that matter in HTML escaped. */
export const goJson = (value: unknown): string =>
  JSON.stringify(value, sortKeys).replace(/[<>&]/g, (sign) => `\\u00${sign.charCodeAt(0).toString(16)}`);

/** Undefined for anything but JSON, since the parser's own error would quote a secret. */
export function parseJson(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}

export function parseEntry(text: string): Entry {
  const value = parseJson(text);
  if (typeof value !== 'object' || value === null) throw new Error('The value is not a JSON object.');
  return value as Entry;
}
