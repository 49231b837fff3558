import type { Account } from '../../../src/api/nats/account-schema.ts';
import { ACCOUNT, MIGRATION, labelledId } from '../../../src/api/nats/kinds.ts';
import type { Migration } from '../../../src/api/nats/migration-schema.ts';
import { required, tried, unlessProblem } from '../../../src/api/problem.ts';
import { admitsVisitor, fenced, isLockedOut } from '../../../src/plan/nats/account.ts';
import { bindingOf } from '../../../src/plan/nats/marks.ts';
import {
  chooseAccounts,
  planMoves,
  planRepeat,
  type Checked,
  type SeenMove,
} from '../../../src/plan/nats/migration-checks.ts';
import { areSameServers } from '../home.ts';
import { nameOf } from '../resolver.ts';
import { byKey, mapSome, type Services } from '../services.ts';
import { allStreams, keysIfAny } from '../streams.ts';
import { findTarget, targetRefusal } from './target.ts';

export async function findRepeat(services: Services, migration: Migration): Promise<Checked | undefined> {
  const { kube, resolver } = services;
  const { namespace } = migration.metadata;
  const target = resolver.targetOf(migration.spec.to, namespace);
  const accounts = await kube.list<Account>(ACCOUNT, { namespace });
  const found = await resolver.lookUp(target);
  return planRepeat(migration, accounts, { uid: found?.uid ?? '', name: nameOf(target) });
}

/** Runs every check, and writes nothing. The servers are asked about no more than `most` accounts. */
export async function checkMigration(
  services: Services,
  migration: Migration,
  most = Infinity,
): Promise<Checked> {
  const { kube, resolver } = services;
  const { namespace } = migration.metadata;
  const repeat = await findRepeat(services, migration);
  if (repeat) return repeat;
  const system = await findTarget(services, migration);
  required(await targetRefusal(migration, system));
  const all = await kube.list<Account>(ACCOUNT);
  const chosen = chooseAccounts(migration, {
    accounts: all.filter(({ metadata }) => metadata.namespace === namespace),
    migrations: await kube.list(MIGRATION, { namespace }),
    belongsOnTarget(account) {
      const wanted = unlessProblem(tried(() => resolver.wantedBy(account)));
      return bindingOf(account) === system.uid || (wanted !== undefined && nameOf(wanted) === system.name);
    },
  });
  const target = await system.open();
  await target.check();
  const sourceUids = chosen.map(bindingOf).filter((uid) => uid !== system.uid);
  const sources = await byKey(sourceUids, async (uid) => {
    const source = await (await resolver.bound(uid)).open();
    await source.check();
    const same = await areSameServers(source, target);
    // The target must allow it for the sake of a rollback.
    if (!same)
      await Promise.all([target.checkRemoval(), migration.spec.removeSource && source.checkRemoval()]);
    return { source, same, capacity: same ? undefined : await source.traffic.capacity() };
  });

  async function observeMove(account: Account, at: number): Promise<SeenMove | undefined> {
    const [id, from] = [labelledId(account) ?? '', sources.get(bindingOf(account))];
    if (!from || at >= most) return from;
    const { source, same, capacity } = from;
    const live = await source.getAccount(id);
    if (!live || same) return { same, missing: !live };
    const clients = await source.traffic.clients(id);
    const keys = await keysIfAny(services, account);
    const streams = await allStreams(source, id, keys);
    return {
      same,
      capacity,
      lockedOut: isLockedOut(live),
      signerScoped: keys && !admitsVisitor(fenced(live), keys.sign.publicKey),
      admitsRootSigned: await source.traffic.admitsRootSigned(),
      clients,
      streams,
      consumers: streams.length > 0 ? await source.traffic.listConsumers(id) : [],
      streamsOnTarget: (await target.getAccount(id)) && (await target.traffic.listStreams(id)).length > 0,
    };
  }
  const moves = await mapSome([...chosen.entries()], async ([at, account]) => ({
    account,
    seen: await observeMove(account, at),
  }));
  const [capacity, admitsRootSigned, version] = await Promise.all([
    target.traffic.capacity(),
    target.traffic.admitsRootSigned(),
    target.version(),
  ]);
  return planMoves(
    migration,
    { uid: system.uid, name: system.name, capacity, admitsRootSigned, version },
    moves,
    all,
  );
}
