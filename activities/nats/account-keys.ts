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
  annotationOf,
  labelOf,
} from '../../src/api/nats/kinds.ts';
import { wait } from '../../src/api/problem.ts';
import { describe, manifest } from '../../src/api/resource.ts';
import type { Selection } from '../../src/clients/kube/kube.ts';
import { secretData, secretValue } from '../../src/clients/kube/secrets.ts';
import { createKey, parseKey, type Key } from '../../src/clients/nats/keys.ts';
import type { AccountKeys } from '../../src/clients/nats/provider.ts';
import { plansMany } from '../../src/clients/shared-reads.ts';
import { secretNameOf } from '../../src/plan/nats/secrets.ts';
import { markOf } from '../core/held-secrets.ts';
import { withAccountId, type Services } from './services.ts';

const ROLES = ['root', 'sign'] as const;
type Role = (typeof ROLES)[number];
type Found = Record<Role, Secret[]>;

const LONGEST_LABEL = 63;

export interface StoredKeys extends AccountKeys {
  /** The root's, then the signing key's. */
  secrets: Secret[];
  madeHere: boolean;
  unlabelled: boolean;
  /** Made for this very object, which has never been served. So it has no users and no revocations. */
  unused: boolean;
}

/** A label's value is shorter than an object's name may be. */
const nameLabelOf = ({ metadata: { name } }: Account): string =>
  name.length <= LONGEST_LABEL ? name : `${name.slice(0, LONGEST_LABEL - 13)}-${digest(name)}`;

const hashedName = ({ metadata }: Account, role: Role, id: string): string =>
  secretNameOf(metadata.name, `-ac-${role}-${createHash('md5').update(id).digest('hex').slice(0, 6)}`);

const labelsOf = (role: Role, id: string): Record<string, string> => ({
  [MANAGED]: 'true',
  [SECRET_TYPE]: `account-${role}`,
  [ACCOUNT_ID]: id,
});

const isPair = ({ root, sign }: Found): boolean => root.length === 1 && sign.length === 1;
const secretsIn = ({ root, sign }: Found): Secret[] => [...root, ...sign];

/** The first search that finds a pair, else the first that finds anything. */
async function search(services: Services, account: Account): Promise<Found> {
  const { kube } = services;
  const { name, namespace } = account.metadata;
  const id = labelOf(account, ACCOUNT_ID);
  const each = async (find: (role: Role) => Promise<(Secret | undefined)[]>): Promise<Found> => {
    const [root = [], sign = []] = await Promise.all(ROLES.map(find));
    return { root: root.filter((one) => !!one), sign: sign.filter((one) => !!one) };
  };
  const named = (nameOf: (role: Role) => string) => () =>
    each(async (role) => [await kube.get(SECRET, { name: nameOf(role), namespace })]);
  const typed = (role: Role, labels: object): Selection => ({
    namespace,
    labels: { ...labels, [SECRET_TYPE]: `account-${role}` },
  });

  // Two reads by name spare the usual case a scan of the namespace.
  const byId = [
    named((role) => hashedName(account, role, id ?? '')),
    () =>
      each((role) =>
        withAccountId(services, [SECRET, ACCOUNT_ID], id ?? '', typed(role, { [MANAGED]: 'true' })),
      ),
  ];
  const byName = [
    () => each((role) => kube.list(SECRET, typed(role, { [ACCOUNT_NAME]: nameLabelOf(account) }))),
    named((role) => `${name}-ac-${role}`),
  ];
  if (plansMany()) byId.reverse();
  let partial: Found | undefined;
  for (const look of id ? [...byId, ...byName] : byName) {
    const found = await look();
    if (isPair(found)) return found;
    if (secretsIn(found).length > 0) partial ??= found;
  }
  return partial ?? { root: [], sign: [] };
}

export function keyIn(secret: Secret, reason = 'InvalidKey'): Key {
  const key = parseKey(secretValue(secret, DEFAULT_KEY) ?? '', 'account');
  if (key) return key;
  throw wait(
    reason,
    `The key "${DEFAULT_KEY}" of ${describe(SECRET, secret.metadata)} is not an account's seed (SA...). Restore it.`,
  );
}

/** The root Secret of a creation that was cut short before the account had an ID. */
function unfinishedRoot(account: Account, { root: [root, ...more], sign }: Found): Secret | undefined {
  const alone = more.length === 0 && sign.length === 0 && !labelOf(account, ACCOUNT_ID);
  return alone && annotationOf(root, CREATED_FOR) === account.metadata.uid ? root : undefined;
}

function keysIn(account: Account, found: Found): StoredKeys | undefined {
  const id = labelOf(account, ACCOUNT_ID);
  const [[root], [sign]] = [found.root, found.sign];
  if (!root || !sign || !isPair(found)) {
    const names = secretsIn(found).map(({ metadata }) => metadata.name);
    if ((!id && names.length === 0) || unfinishedRoot(account, found)) return undefined;
    throw wait(
      names.length > 1 ? 'KeysAmbiguous' : 'KeysMissing',
      `The account${id ? ` ${id}` : ''} needs one root Secret and one signing Secret, and has ${names.join(', ') || 'none'}. Restore what is missing, or remove duplicates. No new key is made.`,
    );
  }
  const keys = { root: keyIn(root), sign: keyIn(sign) };
  if (id && keys.root.publicKey !== id) {
    throw wait(
      'KeyMismatch',
      `${describe(SECRET, root.metadata)} holds the key of ${keys.root.publicKey}, but the label ${ACCOUNT_ID} says ${id}. Restore the right one.`,
    );
  }
  const secrets = [root, sign];
  const unlabelled = secrets.some((one) =>
    Object.keys(labelsOf('root', '')).some((label) => !labelOf(one, label)),
  );
  const madeHere = annotationOf(root, CREATED_FOR) === account.metadata.uid;
  const unused = madeHere && !id && !account.status?.claimsHash;
  return { ...keys, secrets, madeHere, unlabelled, unused };
}

/** Undefined only for an account that has never had keys. Any doubt is a Problem, and never a new identity. */
export const findKeys = async (services: Services, account: Account): Promise<StoredKeys | undefined> =>
  keysIn(account, await search(services, account));

export async function requireKeys(services: Services, account: Account): Promise<StoredKeys> {
  const keys = await findKeys(services, account);
  if (keys) return keys;
  throw wait('KeysMissing', `${describe(account, account.metadata)} has no keys yet. See its conditions.`);
}

export async function createKeys(services: Services, account: Account): Promise<void> {
  const found = await search(services, account);
  if (keysIn(account, found)) return;

  const begun = unfinishedRoot(account, found);
  const root = begun ? keyIn(begun) : createKey('account');
  const held = markOf(account.metadata);
  const store = (role: Role, { seed }: Key): Promise<unknown> => {
    const metadata = {
      name: hashedName(account, role, root.publicKey),
      namespace: account.metadata.namespace,
      labels: { ...labelsOf(role, root.publicKey), [ACCOUNT_NAME]: nameLabelOf(account), [held]: 'true' },
      finalizers: [held],
      annotations: { [CREATED_FOR]: account.metadata.uid },
    };
    return services.kube.create(
      SECRET,
      manifest(SECRET, metadata, { data: secretData({ [DEFAULT_KEY]: seed }) }),
    );
  };
  if (!begun) await store('root', root);
  await store('sign', createKey('account'));
}

export async function labelKeys(services: Services, account: Account): Promise<void> {
  const { root, secrets } = await requireKeys(services, account);
  for (const [at, { metadata }] of secrets.entries())
    await services.kube.patch(SECRET, metadata, {
      metadata: { labels: labelsOf(at ? 'sign' : 'root', root.publicKey) },
    });
}
