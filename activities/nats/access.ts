import type { Account } from '../../src/api/nats/account-schema.ts';
import type { AccountClaims, ImportClaim } from '../../src/api/nats/claims.ts';
import { ACCOUNT, isObserved } from '../../src/api/nats/kinds.ts';
import { timeOf } from '../../src/api/nats/time.ts';
import { messageOf, tried, unlessProblem } from '../../src/api/problem.ts';
import { typeOf } from '../../src/api/resource.ts';
import { INTERRUPTED } from '../../src/api/run.ts';
import { hasReason, unless } from '../../src/clients/kube/errors.ts';
import type { Kube } from '../../src/clients/kube/kube.ts';
import { untracked } from '../../src/clients/kube/tracking.ts';
import { log } from '../../src/clients/log.ts';
import { nowInSeconds } from '../../src/clients/nats/jwt.ts';
import type { Provider } from '../../src/clients/nats/provider.ts';
import { TurnedAway } from '../../src/clients/servers.ts';
import { withSharedReads } from '../../src/clients/shared-reads.ts';
import { exclusively, outsideStep } from '../../src/clients/step.ts';
import { allowedNamespacesOf } from '../../src/plan/consent.ts';
import {
  importsRefusedOn,
  isBehind,
  restricted,
  restrictedOrphan,
  systemsOf,
  systemsToClose,
  type SeenAccess,
  type SeenCopy,
} from '../../src/plan/nats/access.ts';
import { servedId } from '../../src/plan/nats/account-id.ts';
import { differences } from '../../src/plan/nats/compare.ts';
import type { SigningKeys } from '../../src/plan/nats/listed-keys.ts';
import { bindingOf } from '../../src/plan/nats/marks.ts';
import { newestFor } from '../../src/plan/nats/nodes.ts';
import { hasManaged } from '../../src/plan/nats/ownership.ts';
import { mayUse } from '../core/consent.ts';
import { signingKeysFor } from './account-inputs.ts';
import { idOf, isAdmittedOn, labelledWith, servedUnder } from './account-owners.ts';
import { homeOf } from './home.ts';
import type { System } from './resolver.ts';
import { byKey, mapSome, type Services } from './services.ts';

function exportersOf(services: Services, imports: ImportClaim[] = []): Promise<Map<string, Account[]>> {
  const ids = imports.map(({ account }) => account);
  return byKey(ids, async (id) => (await labelledWith(services, id)).filter(servedId));
}

/** The answers for the other Accounts are theirs to record. */
async function signingKeysOn(kube: Kube, account: Account, owners: Account[]): Promise<SigningKeys[]> {
  const own = await signingKeysFor(kube, account);
  const others = own.refused.length > 0 ? owners.filter((owner) => !isObserved(owner)) : [];
  return [own, ...(await untracked(() => mapSome(others, (other) => signingKeysFor(kube, other))))];
}

/** Undefined if the system has no such JWT, or none that may be written. */
async function observeCopy(
  services: Services,
  system: System,
  id: string,
  account?: Account,
): Promise<SeenCopy | undefined> {
  const provider = await system.open();
  const copies = await provider.copiesOf(id);
  const live = newestFor(account, copies);
  if (!live || id === (await provider.systemAccount())) return undefined;
  const [served, exporters] = await Promise.all([
    servedUnder(services, id),
    exportersOf(services, live.nats.imports),
  ]);
  const keys =
    account && hasManaged(account, id)
      ? await tried(() => signingKeysOn(services.kube, account, served))
      : [];
  // Its ID label may have been taken off.
  const owners = account ? [account, ...served] : served;
  // One that only observes does not keep open what another manages.
  const users = account && !isObserved(account) ? owners.filter((owner) => !isObserved(owner)) : owners;
  const admitted = (await mapSome(users, (owner) => isAdmittedOn(services, owner, system))).includes(true);
  return {
    system,
    live,
    copies,
    now: nowInSeconds(),
    exporters,
    owners,
    admitted,
    signingKeys: unlessProblem(keys),
  };
}

/** Its team can edit its labels, so the record of its uses counts too. */
async function otherSystemsOf(services: Services, account: Account, home?: string): Promise<System[]> {
  const { kube, resolver } = services;
  const used = Object.keys(account.status?.sharedUses ?? {});
  const named = await mapSome(used, async (key) => {
    const [type, namespace, name = ''] = key.split('/');
    return type === typeOf(ACCOUNT) ? kube.get<Account>(ACCOUNT, { namespace, name }) : undefined;
  });
  const shown = await exportersOf(services, account.status?.claims?.imports);
  const refusedOn = importsRefusedOn(account, [...named, ...shown.values()].flat());
  const uids = [...new Set([...systemsOf(account), ...refusedOn])].filter((uid) => uid !== home);
  const byUid = await mapSome(uids, (uid) => resolver.withUid(uid));
  const onRecord = await mapSome(used, (key) => resolver.withKey(key));
  const systems = [...byUid, ...onRecord].flatMap((one) => (one && one.uid !== home ? one : []));
  return systemsToClose(account, systems, refusedOn);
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
  const home = await tried(async () =>
    observeCopy(services, (await homeOf(services, account)).system, id, account),
  );
  if (!hasManaged(account, id)) return { id, home, others: [] };
  const copy = unlessProblem(home);
  if (copy) recordAnswers(account, copy);
  const systems = await tried(() => otherSystemsOf(services, account, copy?.system.uid));
  // One that does not answer is asked again by the next sweep.
  const others = await mapSome(unlessProblem(systems) ?? [], (system) =>
    tried(() => observeCopy(services, system, id, account)),
  );
  return { id, home, others: others.flatMap((other) => unlessProblem(other) ?? []) };
}

/** For whoever writes a JWT from what a server has, or deletes it. */
export const withJwtLock = <T>(system: string, id: string, work: () => Promise<T>): Promise<T> =>
  exclusively(`nats/${system}/${id}`, work);

/** For `planLatePush`. The step may be over, and the push's own failure is the one to report. */
async function noteUnanswered({ kube }: Services, { metadata }: Account): Promise<void> {
  const status = { unansweredPushAt: timeOf(nowInSeconds()) };
  await tried(() => outsideStep(() => kube.patch(ACCOUNT, metadata, { status }, 'status')));
}

export async function pushJwt(
  services: Services,
  to: Provider,
  claims: AccountClaims,
  account?: Account,
): Promise<void> {
  try {
    await to.putAccount(claims);
  } catch (error) {
    if (account && hasReason(error, 'NatsUnavailable', INTERRUPTED) && !(error instanceof TurnedAway))
      await noteUnanswered(services, account);
    throw error;
  }
}

/** Takes away what is due, from the JWT as the server has it now. */
export function restrict(services: Services, system: System, id: string, account?: Account): Promise<void> {
  return withJwtLock(system.uid, id, async () => {
    const copy = await observeCopy(services, system, id, account);
    if (!copy) return;
    const allowed = account ? restricted(copy, account) : restrictedOrphan(copy, services.namespace);
    if (differences(copy.live, allowed).length > 0 || (account && isBehind(copy, account)))
      await pushJwt(services, await system.open(), allowed, account);
  });
}

export async function endUsesOfOrphans(services: Services): Promise<void> {
  async function isDue(system: System, id: string): Promise<boolean> {
    if ((await servedUnder(services, id)).some((one) => hasManaged(one, id) && bindingOf(one) === system.uid))
      return false;
    const copy = await observeCopy(services, system, id);
    return !!copy && differences(copy.live, restrictedOrphan(copy, services.namespace)).length > 0;
  }
  async function sweep(system: System): Promise<void> {
    const ids = await (await system.open()).listAccounts();
    const due = await withSharedReads({ many: true }, () => mapSome(ids, (id) => isDue(system, id)));
    for (const id of ids.filter((_, at) => due[at])) {
      await restrict(services, system, id);
      log.info({ account: id, system: system.name }, 'Ended a use that its owner no longer allows.');
    }
  }
  // A team's own server may answer anything, and no error of it may keep the sweep from the others.
  await mapSome([...(await services.resolver.all()), services.resolver.legacy], (system) =>
    unless('NoSystem', sweep(system)).catch((error: unknown) =>
      log.warn({ object: system.name }, `A withdrawn use may go on: ${messageOf(error)}`),
    ),
  );
}
