// The AccountSigningKeys that an Account lists, and that its Users may name.
import { objectKey } from '../../api/fingerprint.ts';
import type { Account, SigningKey } from '../../api/nats/account-schema.ts';
import type { ScopedKey } from '../../api/nats/claims.ts';
import { ACCOUNT, SIGNING_KEY, beside } from '../../api/nats/kinds.ts';
import { waitFor, type Problem } from '../../api/problem.ts';
import { conditionOf, describe, pathOf, type Name } from '../../api/resource.ts';
import type { RotationRecord } from '../../api/rotation.ts';
import { consentTo, refusalOf, type Use } from '../consent.ts';
import { isHandedOver } from './ownership.ts';
import { INVALID_SCOPE, NOT_READY } from './present.ts';
import { scopedKeyOf } from './rights.ts';
import { endingKeys, retiringKeys, signerRotationOf, workingKeys } from './rotating-keys.ts';
import { secretOf } from './secrets.ts';
import { unlessEmpty } from './spelling.ts';

export interface ListedKey {
  use: Use;
  publicKey?: string;
  /** Absent while it is missing or not Ready. */
  ready?: SigningKey;
  rotation?: RotationRecord;
}

/** The public keys of those that an Account lists. One that is missing or not Ready is in neither list. */
export interface SigningKeys {
  allowed: string[];
  refused: string[];
  /** Those of the allowed that have a scope. */
  scoped?: ScopedKey[];
  /** Those that a rotation has replaced, and those of them whose overlap is over. */
  retiring?: string[];
  ending?: string[];
  refusal?: Problem;
  /** Those that are missing or not Ready. */
  pending?: Name[];
}

export function listedKeyOf(user: Account, name: Name, found?: SigningKey): ListedKey {
  const publicKey = found?.status?.publicKey;
  const served = isHandedOver(user) && jwtListsKey(user, publicKey);
  const { status, reason } = conditionOf(found, 'Ready') ?? {};
  // A mistyped scope leaves the last valid one in force, and cuts no client.
  const isUsable = status === 'True' || (reason === INVALID_SCOPE && publicKey !== undefined);
  const isReady = isUsable && !found?.metadata.deletionTimestamp;
  const use = { user, type: SIGNING_KEY, shared: found?.metadata ?? name, served };
  return { use, publicKey, ready: isReady ? found : undefined, rotation: signerRotationOf(found) };
}

export const jwtListsKey = ({ status }: Account, publicKey?: string): boolean =>
  status?.claims?.signingKeys?.some(({ key }) => key === publicKey) ?? false;

export function signingKeysAmong(listed: ListedKey[]): SigningKeys {
  const refused = listed.filter(({ use, publicKey }) => publicKey && consentTo(use) === 'Refused');
  const usable = listed.filter((key) => key.ready && !refused.includes(key));
  const keysOf = ({ rotation = {}, publicKey }: ListedKey): string[] => workingKeys(rotation, publicKey);
  const allowed = usable.flatMap(keysOf);
  return {
    allowed,
    scoped: usable.flatMap((one) => {
      const scope = one.ready?.status?.scope;
      return scope ? keysOf(one).map((key) => scopedKeyOf(key, scope)) : [];
    }),
    refused: refused.flatMap(keysOf).filter((key) => !allowed.includes(key)),
    retiring: unlessEmpty(usable.flatMap(({ rotation = {} }) => retiringKeys(rotation))),
    ending: unlessEmpty(listed.flatMap(({ rotation = {} }) => endingKeys(rotation))),
    refusal: refused[0] && refusalOf(refused[0].use),
    pending: listed.flatMap(({ use, ready }) => (ready ? [] : use.shared)),
  };
}

export function keyNotReady(name: Name): Problem {
  const message = `${describe(SIGNING_KEY, name)} is missing or not Ready. See its conditions.`;
  return waitFor(objectKey(SIGNING_KEY, name), NOT_READY, message);
}

export const refersToKey = (account: Account, key: Name): boolean =>
  account.spec.signingKeyRefs?.some((ref) => pathOf(beside(account, ref)) === pathOf(key)) ?? false;

/** The Secret with the seed of a key that a User names, if its Account may sign with that. */
export function signerSecretOf(account: Account, { use, ready }: ListedKey): Name {
  if (!refersToKey(account, use.shared)) {
    const message = `${describe(SIGNING_KEY, use.shared)} is not in spec.signingKeyRefs of ${describe(ACCOUNT, account.metadata)}. Add it.`;
    throw waitFor(objectKey(ACCOUNT, account.metadata), NOT_READY, message);
  }
  if (!ready) throw keyNotReady(use.shared);
  // The use is the Account's, which records the answer.
  if (consentTo(use) === 'Refused') throw refusalOf(use);
  return secretOf(ready);
}
