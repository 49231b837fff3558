// The AccountSigningKeys that an Account lists, and that its Users may name.
import { objectKey } from '../../api/fingerprint.ts';
import type { Account, SigningKey } from '../../api/nats/account-schema.ts';
import { ACCOUNT, SIGNING_KEY, beside } from '../../api/nats/kinds.ts';
import { waitFor, type Problem } from '../../api/problem.ts';
import { conditionOf, describe, pathOf, type Name } from '../../api/resource.ts';
import { consentTo, refusalOf, type Use } from '../consent.ts';
import { isHandedOver } from './ownership.ts';
import { NOT_READY } from './present.ts';
import { secretOf } from './secrets.ts';

export interface ListedKey {
  use: Use;
  publicKey?: string;
  /** Absent while it is missing or not Ready. */
  ready?: SigningKey;
}

/** The public keys of those that an Account lists. One that is missing or not Ready is in neither list. */
export interface SigningKeys {
  allowed: string[];
  refused: string[];
  refusal?: Problem;
}

export function listedKeyOf(user: Account, name: Name, found?: SigningKey): ListedKey {
  const publicKey = found?.status?.publicKey;
  const served = isHandedOver(user) && jwtListsKey(user, publicKey);
  const isReady = conditionOf(found, 'Ready')?.status === 'True' && !found?.metadata.deletionTimestamp;
  const use = { user, type: SIGNING_KEY, shared: found?.metadata ?? name, served };
  return { use, publicKey, ready: isReady ? found : undefined };
}

export const jwtListsKey = ({ status }: Account, publicKey?: string): boolean =>
  status?.claims?.signingKeys?.some(({ key }) => key === publicKey) ?? false;

export function signingKeysAmong(listed: ListedKey[]): SigningKeys {
  const refused = listed.filter(({ use, publicKey }) => publicKey && consentTo(use) === 'Refused');
  const allowed = listed.flatMap((key) => (key.ready && !refused.includes(key) && key.publicKey) || []);
  return {
    allowed,
    refused: refused.flatMap(({ publicKey = '' }) => (allowed.includes(publicKey) ? [] : publicKey)),
    refusal: refused[0] && refusalOf(refused[0].use),
  };
}

export function keyNotReady(name: Name): Problem {
  const message = `${describe(SIGNING_KEY, name)} is missing or not Ready. See its conditions.`;
  return waitFor(objectKey(SIGNING_KEY, name), NOT_READY, message);
}

/** The Secret with the seed of a key that a User names, if its Account may sign with that. */
export function signerSecretOf(account: Account, { use, ready }: ListedKey): Name {
  if (!account.spec.signingKeyRefs?.some((ref) => pathOf(beside(account, ref)) === pathOf(use.shared))) {
    const message = `${describe(SIGNING_KEY, use.shared)} is not in spec.signingKeyRefs of ${describe(ACCOUNT, account.metadata)}. Add it.`;
    throw waitFor(objectKey(ACCOUNT, account.metadata), NOT_READY, message);
  }
  if (!ready) throw keyNotReady(use.shared);
  // The use is the Account's, which records the answer.
  if (consentTo(use) === 'Refused') throw refusalOf(use);
  return secretOf(ready);
}
