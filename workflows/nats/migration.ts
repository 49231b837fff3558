import type { Failure, MigrationEffects, MigrationReads } from '../../activities/nats/migration/index.ts';
import type { Standing } from '../../activities/nats/migration/record.ts';
import { RECONCILE_AT, type Ref } from '../../src/api/kind.ts';
import { MIGRATION } from '../../src/api/nats/kinds.ts';
import { retry, stall, wait } from '../../src/api/problem.ts';
import type { Name } from '../../src/api/resource.ts';
import { SUPERSEDED, type State } from '../../src/api/run.ts';
import type { Step } from '../../src/plan/nats/migration.ts';
import { attempt, problemOf } from '../core/failure.ts';
import { job, runJob, type Handover, type JobResult } from '../core/job.ts';
import { reconcile } from '../core/old-loop.ts';
import type { Pass } from '../core/pass.ts';
import { effects, reads } from '../core/steps.ts';

const { observeNatsMigration } = reads<MigrationReads>();
// A step decides by itself when a failure is lasting. Heartbeats tell when its worker has died.
const steps = effects<MigrationEffects>({ startToCloseTimeout: '24 hours' });

const CLIENTS_POLL_MS = 3000;
const REPEATED =
  'Nothing is moved: the accounts have been through this migration. To move them again, use another name.';
const served = { kind: MIGRATION };

const accounts = (count = 0): string => `${count} account${count === 1 ? '' : 's'}`;

/** Takes a migration's accounts through one step after another. How far each has come is in status. */
class Convoy {
  constructor(
    private readonly pass: Pass,
    public standing: Standing,
  ) {}

  async run(
    step: Step,
    activity: (summary: string, ref: Ref) => Promise<Standing>,
    summary: string,
  ): Promise<void> {
    if (!this.standing.pending[step]) return;
    await this.pass.progress(this.standing.failure ? 'RollingBack' : 'Migrating', `${summary}.`);
    for (let left; (left = this.standing.pending[step]);) {
      await this.pass.stopIfChanged();
      this.standing = await activity(`${summary} (${accounts(left)} to go)`, this.pass.ref);
    }
  }
}

/** Gives the failure if it is one that ends the migration. A lost worker or an edit is not. */
async function abandonOn(pass: Pass, work: () => Promise<Standing>): Promise<Standing> {
  try {
    return await work();
  } catch (error) {
    const { reason, message } = problemOf(error);
    if (reason === SUPERSEDED || reason === 'StepInterrupted') throw error;
    return abandon(pass, { reason, message });
  }
}

const abandon = (pass: Pass, failure: Failure): Promise<Standing> =>
  steps.abandonNatsMigration(`Give up: ${failure.message}`, pass.ref, failure);

function check(pass: Pass, { target, createTarget }: Standing): Promise<Standing> {
  return abandonOn(pass, async () => {
    await pass.progress('Checking', 'Checking the accounts and both systems.');
    if (createTarget) await steps.createNatsTarget(`Make sure that NatsCluster ${target} exists`, pass.ref);
    return steps.checkNatsMigration('Check the accounts and both systems, and make the plan', pass.ref);
  });
}

async function move(pass: Pass, start: Standing): Promise<Standing> {
  const { target } = start;
  const convoy = new Convoy(pass, start);
  await convoy.run('hold', steps.holdNatsAccounts, 'Hold the accounts as they are');
  await convoy.run('push', steps.pushNatsAccounts, `Push their JWTs to ${target}`);
  await convoy.run('prove', steps.proveNatsAccounts, `Connect to ${target} as a user of each`);
  await convoy.run('fence', steps.fenceNatsAccounts, 'Lock out the clients that could write to streams');
  await convoy.run('copy', steps.copyNatsStreams, 'Copy the streams with their consumers');
  await convoy.run('verify', steps.verifyNatsAccounts, 'Check that the target has all that the source has');
  await pass.stopIfChanged();
  return steps.commitNatsMigration('Pass the point of no return', pass.ref);
}

/** Everything before the switch. It ends switched, or with the failure that calls for a rollback. */
export async function migrateNatsAccounts(start: Handover, standing: Standing): Promise<JobResult<Standing>> {
  return job(start, { ...served, procedure: (pass) => abandonOn(pass, () => move(pass, standing)) });
}

/** The source comes first, since the clients must not wait for a target that may be down. */
async function rollBack(pass: Pass, start: Standing): Promise<Standing> {
  const convoy = new Convoy(pass, start);
  await convoy.run('return', steps.returnNatsAccounts, 'Undo: serve the accounts at their source again');
  const problem = await attempt(() =>
    convoy.run('cleanTarget', steps.cleanNatsTarget, `Undo: remove what was put on ${start.target}`),
  );
  if (problem?.reason === SUPERSEDED) throw problem;
  const ended = await steps.endNatsMigration('Record the rollback', pass.ref, 'RolledBack');
  if (!problem) return ended;
  throw retry(
    'CleanupPending',
    `Rolled back: ${start.failure?.message} The accounts are served at their source, but the target is not clean yet: ${problem.message}`,
  );
}

export async function rollBackNatsAccounts(
  start: Handover,
  standing: Standing,
): Promise<JobResult<Standing>> {
  return job(start, { ...served, procedure: (pass) => rollBack(pass, standing) });
}

async function undo(pass: Pass, start: Standing): Promise<Standing> {
  const standing =
    start.stage === 'rollingBack'
      ? await runJob(pass, 'Put every account back', rollBackNatsAccounts, start)
      : start;
  if (standing.createTarget)
    await steps.removeCreatedNatsTarget('Undo: delete the NatsCluster, if this migration made it', pass.ref);
  return standing;
}

const switchOver = (convoy: Convoy): Promise<void> =>
  convoy.run('switch', steps.switchNatsAccounts, `Bind the accounts to ${convoy.standing.target}`);

async function removeSource(pass: Pass, convoy: Convoy): Promise<void> {
  const busy = await steps.countNatsSourceClients('Count the clients that are still at the source', pass.ref);
  convoy.standing.phase = 'Running';
  if (busy.accounts > 0) {
    const message = `The source still has clients of ${accounts(busy.accounts)}, such as ${busy.first.join(', ')}. Point them at ${convoy.standing.target}.`;
    throw wait('ClientsAtSource', message, CLIENTS_POLL_MS);
  }
  await convoy.run('removeSource', steps.removeNatsSourceAccounts, 'Remove the accounts at the source');
}

async function finish(pass: Pass, start: Standing): Promise<void> {
  const convoy = new Convoy(pass, start);
  await switchOver(convoy);
  await convoy.run('serve', steps.awaitNatsAccounts, `Wait until they are served on ${start.target}`);
  if (start.unrecorded)
    await steps.recordNatsMigration(
      'Record on each Account that it has been through this migration',
      pass.ref,
    );
  if (start.removeSource && convoy.standing.pending.removeSource) await removeSource(pass, convoy);
  if (convoy.standing.phase !== 'Succeeded')
    await steps.endNatsMigration('Record the success', pass.ref, 'Succeeded');

  const left = convoy.standing.pending.removeSource
    ? ' The source keeps them until spec.removeSource is set.'
    : '';
  const outcome = start.repeated ? REPEATED : `${start.target} serves ${accounts(start.total)}.`;
  pass.ready = { reason: 'Succeeded', message: outcome + left };
}

async function apply(pass: Pass): Promise<void> {
  let standing = await observeNatsMigration('See how far it has come', pass.ref);
  if (standing.stage === 'planning') standing = await check(pass, standing);
  if (standing.stage === 'planning') {
    const message = `${accounts(standing.total)} can move to ${standing.target}. See status.accounts, and unset spec.dryRun to begin.`;
    pass.ready = { reason: 'Planned', message: standing.repeated ? REPEATED : message };
    return;
  }
  if (standing.stage === 'moving')
    standing = await runJob(
      pass,
      `Move ${accounts(standing.total)} to ${standing.target}`,
      migrateNatsAccounts,
      standing,
    );
  if (standing.stage === 'switched') return finish(pass, standing);

  const { phase, failure, stage } = await undo(pass, standing);
  // It was edited, or asked again, while it rolled back.
  if (stage === 'planning') return apply(pass);
  const outcome = phase === 'Failed' ? 'Nothing was changed' : 'Rolled back';
  throw stall(
    failure?.reason ?? 'Failed',
    `${outcome}: ${failure?.message} To try again, edit the spec or set ${RECONCILE_AT}.`,
  );
}

async function remove(pass: Pass): Promise<void> {
  let standing = await observeNatsMigration('See how far it has come', pass.ref);
  if (standing.stage === 'moving')
    standing = await abandon(pass, {
      reason: 'Deleted',
      message: 'The migration was deleted before the switch.',
    });
  await (standing.stage === 'switched' ? switchOver(new Convoy(pass, standing)) : undo(pass, standing));
}

/** The marks of a migration that is gone hold nothing, so only a switch that has begun needs finishing. */
async function orphan(pass: Pass): Promise<void> {
  const standing = await observeNatsMigration('See how far it has come', pass.ref);
  if (standing.stage === 'switched') await switchOver(new Convoy(pass, standing));
}

export async function reconcileSystemMigration(name: Name): Promise<State> {
  return reconcile(name, { ...served, apply, remove, orphan, removesWhilePaused: true });
}
