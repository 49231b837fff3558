import type { Account } from '../../src/api/nats/account-schema.ts';
import { ACCOUNT_SIGNER, DEPENDANTS, isObserved, labelOf, labelledId } from '../../src/api/nats/kinds.ts';
import { nodeUnavailable, type Copies } from '../../src/api/nats/nodes.ts';
import type { Plan } from '../../src/api/plan.ts';
import { Problem, problemIn, retry, tried, unlessProblem } from '../../src/api/problem.ts';
import { unlessUnserved } from '../../src/clients/kube/kube.ts';
import { untracked } from '../../src/clients/kube/tracking.ts';
import type { AccountKeys } from '../../src/clients/nats/provider.ts';
import type { Provider } from '../../src/clients/nats/provider.ts';
import { provenId } from '../../src/plan/nats/account-id.ts';
import {
  inUse,
  leaving,
  planAccountRemoval,
  planHandOver,
  type SeenRemoval,
} from '../../src/plan/nats/account-removal.ts';
import { tryKeys } from './account-keys.ts';
import { labelledWith } from './account-owners.ts';
import { isNamespaceGoing } from './account-seeds.ts';
import { activeHold, homeOf } from './home.ts';
import type { Services } from './services.ts';
import { allStreams } from './streams.ts';

const notEverywhere = (id: string, { system, silent }: Pick<Copies, 'system' | 'silent'>): Problem =>
  nodeUnavailable(system, silent, `the account ${id} is not deleted on every node`);

/** The seeds and the finalizer stay until this succeeds, since a node that missed it would hand the JWT back. */
export async function removeEverywhere(provider: Provider, id: string): Promise<void> {
  await provider.removeAccount(id);
  const { system, all, silent } = await provider.copiesOf(id);
  if (silent.length > 0) throw notEverywhere(id, { system, silent });
  if (all.length > 0)
    throw retry('NotConverging', `${system} deleted ${id}, but has it again. Look for another writer.`);
}

export async function findUse(services: Services, account: Account): Promise<Problem | undefined> {
  const id = labelledId(account);
  const lists = (id ? DEPENDANTS : []).map(async ([kind, label]) => {
    const query = { namespace: account.metadata.namespace, labels: { [label]: id ?? '' }, membersOnly: true };
    return (await unlessUnserved(services.kube.list(kind, query))) ?? [];
  });
  return inUse(account, await activeHold(services, account), (await Promise.all(lists)).flat());
}

async function observeServed(
  services: Services,
  account: Account,
  id: string,
  keys?: AccountKeys,
): Promise<SeenRemoval['served']> {
  const home = await tried(() => homeOf(services, account));
  // One that has never been pushed needs no server to go.
  if (home instanceof Problem && (labelOf(account, ACCOUNT_SIGNER) || home.handling === 'retry')) throw home;
  const copies = await unlessProblem(home)?.provider.copiesOf(id);
  const live = copies?.merged;
  if (!live && copies?.silent.length) throw notEverywhere(id, copies);
  if (home instanceof Problem || !live) return undefined;
  const { system, provider } = home;
  return {
    system: system.name,
    live,
    isSystemAccount: id === (await provider.systemAccount()),
    streams: await tried(async () =>
      (await allStreams(provider, id, keys, { ofEveryNode: false })).map(({ name }) => name),
    ),
    refusal: problemIn(await tried(() => provider.checkRemoval())),
  };
}

/** For an Account that nothing uses any more. */
export async function planRemoval(services: Services, account: Account): Promise<Plan> {
  if (isObserved(account)) return {};
  const found = await tryKeys(services, account);
  const [id, keys] = [provenId(account, found), unlessProblem(found)];
  if (!id) return found ? leaving('Nothing was removed: the Account has no valid keys.') : {};
  return (
    planHandOver(account, id, await untracked(() => labelledWith(services, id))) ??
    planAccountRemoval(account, {
      id,
      madeHere: keys?.madeHere ?? false,
      namespaceGoing: await isNamespaceGoing(services.kube, account),
      served: await observeServed(services, account, id, keys),
    })
  );
}
