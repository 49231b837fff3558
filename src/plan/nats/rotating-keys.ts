// The keys that an object has beside the one in use, by its record of rotations.
import { SIGNER, USER_CREDS } from '../../api/nats/kinds.ts';
import type { KubeObject } from '../../api/resource.ts';
import { rotationsOf, type RotationRecord } from '../../api/rotation.ts';

export const credsRotationOf = (user: KubeObject): RotationRecord => rotationsOf(user)[USER_CREDS] ?? {};
export const signerRotationOf = (owner?: KubeObject): RotationRecord =>
  (owner && rotationsOf(owner)[SIGNER]) ?? {};

export const retiringKeys = ({ retiring = [] }: RotationRecord): string[] => retiring.map(({ id }) => id);

export const endingKeys = ({ retiring = [] }: RotationRecord): string[] =>
  retiring.flatMap(({ id, ending }) => (ending ? id : []));

/** Those that a JWT is to list: the one in use, the next before it is tried, and the old one until it ends. */
export const workingKeys = (record: RotationRecord, inUse?: string): string[] =>
  [inUse, record.next?.id, ...retiringKeys(record)].flatMap((key) =>
    key && !endingKeys(record).includes(key) ? key : [],
  );

/** Those that this key replaces, and whose end the rotation sees to. */
export function keysReplacedBy(record: RotationRecord, key: string): string[] {
  if (record.next?.id === key) return [record.next.replaces];
  return record.id === key ? retiringKeys(record).filter((old) => !endingKeys(record).includes(old)) : [];
}
