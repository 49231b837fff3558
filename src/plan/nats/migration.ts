import { NATS_CLUSTER } from '../../api/nats/kinds.ts';
import type { Migration, MigrationStatus, Move } from '../../api/nats/migration-schema.ts';

export type Step =
  | 'hold'
  | 'push'
  | 'prove'
  | 'fence'
  | 'copy'
  | 'verify'
  | 'switch'
  | 'serve'
  | 'removeSource'
  | 'return'
  | 'cleanTarget';

/** How many accounts each step has yet to deal with. */
export type Pending = Partial<Record<Step, number>>;

function forward({ state, action, fence }: Move): Step | undefined {
  const next: Partial<Record<Move['state'], Step>> = {
    Planned: 'hold',
    Held: action === 'Relabel' ? 'switch' : 'push',
    Pushed: 'prove',
    Proved: fence ? 'fence' : 'verify',
    Fenced: 'copy',
    Copied: 'verify',
    Verified: 'switch',
    Switched: 'serve',
    Served: action === 'Move' ? 'removeSource' : undefined,
  };
  return next[state];
}

function backward({ state }: Move): Step | undefined {
  if (state === 'Returned') return 'cleanTarget';
  // Before the switch, only an account that was on the target from the start is Served.
  return state === 'Served' || state === 'RolledBack' ? undefined : 'return';
}

/** Status alone says what comes next, so a migration resumes even if its workflow history is lost. */
export const nextStep = (move: Move, { failure }: MigrationStatus): Step | undefined =>
  failure ? backward(move) : forward(move);

function countBy<Key extends string>(keys: Key[]): Partial<Record<Key, number>> {
  const counts: Partial<Record<Key, number>> = {};
  for (const key of keys) counts[key] = (counts[key] ?? 0) + 1;
  return counts;
}

export const pendingOf = (status: MigrationStatus): Pending =>
  countBy((status.accounts ?? []).flatMap((move) => nextStep(move, status) ?? []));

export const progressOf = (moves: Move[]): string =>
  Object.entries(countBy(moves.map(({ state }) => state)))
    .map(([state, count]) => `${count} ${state}`)
    .join(', ');

/** `ended`: refused or rolled back, until the spec changes or someone asks again. */
export type Stage = 'planning' | 'moving' | 'switched' | 'rollingBack' | 'ended';

export function stageOf(status: MigrationStatus, attempt: string): Stage {
  if (status.switchedAt) return 'switched';
  if (!status.failure) return status.phase === 'Running' ? 'moving' : 'planning';
  if (status.phase === 'Running' || Object.keys(pendingOf(status)).length > 0) return 'rollingBack';
  return status.attempt === attempt ? 'ended' : 'planning';
}

/** Whether the migration may still have to call this system, or bind an account to it. */
export function needsSystem({ spec, status = {} }: Migration, uid: string): boolean {
  if (status.phase === 'Planned') return false;
  return (status.accounts ?? []).some((move) => {
    const step = nextStep(move, status);
    if (step === 'removeSource') return spec.removeSource && move.from === uid;
    return step !== undefined && (status.target?.uid === uid || move.from === uid);
  });
}

/** What stays the same when Git or a restore applies a migration again. */
export function identityOf({ metadata, spec: { to } }: Migration): string {
  const target = `${to.kind || NATS_CLUSTER.kind}/${to.namespace || metadata.namespace}/${to.name}`;
  return `${metadata.name}>${target}`;
}
