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
import { nodeUnavailable } from '../../api/nats/nodes.ts';
import type { Capacity, Clients, Consumer, Stream } from '../../api/nats/traffic.ts';
import { stall, wait, waitFor } from '../../api/problem.ts';
import type { KubeObject } from '../../api/resource.ts';
import { someOf } from '../plan.ts';
import { servedId } from './account-id.ts';
import { byText } from './compare.ts';
import { bindingOf, formerSystemsOf, holdOf, migrationsDoneOf } from './marks.ts';
import { calloutLinks, importsFromStrangers, splitCallouts } from './migration-partners.ts';
import { placementFaults, streamFaults, type StreamFault } from './migration-streams.ts';
import { identityOf } from './migration.ts';
import { arrange, isSelected, linksAmong, splitLinks } from './selection.ts';
import { serverTooOld } from './server-version.ts';

type Target = { uid: string; name: string };
export type Checked = { target: Target; accounts: Move[]; repeated?: boolean };

/** What the servers say of an account that is not on the target yet. */
export interface SeenMove {
  /** Source and target are the same servers. */
  same: boolean;
  missing?: boolean;
  lockedOut?: boolean;
  /** The account's own signing key has a scope. */
  signerScoped?: boolean;
  /** Both of the source. */
  admitsRootSigned?: boolean;
  capacity?: Capacity;
  clients?: Clients;
  streams?: Stream[];
  consumers?: Consumer[];
  streamsOnTarget?: boolean;
}

export type SeenTarget = Target & { capacity: Capacity; admitsRootSigned: boolean; version?: string };

/** In a dry run's status, which has to fit in one Kubernetes object. */
const CLIENTS_LISTED = { each: 20, inAll: 300 };
const LONGEST_CLIENT_NAME = 64;

/** What is wrong with the accounts or streams that a check names, and the next move. */
const REFUSALS = {
  AccountHeld: 'Another SystemMigration holds NAMES. Let it finish first.',
  AccountObserved: 'Someone else manages the JWT of NAMES. Take it over first.',
  AccountPaused: 'Paused or being deleted: NAMES. Resume them, or leave them out.',
  AccountRestored:
    'The keys of NAMES are older than the Account, which may have been through this migration before a restore. If it has, delete the migration.',
  ClientsRootSigned:
    "The target's operator has strict signing key usage, and would refuse the clients of NAMES whose creds the account's root key has signed. Give them Users first.",
  ConsumersBusy:
    'No snapshot has these consumers, and they cannot be made again while they are in the middle of their work: NAMES. Stop the publishers and let them catch up, or keep them on disk with as many replicas as their stream.',
  ConsumersNotPortable:
    'No snapshot has these consumers, and the target cannot make them again at their position: NAMES. Keep them on disk with as many replicas as their stream, or delete them.',
  NamespaceNotAllowed:
    'Locked out at the source, so no stream can be copied: NAMES. Have the namespace allowed there until they have moved.',
  NoJetStream: 'The target does not run JetStream, which these streams need: NAMES. Turn it on there.',
  SigningKeyScoped:
    'Under strict signing key usage, streams are copied with the signing key, which has a scope for NAMES. Put an unscoped key of the account in its Secret.',
  StreamsExist: 'These streams would stay behind: NAMES. Set spec.streams to Copy, or delete them.',
  StreamsInMemory: 'NATS takes no snapshot of a stream in memory: NAMES. Delete it, or move it by hand.',
  StreamsOnTarget: 'The target has streams of NAMES already. Delete them there.',
  TargetTooSmall:
    "The target has no place for these streams: NAMES. Add that to the target, or change the streams' settings.",
  WorkQueueBusy:
    'A copy of NAMES would take acknowledged messages from its sources again. Let its jobs finish, or take its sources off for the move.',
  PartnerLeftBehind:
    'An import or an auth callout works within one system only: NAMES. Move both, or set spec.allowSplitImports.',
};

function refuse(reason: keyof typeof REFUSALS, names: string[]): void {
  if (names.length > 0) throw stall(reason, REFUSALS[reason].split('NAMES').join(someOf(names)));
}

/** Refuses for the first reason, with all that have it. */
export function refuseFaults(faults: StreamFault[]): void {
  const [first] = faults.map(({ reason }) => reason).sort();
  const paths = faults.filter(({ reason }) => reason === first).map(({ path }) => path);
  if (first) refuse(first, paths.sort());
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

interface Chosen {
  account: Account;
  /** Absent for an account that is on the target. */
  seen?: SeenMove;
}

function checkStreams({ spec }: Migration, { capacity: { nodes } }: SeenTarget, chosen: Chosen[]): void {
  const streams = chosen.flatMap(({ account, seen }) =>
    (seen?.streams ?? []).map((stream) => ({ path: `${nameOf(account)}/${stream.name}`, stream })),
  );
  const paths = streams.map(({ path }) => path).sort();
  if (spec.streams !== 'Copy') refuse('StreamsExist', paths);
  if (nodes.length === 0) refuse('NoJetStream', paths);
  refuseFaults(
    chosen.flatMap(({ account, seen }) =>
      streamFaults(nameOf(account), seen?.streams ?? [], seen?.consumers ?? [], nodes),
    ),
  );
  refuseFaults(placementFaults(streams, nodes));
}

/** Every node of both systems must take a fence. */
function checkNodes({ capacity }: SeenTarget, chosen: Chosen[]): void {
  const fenced = chosen.filter(({ seen }) => seen?.streams?.length);
  if (fenced.length === 0) return;
  const down = [...fenced.map(({ seen }) => seen?.capacity), capacity].find((one) => one?.silent.length);
  if (down) throw nodeUnavailable(down.system, down.silent, 'no fence would hold there');
}

function clientsShown({ count, some }: Clients, most: number): Pick<Move, 'clients' | 'connections'> {
  const connections = some
    .map(({ name, address, user }) => ({ name: name?.slice(0, LONGEST_CLIENT_NAME), address, user }))
    .sort((a, b) => byText(a.name, b.name) || byText(a.address, b.address))
    .slice(0, most);
  return { clients: count, connections: connections.length > 0 ? connections : undefined };
}

function movesOf({ spec }: Migration, target: Target, chosen: Chosen[]): Move[] {
  let room = CLIENTS_LISTED.inAll;
  return chosen.map(({ account, seen }): Move => {
    const move = staying(account, target.uid);
    if (!seen) return move;
    const streams = seen.streams?.map(({ name, bytes }) => ({ name, bytes }));
    const clients =
      spec.dryRun && seen.clients ? clientsShown(seen.clients, Math.min(room, CLIENTS_LISTED.each)) : {};
    room -= clients.connections?.length ?? 0;
    return {
      ...move,
      ...clients,
      action: seen.same ? 'Relabel' : 'Move',
      state: 'Planned',
      streams: streams?.length ? streams.sort((a, b) => byText(a.name, b.name)) : undefined,
    };
  });
}

/** `all` are the cluster's Accounts, among which are the partners of those chosen. */
export function planMoves(
  migration: Migration,
  target: SeenTarget,
  chosen: Chosen[],
  all: Account[],
): Checked {
  const those = (test: (seen: SeenMove, id?: string) => unknown): string[] =>
    chosen
      .filter(({ account, seen }) => seen && test(seen, labelledId(account)))
      .map(({ account }) => nameOf(account));
  const missing = those((seen) => seen.missing);
  const locked = those((seen) => seen.lockedOut && seen.streams?.length);
  const occupied = those((seen) => seen.streamsOnTarget);
  const rootSigned = those((seen, id) => seen.clients?.some.some(({ signer }) => signer === id));
  const scoped = those(
    (seen) =>
      seen.signerScoped && seen.streams?.length && !(seen.admitsRootSigned && target.admitsRootSigned),
  );
  awaitAccounts(migration, missing, 'AccountNotReady', 'is not on its source. See its conditions');
  refuse('NamespaceNotAllowed', locked);
  if (migration.spec.streams === 'Copy') checkNodes(target, chosen);
  checkStreams(migration, target, chosen);
  refuse('StreamsOnTarget', occupied);
  refuse('SigningKeyScoped', scoped);
  if (!target.admitsRootSigned) refuse('ClientsRootSigned', rootSigned);

  const moves = movesOf(migration, target, chosen);
  const served = all.filter(servedId);
  const [links, callouts] = [linksAmong(served), calloutLinks(served)];
  const moving = chosen.filter(({ seen }) => seen && !seen.same).map(({ account }) => account);
  const split = [
    ...splitLinks(moves, links, target.uid),
    ...splitCallouts(moves, callouts, target.uid),
    ...importsFromStrangers(moving, served),
  ];
  if (!migration.spec.allowSplitImports) refuse('PartnerLeftBehind', split);
  for (const account of moving) {
    // Status also shows what a takeover has kept.
    const { authorization, mappings } = account.status?.claims ?? {};
    const spec = { ...account.spec, authorization, mappings };
    const tooOld = serverTooOld({ ...account, spec }, target.name, target.version);
    if (tooOld) throw stall(tooOld.reason, `Account ${nameOf(account)} cannot move. ${tooOld.message}`);
  }
  return {
    target: { uid: target.uid, name: target.name },
    accounts: arrange(moves, [...links, ...callouts]),
  };
}
