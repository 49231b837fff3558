import { digest } from '../../api/fingerprint.ts';
import { RECONCILE_AT } from '../../api/kind.ts';
import { NATS_CLUSTER, annotationOf } from '../../api/nats/kinds.ts';
import type { Migration, MigrationStatus, Move } from '../../api/nats/migration-schema.ts';
import type { MigrationProgress, MoveStep } from '../../api/nats/steps.ts';

/** Accounts for each activity: few enough to resume cheaply, many enough to keep history short. */
export function batchOf(step: MoveStep): number {
  // No fence may stay up because another account does not answer.
  if (step === 'returnNatsAccounts') return Infinity;
  return step === 'copyNatsStreams' ? 4 : 50;
}

function forward({ state, action, fence }: Move): MoveStep | undefined {
  const next: Partial<Record<Move['state'], MoveStep>> = {
    Planned: 'holdNatsAccounts',
    Held: action === 'Relabel' ? 'switchNatsAccounts' : 'pushNatsAccounts',
    Pushed: 'proveNatsAccounts',
    Proved: fence ? 'fenceNatsAccounts' : 'verifyNatsAccounts',
    Fenced: 'copyNatsStreams',
    Copied: 'verifyNatsAccounts',
    Verified: 'switchNatsAccounts',
    Switched: 'awaitNatsAccounts',
    Served: action === 'Move' ? 'removeNatsSourceAccounts' : undefined,
  };
  return next[state];
}

function backward({ state }: Move): MoveStep | undefined {
  if (state === 'Returned') return 'cleanNatsTarget';
  // Before the switch, only an account that was on the target from the start is Served.
  return state === 'Served' || state === 'RolledBack' ? undefined : 'returnNatsAccounts';
}

/** Status alone says what comes next, so a migration resumes even if its workflow history is lost. */
export const nextStep = (move: Move, { failure }: MigrationStatus): MoveStep | undefined =>
  failure ? backward(move) : forward(move);

export const dueFor = ({ status = {} }: Migration, step: MoveStep): Move[] =>
  (status.accounts ?? []).filter((move) => nextStep(move, status) === step);

/** An attempt that Temporal has given up on may still be running, so only moves that are still due for its step change. */
export const withMoves = (
  { status = {} }: Migration,
  step: MoveStep,
  changes: Map<string, Partial<Move>>,
): MigrationStatus => ({
  accounts: status.accounts?.map((move) =>
    nextStep(move, status) === step ? { ...move, ...changes.get(move.name) } : move,
  ),
});

function countBy<Key extends string>(keys: Key[]): Partial<Record<Key, number>> {
  const counts: Partial<Record<Key, number>> = {};
  for (const key of keys) counts[key] = (counts[key] ?? 0) + 1;
  return counts;
}

export const pendingOf = (status: MigrationStatus): MigrationProgress['pending'] =>
  countBy((status.accounts ?? []).flatMap((move) => nextStep(move, status) ?? []));

export const countsOf = (moves: Move[]): string =>
  Object.entries(countBy(moves.map(({ state }) => state)))
    .map(([state, count]) => `${count} ${state}`)
    .join(', ');

export function stageOf(status: MigrationStatus, attempt: string): MigrationProgress['stage'] {
  if (status.switchedAt) return 'switched';
  if (!status.failure) return status.phase === 'Running' ? 'moving' : 'planning';
  if (status.phase === 'Running' || Object.keys(pendingOf(status)).length > 0) return 'rollingBack';
  return status.attempt === attempt ? 'ended' : 'planning';
}

export const attemptOf = (migration: Migration): string =>
  digest([migration.spec, annotationOf(migration, RECONCILE_AT)]);

export function progressOf(migration: Migration): MigrationProgress {
  const { spec, status = {} } = migration;
  return {
    stage: stageOf(status, attemptOf(migration)),
    failure: status.failure,
    recorded: status.recorded,
    target: status.target?.name ?? spec.to.name,
    pending: pendingOf(status),
    createTarget: spec.createTarget && !spec.dryRun,
  };
}

/** The switch may have been recorded although its reply was lost. Then there is no way back. */
export function abandoned(migration: Migration, failure: MigrationStatus['failure']): MigrationStatus {
  const [{ stage }, attempt] = [progressOf(migration), attemptOf(migration)];
  if (stage === 'planning')
    return { phase: 'Failed', failure, attempt, accounts: undefined, target: undefined };
  return stage === 'moving' ? { failure, attempt } : {};
}

/** Whether the migration may still have to call this system, or bind an account to it. */
export function needsSystem({ spec, status = {} }: Migration, uid: string): boolean {
  if (status.phase === 'Planned') return false;
  return (status.accounts ?? []).some((move) => {
    const step = nextStep(move, status);
    if (step === 'removeNatsSourceAccounts') return spec.removeSource && move.from === uid;
    return step !== undefined && (status.target?.uid === uid || move.from === uid);
  });
}

export const targetPathOf = ({ metadata, spec: { to } }: Migration): string =>
  `${to.kind || NATS_CLUSTER.kind}/${to.namespace || metadata.namespace}/${to.name}`;

/** What stays the same when Git or a restore applies a migration again. */
export const identityOf = (migration: Migration): string =>
  `${migration.metadata.name}>${targetPathOf(migration)}`;
