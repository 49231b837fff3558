// What each kind wants in its Secret.
import type { Managed, OIDCApp, SecretRef, Status } from '../../api/zitadel/schema.ts';
import { invalidSpec, repeatedIn } from './steps.ts';

/** The values of one credential: its `secret` and, for some, an `id`. */
export type Parts = Record<string, string | undefined>;
export type Place = NonNullable<Status['secret']>;

export interface Layout {
  name: string;
  /** The key of each part. */
  keys: Record<string, string>;
  /** The keys that the parts have unless they are renamed. */
  defaultKeys: Record<string, string>;
  extraData: Record<string, string>;
}

export const hasClientSecret = ({ spec }: OIDCApp): boolean =>
  spec.type === 'confidential' && spec.authMethod === 'basic';

function defaultKeysOf(object: Managed): Layout['keys'] {
  if (object.kind === 'MachineUser') return { id: 'key_id', secret: 'key.json' };
  if (object.kind === 'ApplicationKey') return { secret: 'key.json' };
  if (object.kind === 'PersonalAccessToken') return { secret: 'token' };
  return { id: 'client_id', ...(hasClientSecret(object as OIDCApp) && { secret: 'client_secret' }) };
}

/** As the spec has it, valid or not. */
export function layoutOf(object: Managed): Layout {
  const spec = object.spec as Record<'secretRef' | 'keySecretRef' | 'tokenSecretRef', SecretRef>;
  const { name, keys: given, extraData = {} } = spec.secretRef ?? spec.keySecretRef ?? spec.tokenSecretRef;
  const defaultKeys = defaultKeysOf(object);
  const keys = { ...defaultKeys };
  if (given?.clientSecret && keys.secret) keys.secret = given.clientSecret;
  if (given?.clientId) keys[object.kind === 'PersonalAccessToken' ? 'secret' : 'id'] = given.clientId;
  return { name, keys, defaultKeys, extraData };
}

export const layoutAt = ({ name, keys }: Place): Layout => ({ name, keys, defaultKeys: keys, extraData: {} });

const OBJECT_NAME = /^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$/;
const SECRET_KEY = /^(?!\.$|\.\.)[\w.-]{1,253}$/;

export const isObjectName = (name: string): boolean => name.length <= 253 && OBJECT_NAME.test(name);

/** Refuses what the API server would refuse only after the credential had been issued. */
export function requireValid(layout: Layout): void {
  const [{ name }, all] = [layout, keysOf(placeOf(layout))];
  const [invalid, repeated] = [all.find((key) => !SECRET_KEY.test(key)), repeatedIn(all)];
  if (!isObjectName(name)) throw invalidSpec(`"${name}" cannot be the name of a Secret. Correct it.`);
  if (invalid !== undefined)
    throw invalidSpec(
      `"${invalid}" cannot be a key of Secret ${name}. Use letters, digits, dots, dashes and underscores.`,
    );
  if (repeated)
    throw invalidSpec(`The key "${repeated}" of Secret ${name} would have two values. Rename one.`);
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
