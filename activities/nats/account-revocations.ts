import { digest } from '../../src/api/fingerprint.ts';
import type { Account } from '../../src/api/nats/account-schema.ts';
import type { AccountClaims, Revocations } from '../../src/api/nats/claims.ts';
import {
  ACCOUNT,
  ACCOUNT_ID,
  FORMER_SYSTEMS_SYNCED,
  REVOCATIONS_MERGED,
  REVOKED_USERS,
  annotationOf,
  isObserved,
  labelOf,
} from '../../src/api/nats/kinds.ts';
import { patchMetadata } from '../../src/clients/kube/update.ts';
import { nowInSeconds } from '../../src/clients/nats/jwt.ts';
import {
  covers,
  formerSystemsOf,
  hasAllRevocations,
  mergeRevocations,
  revocationsOf,
} from '../../src/plan/nats/marks.ts';
import { knownRevocations } from '../../src/plan/nats/ownership.ts';
import type { Survey } from './account-survey.ts';
import { homeOf } from './home.ts';
import type { Services } from './services.ts';

export const revocationMarks = (
  account: Account,
  revocations: Revocations,
): Record<string, string | null> => ({
  [REVOKED_USERS]: JSON.stringify(revocations),
  [REVOCATIONS_MERGED]: isObserved(account) ? null : account.metadata.uid,
});

/** Writes the annotation, which starts from what the server has. Fails if the Account has changed meanwhile. */
export async function recordRevocations(
  services: Services,
  account: Account,
  added: Revocations,
): Promise<void> {
  const live =
    isObserved(account) || hasAllRevocations(account)
      ? undefined
      : await (await homeOf(services, account)).provider.getAccount(labelOf(account, ACCOUNT_ID) ?? '');
  const known = knownRevocations(account, { madeHere: false, live, twins: [] }, nowInSeconds());
  const annotations = revocationMarks(account, mergeRevocations(known, added));
  await patchMetadata(services.kube, ACCOUNT, account, { annotations });
}

/** Those of the Account and its twins whose record lacks a revocation. Whichever outlives the others has them all. */
export function lackingRevocations(account: Account, { twins, revocations }: Survey): Account[] {
  const lacks = (one: Account): boolean => !covers(revocationsOf(one), revocations);
  return [...(!hasAllRevocations(account) || lacks(account) ? [account] : []), ...twins.filter(lacks)];
}

/** Set while a system that the account has left may lack some of its revocations. */
export function formerSystemsMark(account: Account, live?: AccountClaims): string | undefined {
  const systems = formerSystemsOf(account);
  const revocations = systems.length > 0 ? revocationsOf(account, live) : {};
  if (Object.keys(revocations).length === 0) return undefined;
  const mark = digest([systems, revocations]);
  return mark === annotationOf(account, FORMER_SYSTEMS_SYNCED) ? undefined : mark;
}
