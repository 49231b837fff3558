import { createHash } from 'node:crypto';
import { SECRET, type Secret } from '../../src/api/builtin.ts';
import { digest } from '../../src/api/fingerprint.ts';
import type { Account } from '../../src/api/nats/account-schema.ts';
import {
  ACCOUNT_ID,
  ACCOUNT_NAME,
  CREATED_FOR,
  DEFAULT_KEY,
  MANAGED,
  SECRET_TYPE,
  labelledId,
} from '../../src/api/nats/kinds.ts';
import { Problem, tried, wait } from '../../src/api/problem.ts';
import { describe, manifest } from '../../src/api/resource.ts';
import type { Selection } from '../../src/clients/kube/kube.ts';
import { secretData, secretValue } from '../../src/clients/kube/secrets.ts';
import { createKey, parseKey, type Key } from '../../src/clients/nats/keys.ts';
import { plansMany } from '../../src/clients/shared-reads.ts';
import {
  isPair,
  keyLabelsOf,
  keysIn,
  unfinishedRoot,
  type KeySecrets,
  type Role,
  type SeenKeys,
} from '../../src/plan/nats/account-keys.ts';
import { secretNameOf } from '../../src/plan/nats/secrets.ts';
import { markOf } from '../core/held-secrets.ts';
import { withAccountId, type Services } from './services.ts';

const LONGEST_LABEL = 63;

/** A label's value is shorter than an object's name may be. */
const nameLabelOf = ({ metadata: { name } }: Account): string =>
  name.length <= LONGEST_LABEL ? name : `${name.slice(0, LONGEST_LABEL - 13)}-${digest(name)}`;

const hashedName = ({ metadata }: Account, role: Role, id: string): string =>
  secretNameOf(metadata.name, `-ac-${role}-${createHash('md5').update(id).digest('hex').slice(0, 6)}`);

/** The first search that finds a pair, else the first that finds anything. */
async function search(services: Services, account: Account): Promise<KeySecrets> {
  const { kube } = services;
  const { name, namespace } = account.metadata;
  const id = labelledId(account) ?? '';
  const named = async (name: string): Promise<Secret[]> =>
    [await kube.get<Secret>(SECRET, { name, namespace })].filter((secret) => !!secret);
  const typed = (role: Role, labels: object): Selection => ({
    namespace,
    labels: { ...labels, [SECRET_TYPE]: `account-${role}` },
  });

  // Two reads by name spare the usual case a scan of the namespace.
  const byId = [
    (role: Role) => named(hashedName(account, role, id)),
    (role: Role) =>
      withAccountId<Secret>(services, [SECRET, ACCOUNT_ID], id, typed(role, { [MANAGED]: 'true' })),
  ];
  const byName = [
    (role: Role) => kube.list<Secret>(SECRET, typed(role, { [ACCOUNT_NAME]: nameLabelOf(account) })),
    (role: Role) => named(`${name}-ac-${role}`),
  ];
  if (plansMany()) byId.reverse();
  let partial: KeySecrets = [[], []];
  for (const find of id ? [...byId, ...byName] : byName) {
    const found = await Promise.all([find('root'), find('sign')]);
    if (isPair(found)) return found;
    if (partial.flat().length === 0) partial = found;
  }
  return partial;
}

export function keyIn(secret: Secret, reason = 'InvalidKey'): Key {
  const key = parseKey(secretValue(secret, DEFAULT_KEY) ?? '', 'account');
  if (key) return key;
  throw wait(
    reason,
    `The key "${DEFAULT_KEY}" of ${describe(SECRET, secret.metadata)} is not an account's seed (SA...). Restore it.`,
  );
}

export const findKeys = async (services: Services, account: Account): Promise<SeenKeys<Key> | undefined> =>
  keysIn(account, await search(services, account), keyIn);

/** For work that can do without the keys, but must not take a failed read for their loss. */
export async function tryKeys(
  services: Services,
  account: Account,
): Promise<SeenKeys<Key> | Problem | undefined> {
  const keys = await tried(() => findKeys(services, account));
  if (keys instanceof Problem && keys.handling === 'retry') throw keys;
  return keys;
}

export async function requireKeys(services: Services, account: Account): Promise<SeenKeys<Key>> {
  const keys = await findKeys(services, account);
  if (keys) return keys;
  throw wait('KeysMissing', `${describe(account, account.metadata)} has no keys yet. See its conditions.`);
}

export async function createKeys(services: Services, account: Account): Promise<void> {
  const found = await search(services, account);
  if (keysIn(account, found, keyIn)) return;

  const begun = unfinishedRoot(account, found);
  const root = begun ? keyIn(begun) : createKey('account');
  const held = markOf(account.metadata);
  const store = (role: Role, { seed }: Key): Promise<unknown> => {
    const metadata = {
      name: hashedName(account, role, root.publicKey),
      namespace: account.metadata.namespace,
      labels: { ...keyLabelsOf(role, root.publicKey), [ACCOUNT_NAME]: nameLabelOf(account), [held]: 'true' },
      finalizers: [held],
      annotations: { [CREATED_FOR]: account.metadata.uid },
    };
    const data = secretData({ [DEFAULT_KEY]: seed });
    return services.kube.create(SECRET, manifest(SECRET, metadata, { data }));
  };
  if (!begun) await store('root', root);
  await store('sign', createKey('account'));
}

export async function labelKeys(services: Services, account: Account): Promise<void> {
  const { root, secrets } = await requireKeys(services, account);
  const label = ({ metadata }: Secret, role: Role): Promise<unknown> =>
    services.kube.patch(SECRET, metadata, { metadata: { labels: keyLabelsOf(role, root.publicKey) } });
  await label(secrets[0], 'root');
  await label(secrets[1], 'sign');
}

export async function removeKeys({ kube }: Services, account: Account, id: string): Promise<void> {
  for (const type of ['account-sign', 'account-root']) {
    const query = {
      namespace: account.metadata.namespace,
      labels: { [ACCOUNT_ID]: id, [SECRET_TYPE]: type },
    };
    for (const { metadata } of await kube.list(SECRET, query)) await kube.delete(SECRET, metadata);
  }
}
