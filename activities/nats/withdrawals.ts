import { objectKey } from '../../src/api/fingerprint.ts';
import type { Account } from '../../src/api/nats/account-schema.ts';
import type { AccountClaims } from '../../src/api/nats/claims.ts';
import { ACCOUNT } from '../../src/api/nats/kinds.ts';
import { Problem, messageOf } from '../../src/api/problem.ts';
import { describe, type KubeObject } from '../../src/api/resource.ts';
import { unlessUnserved } from '../../src/clients/kube/kube.ts';
import { log } from '../../src/clients/log.ts';
import { isLockedOut, lockedOut, withBody } from '../../src/plan/nats/account.ts';
import { formerSystemsOf } from '../../src/plan/nats/marks.ts';
import { hasManaged } from '../../src/plan/nats/ownership.ts';
import { bindingOf } from '../../src/plan/nats/selection.ts';
import { stampOf } from '../../src/plan/nats/stamp.ts';
import { isAdmittedOn, servedId } from './account-id.ts';
import { isWithdrawn } from './consent.ts';
import type { System } from './resolver.ts';
import { mapSome, type Services } from './services.ts';

const systemsOf = (account: Account): string[] => [bindingOf(account), ...formerSystemsOf(account)];

function managedIdOf(account: Account): string | undefined {
  const id = account.status?.managedID ?? servedId(account);
  return id && hasManaged(account, id) ? id : undefined;
}

/** Every system and every Account, as one sweep sees them. */
class Withdrawals {
  private readonly owners = new Map<string, Account[]>();
  private readonly ids = new Map<string, string>();

  constructor(
    private readonly services: Services,
    private readonly systems: System[],
    accounts: Account[],
  ) {
    for (const account of accounts) {
      const id = servedId(account);
      if (!id) continue;
      this.owners.set(id, [...this.ownersOf(id), account]);
      this.ids.set(objectKey(ACCOUNT, account.metadata), id);
    }
  }

  private ownersOf(id: string): Account[] {
    return this.owners.get(id) ?? [];
  }

  serves(namespace?: string): boolean {
    return !this.services.namespace || namespace === this.services.namespace;
  }

  private async lockOut(system: System, id: string): Promise<void> {
    const provider = await system.open();
    const admitted = await mapSome(this.ownersOf(id), (one) =>
      isAdmittedOn(this.services, one, { system, provider }),
    );
    if (!admitted.includes(true))
      await change(system, id, (live) => (isLockedOut(live) ? undefined : lockedOut(live)));
  }

  /** Whether every Account of the exporter has shut out this user, and every other that has the importer's ID. */
  private refuses(exporterId: string, user: KubeObject, id: string): boolean {
    const exporters = this.ownersOf(exporterId);
    const refusesAll = ({ metadata }: Account): boolean =>
      [user, ...this.ownersOf(id)].every((one) => isWithdrawn(one, { type: ACCOUNT, shared: metadata }));
    return exporters.length > 0 && exporters.every(refusesAll);
  }

  async endUseOfSystems(account: Account, id: string): Promise<void> {
    for (const system of this.systems) {
      const { sharing, uid } = system;
      if (!sharing || !isWithdrawn(account, sharing)) continue;
      if (
        systemsOf(account).includes(uid) ||
        account.status?.sharedUses?.[objectKey(sharing.type, sharing.shared)]
      )
        await this.lockOut(system, id);
    }
  }

  async endImports(account: Account, id: string): Promise<void> {
    const { claims, sharedUses = {} } = account.status ?? {};
    const exporterIds = new Set([
      ...(claims?.imports ?? []).flatMap((rule) => rule.account ?? []),
      ...Object.keys(sharedUses).flatMap((key) => this.ids.get(key) ?? []),
    ]);
    for (const exporterId of [...exporterIds].filter((one) => this.refuses(one, account, id))) {
      const uids = this.ownersOf(exporterId).flatMap(systemsOf);
      for (const system of this.systems.filter(({ uid }) => uids.includes(uid)))
        await change(system, id, (live) => withoutImports(live, (from) => from === exporterId));
    }
  }

  /** Where no Account manages a JWT any more, its stamp says whose it is. */
  async endUsesOfOrphans(system: System): Promise<void> {
    const provider = await system.open();
    const isManaged = (id: string): boolean =>
      this.ownersOf(id).some((one) => managedIdOf(one) === id && bindingOf(one) === system.uid);
    const orphans = (await provider.listAccounts()).filter((id) => !isManaged(id));
    await mapSome(orphans, async (id) => {
      const live = await provider.getAccount(id);
      const stamp = stampOf(live);
      if (!live || stamp?.system !== system.uid || !this.serves(stamp.namespace)) return;
      const user = { metadata: { name: id, namespace: stamp.namespace } } as KubeObject;
      if (isWithdrawn(user, system.sharing)) await this.lockOut(system, id);
      const allowed = (claims: AccountClaims): AccountClaims | undefined =>
        withoutImports(claims, (from) => this.refuses(from, user, id));
      if (allowed(live)) await change(system, id, allowed);
    });
  }
}

/** Undefined if it has none of those. */
function withoutImports(
  live: AccountClaims,
  ends: (exporterId: string) => boolean,
): AccountClaims | undefined {
  const imports = live.nats.imports?.filter(({ account = '' }) => !ends(account));
  return imports?.length === live.nats.imports?.length ? undefined : withBody(live, { imports });
}

async function change(
  system: System,
  id: string,
  changed: (live: AccountClaims) => AccountClaims | undefined,
): Promise<void> {
  const provider = await system.open();
  const live = await provider.getAccount(id);
  const wanted = live && changed(live);
  if (!wanted) return;
  await provider.putAccount(wanted);
  log.info({ account: id, system: system.name }, 'Ended a use that its owner no longer allows.');
}

/** A team's own server may answer anything, and no error of it may keep the sweep from the others. */
const tolerating = (object: string, work: Promise<void>): Promise<void> =>
  work.catch((error: unknown) => {
    if (!(error instanceof Problem && error.reason === 'NoSystem'))
      log.warn({ object }, `A withdrawn use may go on: ${messageOf(error)}`);
  });

/**
 * An Account's own pass ends a use at once. But its team can keep that pass from running, by orphaning for
 * one, and no pass looks at a system that the account has left. The sweep covers those.
 */
export async function endWithdrawnUses(services: Services): Promise<void> {
  const { kube, resolver } = services;
  const accounts = (await unlessUnserved(kube.list<Account>(ACCOUNT))) ?? [];
  const systems = [...(await resolver.all()), resolver.legacy];
  const withdrawals = new Withdrawals(services, systems, accounts);
  await mapSome(accounts, async (account) => {
    const id = managedIdOf(account);
    if (!id || !withdrawals.serves(account.metadata.namespace)) return;
    const name = describe(ACCOUNT, account.metadata);
    await tolerating(name, withdrawals.endUseOfSystems(account, id));
    await tolerating(name, withdrawals.endImports(account, id));
  });
  await mapSome(systems, (system) => tolerating(system.name, withdrawals.endUsesOfOrphans(system)));
}
