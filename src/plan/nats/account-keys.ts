// Which Secrets hold an account's two keys.
import { SECRET, type Secret } from '../../api/builtin.ts';
import type { Account } from '../../api/nats/account-schema.ts';
import {
  ACCOUNT_ID,
  CREATED_FOR,
  MANAGED,
  SECRET_TYPE,
  annotationOf,
  labelOf,
  labelledId,
} from '../../api/nats/kinds.ts';
import { wait } from '../../api/problem.ts';
import { describe } from '../../api/resource.ts';

export type Role = 'root' | 'sign';
export type KeySecrets = [roots: Secret[], signs: Secret[]];

export interface SeenKeys<Key = { publicKey: string }> {
  root: Key;
  sign: Key;
  secrets: [root: Secret, sign: Secret];
  madeHere: boolean;
  /** Some have the old names, and have yet to get their labels. */
  unlabelled: boolean;
  /** Made for this very object, which has never been served. So it has no users and no revocations. */
  unused: boolean;
}

export const keyLabelsOf = (role: Role, id: string): Record<string, string> => ({
  [MANAGED]: 'true',
  [SECRET_TYPE]: `account-${role}`,
  [ACCOUNT_ID]: id,
});

export const isPair = (found: KeySecrets): boolean => found.every(({ length }) => length === 1);

/** The root Secret of a creation that was cut short before the account had an ID. */
export function unfinishedRoot(account: Account, [[root, ...more], signs]: KeySecrets): Secret | undefined {
  const alone = more.length === 0 && signs.length === 0 && !labelledId(account);
  return alone && annotationOf(root, CREATED_FOR) === account.metadata.uid ? root : undefined;
}

/** Undefined only for an account that has never had keys. Any doubt is a Problem, and never a new identity. */
export function keysIn<Key extends { publicKey: string }>(
  account: Account,
  found: KeySecrets,
  keyIn: (secret: Secret) => Key,
): SeenKeys<Key> | undefined {
  const id = labelledId(account);
  const [[root], [sign]] = found;
  if (!root || !sign || !isPair(found)) {
    const names = found.flat().map(({ metadata }) => metadata.name);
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
  const labels = Object.keys(keyLabelsOf('root', ''));
  const unlabelled = [root, sign].some((secret) => labels.some((label) => !labelOf(secret, label)));
  const madeHere = annotationOf(root, CREATED_FOR) === account.metadata.uid;
  const unused = madeHere && !id && !account.status?.claimsHash;
  return { ...keys, secrets: [root, sign], madeHere, unlabelled, unused };
}
