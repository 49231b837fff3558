// The effects on a stack's Helm release.
import { AUTH_STACK } from '../../src/api/authstack/kinds.ts';
import { INPUT_LABEL, UPGRADE_FAILED } from '../../src/api/authstack/release.ts';
import type { HelmSteps } from '../../src/api/authstack/steps.ts';
import { retry, stall } from '../../src/api/problem.ts';
import { superseded } from '../../src/api/run.ts';
import { causeOf, refusalOf } from '../../src/clients/helm/failures.ts';
import { removeHooks, restoreSettings } from '../../src/clients/helm/hooks.ts';
import { ReleaseLock } from '../../src/clients/helm/lock.ts';
import { markFailed, revisionsOf } from '../../src/clients/helm/records.ts';
import { scrub } from '../../src/clients/secrecy.ts';
import { safeguardedValues } from '../../src/plan/authstack/helm-input.ts';
import { abandonedRevision } from '../../src/plan/authstack/release.ts';
import { keepAlive, writeRevision } from './helm-run.ts';
import type { Installation, Works } from './installation.ts';

/** Gives the cause if the new revision failed. Only an upgrade has an `input`, and waits for the rollout. */
async function deploy(at: Installation, chartVersion: string, input?: string): Promise<string | undefined> {
  const labels = { ...at.stack.marks, ...(input && { [INPUT_LABEL]: input }) };
  const wish = { chartVersion, values: await at.ask(safeguardedValues), labels, wait: input !== undefined };
  const attempt = await writeRevision(at, () => at.helm.upgrade(at.release, wish));
  if (attempt.succeeded) return undefined;
  if (!attempt.recorded) throw refusalOf(attempt, at.release.name);
  return `${causeOf(attempt)} ${scrub(attempt.trouble ?? '')}`.trim();
}

export async function unlockRelease({ ask, release }: Installation): Promise<void> {
  const abandoned = await ask(abandonedRevision);
  if (!abandoned) return;
  await markFailed(release, abandoned);
  await new ReleaseLock(release).remove();
}

export const helmWorks: Works<HelmSteps> = {
  // It does not wait for the rollout: on a database without its PAT, the login would never start.
  async installRelease(at, { chartVersion }) {
    const failure = await deploy(at, chartVersion);
    if (failure) throw retry('InstallFailed', `The install failed, and will be tried again: ${failure}`);
  },

  // The failure is on the object before the run hears of it, so whichever run comes next rolls back.
  async upgradeRelease(at, { chartVersion, input }) {
    const failure = await deploy(at, chartVersion, input);
    if (!failure) return;
    const { metadata } = at.object;
    const failedUpgrade = { input, message: `The upgrade failed: ${failure}` };
    const patch = { metadata: { uid: metadata.uid }, status: { failedUpgrade } };
    await at.kube.patch(AUTH_STACK, metadata, patch, 'status');
    throw stall(UPGRADE_FAILED, failedUpgrade.message);
  },

  async rollBackRelease(at, { revision }) {
    const good = (await revisionsOf(at.release)).find(({ number }) => number === revision);
    if (!good) throw superseded();
    await restoreSettings(at.release, good);
    const attempt = await writeRevision(at, () => at.helm.rollBack(at.release, revision));
    if (!attempt.succeeded)
      throw retry('UndoFailed', `The upgrade failed, and so did the rollback: ${causeOf(attempt)}`);
  },

  // It takes no Lease, which a namespace that is being deleted would refuse. Two uninstalls do no harm.
  async uninstallRelease({ release, helm }) {
    await removeHooks(release, await revisionsOf(release));
    const result = await keepAlive(await helm.uninstall(release));
    if (!result.succeeded)
      throw retry('HelmFailed', `Helm could not uninstall ${release.name}: ${causeOf(result)}`);
    await new ReleaseLock(release).remove();
  },
};
