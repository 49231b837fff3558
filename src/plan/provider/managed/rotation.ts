// Whether a managed resource's credential can be rotated, and what its successor is like.
import { stall, type ProblemFacts } from '../../../api/problem.ts';
import { fieldsWhere, valuesIn } from '../../../api/provider/fields.ts';
import { allows } from '../../../api/provider/kinds.ts';
import type { ManagedKind, ManagedObject } from '../../../api/provider/managed-kind.ts';
import type { Address } from '../../../api/provider/managed-steps.ts';
import { NEVER } from '../../../api/provider/objects/keys.ts';
import { describe } from '../../../api/resource.ts';
import type { Holder } from '../../../api/rotation.ts';
import { parametersOf } from '../config-use.ts';
import { secretNameOf } from './connection-secret.ts';

const DAY_MS = 24 * 3_600_000;

const cannot = (message: string): ProblemFacts => stall('CannotRotate', message).facts;

/** The IDs of what a thing is in. */
export const parentsOf = ({ fields }: ManagedKind, at: Address): Holder =>
  valuesIn(
    at,
    fieldsWhere(fields, ({ to }) => to),
  ) as Holder;

export const isExpiryFixed = (object: ManagedObject): boolean => !!parametersOf(object).expirationDate;

/** What keeps this resource from getting a new credential, whoever owns the present one. */
export function obstacleOf({ rotates }: ManagedKind, object: ManagedObject): ProblemFacts | undefined {
  const { noun, sole, detail } = rotates ?? {};
  const needed = sole ? (['Update'] as const) : (['Create', 'Delete'] as const);
  if (!needed.every((policy) => allows(object.spec.managementPolicies, policy)))
    return cannot(`Rotating the ${noun} needs ${needed.join(' and ')}. Widen managementPolicies.`);
  if (parametersOf(object).publicKey)
    return cannot(
      'Only you have the private half of this key. Add a resource with a new publicKey, and delete this one when its clients have moved.',
    );
  if (detail && !secretNameOf(object))
    return cannot(`A new ${noun} would have nowhere to go. Set writeConnectionSecretToRef.`);
  return undefined;
}

/** A date in the spec holds for every successor. One that was taken over with an expiry is followed by one that lasts as long. */
export function nextExpiryOf(
  object: ManagedObject,
  { expiresAt = NEVER, issuedAt }: { expiresAt?: string; issuedAt?: string },
  { days, now }: { days?: number; now: number },
): string {
  if (isExpiryFixed(object)) return expiresAt;
  const lifetimeMs = days
    ? days * DAY_MS
    : Date.parse(expiresAt) - Date.parse(issuedAt ?? object.metadata.creationTimestamp);
  const end = Math.ceil((now + lifetimeMs) / 1000) * 1000;
  return (days || expiresAt !== NEVER) && end < Date.parse(NEVER) ? new Date(end).toISOString() : NEVER;
}

/** `signers` are the resources that keep the key active. One that does not refer to `key` would put the old one back. */
export function pinnedBy(key: ManagedObject, signers: ManagedObject[]): ProblemFacts | undefined {
  const pin = signers.find(({ status }) => !status?.references?.some(({ uid }) => uid === key.metadata.uid));
  return (
    pin &&
    cannot(
      `${describe(pin, pin.metadata)} names this key by its ID, and would not follow. Replace its keyId with a keyIdRef to this resource.`,
    )
  );
}

/** There are never three, and the oldest may not go early. */
export const stillVerifying = (id: string): ProblemFacts =>
  cannot(
    `The web key ${id} stays until its tokens have expired, and the next rotation follows then. To end them now, run authloom rotate with --overlap 0.`,
  );
