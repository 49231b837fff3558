import { condition } from '@temporalio/workflow';
import type { Effects } from '../../activities/core/module.ts';
import { AUTH_STACK } from '../../src/api/authstack/kinds.ts';
import { UPGRADE_FAILED } from '../../src/api/authstack/release.ts';
import type { HelmSteps, JobPlan, Upgrade } from '../../src/api/authstack/steps.ts';
import { event } from '../../src/plan/plan.ts';
import { converge } from '../core/converge.ts';
import { attempt } from '../core/failure.ts';
import { showingProgress } from '../core/hold-ups.ts';
import { job, type Handover, type JobResult } from '../core/job.ts';
import type { Pass } from '../core/pass.ts';
import { helmEffects } from '../core/steps.ts';
import { clearWakeup, wakeupPending } from '../core/wakeups.ts';

const { upgradeRelease } = helmEffects<Effects<HelmSteps>>();

/** Helm may take minutes, which an edit that takes access away must not wait for. */
async function revokingMeanwhile(pass: Pass, helm: Promise<unknown>): Promise<void> {
  let ended = false;
  const running = helm.finally(() => (ended = true));
  const revoke = async (): Promise<void> => {
    while ((await condition(() => ended || wakeupPending()), !ended)) {
      clearWakeup();
      await attempt(() => converge(pass, 'revoke'));
    }
  };
  await Promise.allSettled([running, revoke()]);
  await running;
}

async function upgrade(pass: Pass, { chartVersion, input }: Upgrade): Promise<void> {
  const message = `Helm is upgrading to the new values, with chart ${chartVersion}.`;
  const helm = async (): Promise<unknown> =>
    upgradeRelease(`Upgrade with chart ${chartVersion}`, pass.ref, { chartVersion, input }, { ids: {} });
  const failure = await attempt(() =>
    showingProgress(pass, { reason: 'Upgrading', message, heldReason: 'PodStuck' }, () =>
      revokingMeanwhile(pass, helm()),
    ),
  );
  if (!failure) return pass.note(event('Normal', 'Upgraded', `Upgraded with chart ${chartVersion}.`));
  if (failure.reason === UPGRADE_FAILED) {
    pass.note({ status: { failedUpgrade: { input, message: failure.message } } });
    await converge(pass, 'afterFailedUpgrade' satisfies JobPlan, 'See whether it is safe to roll back');
  }
  throw failure;
}

export const upgradeAuthStack = (start: Handover, args: Upgrade): Promise<JobResult> =>
  job(start, { kind: AUTH_STACK, procedure: (pass) => upgrade(pass, args) });
