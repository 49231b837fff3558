import { RECONCILE_AT, isPaused } from '../../../src/api/kind.ts';
import type { Account } from '../../../src/api/nats/account-schema.ts';
import {
  ACCOUNT,
  ACCOUNT_ID,
  LEGACY,
  MIGRATION,
  MIGRATIONS_DONE,
  annotationOf,
  isObserved,
  labelOf,
} from '../../../src/api/nats/kinds.ts';
import { MOST_ACCOUNTS, type Migration, type Move } from '../../../src/api/nats/migration-schema.ts';
import { Problem, stall, wait } from '../../../src/api/problem.ts';
import { describe } from '../../../src/api/resource.ts';
import { untracked } from '../../../src/clients/kube/tracking.ts';
import { isLockedOut } from '../../../src/plan/nats/account.ts';
import { formerSystemsOf, holdOf, migrationsDoneOf } from '../../../src/plan/nats/marks.ts';
import { identityOf } from '../../../src/plan/nats/migration.ts';
import { NOT_ALLOWED, someOf } from '../../../src/plan/nats/present.ts';
import { arrange, bindingOf, isSelected, linksAmong, splitLinks } from '../../../src/plan/nats/selection.ts';
import { servedId } from '../account-id.ts';
import { areSameServers } from '../home.ts';
import { nameOf, type System } from '../resolver.ts';
import { mapSome, once, orProblem, type Services } from '../services.ts';
import { findTarget, targetRefusal } from './target.ts';

export interface MigrationPlan {
  target: { uid: string; name: string };
  moves: Move[];
  repeated?: boolean;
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

/** For an account that this migration does not move. What an earlier one left at its source can still be removed. */
function staying(account: Account, targetUid: string): Move {
  const from = bindingOf(account);
  const former = from === targetUid && servedId(account) ? formerSystemsOf(account).at(-1) : undefined;
  const id = labelOf(account, ACCOUNT_ID) ?? '';
  return {
    name: account.metadata.name,
    id,
    from: former ?? from,
    action: former ? 'Move' : 'None',
    state: 'Served',
  };
}

/** A migration that any Account has been through has finished, whatever its own status says. */
export async function planRepeat(
  services: Services,
  migration: Migration,
): Promise<MigrationPlan | undefined> {
  const accounts = await untracked(() =>
    services.kube.list<Account>(ACCOUNT, { namespace: migration.metadata.namespace }),
  );
  const through = accounts.filter((account) => migrationsDoneOf(account).includes(identityOf(migration)));
  if (through.length === 0) return undefined;
  const target = services.resolver.targetOf(migration.spec.to, migration.metadata.namespace);
  const uid = (await services.resolver.lookUp(target))?.uid ?? '';
  return {
    target: { uid, name: nameOf(target) },
    moves: through.map((account) => staying(account, uid)),
    repeated: true,
  };
}

/** An Account that was restored from its manifest has lost the record of its migrations. */
async function requireKnownPast(
  services: Services,
  migration: Migration,
  chosen: Account[],
  target: System,
): Promise<void> {
  if (annotationOf(migration, RECONCILE_AT)) return;
  const doubtful = [];
  for (const account of chosen) {
    if (!account.status?.found || annotationOf(account, MIGRATIONS_DONE) || bindingOf(account) === target.uid)
      continue;
    const wanted = await orProblem(async () => services.resolver.wantedBy(account));
    if (!wanted || wanted instanceof Problem || nameOf(wanted) !== target.name)
      doubtful.push(account.metadata.name);
  }
  refuse(
    'AccountRestored',
    doubtful,
    (names) =>
      `The keys of ${names} are older than the Account, which may have been through this migration before a restore. If it has, delete the migration.`,
  );
}

/** Runs every check, and writes nothing. */
export async function planMigration(services: Services, migration: Migration): Promise<MigrationPlan> {
  const { spec } = migration;
  const repeat = await planRepeat(services, migration);
  if (repeat) return repeat;
  const system = await findTarget(services, migration);
  const refusal = await targetRefusal(migration, system);
  if (refusal) throw refusal;
  const all = await services.kube.list<Account>(ACCOUNT);
  const chosen = await chooseAccounts(services, migration, all);
  await requireKnownPast(services, migration, chosen, system);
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
    if (move.from === system.uid) return staying(account, system.uid);
    const { source, same } = await sourceOf(move.from);
    const live = await source.getAccount(move.id);
    if (!live) {
      const where = move.from === LEGACY ? 'the legacy system' : 'the system that it is bound to';
      throw wait('AccountNotReady', `Account ${move.name} is not on ${where}. See its conditions.`);
    }
    if (same) return { ...move, action: 'Relabel', state: 'Planned' };
    const streams = await source.listStreams(move.id);
    if (isLockedOut(live) && streams.length > 0) {
      const message = `Account ${move.name} is locked out at its source, so its streams cannot be copied. Have its namespace allowed there until it has moved.`;
      throw stall(NOT_ALLOWED, message);
    }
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
  const links = linksAmong(all.filter(servedId));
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
