// Each job begins where status says that the migration stands, and passes over the steps that nothing is due for.
import { MIGRATION } from '../../src/api/nats/kinds.ts';
import type {
  MigrationEffects,
  MigrationJobs,
  MigrationProgress,
  MoveStep,
} from '../../src/api/nats/steps.ts';
import { retry } from '../../src/api/problem.ts';
import { OUTAGES, SUPERSEDED } from '../../src/api/run.ts';
import { attempt, problemOf } from '../core/failure.ts';
import { job, type Handover, type JobResult } from '../core/job.ts';
import type { Pass } from '../core/pass.ts';
import { asUndo, effects } from '../core/steps.ts';

// A step decides by itself when a failure is lasting. Heartbeats tell when its worker has died.
const steps = effects<MigrationEffects>({ startToCloseTimeout: '24 hours' });

async function inBatches(
  pass: Pass,
  start: MigrationProgress,
  step: MoveStep,
  summary: string,
): Promise<MigrationProgress> {
  let now = start;
  if (now.pending[step]) await pass.progress(now.failure ? 'RollingBack' : 'Migrating', `${summary}.`);
  for (let left; (left = now.pending[step]);) {
    await pass.stopIfChanged();
    now = await steps[step](`${summary} (${left} account${left === 1 ? '' : 's'} to go)`, pass.ref);
  }
  return now;
}

async function check(pass: Pass, { target, createTarget }: MigrationProgress): Promise<MigrationProgress> {
  await pass.progress('Checking', 'Checking the accounts and both systems.');
  if (createTarget) await steps.createNatsTarget(`Make sure that NatsCluster ${target} exists`, pass.ref);
  return steps.checkNatsMigration('Check the accounts and both systems, and make the plan', pass.ref);
}

/** Everything up to the switch. A dry run ends after the checks. */
async function move(pass: Pass, start: MigrationProgress): Promise<MigrationProgress> {
  let now = start.stage === 'planning' ? await check(pass, start) : start;
  if (now.stage !== 'moving') return now;
  now = await inBatches(pass, now, 'holdNatsAccounts', 'Hold the accounts as they are');
  now = await inBatches(pass, now, 'pushNatsAccounts', `Push their JWTs to ${now.target}`);
  now = await inBatches(pass, now, 'proveNatsAccounts', `Connect to ${now.target} as a user of each`);
  now = await inBatches(pass, now, 'fenceNatsAccounts', 'Lock out the clients that could write to streams');
  now = await inBatches(pass, now, 'copyNatsStreams', 'Copy the streams with their consumers');
  await inBatches(pass, now, 'verifyNatsAccounts', 'Check that the target has all that the source has');
  await pass.stopIfChanged();
  return steps.commitNatsMigration('Pass the point of no return', pass.ref);
}

/** Records a lasting failure, which an outage is only once a step stalls on it. The next plan then rolls back. */
async function giveUp(pass: Pass, error: unknown): Promise<never> {
  const { handling, reason, message } = problemOf(error);
  if (handling !== 'stall' && OUTAGES.includes(reason)) throw error;
  await steps.abandonNatsMigration(`Give up: ${message}`, pass.ref, { reason, message });
  throw retry(reason, message);
}

async function migrate(pass: Pass, start: MigrationJobs['migrateNatsAccounts']): Promise<void> {
  let now = await move(pass, start).catch((error: unknown) => giveUp(pass, error));
  if (now.stage !== 'switched') return;
  now = await inBatches(pass, now, 'switchNatsAccounts', `Bind the accounts to ${now.target}`);
  if (start.switchOnly) return;
  now = await inBatches(pass, now, 'awaitNatsAccounts', `Wait until they are served on ${now.target}`);
  if (!now.recorded)
    await steps.recordNatsMigration(
      'Record on each Account that it has been through this migration',
      pass.ref,
    );
}

/** The source comes first, since the clients must not wait for a target that may be down. */
async function rollBack(pass: Pass, start: MigrationProgress): Promise<void> {
  const now = await asUndo(() =>
    inBatches(pass, start, 'returnNatsAccounts', 'Serve the accounts at their source again'),
  );
  const problem = await attempt(() =>
    asUndo(() => inBatches(pass, now, 'cleanNatsTarget', `Remove what was put on ${now.target}`)),
  );
  if (problem?.reason === SUPERSEDED) throw problem;
  await steps.endNatsMigration('Record the rollback', pass.ref, 'RolledBack');
  if (!problem) return;
  throw retry(
    'CleanupPending',
    `Rolled back: ${start.failure?.message} The accounts are served at their source, but the target is not clean yet: ${problem.message}`,
  );
}

async function removeSource(pass: Pass): Promise<void> {
  const now = await steps.countNatsSourceClients('Count the clients that are still at the source', pass.ref);
  await inBatches(pass, now, 'removeNatsSourceAccounts', 'Remove the accounts at the source');
}

export const migrateNatsAccounts = (
  start: Handover,
  from: MigrationJobs['migrateNatsAccounts'],
): Promise<JobResult> => job(start, { kind: MIGRATION, procedure: (pass) => migrate(pass, from) });

export const rollBackNatsAccounts = (start: Handover, from: MigrationProgress): Promise<JobResult> =>
  job(start, { kind: MIGRATION, procedure: (pass) => rollBack(pass, from) });

export const removeNatsSource = (start: Handover): Promise<JobResult> =>
  job(start, { kind: MIGRATION, procedure: removeSource, staysOpen: true });
