import { noteInput } from '../../src/clients/kube/tracking.ts';
import { consentTo, inputKeyOf, needsConsent, type Use } from '../../src/plan/consent.ts';

/** Asked in a read, the answer is kept in the user's `status.sharedUses`. */
export function mayUse(use: Use): boolean {
  const consent = consentTo(use);
  if (needsConsent(use)) noteInput(inputKeyOf(use), consent);
  return consent !== 'Refused';
}
