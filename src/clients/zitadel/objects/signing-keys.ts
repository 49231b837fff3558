// The key with which Zitadel signs its calls to a target or a relay. It shows the key at every read.
import { stall } from '../../../api/problem.ts';
import type { Made } from './calls.ts';

export const signingKeyIn = ({ signingKey }: { signingKey?: string }): Pick<Made, 'details'> =>
  signingKey ? { details: { signing_key: signingKey } } : {};

/** Whether this update is to replace the key. Someone who asks for an overlap must not get a rotation without one. */
export function rotationIn(
  { expirationSigningKey }: { expirationSigningKey?: string },
  changed: string[],
): boolean {
  if (!expirationSigningKey || !changed.includes('expirationSigningKey')) return false;
  if (expirationSigningKey === '0s') return true;
  throw stall(
    'InvalidSpec',
    'Zitadel ends the old signing key at once. Set expirationSigningKey to 0s, or remove it.',
  );
}
