import type { Account } from '../../src/api/nats/account-schema.ts';
import { ACCOUNT, ACCOUNT_ID, isObserved } from '../../src/api/nats/kinds.ts';
import { tried } from '../../src/api/problem.ts';
import { untracked } from '../../src/clients/kube/tracking.ts';
import { provenId, servedId } from '../../src/plan/nats/account-id.ts';
import type { SeenAccount } from '../../src/plan/nats/account-survey.ts';
import { isWithdrawn } from '../../src/plan/nats/home.ts';
import { bindingOf } from '../../src/plan/nats/marks.ts';
import { tryKeys } from './account-keys.ts';
import { areSameServers } from './home.ts';
import type { System } from './resolver.ts';
import { withAccountId, type Services } from './services.ts';

export const labelledWith = (services: Services, id: string, namespace?: string): Promise<Account[]> =>
  withAccountId(services, [ACCOUNT, ACCOUNT_ID], id, { namespace });

/** The ID that the Account has shown to be its own. */
export const idOf = async (services: Services, account: Account): Promise<string | undefined> =>
  servedId(account) ?? provenId(account, await tryKeys(services, account));

export async function ownersOf(services: Services, id: string): Promise<Account[]> {
  const labelled = await labelledWith(services, id);
  const ids = await Promise.all(labelled.map((account) => idOf(services, account)));
  return labelled.filter((_, at) => ids[at] === id);
}

/** For the ID of the pass's own Account, whose writes must not wake it. */
export const servedUnder = async (services: Services, id: string): Promise<Account[]> =>
  (await untracked(() => labelledWith(services, id))).filter(servedId);

/** Whether the Account is bound to these servers, through whichever object, and has not been shut out of that. */
export async function isAdmittedOn(
  { resolver }: Services,
  account: Account,
  system: System,
): Promise<boolean> {
  if (bindingOf(account) === system.uid) return !isWithdrawn(account, system.sharing);
  const admitted = await tried(async () => {
    const home = await resolver.bound(bindingOf(account));
    if (isWithdrawn(account, home.sharing)) return false;
    const [own, provider] = [await home.open(), await system.open()];
    // A team's own server can claim to be any other, but its operator key is then not trusted there.
    return (await provider.trusts(own.issuer)) && areSameServers(own, provider);
  });
  return admitted === true;
}

export async function twinsOf(
  services: Services,
  account: Account,
  id: string,
  home: System,
): Promise<SeenAccount['twins']> {
  const twins: SeenAccount['twins'] = { here: [], all: [] };
  for (const { metadata } of await servedUnder(services, id)) {
    const twin =
      metadata.uid !== account.metadata.uid && (await services.kube.get<Account>(ACCOUNT, metadata));
    if (!twin || servedId(twin) !== id || isObserved(twin)) continue;
    const isHere = await isAdmittedOn(services, twin, home);
    if (isHere) twins.here.push(twin);
    if (isHere || metadata.namespace === account.metadata.namespace) twins.all.push(twin);
  }
  return twins;
}
