import type { Account } from '../../src/api/nats/account-schema.ts';
import type { AccountClaims } from '../../src/api/nats/claims.ts';
import { ACCOUNT, ACCOUNT_ID, REVOCATIONS_MERGED, isObserved, labelOf } from '../../src/api/nats/kinds.ts';
import { Problem } from '../../src/api/problem.ts';
import type { Kube } from '../../src/clients/kube/kube.ts';
import { untracked } from '../../src/clients/kube/tracking.ts';
import { patchMetadata } from '../../src/clients/kube/update.ts';
import { proofOf } from '../../src/clients/nats/jwt.ts';
import { contentOf, normalForm } from '../../src/plan/nats/compare.ts';
import { revocationsOf } from '../../src/plan/nats/marks.ts';
import { bindingOf } from '../../src/plan/nats/selection.ts';
import { findKeys, type StoredKeys } from './account-keys.ts';
import { isWithdrawn } from './consent.ts';
import { areSameServers, type Home } from './home.ts';
import { orProblem, type Services } from './services.ts';

/** It starts with a digest of the ID. Users cannot write status, so that proves whose account this is. */
export function claimsHashOf(claims: AccountClaims): string {
  return proofOf(claims.sub) + proofOf(normalForm(contentOf(claims)));
}

/** The ID in the label, if an earlier pass has served the Account under it. */
export function servedId(account: Account): string | undefined {
  const id = labelOf(account, ACCOUNT_ID);
  return id && account.status?.claimsHash?.startsWith(proofOf(id)) ? id : undefined;
}

/** The ID, if the Account has shown that it is its own. Anyone can write the label. */
export const provenId = (account: Account, keys: StoredKeys | Problem | undefined): string | undefined =>
  keys instanceof Problem ? servedId(account) : keys?.root.publicKey;

/** Whether its record is that of another account. Seeds may be restored after the Account has made new ones. */
export function isRekeyed({ status = {} }: Account, id: string): boolean {
  const { managedID, found, claimsHash } = status;
  return managedID ? managedID !== id : Boolean(found && claimsHash && !claimsHash.startsWith(proofOf(id)));
}

const RECORD = { managedID: undefined, found: undefined, claimsHash: undefined, claims: undefined };

/** The Account as it counts for this ID: what it knew of another account says nothing of this one. */
export function withRecordOf(account: Account, id: string): Account {
  if (!isRekeyed(account, id)) return account;
  const { [REVOCATIONS_MERGED]: _, ...annotations } = account.metadata.annotations ?? {};
  return {
    ...account,
    metadata: { ...account.metadata, annotations },
    status: { ...account.status, ...RECORD },
  };
}

/** Status goes last, since it is what shows that this is still to do. */
export async function forgetFormerId(kube: Kube, account: Account): Promise<void> {
  const id = provenId(account, await findKeys(kube, account));
  if (!id || !isRekeyed(account, id)) return;
  const { metadata } = await patchMetadata(kube, ACCOUNT, account, {
    annotations: { [REVOCATIONS_MERGED]: null },
  });
  const status = Object.fromEntries(Object.keys(RECORD).map((field) => [field, null]));
  await kube.patch(ACCOUNT, metadata, { metadata: { uid: metadata.uid }, status }, 'status');
}

/** The Accounts that have shown this ID to be theirs. */
export async function ownersOf(kube: Kube, id: string): Promise<Account[]> {
  const owners = [];
  for (const account of await kube.list<Account>(ACCOUNT, { labels: { [ACCOUNT_ID]: id } })) {
    const keys = servedId(account) ? undefined : await orProblem(() => findKeys(kube, account));
    if (keys instanceof Problem && keys.handling === 'retry') throw keys;
    if ((servedId(account) ?? provenId(account, keys)) === id) owners.push(account);
  }
  return owners;
}

/** Whether the Account is bound to these servers, through whichever object, and has not been shut out of that. */
export async function isAdmittedOn(
  { resolver }: Services,
  account: Account,
  { system, provider }: Pick<Home, 'system' | 'provider'>,
): Promise<boolean> {
  if (bindingOf(account) === system.uid) return !isWithdrawn(account, system.sharing);
  const admitted = await orProblem(async () => {
    const home = await resolver.bound(bindingOf(account));
    if (isWithdrawn(account, home.sharing)) return false;
    const own = await home.open();
    // A team's own server can claim to be any other, but its operator key is then not trusted there.
    return (await provider.trusts(own.issuer)) && areSameServers(own, provider);
  });
  return admitted === true;
}

/** The other Accounts of one ID. */
export interface Twins {
  /** Those that serve it on the same servers, and would push the same JWT. */
  here: Account[];
  /** Those and any in the same namespace. They all share their revocations. */
  all: Account[];
}

export async function twinsOf(services: Services, account: Account, id: string, home: Home): Promise<Twins> {
  const { kube } = services;
  const { uid, namespace } = account.metadata;
  // The list has the Account itself, whose own writes must not wake it.
  const labelled = await untracked(() => kube.list<Account>(ACCOUNT, { labels: { [ACCOUNT_ID]: id } }));
  const twins: Twins = { here: [], all: [] };
  for (const { metadata } of labelled.filter((other) => other.metadata.uid !== uid && servedId(other))) {
    const twin = await kube.get<Account>(ACCOUNT, metadata);
    if (!twin || servedId(twin) !== id || isObserved(twin)) continue;
    const isHere = await isAdmittedOn(services, twin, home);
    if (isHere) twins.here.push(twin);
    const isDamaged = (await orProblem(async () => revocationsOf(twin))) instanceof Problem;
    if ((isHere || metadata.namespace === namespace) && !isDamaged) twins.all.push(twin);
  }
  return twins;
}
