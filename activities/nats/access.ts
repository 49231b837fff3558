import type { Account } from '../../src/api/nats/account-schema.ts';
import type { AccountClaims } from '../../src/api/nats/claims.ts';
import { ACCOUNT } from '../../src/api/nats/kinds.ts';
import { messageOf } from '../../src/api/problem.ts';
import { typeOf, type KubeObject } from '../../src/api/resource.ts';
import { hasReason } from '../../src/clients/kube/errors.ts';
import { log } from '../../src/clients/log.ts';
import { withSharedReads } from '../../src/clients/shared-reads.ts';
import { exclusively } from '../../src/clients/step.ts';
import { allowedNamespacesOf } from '../../src/plan/consent.ts';
import {
  refusesImports,
  withoutWithdrawn,
  type SeenAccess,
  type SeenCopy,
} from '../../src/plan/nats/access.ts';
import { servedId } from '../../src/plan/nats/account-id.ts';
import { differences } from '../../src/plan/nats/compare.ts';
import { isWithdrawn } from '../../src/plan/nats/home.ts';
import { formerSystemsOf } from '../../src/plan/nats/marks.ts';
import { hasManaged } from '../../src/plan/nats/ownership.ts';
import { bindingOf } from '../../src/plan/nats/selection.ts';
import { stampOf } from '../../src/plan/nats/stamp.ts';
import { unlessProblem } from '../../src/plan/nats/steps.ts';
import { mayUse } from '../core/consent.ts';
import { signingKeysFor } from './account-inputs.ts';
import { idOf, isAdmittedOn, labelledWith, servedUnder } from './account-owners.ts';
import { homeOf } from './home.ts';
import type { System } from './resolver.ts';
import { byKey, mapSome, orProblem, type Services } from './services.ts';

const systemsOf = (account: Account): string[] => [bindingOf(account), ...formerSystemsOf(account)];

const exportersOf = (
  services: Services,
  imports: { account?: string }[] = [],
): Promise<Map<string, Account[]>> =>
  byKey(
    imports.map(({ account }) => account),
    async (id) => (await labelledWith(services, id)).filter(servedId),
  );

/** For whoever writes a JWT from what a server has, or deletes it. */
export const withJwtLock = <T>(system: string, id: string, work: () => Promise<T>): Promise<T> =>
  exclusively(`nats/${system}/${id}`, work);

/** Undefined if the system has no such JWT, or none that may be written. */
async function observeCopy(
  services: Services,
  system: System,
  id: string,
  account?: Account,
): Promise<SeenCopy | undefined> {
  const provider = await system.open();
  const live = await provider.getAccount(id);
  if (!live || id === (await provider.systemAccount())) return undefined;
  const [served, exporters, keys] = await Promise.all([
    servedUnder(services, id),
    exportersOf(services, live.nats.imports),
    account && hasManaged(account, id) ? orProblem(() => signingKeysFor(services.kube, account)) : undefined,
  ]);
  // Its ID label may have been taken off.
  const owners = account ? [account, ...served] : served;
  const admitted = (await mapSome(owners, (owner) => isAdmittedOn(services, owner, system))).includes(true);
  return { system, live, exporters, owners, admitted, refusedKeys: unlessProblem(keys)?.refused };
}

/** Where a withdrawn use may go on. Its team can edit its labels, so the record of its uses counts too. */
async function systemsToClose(services: Services, account: Account, home?: string): Promise<System[]> {
  const { kube, resolver } = services;
  const used = Object.keys(account.status?.sharedUses ?? {});
  const named = await mapSome(used, async (key) => {
    const [type, namespace, name = ''] = key.split('/');
    return type === typeOf(ACCOUNT) ? kube.get<Account>(ACCOUNT, { namespace, name }) : undefined;
  });
  const shown = await exportersOf(services, account.status?.claims?.imports);
  const refusing = [...named, ...shown.values()]
    .flat()
    .filter((one) => !!one)
    .filter((one) => refusesImports(one, account));
  const importedOn = new Set(refusing.flatMap(systemsOf));
  const uids = [...systemsOf(account), ...importedOn].filter((uid) => uid !== home);
  const systems = [
    ...(await byKey(uids, (uid) => resolver.withUid(uid))).values(),
    ...(await mapSome(used, (key) => resolver.withKey(key))),
  ];
  const due = systems
    .filter((one) => !!one)
    .filter(({ uid, sharing }) => uid !== home && (importedOn.has(uid) || isWithdrawn(account, sharing)));
  return [...new Map(due.map((system) => [system.uid, system])).values()];
}

/** An owner's answer goes on record also during a pause, or removing it would bring an inherited use back. */
function recordAnswers(user: Account, { system, exporters }: SeenCopy): void {
  const shared = [...exporters.values()].flat().map(({ metadata }) => ({ type: ACCOUNT, shared: metadata }));
  for (const sharing of [system.sharing, ...shared])
    if (sharing && allowedNamespacesOf(sharing.shared)) mayUse({ user, ...sharing, served: true });
}

export async function observeAccess(services: Services, account: Account): Promise<SeenAccess | undefined> {
  const id = account.status?.managedID ?? (await idOf(services, account));
  if (!id) return undefined;
  const home = await orProblem(async () =>
    observeCopy(services, (await homeOf(services, account)).system, id, account),
  );
  if (!hasManaged(account, id)) return { id, home, others: [] };
  const copy = unlessProblem(home);
  if (copy) recordAnswers(account, copy);
  const systems = await orProblem(() => systemsToClose(services, account, copy?.system.uid));
  // One that does not answer is asked again by the next sweep.
  const others = await mapSome(unlessProblem(systems) ?? [], (system) =>
    orProblem(() => observeCopy(services, system, id, account)),
  );
  return { id, home, others: others.flatMap((other) => unlessProblem(other) ?? []) };
}

export function restrict(
  services: Services,
  { system, id, account }: { system: System; id: string; account?: Account },
  allowedOf: (copy: SeenCopy) => AccountClaims,
): Promise<void> {
  return withJwtLock(system.uid, id, async () => {
    const copy = await observeCopy(services, system, id, account);
    const allowed = copy && allowedOf(copy);
    if (allowed && differences(copy.live, allowed).length > 0)
      await (await system.open()).putAccount(allowed);
  });
}

/** Where no Account manages a JWT any more, its stamp says whose it is. */
export async function endUsesOfOrphans(services: Services): Promise<void> {
  const allowedOf = (copy: SeenCopy): AccountClaims => {
    const { namespace, system } = stampOf(copy.live) ?? {};
    const isOurs = system === copy.system.uid && (services.namespace ?? namespace) === namespace;
    return isOurs
      ? withoutWithdrawn(copy, { metadata: { name: copy.live.sub, namespace } } as KubeObject)
      : copy.live;
  };
  async function isDue(system: System, id: string): Promise<boolean> {
    if ((await servedUnder(services, id)).some((one) => hasManaged(one, id) && bindingOf(one) === system.uid))
      return false;
    const copy = await observeCopy(services, system, id);
    return copy !== undefined && differences(copy.live, allowedOf(copy)).length > 0;
  }
  async function sweep(system: System): Promise<void> {
    const ids = await (await system.open()).listAccounts();
    const due = await withSharedReads({ many: true }, () => mapSome(ids, (id) => isDue(system, id)));
    for (const id of ids.filter((_, at) => due[at])) {
      await restrict(services, { system, id }, allowedOf);
      log.info({ account: id, system: system.name }, 'Ended a use that its owner no longer allows.');
    }
  }
  // A team's own server may answer anything, and no error of it may keep the sweep from the others.
  await mapSome([...(await services.resolver.all()), services.resolver.legacy], (system) =>
    sweep(system).catch((error: unknown) => {
      if (!hasReason(error, 'NoSystem'))
        log.warn({ object: system.name }, `A withdrawn use may go on: ${messageOf(error)}`);
    }),
  );
}
