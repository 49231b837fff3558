import type { Findings } from '../../api/plan.ts';
import { conditionOf } from '../../api/resource.ts';
import type { Refusal } from '../../api/trust/backend.ts';
import {
  AUDIENCE,
  NOT_TRUSTED_CONDITION,
  RETRY_AT,
  TRUSTED_CONDITION,
  prefixOf,
  type ControlPlane,
  type Owner,
} from '../../api/trust/kinds.ts';
import type { IssuerRegistration } from '../../api/trust/schema.ts';
import { condition } from '../conditions.ts';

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
  const tokens = `Tokens of ${issuerURL} with the audience ${AUDIENCE} authenticate with the prefix "${prefixOf(owner)}".`;
  return `${tokens} ${EVIDENCE[status?.check?.confirmedBy ?? 'Nothing']}`;
}

export const showsTrust = (object: ControlPlane): boolean => !!conditionOf(object, TRUSTED_CONDITION);
export const showsFailure = (object: ControlPlane): boolean =>
  !showsTrust(object) && !!conditionOf(object, NOT_TRUSTED_CONDITION);

// A ControlPlane is Ready only while all its conditions are True, so ours change their type instead.
export const trusted = (owner: Owner, message: string): Findings => ({
  status: { oidcIssuer: { prefix: prefixOf(owner) } },
  conditions: { [TRUSTED_CONDITION]: condition(true, 'Registered', message), [NOT_TRUSTED_CONDITION]: null },
});

export function notTrusted(cause: Refusal): Findings {
  const reason = isVerdict(cause) || cause.reason === 'NotConfirmed' ? cause.reason : 'Pending';
  return {
    status: { oidcIssuer: null },
    conditions: {
      [TRUSTED_CONDITION]: null,
      [NOT_TRUSTED_CONDITION]: condition(true, reason, cause.message),
    },
  };
}

export const NOTHING_SHOWN: Findings = {
  status: { oidcIssuer: null },
  conditions: { [TRUSTED_CONDITION]: null, [NOT_TRUSTED_CONDITION]: null },
  annotations: { [RETRY_AT]: null },
};
