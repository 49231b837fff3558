// What a migration has left at a source, and whether that may go.
import { DELETION_POLICY, deletionPolicyOf } from '../../api/kind.ts';
import type { Account } from '../../api/nats/account-schema.ts';
import { annotationOf } from '../../api/nats/kinds.ts';
import { COPIED_STREAMS, type Migration, type Move } from '../../api/nats/migration-schema.ts';
import type { Stream } from '../../api/nats/traffic.ts';
import { wait, type Problem } from '../../api/problem.ts';
import { someOf } from '../plan.ts';
import { isMap } from '../status.ts';
import { byText, isSame } from './compare.ts';
import { bindingOf, jsonIn } from './marks.ts';
import { targetPathOf } from './migration.ts';
import { isSelected } from './selection.ts';

/** All the annotations of an object share 256 kB. */
const MOST_CHARACTERS = 32_768;

/** For each stream, its last message when it was copied. */
type Positions = Record<string, unknown>;

const positionsIn = ({ streams }: Move): Positions | undefined =>
  streams && Object.fromEntries(streams.map(({ name, lastSequence }) => [name, lastSequence]));

function recordOn(account?: Account): Record<string, unknown> {
  const record = jsonIn(annotationOf(account, COPIED_STREAMS) ?? '{}');
  return isMap(record) ? record : {};
}

/** The Account's record with the streams of this move, and with none for the system `without`. */
export function copiedMark(account: Account, without: string, move?: Move): Record<string, string | null> {
  const record = { ...recordOn(account), ...(move && { [move.from]: positionsIn(move) }) };
  const text = JSON.stringify({ ...record, [without]: undefined });
  return { [COPIED_STREAMS]: text === '{}' || text.length > MOST_CHARACTERS ? null : text };
}

/** An earlier migration may have made the copies. Release 0.1.0 recorded them in its status alone. */
function copiedFrom(move: Move, account: Account | undefined, migrations: Migration[]): Positions {
  const earlier = migrations
    .filter(({ status }) => status?.switchedAt)
    .sort((a, b) => byText(a.status?.switchedAt, b.status?.switchedAt))
    .flatMap(({ status }) => status?.accounts ?? [])
    .findLast(({ id, from, streams }) => id === move.id && from === move.from && streams);
  const found = positionsIn(move) ?? recordOn(account)[move.from] ?? (earlier && positionsIn(earlier));
  return isMap(found) ? found : {};
}

/** `migrations` are those of its namespace. */
export function sourceRefusal(
  migration: Migration,
  move: Move,
  seen: { account?: Account; streams: Stream[]; migrations: Migration[] },
): Problem | undefined {
  const copied = copiedFrom(move, seen.account, seen.migrations);
  const unsaved = seen.streams.filter(({ name, lastSequence }) => copied[name] !== lastSequence);
  if (unsaved.length === 0 || deletionPolicyOf(migration) === 'delete') return undefined;
  const names = unsaved.map(({ name }) => name).sort();
  const what = names.every((name) => Object.hasOwn(copied, name))
    ? 'messages that were not copied, in'
    : 'streams of which no complete copy is on record:';
  return wait(
    'StreamsExist',
    `At the source, ${move.name} has ${what} ${someOf(names)}. Save them and delete those streams, or annotate this migration with ${DELETION_POLICY}=delete to lose them.`,
  );
}

/** The migration that has moved exactly the wanted Accounts to where they are wanted, and where they still are. */
export function finishedMove(
  wanted: Migration,
  migrations: Migration[],
  accounts: Account[],
): Migration | undefined {
  const { selector, accounts: listed } = wanted.spec;
  const chosen = accounts.filter((one) =>
    selector ? isSelected(one, selector) : listed?.includes(one.metadata.name),
  );
  const names = listed ?? chosen.map(({ metadata }) => metadata.name);
  const hasMoved = ({ status }: Migration): boolean =>
    isSame(
      status?.accounts?.map(({ name }) => name),
      [...new Set(names)],
    ) && chosen.every((account) => bindingOf(account) === status?.target?.uid);
  return migrations
    .filter((one) => one.status?.switchedAt && !one.metadata.deletionTimestamp)
    .filter((one) => targetPathOf(one) === targetPathOf(wanted) && hasMoved(one))
    .sort((a, b) => byText(a.status?.switchedAt, b.status?.switchedAt))
    .at(-1);
}
