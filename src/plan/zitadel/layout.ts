// What each kind wants in its Secret.
import { stall } from '../../api/problem.ts';
import type { Managed, OIDCApp, SecretRef, Status } from '../../api/zitadel/schema.ts';
import { repeatedIn } from './steps.ts';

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

function keysFor(object: Managed, { clientId: id, clientSecret: secret }: Parts): [Layout['keys'], Parts] {
  if (object.kind === 'MachineUser')
    return [
      { id: 'key_id', secret: 'key.json' },
      { id, secret },
    ];
  if (object.kind === 'ApplicationKey') return [{ secret: 'key.json' }, { id, secret }];
  if (object.kind === 'PersonalAccessToken') return [{ secret: 'token' }, { secret: id || secret }];
  if (!hasClientSecret(object as OIDCApp)) return [{ id: 'client_id' }, { id }];
  return [
    { id: 'client_id', secret: 'client_secret' },
    { id, secret },
  ];
}

/** As the spec has it, valid or not. */
export function layoutOf(object: Managed): Layout {
  const spec = object.spec as Record<'secretRef' | 'keySecretRef' | 'tokenSecretRef', SecretRef>;
  const { name, keys = {}, extraData = {} } = spec.secretRef ?? spec.keySecretRef ?? spec.tokenSecretRef;
  const [defaultKeys, renamed] = keysFor(object, keys);
  const given = Object.entries(renamed).filter(([, key]) => key) as [string, string][];
  return { name, keys: { ...defaultKeys, ...Object.fromEntries(given) }, defaultKeys, extraData };
}

export const layoutAt = ({ name, keys }: Place): Layout => ({ name, keys, defaultKeys: keys, extraData: {} });

const OBJECT_NAME = /^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$/;
const SECRET_KEY = /^(?!\.$|\.\.)[\w.-]{1,253}$/;

export const isObjectName = (name: string): boolean => name.length <= 253 && OBJECT_NAME.test(name);

/** Refuses what the API server would refuse only after the credential had been issued. */
export function requireValid(layout: Layout): void {
  const [{ name }, all] = [layout, keysOf(placeOf(layout))];
  const [invalid, repeated] = [all.find((key) => !SECRET_KEY.test(key)), repeatedIn(all)];
  if (!isObjectName(name))
    throw stall('InvalidSpec', `"${name}" cannot be the name of a Secret. Correct it.`);
  if (invalid !== undefined)
    throw stall(
      'InvalidSpec',
      `"${invalid}" cannot be a key of Secret ${name}. Use letters, digits, dots, dashes and underscores.`,
    );
  if (repeated)
    throw stall('InvalidSpec', `The key "${repeated}" of Secret ${name} would have two values. Rename one.`);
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
