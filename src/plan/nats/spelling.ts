// A spec is in camelCase, and a JWT in snake_case.
export const snakeCase = (name: string): string => name.replace(/[A-Z]/g, '_$&').toLowerCase();
export const camelCase = (name: string): string =>
  name.replace(/_(.)/g, (_, letter: string) => letter.toUpperCase());

/** Zero values are left out, as NATS's own tools do. */
function renamed<To>(from: object, rename: (name: string) => string): To {
  const fields = Object.entries(from).filter(([, value]) => value);
  return Object.fromEntries(fields.map(([name, value]) => [rename(name), value])) as To;
}

export const snakeCased = <To>(from: object): To => renamed(from, snakeCase);
export const camelCased = <To>(from: object): To => renamed(from, camelCase);

export const unlessEmpty = <T>(list: T[] = []): T[] | undefined => (list.length > 0 ? list : undefined);

/** Other tools write fields that status has no place for. */
export const only = <T extends object>(from: T, fields: readonly (keyof T)[]): Partial<T> =>
  Object.fromEntries(fields.map((field) => [field, from[field]])) as Partial<T>;

export const without = <T extends object>(from: T, fields: readonly string[]): Partial<T> =>
  Object.fromEntries(Object.entries(from).filter(([field]) => !fields.includes(field))) as Partial<T>;
