import type { Account } from '../../src/api/nats/account-schema.ts';
import { ACCOUNT_ID, ACCOUNT_SIGNER, BINDING, LEGACY, MIGRATION, labelOf } from '../../src/api/nats/kinds.ts';
import { Problem, wait } from '../../src/api/problem.ts';
import { unlessUnserved } from '../../src/clients/kube/kube.ts';
import type { Provider } from '../../src/clients/nats/provider.ts';
import { holdOf, type Hold } from '../../src/plan/nats/marks.ts';
import { isWithdrawn } from './consent.ts';
import { alreadyBound, type Resolver, type System } from './resolver.ts';
import { orProblem, type Services } from './services.ts';

/** Where an Account is served. */
export interface Home {
  system: System;
  provider: Provider;
  hold?: Hold;
  /** Set while the reference and the binding differ: what to do about it. */
  advice?: string;
  /** A fault in the reference. It does not keep a bound account from being served. */
  problem?: Problem;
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

/** An account that has been pushed but has no binding lives on the legacy system, or is older than the label. */
async function placeUnbound(resolver: Resolver, account: Account, wanted: System | Problem): Promise<System> {
  const [id, signer] = [labelOf(account, ACCOUNT_ID), labelOf(account, ACCOUNT_SIGNER)];
  if (!(wanted instanceof Problem) && (!id || !signer || wanted.uid === LEGACY)) return wanted;
  if (!id || !signer) throw wanted;

  const legacy = await orProblem(resolver.legacy.open);
  if (legacy instanceof Problem && legacy.reason !== 'NoSystem') throw legacy;
  if (!(wanted instanceof Problem) && (await (await wanted.open()).trusts(signer))) {
    if (legacy instanceof Problem || !(await legacy.getAccount(id))) return wanted;
    // One operator may run several systems, and the account's clients and streams are on this one.
    const isOpen = !wanted.deleting && !isWithdrawn(account, wanted.sharing);
    return isOpen && (await areSameServers(legacy, await wanted.open())) ? wanted : resolver.legacy;
  }
  if (!(legacy instanceof Problem) && ((await legacy.trusts(signer)) || (await legacy.getAccount(id))))
    return resolver.legacy;
  if (wanted instanceof Problem) throw wanted;
  if (await (await wanted.open()).getAccount(id)) return wanted;
  throw wait(
    'BindingLost',
    `The account was signed by ${signer} for another system than ${wanted.name}. Refer to that system and migrate, or remove the label ${ACCOUNT_SIGNER} to start it here without its streams.`,
  );
}

function adviceOn(system: System, wanted: System | Problem): string {
  const where = system.uid === LEGACY ? system.name : `${system.name} (${alreadyBound(system.uid)})`;
  const stay = system.uid === LEGACY ? 'Remove the reference' : 'Point spec.natsClusterRef at it';
  const move =
    wanted instanceof Problem || wanted.uid === LEGACY
      ? ''
      : `, or move the account to ${wanted.name} with a SystemMigration`;
  return `It is served on ${where}, which its spec does not name. ${stay}${move}.`;
}

/** The binding says where an Account lives. Its reference only decides where a new one goes. */
export async function homeOf(services: Services, account: Account): Promise<Home> {
  const { resolver } = services;
  const hold = await activeHold(services, account);
  const wanted = await orProblem(async () => {
    const target = resolver.wantedBy(account);
    return target ? resolver.find(target) : resolver.legacy;
  });
  const isWanted = (uid: string): boolean => !(wanted instanceof Problem) && wanted.uid === uid;

  const boundTo = hold?.from ?? labelOf(account, BINDING);
  let system;
  if (!boundTo) system = await placeUnbound(resolver, account, wanted);
  else system = wanted instanceof Problem || !isWanted(boundTo) ? await resolver.bound(boundTo) : wanted;

  return {
    system,
    provider: await system.open(),
    hold,
    advice: isWanted(system.uid) ? undefined : adviceOn(system, wanted),
    problem: wanted instanceof Problem ? wanted : undefined,
  };
}
