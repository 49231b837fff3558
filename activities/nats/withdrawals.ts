import { objectKey } from '../../src/api/fingerprint.ts';
import type { Account } from '../../src/api/nats/account-schema.ts';
import type { AccountClaims } from '../../src/api/nats/claims.ts';
import { ACCOUNT } from '../../src/api/nats/kinds.ts';
import { Problem } from '../../src/api/problem.ts';
import { describe } from '../../src/api/resource.ts';
import { unlessUnserved } from '../../src/clients/kube/kube.ts';
import { log } from '../../src/clients/log.ts';
import { isLockedOut, lockedOut, withBody } from '../../src/plan/nats/account.ts';
import { formerSystemsOf } from '../../src/plan/nats/marks.ts';
import { hasManaged } from '../../src/plan/nats/ownership.ts';
import { bindingOf } from '../../src/plan/nats/selection.ts';
import { isAdmittedOn, servedId } from './account-id.ts';
import { isWithdrawn } from './consent.ts';
import type { System } from './resolver.ts';
import { mapSome, orProblem, type Services } from './services.ts';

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

  async endUseOfSystems(account: Account, id: string): Promise<void> {
    for (const system of this.systems) {
      const { sharing, uid } = system;
      if (!sharing || !isWithdrawn(account, sharing)) continue;
      if (
        !systemsOf(account).includes(uid) &&
        !account.status?.sharedUses?.[objectKey(sharing.type, sharing.shared)]
      )
        continue;
      const provider = await system.open();
      const admitted = await mapSome(this.ownersOf(id), (one) =>
        isAdmittedOn(this.services, one, { system, provider }),
      );
      if (!admitted.includes(true))
        await change(system, id, (live) => (isLockedOut(live) ? undefined : lockedOut(live)));
    }
  }

  async endImports(account: Account, id: string): Promise<void> {
    const { claims, sharedUses = {} } = account.status ?? {};
    const exporterIds = new Set([
      ...(claims?.imports ?? []).flatMap((rule) => rule.account ?? []),
      ...Object.keys(sharedUses).flatMap((key) => this.ids.get(key) ?? []),
    ]);
    for (const exporterId of exporterIds) {
      const exporters = this.ownersOf(exporterId);
      const refusesAll = ({ metadata }: Account): boolean =>
        [account, ...this.ownersOf(id)].every((user) =>
          isWithdrawn(user, { type: ACCOUNT, shared: metadata }),
        );
      if (!exporters.every(refusesAll)) continue;
      const uids = exporters.flatMap(systemsOf);
      for (const system of this.systems.filter(({ uid }) => uids.includes(uid))) {
        await change(system, id, (live) => {
          const imports = live.nats.imports?.filter((rule) => rule.account !== exporterId);
          return imports?.length === live.nats.imports?.length ? undefined : withBody(live, { imports });
        });
      }
    }
  }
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

/**
 * An Account's own pass ends a use at once. But its team can keep that pass from running, by a pause for one,
 * and no pass looks at a system that the account has left. The sweep covers both.
 */
export async function endWithdrawnUses(services: Services): Promise<void> {
  const { kube, resolver, namespace } = services;
  const accounts = (await unlessUnserved(kube.list<Account>(ACCOUNT))) ?? [];
  const withdrawals = new Withdrawals(services, [...(await resolver.all()), resolver.legacy], accounts);
  await mapSome(accounts, async (account) => {
    const id = managedIdOf(account);
    if (!id || (namespace && account.metadata.namespace !== namespace)) return;
    const results = [
      await orProblem(() => withdrawals.endUseOfSystems(account, id)),
      await orProblem(() => withdrawals.endImports(account, id)),
    ];
    for (const problem of results.filter((result) => result instanceof Problem))
      log.warn(
        { object: describe(ACCOUNT, account.metadata) },
        `A withdrawn use may go on: ${problem.message}`,
      );
  });
}
