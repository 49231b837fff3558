import { ADOPT } from '../../api/kind.ts';
import type { Refusal } from '../../api/trust/backend.ts';
import type { Owner } from '../../api/trust/kinds.ts';

export interface Claim {
  owner: Owner;
  issuerURL: string;
  /** Nobody is ever evicted, so such a claim needs no room. */
  hasPlace?: boolean;
}

export interface Limits {
  /** Of the back end, foreign issuers included. */
  capacity: number;
  perNamespace: number;
  foreign: string[];
  /** The onboarding cluster's own issuers. */
  reserved: string[];
}

/** It never names the other owner, who is another tenant. */
function conflictOver(issuerURL: string, admitted: Claim[], limits: Limits): string | undefined {
  if (limits.reserved.includes(issuerURL) || /^https:\/\/kubernetes\.default\.svc/i.test(issuerURL))
    return 'is reserved for the onboarding cluster';
  if (limits.foreign.includes(issuerURL)) return 'is already registered by the platform';
  const isTaken = admitted.some((other) => other.issuerURL === issuerURL);
  return isTaken ? 'is already trusted for another owner' : undefined;
}

function shortageFor({ namespace }: Owner, admitted: Claim[], limits: Limits): string | undefined {
  const { capacity, perNamespace, foreign } = limits;
  if (admitted.length + foreign.length >= capacity)
    return `The onboarding API server accepts at most ${capacity} issuers, and has that many. This one is registered once another is revoked.`;
  if (admitted.filter(({ owner }) => owner.namespace === namespace).length < perNamespace) return undefined;
  return `Namespace ${namespace} has used its quota of ${perNamespace} trusted issuers. Revoke one, or have --trust-namespace-quota raised.`;
}

/** For an entry that someone wrote by hand for this very owner. `extras` is what it has that ours would not. */
export function adoptionNeeded({ owner, issuerURL }: Claim, extras: string[]): Refusal {
  const loss = extras.length > 0 ? `, without its ${extras.join(', ')}` : '';
  return {
    reason: 'AdoptionRequired',
    message: `Issuer ${issuerURL} has an entry with this prefix that was made by hand, and that stays as it is. To have Authloom manage and revoke it${loss}, run: kubectl annotate -n ${owner.namespace} ${owner.source}/${owner.name} ${ADOPT}=true`,
  };
}

export function refusalOf(claim: Claim, admitted: Claim[], limits: Limits): Refusal | undefined {
  const conflict = conflictOver(claim.issuerURL, admitted, limits);
  const message = `Issuer ${claim.issuerURL} ${conflict}. An issuer can have one owner only, so use one of your own.`;
  if (conflict) return { reason: 'IssuerConflict', message };
  const shortage = !claim.hasPlace && shortageFor(claim.owner, admitted, limits);
  return shortage ? { reason: 'LimitReached', message: shortage } : undefined;
}
