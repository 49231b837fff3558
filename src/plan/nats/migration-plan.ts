import { RECONCILE_AT } from '../../api/kind.ts';
import type { Migration, MigrationStatus, Move } from '../../api/nats/migration-schema.ts';
import type { Action, Plan, Step } from '../../api/plan.ts';
import { Problem, stall } from '../../api/problem.ts';
import { blockedBy, someOf } from '../plan.ts';
import type { Checked } from './migration-checks.ts';
import { attemptOf, progressOf } from './migration.ts';
import { factsOf, inKubernetes, inNats, unlessProblem } from './steps.ts';

const REPEATED =
  'Nothing is moved: the accounts have been through this migration. To move them again, use another name.';

const counted = (moves: Move[] = []): string => `${moves.length} account${moves.length === 1 ? '' : 's'}`;
const namesOf = (moves: Move[]): string => someOf(moves.map(({ name }) => name));
const action = (verb: Action['verb'], system: Action['system'], names: string, target: string): Action[] =>
  names ? [{ verb, system, target }] : [];

function forward(
  migration: Migration,
  { accounts = [], target }: MigrationStatus,
  switchOnly?: boolean,
): Step {
  const { spec } = migration;
  const open = accounts.filter(({ state }) => state !== 'Served' && state !== 'SourceRemoved');
  const moving =
    spec.dryRun || migration.status?.switchedAt ? [] : open.filter(({ action }) => action === 'Move');
  const streams = someOf(
    moving.flatMap(({ name, streams = [] }) => streams.map((one) => `${name}/${one.name}`)),
  );
  const [moved, fenced, bound] = [
    namesOf(moving),
    namesOf(moving.filter(({ fence }) => fence)),
    spec.dryRun ? '' : namesOf(open),
  ];
  const to = target?.name ?? spec.to.name;
  const job = [
    ...action('create', 'NATS', moved, `the accounts ${moved} on ${to}`),
    ...action(
      'update',
      'NATS',
      fenced,
      `the accounts ${fenced}, whose clients are locked out until the switch`,
    ),
    ...action('create', 'NATS', streams, `the streams ${streams} on ${to}`),
    ...action('update', 'Kubernetes', bound, `the binding of the Accounts ${bound}`),
  ];
  const summary = `${spec.dryRun ? 'Check a move of' : 'Move'} the accounts to ${to}`;
  const what = spec.dryRun ? 'the plan in its status' : `the system of ${counted(accounts)}`;
  return inKubernetes('migrateNatsAccounts', 'update', what, {
    args: { ...progressOf(migration), switchOnly },
    job,
    summary,
  });
}

function finishing({ spec, status }: Migration, accounts: Move[] = []): Step[] {
  const left = accounts.filter(({ action, state }) => action === 'Move' && state !== 'SourceRemoved');
  const names = spec.removeSource ? namesOf(left) : '';
  const job = action('delete', 'NATS', names, `the accounts ${names}, once their clients have left`);
  const end = inKubernetes('endNatsMigration', 'update', 'its phase', {
    args: 'Succeeded',
    summary: 'Record the success',
  });
  if (names) return [inNats('removeNatsSource', 'delete', `${counted(left)} at the source`, { job }), end];
  return status?.phase === 'Succeeded' ? [] : [end];
}

/** `madeTarget`: a NatsCluster that it made is still there, and no Account is bound to it. */
function undoing(migration: Migration, madeTarget: boolean): Step[] {
  const progress = progressOf(migration);
  const names = namesOf(migration.status?.accounts ?? []);
  const job = [
    ...action('update', 'Kubernetes', names, `the Accounts ${names}, which their source serves again`),
    ...action('delete', 'NATS', names, `what was put on ${progress.target}`),
  ];
  const rollBack = inNats('rollBackNatsAccounts', 'update', 'every account back to its source', {
    args: progress,
    job,
    summary: 'Put every account back',
  });
  const remove = inKubernetes(
    'removeCreatedNatsTarget',
    'delete',
    'the NatsCluster that this migration made',
    { undo: true },
  );
  return [...(progress.stage === 'rollingBack' ? [rollBack] : []), ...(madeTarget ? [remove] : [])];
}

/** Whether `planMigration` needs the result of the checks. A dry run makes them once for each request. */
export const needsChecks = (migration: Migration): boolean =>
  progressOf(migration).stage === 'planning' &&
  !(migration.status?.phase === 'Planned' && migration.status.attempt === attemptOf(migration));

/** The job checks again, and gives a failing check its time before the migration ends as Failed. */
export function planMigration(
  migration: Migration,
  { checked, madeTarget }: { checked?: Checked | Problem; madeTarget: boolean },
): Plan {
  const { spec, status = {} } = migration;
  const { stage, target, pending, recorded } = progressOf(migration);
  const { accounts, repeated, phase, failure } = status;
  const ready = (reason: string, message: string, more = ''): Plan => ({
    ready: { reason, message: (repeated ? REPEATED : message) + more },
  });
  if (checked) {
    const predicted = unlessProblem(checked);
    const later = predicted && !spec.dryRun ? finishing(migration, predicted.accounts) : [];
    return {
      steps: [forward(migration, predicted ?? {}), ...later],
      problems: factsOf(checked),
      again: true,
    };
  }
  if (stage === 'planning')
    return ready(
      'Planned',
      `${counted(accounts)} can move to ${target}. See status.accounts, and unset spec.dryRun to begin.`,
    );

  if (stage === 'rollingBack' || stage === 'ended') {
    const steps = undoing(migration, madeTarget);
    const outcome = phase === 'Failed' ? 'Nothing was changed' : 'Rolled back';
    const message = `${outcome}: ${failure?.message} To try again, edit the spec or set ${RECONCILE_AT}.`;
    return { ...blockedBy(stall(failure?.reason ?? 'Failed', message)), steps, again: true };
  }
  const moves = stage === 'moving' || pending.switchNatsAccounts || pending.awaitNatsAccounts || !recorded;
  const steps = [...(moves ? [forward(migration, status)] : []), ...finishing(migration, accounts)];
  const left = pending.removeNatsSourceAccounts
    ? ' The source keeps them until spec.removeSource is set.'
    : '';
  return { ...ready('Succeeded', `${target} serves ${counted(accounts)}.`, left), steps, again: true };
}

/** The marks of a migration that is gone hold nothing, so only a switch that has begun needs finishing. */
export function planMigrationOrphan(migration: Migration): Plan {
  const { stage, pending } = progressOf(migration);
  return stage === 'switched' && pending.switchNatsAccounts
    ? { steps: [forward(migration, migration.status ?? {}, true)] }
    : {};
}

export function planMigrationRemoval(migration: Migration, madeTarget: boolean): Plan {
  const { stage } = progressOf(migration);
  if (stage === 'switched') return planMigrationOrphan(migration);
  if (stage !== 'moving') return { steps: undoing(migration, madeTarget) };
  const args = { reason: 'Deleted', message: 'The migration was deleted before the switch.' };
  return {
    steps: [
      inKubernetes('abandonNatsMigration', 'update', 'its status', {
        args,
        summary: `Give up: ${args.message}`,
      }),
    ],
    again: true,
  };
}
