import { isPaused } from '../../../src/api/kind.ts';
import type { Account } from '../../../src/api/nats/account-schema.ts';
import {
  ACCOUNT,
  ACCOUNT_ID,
  BINDING,
  CREATED_FOR,
  DEFAULT_KEY,
  LEGACY,
  MIGRATION,
  NATS_CLUSTER,
  annotationOf,
  isObserved,
  labelOf,
} from '../../../src/api/nats/kinds.ts';
import { MOST_ACCOUNTS, type Migration, type Move } from '../../../src/api/nats/migration-schema.ts';
import { stall, wait } from '../../../src/api/problem.ts';
import { describe, manifest } from '../../../src/api/resource.ts';
import { formerSystemsOf, holdOf } from '../../../src/plan/nats/marks.ts';
import { someOf } from '../../../src/plan/nats/present.ts';
import { arrange, bindingOf, isSelected, linksAmong, splitLinks } from '../../../src/plan/nats/selection.ts';
import { servedId } from '../account-survey.ts';
import { areSameServers } from '../home.ts';
import { nameOf, type System, type Target } from '../resolver.ts';
import { mapSome, once, type Services } from '../services.ts';

export interface MigrationPlan {
  target: { uid: string; name: string };
  moves: Move[];
}

const targetOf = ({ resolver }: Services, { spec, metadata }: Migration): Target =>
  resolver.requireAllowed(resolver.targetOf(spec.to, metadata.namespace));

function requireCreatable({ servers }: Services, target: Target): void {
  if (target.factory.kind === NATS_CLUSTER && target.namespace === servers.legacy.namespace) return;
  throw stall(
    'InvalidSpec',
    `spec.createTarget makes a NatsCluster beside the legacy Secrets, in namespace ${servers.legacy.namespace}. Correct spec.to.`,
  );
}

export async function createTarget(services: Services, migration: Migration): Promise<void> {
  const { kube, resolver, servers } = services;
  const target = targetOf(services, migration);
  if (await resolver.lookUp(target)) return;
  await servers.buildLegacy();
  requireCreatable(services, target);
  const { operatorKey, systemCreds } = await servers.legacySecrets();
  const spec = {
    url: servers.legacy.url,
    operatorSigningKeySecretRef: { name: operatorKey.name, key: DEFAULT_KEY },
    systemAccountUserCredsSecretRef: { name: systemCreds.name, key: DEFAULT_KEY },
  };
  const metadata = {
    name: target.name,
    namespace: target.namespace,
    annotations: { [CREATED_FOR]: migration.metadata.uid },
  };
  await kube.create(NATS_CLUSTER, manifest(NATS_CLUSTER, metadata, { spec }));
}

export async function removeCreatedTarget(
  { kube, servers }: Services,
  { metadata }: Migration,
): Promise<void> {
  for (const cluster of await kube.list(NATS_CLUSTER, { namespace: servers.legacy.namespace })) {
    if (annotationOf(cluster, CREATED_FOR) !== metadata.uid) continue;
    // Accounts that name it bind themselves as soon as it exists.
    const bound = await kube.list(ACCOUNT, { labels: { [BINDING]: cluster.metadata.uid } });
    if (bound.length === 0) await kube.delete(NATS_CLUSTER, cluster.metadata);
  }
}

async function findTarget(services: Services, migration: Migration): Promise<System> {
  const { resolver } = services;
  const target = targetOf(services, migration);
  if (migration.spec.createTarget && migration.spec.dryRun && !(await resolver.lookUp(target))) {
    requireCreatable(services, target);
    return { ...resolver.legacy, uid: '', name: nameOf(target) };
  }
  const system = await resolver.find(target);
  if (system.deleting)
    throw stall('SystemMissing', `${system.name} is being deleted. Choose another target.`);
  return system;
}

function refuse(reason: string, names: string[], sentence: (names: string) => string): void {
  if (names.length > 0) throw stall(reason, sentence(someOf(names)));
}

async function chooseAccounts(
  { kube }: Services,
  { spec, metadata }: Migration,
  all: Account[],
): Promise<Account[]> {
  const named = new Set(spec.accounts);
  const chosen = all.filter(
    (account) =>
      account.metadata.namespace === metadata.namespace &&
      (spec.selector ? isSelected(account, spec.selector) : named.has(account.metadata.name)),
  );
  const those = (test: (account: Account) => unknown): string[] =>
    chosen.filter(test).map((one) => one.metadata.name);

  const missing = [...named].filter((name) => !chosen.some((account) => account.metadata.name === name));
  if (missing.length > 0)
    throw wait(
      'AccountMissing',
      `Namespace ${metadata.namespace} has no Account ${someOf(missing)}. Correct spec.accounts.`,
    );
  if (chosen.length === 0)
    throw wait(
      'AccountMissing',
      `No Account in namespace ${metadata.namespace} matches. Correct spec.selector.`,
    );
  if (chosen.length > MOST_ACCOUNTS)
    throw stall('InvalidSpec', `${chosen.length} Accounts match. Move at most ${MOST_ACCOUNTS} at a time.`);

  const others = (await kube.list(MIGRATION, { namespace: metadata.namespace })).filter(
    (other) => other.metadata.uid !== metadata.uid,
  );
  for (const other of others) {
    const held = those((account) => holdOf(account)?.uid === other.metadata.uid);
    refuse(
      'AccountHeld',
      held,
      (names) => `${describe(MIGRATION, other.metadata)} holds ${names}. Let it finish first.`,
    );
  }
  refuse(
    'AccountObserved',
    those(isObserved),
    (names) => `Someone else manages the JWT of ${names}. Take it over first.`,
  );
  refuse(
    'AccountPaused',
    those((account) => isPaused(account) || account.metadata.deletionTimestamp),
    (names) => `Paused or being deleted: ${names}. Resume them, or leave them out.`,
  );
  const unserved = those(
    (account) => !servedId(account) || account.status?.observedGeneration !== account.metadata.generation,
  );
  if (unserved.length > 0)
    throw wait('AccountNotReady', `Not served yet: ${someOf(unserved)}. See their conditions.`);
  return chosen;
}

/** Runs every check, and writes nothing. */
export async function planMigration(services: Services, migration: Migration): Promise<MigrationPlan> {
  const { spec } = migration;
  const system = await findTarget(services, migration);
  const all = await services.kube.list<Account>(ACCOUNT);
  const chosen = await chooseAccounts(services, migration, all);
  const target = await system.open();
  await target.check();

  const sourceOf = once(async (uid) => {
    const source = await (await services.resolver.bound(uid)).open();
    await source.check();
    const same = await areSameServers(source, target);
    // The target must allow it for the sake of a rollback.
    if (!same) await Promise.all([target.checkRemoval(), spec.removeSource && source.checkRemoval()]);
    return { source, same };
  });
  const inMemory: string[] = [];
  const onTarget: string[] = [];

  const moves = await mapSome(chosen, async (account): Promise<Move> => {
    const move = {
      name: account.metadata.name,
      id: labelOf(account, ACCOUNT_ID) ?? '',
      from: bindingOf(account),
    };
    if (move.from === system.uid) {
      // What an earlier migration left at its source can still be removed.
      const former = formerSystemsOf(account).at(-1);
      return { ...move, from: former ?? move.from, action: former ? 'Move' : 'None', state: 'Served' };
    }
    const { source, same } = await sourceOf(move.from);
    if (!(await source.getAccount(move.id))) {
      const where = move.from === LEGACY ? 'the legacy system' : 'the system that it is bound to';
      throw wait('AccountNotReady', `Account ${move.name} is not on ${where}. See its conditions.`);
    }
    if (same) return { ...move, action: 'Relabel', state: 'Planned' };
    const streams = await source.listStreams(move.id);
    inMemory.push(...streams.filter((stream) => stream.inMemory).map(({ name }) => `${move.name}/${name}`));
    if ((await target.getAccount(move.id)) && (await target.listStreams(move.id)).length > 0)
      onTarget.push(move.name);
    const names = streams.map(({ name }) => name).sort();
    return {
      ...move,
      action: 'Move',
      state: 'Planned',
      streams: names.length > 0 ? names.map((name) => ({ name })) : undefined,
    };
  });

  const streams = moves.flatMap((move) => move.streams?.map(({ name }) => `${move.name}/${name}`) ?? []);
  if (spec.streams !== 'Copy')
    refuse(
      'StreamsExist',
      streams,
      (names) => `These streams would stay behind: ${names}. Set spec.streams to Copy, or delete them.`,
    );
  refuse(
    'StreamsInMemory',
    inMemory.sort(),
    (names) => `NATS takes no snapshot of a stream in memory: ${names}. Delete it, or move it by hand.`,
  );
  refuse(
    'StreamsOnTarget',
    onTarget.sort(),
    (names) => `${system.name} has streams of ${names} already. Delete them there.`,
  );
  const links = linksAmong(all);
  if (!spec.allowSplitImports) {
    refuse(
      'PartnerLeftBehind',
      splitLinks(moves, links, system.uid),
      (names) =>
        `An import works within one system only: ${names}. Move both, or set spec.allowSplitImports.`,
    );
  }
  return { target: { uid: system.uid, name: system.name }, moves: arrange(moves, links) };
}
