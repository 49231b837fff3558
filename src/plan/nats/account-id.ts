import type { Account } from '../../api/nats/account-schema.ts';
import { proofOf, type AccountClaims } from '../../api/nats/claims.ts';
import { REVOCATIONS_MERGED, labelledId } from '../../api/nats/kinds.ts';
import { Problem } from '../../api/problem.ts';
import type { SeenKeys } from './account-keys.ts';
import { contentOf, normalForm } from './compare.ts';

/** It starts with a digest of the ID. Users cannot write status, so that proves whose account this is. */
export const claimsHashOf = (claims: AccountClaims): string =>
  proofOf(claims.sub) + proofOf(normalForm(contentOf(claims)));

/** The ID in the label, if an earlier pass has served the Account under it. */
export function servedId(account: Account): string | undefined {
  const id = labelledId(account);
  return id && account.status?.claimsHash?.startsWith(proofOf(id)) ? id : undefined;
}

/** The ID, if the Account has shown that it is its own. Anyone can write the label. */
export const provenId = (account: Account, keys: SeenKeys | Problem | undefined): string | undefined =>
  keys instanceof Problem ? servedId(account) : keys?.root.publicKey;

/** Whether its record is that of another account. Seeds may be restored after the Account has made new ones. */
export function isRekeyed({ status = {} }: Account, id: string): boolean {
  const { managedID, found, claimsHash } = status;
  return managedID ? managedID !== id : Boolean(found && claimsHash && !claimsHash.startsWith(proofOf(id)));
}

export const NO_RECORD = { managedID: undefined, found: undefined, claimsHash: undefined, claims: undefined };

/** The Account as it counts for this ID: what it knew of another account says nothing of this one. */
export function withRecordOf(account: Account, id?: string): Account {
  if (!id || !isRekeyed(account, id)) return account;
  const { [REVOCATIONS_MERGED]: _, ...annotations } = account.metadata.annotations ?? {};
  return {
    ...account,
    metadata: { ...account.metadata, annotations },
    status: { ...account.status, ...NO_RECORD },
  };
}
