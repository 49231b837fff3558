import type { Findings } from '../../api/plan.ts';
import type { Refusal } from '../../api/trust/backend.ts';
import * as kinds from '../../api/trust/kinds.ts';
import type { IssuerRegistration } from '../../api/trust/schema.ts';
import { condition } from '../conditions.ts';
import { event } from '../plan.ts';

const VERDICTS = [
  'ControlPlaneUnreachable',
  'IssuerNotReachable',
  'IssuerInvalid',
  'IssuerConflict',
  'AdoptionRequired',
  'LimitReached',
];

/** Only a finding about the tenant starts the grace period. An outage of ours or the platform's must not revoke everybody. */
export const isVerdict = ({ reason }: Refusal): boolean => VERDICTS.includes(reason);

const EVIDENCE = {
  Token: 'The onboarding API server accepted a fresh token.',
  Hash: 'The onboarding API server has loaded the file that lists it.',
  Nothing:
    'This is unconfirmed: no token can be minted, and the onboarding API server does not show what it has loaded.',
};

export function trustMessage({ spec: { issuerURL, owner }, status }: IssuerRegistration): string {
  const tokens = `Tokens of ${issuerURL} with the audience ${kinds.AUDIENCE} authenticate with the prefix "${kinds.prefixOf(owner)}".`;
  return `${tokens} ${EVIDENCE[status?.check?.confirmedBy ?? 'Nothing']}`;
}

// A ControlPlane is Ready only while all its conditions are True, so ours change their type instead.
const NEITHER = { [kinds.TRUSTED_CONDITION]: null, [kinds.NOT_TRUSTED_CONDITION]: null };

export const trusted = (owner: kinds.Owner, message: string): Findings => ({
  status: { oidcIssuer: { prefix: kinds.prefixOf(owner) } },
  conditions: { ...NEITHER, [kinds.TRUSTED_CONDITION]: condition(true, 'Registered', message) },
});

export function notTrusted(cause: Refusal): Findings {
  const reason = isVerdict(cause) || cause.reason === 'NotConfirmed' ? cause.reason : 'Pending';
  const conditions = { ...NEITHER, [kinds.NOT_TRUSTED_CONDITION]: condition(true, reason, cause.message) };
  return { status: { oidcIssuer: null }, conditions };
}

export const NOTHING_SHOWN: Findings = {
  status: { oidcIssuer: null },
  conditions: NEITHER,
  annotations: { [kinds.RETRY_AT]: null },
};

export const mistyped = (message: string): Findings => ({
  conditions: { [kinds.NOT_TRUSTED_CONDITION]: condition(true, 'InvalidAnnotation', message) },
  ...event('Warning', 'InvalidAnnotation', message),
});
