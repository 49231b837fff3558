import type { HelmEffects, StackEffects, StackReads } from '../../activities/authstack/index.ts';
import type { ReleaseStep } from '../../activities/authstack/release.ts';
import type { Survey } from '../../activities/authstack/survey.ts';
import { RECONCILE_AT } from '../../src/api/kind.ts';
import { Problem } from '../../src/api/problem.ts';
import { RELEASE_READY } from '../../src/plan/authstack/present.ts';
import { converge } from '../core/old-converge.ts';
import { job, runJob, type Handover, type JobResult } from '../core/job.ts';
import { effects, helmEffects, reads } from '../core/steps.ts';
import { provide } from './children.ts';
import { keepDatabase } from './safeguards.ts';
import { reportAs, served, type StackPass } from './served.ts';

const { checkMasterkeySource, checkInputSecrets, observeRelease, checkZitadelServes } = reads<StackReads>();
const { unlockRelease, backUpCredentials, recordDatabaseFacts } = effects<StackEffects>();
const { installRelease, upgradeRelease, rollBackRelease } = helmEffects<HelmEffects>();

// The sweep passes over a stalled object, and the rest of the stack still needs looking after.
const STALLED_POLL_MS = 120_000;

type Upgrade = Extract<ReleaseStep, { action: 'upgrade' }>;

/** Everything that the chart's pods need before they start. */
async function prepareInputs(pass: StackPass, { uses }: Survey): Promise<void> {
  // First, so that no trouble with the other inputs leaves an existing database unguarded.
  const kept = uses.databaseGuard && (await keepDatabase(pass));
  await provide(pass, 'namespace');
  if (uses.generator) await provide(pass, 'generator');
  if (uses.masterkeySource) await checkMasterkeySource('Check that the masterkey has not changed', pass.ref);
  await provide(pass, 'inputs');
  if (uses.database) await provide(pass, 'database');
  if (uses.databaseGuard && !kept) await keepDatabase(pass);
  await checkInputSecrets('Check the masterkey and the other input Secrets', pass.ref);
}

async function rollBack(pass: StackPass, revision: number): Promise<void> {
  await rollBackRelease(`Undo: roll back to revision ${revision}`, pass.ref, revision);
  pass.event('Warning', 'RolledBack', `The upgrade failed, and was rolled back to revision ${revision}.`);
}

/** A failure is written down before it is undone, so that a crash in between does not try it again. */
async function upgrade(pass: StackPass, { chartVersion, input }: Upgrade): Promise<void> {
  await pass.progress('Upgrading', `Helm is upgrading to the new values, with chart ${chartVersion}.`);
  const { failure } = await upgradeRelease(`Upgrade with chart ${chartVersion}`, pass.ref, chartVersion);
  if (!failure) return pass.event('Normal', 'Upgraded', `Upgraded with chart ${chartVersion}.`);

  pass.setStatus({ failedUpgrade: { input, message: `The upgrade failed: ${failure}` } });
  await pass.progress('UpgradeFailed', `The upgrade failed: ${failure}`);
  const { step } = await observeRelease('See whether it is safe to roll back', pass.ref);
  if (step?.action === 'rollBack') await rollBack(pass, step.revision);
}

export async function upgradeAuthStack(start: Handover, step: Upgrade): Promise<JobResult> {
  return job(start, { ...served, procedure: (pass: StackPass) => upgrade(pass, step) });
}

async function take(pass: StackPass, release: string, step: ReleaseStep): Promise<void> {
  switch (step.action) {
    case 'unlock':
      return unlockRelease(`Unlock revision ${step.revision}, which a dead Helm left pending`, pass.ref);
    case 'record':
      return recordDatabaseFacts("Note the database's masterkey and Zitadel version", pass.ref);
    case 'backUp':
      await backUpCredentials(`Keep the last database's credentials in Secret ${step.secret}`, pass.ref);
      if (step.precaution)
        return pass.event(
          'Normal',
          'CredentialsCopied',
          `The credentials are copied to Secret ${step.secret}, in case the database is a new one.`,
        );
      return pass.event(
        'Warning',
        'DatabaseChanged',
        `The database is another one. The credentials of the one before are kept in Secret ${step.secret}.`,
      );
    case 'rollBack':
      return rollBack(pass, step.revision);
    case 'upgrade':
      return runJob(pass, `Upgrade ${release}`, upgradeAuthStack, step);
    case 'install':
      pass.setStatus({ ownedRelease: release });
      await pass.progress('Installing', `Helm is installing chart ${step.chartVersion} as ${release}.`);
      return installRelease(`Install chart ${step.chartVersion} as ${release}`, pass.ref, step.chartVersion);
  }
}

export async function runRelease(pass: StackPass, survey: Survey): Promise<void> {
  await prepareInputs(pass, survey);
  const { release, failure } = await converge({
    observe: () => observeRelease(`Compare the release ${survey.release} with the spec`, pass.ref),
    plan: ({ step }) => (step ? [step] : []),
    run: (step) => take(pass, survey.release, step),
  });
  pass.setStatus({ release, failedUpgrade: failure ? undefined : null });
  if (!failure) return;
  const message = `${failure} Correct the spec, or set ${RECONCILE_AT} to try the same again.`;
  throw new Problem({ handling: 'stall', reason: 'UpgradeFailed', message, pollMs: STALLED_POLL_MS });
}

export const awaitZitadel = (pass: StackPass): Promise<void> =>
  reportAs(pass, RELEASE_READY, async () => {
    await checkZitadelServes('Check that Zitadel and its login serve', pass.ref);
    return 'Zitadel serves.';
  });
