// The key with which Zitadel signs its calls to a target or a relay. It shows the key at every read.
import { stall } from '../../../api/problem.ts';
import type { Made } from './calls.ts';

export const signingKeyIn = ({ signingKey }: { signingKey?: string }): Pick<Made, 'details'> =>
  signingKey ? { details: { signing_key: signingKey } } : {};

type Rotation = { expirationSigningKey?: string };

/** Someone who asks for an overlap must not get a rotation without one. */
export function requireNoOverlap({ expirationSigningKey = '0s' }: Rotation): void {
  if (expirationSigningKey === '0s') return;
  const message = 'Zitadel ends the old signing key at once. Set expirationSigningKey to 0s, or remove it.';
  throw stall('InvalidSpec', message);
}

/** Whether this update is to replace the key. */
export function rotationIn(wanted: Rotation, changed: string[]): boolean {
  const rotates = !!wanted.expirationSigningKey && changed.includes('expirationSigningKey');
  if (rotates) requireNoOverlap(wanted);
  return rotates;
}
