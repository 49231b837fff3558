import type { Account } from '../../src/api/nats/account-schema.ts';
import { ACCOUNT_SIGNER, BINDING, LEGACY, MIGRATION, labelOf, labelledId } from '../../src/api/nats/kinds.ts';
import { Problem, required, tried, unlessProblem } from '../../src/api/problem.ts';
import type { KubeObject } from '../../src/api/resource.ts';
import { unlessUnserved } from '../../src/clients/kube/kube.ts';
import type { Provider } from '../../src/clients/nats/provider.ts';
import { allowedNamespacesOf, refusalOf } from '../../src/plan/consent.ts';
import { placeUnbound, type SeenHome, type Sighting } from '../../src/plan/nats/home.ts';
import { holdOf, type Hold } from '../../src/plan/nats/marks.ts';
import { mayUse } from '../core/consent.ts';
import type { Resolver, System } from './resolver.ts';
import type { Services } from './services.ts';

export interface Home extends SeenHome {
  system: System;
  provider: Provider;
}

/** Asks, and so records the answer on the object of this pass. */
export function systemRefusal(user: KubeObject, { sharing }: System, served: boolean): Problem | undefined {
  // Off the record, so that its accounts go on as inherited when the settings name another default.
  if (!sharing || (sharing.allowedByDefault && !allowedNamespacesOf(sharing.shared))) return undefined;
  const use = { user, ...sharing, served };
  return mayUse(use) ? undefined : refusalOf(use);
}

/** A mark whose migration is gone holds nothing. */
export async function activeHold({ kube }: Services, account: Account): Promise<Hold | undefined> {
  const hold = holdOf(account);
  if (!hold) return undefined;
  const query = { namespace: account.metadata.namespace, membersOnly: true };
  const migrations = await unlessUnserved(kube.list(MIGRATION, query));
  return migrations?.some(({ metadata }) => metadata.uid === hold.uid) ? hold : undefined;
}

/** Two objects may describe the same servers. Removing an account from one would remove it from the other. */
export async function areSameServers(a: Provider, b: Provider): Promise<boolean> {
  return (await a.systemAccount()) === (await b.systemAccount()) && a.reaches(await b.serverId());
}

async function findUnbound(resolver: Resolver, account: Account, named: System | Problem): Promise<System> {
  const [id, signer] = [labelledId(account), labelOf(account, ACCOUNT_SIGNER)];
  if (!id || !signer || unlessProblem(named)?.uid === LEGACY) return required(named);
  const look = (system: System | Problem): Promise<(Sighting<System> & { provider: Provider }) | Problem> =>
    tried(async () => {
      const provider = await required(system).open();
      const [trustsSigner, hasAccount] = [await provider.trusts(signer), !!(await provider.getAccount(id))];
      return { system: required(system), provider, trustsSigner, hasAccount };
    });
  const [wanted, asked] = await Promise.all([look(named), look(resolver.legacy)]);
  const legacy = asked instanceof Problem && asked.reason === 'NoSystem' ? undefined : required(asked);
  const same =
    !!legacy && !(wanted instanceof Problem) && (await areSameServers(legacy.provider, wanted.provider));
  return placeUnbound(account, { wanted, legacy, same, exists: !(named instanceof Problem) });
}

/** The binding says where an Account lives. Its reference only decides where a new one goes. */
export async function homeOf(services: Services, account: Account): Promise<Home> {
  const { resolver } = services;
  // A damaged mark must not keep a revocation from the server.
  const hold = unlessProblem(tried(() => holdOf(account))) && (await activeHold(services, account));
  const wanted = await tried(async () => {
    const target = resolver.wantedBy(account);
    return target ? resolver.find(target) : resolver.legacy;
  });
  const boundTo = hold?.from ?? labelOf(account, BINDING);
  let system;
  if (!boundTo) system = await findUnbound(resolver, account, wanted);
  else system = unlessProblem(wanted)?.uid === boundTo ? required(wanted) : await resolver.bound(boundTo);
  return { system, provider: await system.open(), hold, wanted };
}
