import type { Check } from '../../api/trust/schema.ts';
import type { Refusal } from './admission.ts';
import { isActive, isExcluded, type RegistrationState } from './publication.ts';

/** How one owner's registration fares. The reason and message are the registrar's. */
export interface Standing extends Partial<Refusal> {
  issuerURL: string;
  keys: string;
  state: RegistrationState;
  /** What the back end holds for it. */
  entry: 'none' | 'outdated' | 'current';
  withdrawn: boolean;
  blocksReload: boolean;
  check: Check;
}

// Every rotation costs all tenants a reload.
const KEY_CHANGE_PAUSE_MS = 60_000;

/** Whether a grant has ended well, and has not been revoked since. */
export const isEstablished = (standing: Standing | null | undefined): boolean =>
  standing?.check.confirmedBy !== undefined && !standing.withdrawn;

export const isTrusted = (standing: Standing): boolean =>
  isEstablished(standing) && standing.entry !== 'none' && !isExcluded(standing.state);

export interface Look {
  now: number;
  /** A digest of what the last proof of ownership rested on. */
  basis: string;
  recheckMs: number;
  /** A digest of the keys that the issuer serves now. */
  keys: string;
}

export const mayRotate = ({ keysChangedAt }: Check, now: number): boolean =>
  !keysChangedAt || now - Date.parse(keysChangedAt) > KEY_CHANGE_PAUSE_MS;

/** Why established trust must be granted afresh, or undefined if it stands. */
export function renewalCause(standing: Standing, { now, basis, recheckMs, keys }: Look): string | undefined {
  const { check } = standing;
  const ageOf = (time?: string): number => (time ? now - Date.parse(time) : Infinity);
  if (standing.entry !== 'current' || !isActive(standing.state)) return 'its registration is not in effect';
  if (check.failingSince) return 'its last check failed';
  if (keys !== standing.keys && mayRotate(check, now)) return 'its keys have changed';
  if (basis !== check.basis) return 'its ControlPlane has changed';
  if (ageOf(check.verifiedAt) > recheckMs) return 'its regular check is due';
  return undefined;
}
