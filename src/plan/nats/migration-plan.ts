import { RECONCILE_AT } from '../../api/kind.ts';
import type { Migration, MigrationStatus, Move } from '../../api/nats/migration-schema.ts';
import type { Action, Plan, Step } from '../../api/plan.ts';
import { factsOf, stall, unlessProblem, type Problem } from '../../api/problem.ts';
import { blockedBy, someOf } from '../plan.ts';
import type { Checked } from './migration-checks.ts';
import { sizeOf } from './migration-streams.ts';
import { attemptOf, progressOf } from './migration.ts';
import { inKubernetes, inNats } from './steps.ts';

const REPEATED =
  'Nothing is moved: the accounts have been through this migration. To move them again, use another name.';

const counted = (moves: Move[] = []): string => `${moves.length} account${moves.length === 1 ? '' : 's'}`;

const bytesOf = (moves: Move[]): number =>
  moves.flatMap(({ streams = [] }) => streams).reduce((sum, { bytes = 0 }) => sum + bytes, 0);

function loadOf(moves: Move[] = []): string {
  const clients = moves.reduce((sum, move) => sum + (move.clients ?? 0), 0);
  return `${clients} connected client${clients === 1 ? '' : 's'} and ${sizeOf(bytesOf(moves))} to copy`;
}

/** One line of a job, unless it is about nothing. */
function about(things: { name: string }[], verb: Action['verb'], what: string, rest: string): Action[] {
  const target = `the ${what} ${someOf(things.map(({ name }) => name))} ${rest}`;
  return things.length > 0 ? [{ verb, system: what === 'Accounts' ? 'Kubernetes' : 'NATS', target }] : [];
}

function forward(migration: Migration, plan: MigrationStatus = {}, switchOnly?: boolean): Step {
  const { dryRun, to } = migration.spec;
  const { accounts = [], target: { name } = to, switchedAt } = plan;
  const open = accounts.filter(({ state }) => !dryRun && state !== 'Served' && state !== 'SourceRemoved');
  const moving = open.filter(({ action }) => action === 'Move' && !switchedAt);
  const fenced = moving.filter(({ fence }) => fence);
  const streams = moving.flatMap((move) => move.streams ?? []);
  const job = [
    ...about(moving, 'create', 'accounts', `on ${name}`),
    ...about(fenced, 'update', 'accounts', 'to lock their clients out until the switch'),
    ...about(streams, 'create', 'streams', `on ${name}`),
    ...about(open, 'update', 'Accounts', `to be bound to ${name}`),
  ];
  const args = { ...progressOf(migration), switchOnly };
  const summary = `${dryRun ? 'Check a move of' : 'Move'} the accounts to ${name}`;
  const what = dryRun ? 'the plan in its status' : 'where the accounts are served';
  return inKubernetes('migrateNatsAccounts', 'update', what, { args, job, summary });
}

function finishing({ spec, status }: Migration, accounts: Move[] = []): Step[] {
  const left = accounts.filter(({ action, state }) => action === 'Move' && state !== 'SourceRemoved');
  const job = about(left, 'delete', 'accounts', 'once their clients have left');
  const remove = inNats('removeNatsSource', 'delete', `${counted(left)} at the source`, { job });
  const end = inKubernetes('endNatsMigration', 'update', 'its phase to Succeeded', { args: 'Succeeded' });
  if (spec.removeSource && left.length > 0) return [remove, end];
  return status?.phase === 'Succeeded' ? [] : [end];
}

/** `madeTarget`: a NatsCluster that it made is still there, and no Account is bound to it. */
function undoing(migration: Migration, madeTarget: boolean): Step[] {
  const [args, accounts] = [progressOf(migration), migration.status?.accounts ?? []];
  const job = [
    ...about(accounts, 'update', 'Accounts', 'to be served at their source again'),
    ...about(accounts, 'delete', 'accounts', `as they were put on ${args.target}`),
  ];
  const rollBack = inNats('rollBackNatsAccounts', 'delete', 'what the migration has done', { args, job });
  const remove = inKubernetes('removeCreatedNatsTarget', 'delete', 'the target that it made', { undo: true });
  return [...(args.stage === 'rollingBack' ? [rollBack] : []), ...(madeTarget ? [remove] : [])];
}

/** Whether `planMigration` needs the result of the checks. A dry run makes them once for each request. */
export const needsChecks = (migration: Migration): boolean =>
  progressOf(migration).stage === 'planning' &&
  !(migration.status?.phase === 'Planned' && migration.status.attempt === attemptOf(migration));

/** The job checks again, and gives a failing check its time before the migration ends as Failed. */
export function planMigration(migration: Migration, madeTarget: boolean, checked?: Checked | Problem): Plan {
  const { spec, status = {} } = migration;
  const { stage, target, pending, recorded } = progressOf(migration);
  const { accounts, repeated, phase, failure } = status;
  if (checked) {
    const predicted = unlessProblem(checked);
    const later = predicted && !spec.dryRun ? finishing(migration, predicted.accounts) : [];
    return { steps: [forward(migration, predicted), ...later], problems: factsOf(checked), again: true };
  }
  if (stage === 'planning') {
    const message = `${counted(accounts)} can move to ${target}, with ${loadOf(accounts)}. See status.accounts, and unset spec.dryRun to begin.`;
    return { ready: { reason: 'Planned', message: repeated ? REPEATED : message } };
  }
  if (stage === 'rollingBack' || stage === 'ended') {
    const steps = undoing(migration, madeTarget);
    const outcome = phase === 'Failed' ? 'Nothing was changed' : 'Rolled back';
    const message = `${outcome}: ${failure?.message} To try again, edit the spec or set ${RECONCILE_AT}.`;
    return { ...blockedBy(stall(failure?.reason ?? 'Failed', message)), steps, again: true };
  }
  const moves = stage === 'moving' || pending.switchNatsAccounts || pending.awaitNatsAccounts || !recorded;
  const steps = [...(moves ? [forward(migration, status)] : []), ...finishing(migration, accounts)];
  const outcome = repeated ? REPEATED : `${target} serves ${counted(accounts)}.`;
  const left = pending.removeNatsSourceAccounts && ' The source keeps them until spec.removeSource is set.';
  return { steps, again: true, ready: { reason: 'Succeeded', message: outcome + (left || '') } };
}

/** The marks of a migration that is gone hold nothing, so only a switch that has begun needs finishing. */
export function planMigrationOrphan(migration: Migration): Plan {
  const { stage, pending } = progressOf(migration);
  const isSwitching = stage === 'switched' && pending.switchNatsAccounts;
  return isSwitching ? { steps: [forward(migration, migration.status, true)] } : {};
}

export function planMigrationRemoval(migration: Migration, madeTarget: boolean): Plan {
  const { stage } = progressOf(migration);
  if (stage === 'switched') return planMigrationOrphan(migration);
  if (stage !== 'moving') return { steps: undoing(migration, madeTarget) };
  const args = { reason: 'Deleted', message: 'The migration was deleted before the switch.' };
  const abandon = inKubernetes('abandonNatsMigration', 'update', 'its status to roll back', { args });
  return { steps: [abandon], again: true };
}
