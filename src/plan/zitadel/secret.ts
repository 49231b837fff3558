import { stall } from '../../api/problem.ts';
import type { SecretRef, Status } from '../../api/zitadel/schema.ts';

/** The values of one credential, such as its `id` and its `secret`. */
export type Parts = Record<string, string | undefined>;
export type Place = NonNullable<Status['secret']>;

/** What a spec wants in its Secret. */
export interface Layout {
  name: string;
  /** The key of each part. */
  keys: Record<string, string>;
  /** The keys that the parts have unless they are renamed. */
  defaultKeys: Record<string, string>;
  extraData: Record<string, string>;
}

const SECRET_NAME = /^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$/;
const SECRET_KEY = /^(?!\.$|\.\.)[\w.-]{1,253}$/;

/** Refuses what the API server would refuse only after the credential had been issued. */
export function layoutOf(ref: SecretRef, defaultKeys: Record<string, string>, renamed: Parts): Layout {
  const { name, extraData = {} } = ref;
  const given = Object.entries(renamed).filter(([, key]) => key);
  const keys = { ...defaultKeys, ...(Object.fromEntries(given) as Record<string, string>) };
  const all = [...Object.values(keys), ...Object.keys(extraData)];
  const invalid = all.find((key) => !SECRET_KEY.test(key));
  const repeated = all.find((key, at) => all.indexOf(key) !== at);
  if (!SECRET_NAME.test(name) || name.length > 253)
    throw stall('InvalidSpec', `"${name}" cannot be the name of a Secret. Correct it.`);
  if (invalid !== undefined)
    throw stall(
      'InvalidSpec',
      `"${invalid}" cannot be a key of Secret ${name}. Use letters, digits, dots, dashes and underscores.`,
    );
  if (repeated)
    throw stall('InvalidSpec', `The key "${repeated}" of Secret ${name} would have two values. Rename one.`);
  return { name, keys, defaultKeys, extraData };
}

export const placeOf = ({ name, keys, extraData }: Layout): Place => ({
  name,
  keys,
  extraKeys: Object.keys(extraData).sort(),
});

export const keysOf = ({ keys, extraKeys }: Omit<Place, 'name'>): string[] => [
  ...Object.values(keys),
  ...extraKeys,
];
