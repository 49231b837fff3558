import { ADOPT } from '../../api/kind.ts';
import type { Refusal } from '../../api/trust/backend.ts';
import type { Owner } from '../../api/trust/kinds.ts';

export interface Claim {
  owner: Owner;
  issuerURL: string;
}

export interface Limits {
  /** Of the back end, foreign issuers included. */
  capacity: number;
  perNamespace: number;
  foreign: string[];
  /** The onboarding cluster's own issuers. */
  reserved: string[];
}

const conflict = ({ issuerURL }: Claim, cause: string): Refusal => ({
  reason: 'IssuerConflict',
  message: `Issuer ${issuerURL} ${cause}. An issuer can have one owner only, so use one of your own.`,
});

/** It never names the other owner, who is another tenant. */
export function conflictOf(
  claim: Claim,
  admitted: Claim[],
  { foreign, reserved }: Limits,
): Refusal | undefined {
  const { issuerURL } = claim;
  if (reserved.includes(issuerURL) || /^https:\/\/kubernetes\.default\.svc/i.test(issuerURL))
    return conflict(claim, 'is reserved for the onboarding cluster');
  if (foreign.includes(issuerURL)) return conflict(claim, 'is already registered by the platform');
  if (admitted.some((other) => other.issuerURL === issuerURL))
    return conflict(claim, 'is already trusted for another owner');
  return undefined;
}

/** For an entry that someone wrote by hand for this very owner. `extras` is what it has that ours would not. */
export function adoptionNeeded({ owner, issuerURL }: Claim, extras: string[]): Refusal {
  const loss = extras.length > 0 ? `, without its ${extras.join(', ')}` : '';
  return {
    reason: 'AdoptionRequired',
    message: `Issuer ${issuerURL} has an entry with this prefix that was made by hand, and that stays as it is. To have Authloom manage and revoke it${loss}, run: kubectl annotate -n ${owner.namespace} ${owner.source}/${owner.name} ${ADOPT}=true`,
  };
}

/** Why a newcomer cannot join those that have a place. Nobody is ever evicted for it. */
export function refusalOf(claim: Claim, admitted: Claim[], limits: Limits): Refusal | undefined {
  const { capacity, perNamespace, foreign } = limits;
  const { namespace } = claim.owner;
  const full = (message: string): Refusal => ({ reason: 'LimitReached', message });
  const clash = conflictOf(claim, admitted, limits);
  if (clash) return clash;
  if (admitted.length + foreign.length >= capacity) {
    return full(
      `The onboarding API server accepts at most ${capacity} issuers, and has that many. This one is registered once another is revoked.`,
    );
  }
  if (admitted.filter(({ owner }) => owner.namespace === namespace).length >= perNamespace) {
    return full(
      `Namespace ${namespace} has used its quota of ${perNamespace} trusted issuers. Revoke one, or have --trust-namespace-quota raised.`,
    );
  }
  return undefined;
}
