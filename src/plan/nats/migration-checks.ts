// Which accounts a migration moves and how, or why it moves none.
import { objectKey } from '../../api/fingerprint.ts';
import { RECONCILE_AT, isPaused } from '../../api/kind.ts';
import type { Account } from '../../api/nats/account-schema.ts';
import {
  ACCOUNT,
  MIGRATIONS_DONE,
  annotationOf,
  beside,
  isObserved,
  labelledId,
} from '../../api/nats/kinds.ts';
import { MOST_ACCOUNTS, type Migration, type Move } from '../../api/nats/migration-schema.ts';
import { stall, wait, waitFor } from '../../api/problem.ts';
import type { KubeObject } from '../../api/resource.ts';
import { someOf } from '../plan.ts';
import { servedId } from './account-id.ts';
import { bindingOf, formerSystemsOf, holdOf, migrationsDoneOf } from './marks.ts';
import { identityOf } from './migration.ts';
import { arrange, isSelected, linksAmong, splitLinks } from './selection.ts';

type Target = { uid: string; name: string };
export type Checked = { target: Target; accounts: Move[]; repeated?: boolean };

/** What the servers say of an account that is not on the target yet. */
export interface SeenMove {
  /** Source and target are the same servers. */
  same: boolean;
  missing?: boolean;
  lockedOut?: boolean;
  streams?: { name: string; inMemory: boolean }[];
  streamsOnTarget?: boolean;
}

/** What is wrong with the accounts or streams that a check names, and the next move. */
const REFUSALS = {
  AccountHeld: 'Another SystemMigration holds NAMES. Let it finish first.',
  AccountObserved: 'Someone else manages the JWT of NAMES. Take it over first.',
  AccountPaused: 'Paused or being deleted: NAMES. Resume them, or leave them out.',
  AccountRestored:
    'The keys of NAMES are older than the Account, which may have been through this migration before a restore. If it has, delete the migration.',
  NamespaceNotAllowed:
    'Locked out at the source, so no stream can be copied: NAMES. Have the namespace allowed there until they have moved.',
  StreamsExist: 'These streams would stay behind: NAMES. Set spec.streams to Copy, or delete them.',
  StreamsInMemory: 'NATS takes no snapshot of a stream in memory: NAMES. Delete it, or move it by hand.',
  StreamsOnTarget: 'The target has streams of NAMES already. Delete them there.',
  PartnerLeftBehind:
    'An import works within one system only: NAMES. Move both, or set spec.allowSplitImports.',
};

function refuse(reason: keyof typeof REFUSALS, names: string[]): void {
  if (names.length > 0) throw stall(reason, REFUSALS[reason].split('NAMES').join(someOf(names)));
}

function awaitAccounts(migration: Migration, names: string[], reason: string, why: string): void {
  const first = objectKey(ACCOUNT, beside(migration, { name: names[0] ?? '' }));
  if (names.length > 0) throw waitFor(first, reason, `Account ${someOf(names)} ${why}.`);
}

const nameOf = ({ metadata }: KubeObject): string => metadata.name;

/** For an account that this migration does not move. What an earlier one left at its source can still be removed. */
function staying(account: Account, targetUid: string): Move {
  const from = bindingOf(account);
  const former = from === targetUid && servedId(account) ? formerSystemsOf(account).at(-1) : undefined;
  const [name, id] = [nameOf(account), labelledId(account) ?? ''];
  return { name, id, from: former ?? from, action: former ? 'Move' : 'None', state: 'Served' };
}

/** A migration that any Account of its namespace has been through has finished, whatever its own status says. */
export function planRepeat(migration: Migration, all: Account[], target: Target): Checked | undefined {
  const through = all.filter((account) => migrationsDoneOf(account).includes(identityOf(migration)));
  return through[0] && { target, accounts: through.map((one) => staying(one, target.uid)), repeated: true };
}

/** Of the migration's namespace. */
export interface SeenAccounts {
  accounts: Account[];
  migrations: KubeObject[];
  /** Whether the Account is bound to the target, or its spec names that. */
  belongsOnTarget(account: Account): boolean;
}

export function chooseAccounts(migration: Migration, seen: SeenAccounts): Account[] {
  const { spec, metadata } = migration;
  const missing = new Set(spec.accounts);
  const chosen = seen.accounts.filter((one) =>
    spec.selector ? isSelected(one, spec.selector) : missing.delete(nameOf(one)),
  );
  const those = (test: (account: Account) => unknown): string[] => chosen.filter(test).map(nameOf);
  awaitAccounts(migration, [...missing], 'AccountMissing', 'does not exist. Correct spec.accounts');
  if (chosen.length === 0) throw wait('AccountMissing', 'No Account matches. Correct spec.selector.');
  if (chosen.length > MOST_ACCOUNTS)
    throw stall('InvalidSpec', `${chosen.length} Accounts match. Move at most ${MOST_ACCOUNTS} at a time.`);

  const others = new Set(
    seen.migrations.map((one) => one.metadata.uid).filter((uid) => uid !== metadata.uid),
  );
  const held = chosen.flatMap((one) => {
    const hold = holdOf(one);
    return hold && others.has(hold.uid) ? `${nameOf(one)} (for ${hold.migration})` : [];
  });
  const idle = those((account) => isPaused(account) || account.metadata.deletionTimestamp);
  const behind = those((one) => !servedId(one) || one.status?.observedGeneration !== one.metadata.generation);
  // An Account that was restored from its manifest has lost the record of its migrations.
  const restored = those(
    (one) => one.status?.found && !annotationOf(one, MIGRATIONS_DONE) && !seen.belongsOnTarget(one),
  );
  refuse('AccountHeld', held);
  refuse('AccountObserved', those(isObserved));
  refuse('AccountPaused', idle);
  awaitAccounts(migration, behind, 'AccountNotReady', 'is not served yet. See its conditions');
  if (!annotationOf(migration, RECONCILE_AT)) refuse('AccountRestored', restored);
  return chosen;
}

/** `seen` is absent for an account that is on the target. `all` are the cluster's, among which are its partners. */
export function planMoves(
  migration: Migration,
  target: Target,
  chosen: { account: Account; seen?: SeenMove }[],
  all: Account[],
): Checked {
  const those = (test: (seen: SeenMove) => unknown): string[] =>
    chosen.filter(({ seen }) => seen && test(seen)).map(({ account }) => nameOf(account));
  const missing = those((seen) => seen.missing);
  const locked = those((seen) => seen.lockedOut && seen.streams?.length);
  const occupied = those((seen) => seen.streamsOnTarget);
  const streams = chosen.flatMap(({ account, seen }) =>
    (seen?.streams ?? []).map(({ name, inMemory }) => ({ path: `${nameOf(account)}/${name}`, inMemory })),
  );
  const pathsOf = (some: typeof streams): string[] => some.map(({ path }) => path).sort();
  awaitAccounts(migration, missing, 'AccountNotReady', 'is not on its source. See its conditions');
  refuse('NamespaceNotAllowed', locked);
  if (migration.spec.streams !== 'Copy') refuse('StreamsExist', pathsOf(streams));
  refuse('StreamsInMemory', pathsOf(streams.filter(({ inMemory }) => inMemory)));
  refuse('StreamsOnTarget', occupied);

  const moves = chosen.map(({ account, seen }): Move => {
    const move = staying(account, target.uid);
    const names = seen?.streams?.map(({ name }) => name).sort();
    const streams = names?.length ? names.map((name) => ({ name })) : undefined;
    return seen ? { ...move, action: seen.same ? 'Relabel' : 'Move', state: 'Planned', streams } : move;
  });
  const links = linksAmong(all.filter(servedId));
  if (!migration.spec.allowSplitImports) refuse('PartnerLeftBehind', splitLinks(moves, links, target.uid));
  return { target, accounts: arrange(moves, links) };
}
