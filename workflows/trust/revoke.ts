import type { RegistrationEffects } from '../../activities/trust/registration.ts';
import { ownerOf } from '../../src/api/trust/kinds.ts';
import { job, type Handover, type JobResult } from '../core/job.ts';
import { effects } from '../core/steps.ts';
import { served, type TrustPass } from './status.ts';

// Ahead of the calls to other tenants' servers, which may fill a worker's slots.
const priority = { priorityKey: 1 };
const { withdrawIssuer, forgetIssuer } = effects<RegistrationEffects>({ priority });
const { confirmWithdrawal } = effects<RegistrationEffects>({
  priority,
  startToCloseTimeout: '5 minutes',
  retry: { maximumAttempts: 1 },
});

/** It only goes forward, and calls neither the ControlPlane nor its issuer. */
async function revoke(pass: TrustPass): Promise<void> {
  const owner = ownerOf(pass.ref);
  if (!(await withdrawIssuer('Withdraw the issuer', owner))) return;
  if (!(await confirmWithdrawal('Wait until the onboarding server has let go of it', owner))) {
    pass.event(
      'Warning',
      'RevocationNotLoaded',
      'The issuer is removed from the authentication configuration. Its tokens work until the API server has loaded that.',
    );
  }
  await forgetIssuer('Delete the record of the registration', owner);
}

export async function revokeTrust(start: Handover): Promise<JobResult> {
  return job(start, { ...served, procedure: revoke });
}
