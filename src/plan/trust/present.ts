import type { Draft } from '../../api/run.ts';
import { AUDIENCE, NOT_TRUSTED_CONDITION, TRUSTED_CONDITION } from '../../api/trust/kinds.ts';
import { condition } from '../conditions.ts';
import type { Refusal } from './admission.ts';
import type { Standing } from './standing.ts';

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

export function trustMessage({ issuerURL, check }: Standing, prefix: string): string {
  const trusted = `Tokens of ${issuerURL} with the audience ${AUDIENCE} authenticate with the prefix "${prefix}".`;
  return `${trusted} ${EVIDENCE[check.confirmedBy ?? 'Nothing']}`;
}

// A ControlPlane is Ready only while all its conditions are True, so ours change their type instead.
export const trusted = (message: string): Draft['conditions'] => ({
  [TRUSTED_CONDITION]: condition(true, 'Registered', message),
  [NOT_TRUSTED_CONDITION]: null,
});

export const notTrusted = (cause: Refusal): Draft['conditions'] => ({
  [TRUSTED_CONDITION]: null,
  [NOT_TRUSTED_CONDITION]: condition(
    true,
    isVerdict(cause) || cause.reason === 'NotConfirmed' ? cause.reason : 'Pending',
    cause.message,
  ),
});

export const NO_CONDITIONS: Draft['conditions'] = {
  [TRUSTED_CONDITION]: null,
  [NOT_TRUSTED_CONDITION]: null,
};
