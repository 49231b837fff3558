import type { HelmEffects, StackEffects, StackReads } from '../../activities/authstack/index.ts';
import type { Removal } from '../../activities/authstack/removal.ts';
import { wait } from '../../src/api/problem.ts';
import { holdSecrets, spreadLeftMs } from '../core/old-held-secrets.ts';
import { job, runJob, type Handover, type JobResult } from '../core/job.ts';
import { effects, helmEffects, reads } from '../core/steps.ts';
import { retire } from './children.ts';
import { withdrawInstance } from './credentials.ts';
import { keepDatabase } from './safeguards.ts';
import { served, type StackPass } from './served.ts';

const { checkRemovalTarget, observeZitadelUsers, observeReleaseToRemove, findNamespaceTenant } =
  reads<StackReads>();
const { recordDatabaseFacts, releaseZitadelUsers, deleteBootstrapCredentials } = effects<StackEffects>();
const { uninstallRelease } = helmEffects<HelmEffects>();

const CLEANUP_PATIENCE_MS = 60_000;

/** What is deleted together with the stack gets a while to clean up in Zitadel. */
async function awaitUsers(pass: StackPass): Promise<void> {
  const { deletedAt = '' } = pass.subject;
  const users = await observeZitadelUsers('See who still needs Zitadel to clean up', pass.ref);
  const leaving = users.find(({ deleting }) => deleting);
  const leftMs = leaving ? Date.parse(deletedAt) + CLEANUP_PATIENCE_MS - Date.now() : spreadLeftMs(deletedAt);
  if (users.length === 0 || !(leftMs > 0)) return;
  const message = leaving
    ? `Zitadel stays for up to a minute, while ${leaving.name} cleans up.`
    : 'Zitadel stays for a few seconds, in case its users are deleted too.';
  throw wait('InUse', message, leftMs);
}

async function uninstall(pass: StackPass, release: string): Promise<void> {
  const { installed, record } = await observeReleaseToRemove(`Look at the release ${release}`, pass.ref);
  if (!installed) return;
  await awaitUsers(pass);
  if (record) await recordDatabaseFacts("Note the database's masterkey and Zitadel version", pass.ref);
  await uninstallRelease(`Uninstall ${release}, and keep its credentials`, pass.ref);
}

async function deleteData(pass: StackPass): Promise<void> {
  for (const stage of ['database', 'inputs', 'generator'] as const) await retire(pass, stage);
  await deleteBootstrapCredentials('Delete the bootstrap credentials', pass.ref);
  const tenant = await findNamespaceTenant('See what else the install namespace holds', pass.ref);
  if (tenant) pass.event('Normal', 'NamespaceKept', `The install namespace stays, since it holds ${tenant}.`);
  else await retire(pass, 'namespace');
}

async function tearDown(pass: StackPass, removal: Removal): Promise<void> {
  const observer = await retire(pass, 'observer', { patient: true });
  if (observer) throw observer;
  const mail = await retire(pass, 'smtp', { patient: true });
  if (removal.uninstalls) await uninstall(pass, removal.release);
  else if (mail) throw mail;

  for (const stage of ['smtp', 'provider', 'push'] as const) await retire(pass, stage);
  if (removal.uninstalls)
    await releaseZitadelUsers('Tell those who still clean up that Zitadel is gone', pass.ref);
  if (removal.guardsDatabase) await keepDatabase(pass);
  if (removal.deleteData) await deleteData(pass);
}

export async function removeAuthStack(start: Handover, removal: Removal): Promise<JobResult> {
  return job(start, { ...served, staysOpen: true, procedure: (pass: StackPass) => tearDown(pass, removal) });
}

export async function removeStack(pass: StackPass): Promise<void> {
  withdrawInstance(pass);
  const removal = await checkRemovalTarget('Reach the target cluster', pass.ref);
  if (removal?.release !== undefined) {
    await pass.progress('Deleting', `Removing ${removal.release}.`);
    await runJob(pass, `Remove ${removal.release}`, removeAuthStack, removal);
  }
  if (removal?.leaves) pass.event('Warning', 'LeftBehind', removal.leaves);
  await holdSecrets(pass, []);
}
