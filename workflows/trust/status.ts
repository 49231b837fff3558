import { CONTROL_PLANE, ownerOf, prefixOf, type ControlPlaneStatus } from '../../src/api/trust/kinds.ts';
import type { Refusal } from '../../src/plan/trust/admission.ts';
import { NO_CONDITIONS, notTrusted, trusted } from '../../src/plan/trust/present.ts';
import type { Pass, Served } from '../core/pass.ts';

export type TrustPass = Pass<ControlPlaneStatus>;

/** An outcome alone does not say whether trust stands, so the procedures set the conditions. */
export const served: Served = { kind: CONTROL_PLANE, present: () => ({}) };

export function showTrusted(pass: TrustPass, message: string): void {
  Object.assign(pass.draft.conditions, trusted(message));
  pass.setStatus({ oidcIssuer: { prefix: prefixOf(ownerOf(pass.ref)) } });
}

export function showNotTrusted(pass: TrustPass, cause: Refusal): void {
  Object.assign(pass.draft.conditions, notTrusted(cause));
  pass.setStatus({ oidcIssuer: null });
}

export function showNothing(pass: TrustPass): void {
  Object.assign(pass.draft.conditions, NO_CONDITIONS);
  pass.setStatus({ oidcIssuer: null });
}
