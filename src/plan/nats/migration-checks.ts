// Which accounts a migration moves and how, or why it moves none.
import { objectKey } from '../../api/fingerprint.ts';
import { RECONCILE_AT, isPaused } from '../../api/kind.ts';
import type { Account } from '../../api/nats/account-schema.ts';
import {
  ACCOUNT,
  ACCOUNT_ID,
  MIGRATION,
  MIGRATIONS_DONE,
  annotationOf,
  beside,
  isObserved,
  labelOf,
} from '../../api/nats/kinds.ts';
import {
  MOST_ACCOUNTS,
  type Migration,
  type MigrationStatus,
  type Move,
} from '../../api/nats/migration-schema.ts';
import { stall, wait, waitFor } from '../../api/problem.ts';
import { describe, type KubeObject } from '../../api/resource.ts';
import { someOf } from '../plan.ts';
import { servedId } from './account-id.ts';
import { formerSystemsOf, holdOf, migrationsDoneOf } from './marks.ts';
import { identityOf } from './migration.ts';
import { NOT_ALLOWED } from './present.ts';
import { arrange, bindingOf, isSelected, linksAmong, splitLinks } from './selection.ts';

export type Checked = Required<Pick<MigrationStatus, 'target' | 'accounts'>> &
  Pick<MigrationStatus, 'repeated'>;

/** What the servers say of an account that is not on the target yet. */
export interface SeenMove {
  /** Source and target are the same servers. */
  same: boolean;
  missing?: boolean;
  lockedOut?: boolean;
  streams?: { name: string; inMemory: boolean }[];
  streamsOnTarget?: boolean;
}

function refuse(reason: string, names: string[], what: string, remedy: string): void {
  if (names.length > 0) throw stall(reason, `${what} ${someOf(names)}. ${remedy}.`);
}

function requireNone(
  migration: Migration,
  reason: string,
  names: string[],
  what: string,
  remedy: string,
): void {
  const [name] = names;
  if (name)
    throw waitFor(
      objectKey(ACCOUNT, beside(migration, { name })),
      reason,
      `${what} ${someOf(names)}. ${remedy}.`,
    );
}

const namesOf = (accounts: Account[], test: (account: Account) => unknown): string[] =>
  accounts.filter(test).map(({ metadata }) => metadata.name);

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

/** A migration that any Account of its namespace has been through has finished, whatever its own status says. */
export function planRepeat(
  migration: Migration,
  accounts: Account[],
  target: Checked['target'],
): Checked | undefined {
  const through = accounts.filter((account) => migrationsDoneOf(account).includes(identityOf(migration)));
  return (
    through[0] && { target, accounts: through.map((account) => staying(account, target.uid)), repeated: true }
  );
}

/** `accounts` and `migrations` are those of its namespace. `namesTarget` tells whether an Account's spec does. */
export function chooseAccounts(
  migration: Migration,
  seen: {
    accounts: Account[];
    migrations: KubeObject[];
    targetUid: string;
    namesTarget(account: Account): boolean;
  },
): Account[] {
  const { spec, metadata } = migration;
  const named = new Set(spec.accounts);
  const chosen = seen.accounts.filter((one) =>
    spec.selector ? isSelected(one, spec.selector) : named.has(one.metadata.name),
  );
  const found = new Set(chosen.map((account) => account.metadata.name));
  const missing = [...named].filter((name) => !found.has(name));
  requireNone(
    migration,
    'AccountMissing',
    missing,
    `Namespace ${metadata.namespace} has no Account`,
    'Correct spec.accounts',
  );
  if (chosen.length === 0)
    throw wait(
      'AccountMissing',
      `No Account in namespace ${metadata.namespace} matches. Correct spec.selector.`,
    );
  if (chosen.length > MOST_ACCOUNTS)
    throw stall('InvalidSpec', `${chosen.length} Accounts match. Move at most ${MOST_ACCOUNTS} at a time.`);

  const holders = new Set(chosen.map((account) => holdOf(account)?.uid));
  const other = seen.migrations.find(
    ({ metadata: { uid } }) => uid !== metadata.uid && holders.has(uid),
  )?.metadata;
  const held = namesOf(chosen, (account) => other && holdOf(account)?.uid === other.uid);
  refuse('AccountHeld', held, `${describe(MIGRATION, other ?? metadata)} holds`, 'Let it finish first');
  refuse(
    'AccountObserved',
    namesOf(chosen, isObserved),
    'Someone else manages the JWT of',
    'Take it over first',
  );
  const idle = namesOf(chosen, (account) => isPaused(account) || account.metadata.deletionTimestamp);
  refuse('AccountPaused', idle, 'Paused or being deleted:', 'Resume them, or leave them out');
  const unserved = namesOf(
    chosen,
    (one) => !servedId(one) || one.status?.observedGeneration !== one.metadata.generation,
  );
  requireNone(migration, 'AccountNotReady', unserved, 'Not served yet:', 'See their conditions');

  // An Account that was restored from its manifest has lost the record of its migrations.
  const isDoubtful = (one: Account): unknown =>
    one.status?.found &&
    !annotationOf(one, MIGRATIONS_DONE) &&
    bindingOf(one) !== seen.targetUid &&
    !seen.namesTarget(one);
  refuse(
    'AccountRestored',
    annotationOf(migration, RECONCILE_AT) ? [] : namesOf(chosen, isDoubtful),
    'These Accounts are younger than their keys:',
    'They may have been through this migration before a restore. If so, delete the migration',
  );
  return chosen;
}

/** `seen` is absent for an account that is on the target. `all` are the cluster's, among which are its partners. */
export function planMoves(
  migration: Migration,
  target: Checked['target'],
  chosen: { account: Account; seen?: SeenMove }[],
  all: Account[],
): Checked {
  const those = (test: (seen: SeenMove) => unknown): string[] =>
    chosen.filter(({ seen }) => seen && test(seen)).map(({ account }) => account.metadata.name);
  const streams = (onlyInMemory: boolean): string[] =>
    chosen
      .flatMap(({ account, seen }) =>
        (seen?.streams ?? [])
          .filter(({ inMemory }) => inMemory || !onlyInMemory)
          .map(({ name }) => `${account.metadata.name}/${name}`),
      )
      .sort();

  requireNone(
    migration,
    'AccountNotReady',
    those(({ missing }) => missing),
    'Not on the system that they are bound to:',
    'See their conditions',
  );
  const locked = those((seen) => seen.lockedOut && seen.streams?.length);
  refuse(
    NOT_ALLOWED,
    locked,
    'Locked out at the source, so no stream can be copied:',
    'Have the namespace allowed there until they have moved',
  );
  if (migration.spec.streams !== 'Copy')
    refuse(
      'StreamsExist',
      streams(false),
      'These streams would stay behind:',
      'Set spec.streams to Copy, or delete them',
    );
  refuse(
    'StreamsInMemory',
    streams(true),
    'NATS takes no snapshot of a stream in memory:',
    'Delete it, or move it by hand',
  );
  refuse(
    'StreamsOnTarget',
    those((seen) => seen.streamsOnTarget),
    `${target.name} already has streams of`,
    'Delete them there',
  );

  const moves = chosen.map(({ account, seen }): Move => {
    const move = staying(account, target.uid);
    const copies = seen?.streams
      ?.map(({ name }) => name)
      .sort()
      .map((name) => ({ name }));
    if (!seen) return move;
    return {
      ...move,
      action: seen.same ? 'Relabel' : 'Move',
      state: 'Planned',
      streams: copies?.[0] && copies,
    };
  });
  const links = linksAmong(all.filter(servedId));
  const split = migration.spec.allowSplitImports ? [] : splitLinks(moves, links, target.uid);
  refuse(
    'PartnerLeftBehind',
    split,
    'An import works within one system only:',
    'Move both, or set spec.allowSplitImports',
  );
  return { target, accounts: arrange(moves, links) };
}
