import type { RegistrationEffects } from '../../activities/trust/registration.ts';
import { CONTROL_PLANE, ownerOf } from '../../src/api/trust/kinds.ts';
import type { ControlPlaneSteps } from '../../src/api/trust/steps.ts';
import { event } from '../../src/plan/plan.ts';
import { trusted } from '../../src/plan/trust/present.ts';
import { attempt, problemOf } from '../core/failure.ts';
import { job, type Handover, type JobResult } from '../core/job.ts';
import type { Pass } from '../core/pass.ts';
import { effects } from '../core/steps.ts';

// Ahead of the calls to other tenants' servers.
const priority = { priorityKey: 1 };
const { withdrawIssuer, forgetIssuer } = effects<RegistrationEffects>({ priority });
const { confirmWithdrawal } = effects<RegistrationEffects>({
  priority,
  startToCloseTimeout: '5 minutes',
  retry: { maximumAttempts: 1 },
});

const NOT_LOADED =
  'The issuer is removed from the authentication configuration. Its tokens work until the API server has loaded that.';

/** It only goes forward, and calls neither the ControlPlane nor its issuer. */
async function revoke(pass: Pass, waits: boolean): Promise<void> {
  const owner = ownerOf(pass.ref);
  // If this fails, the sweep finds the record without its owner.
  if (!waits)
    return void (await attempt(() => withdrawIssuer('Withdraw the issuer, without waiting', owner)));

  await withdrawIssuer('Withdraw the issuer', owner);
  try {
    if (!(await confirmWithdrawal('Wait until the onboarding server has let go of it', owner)))
      pass.note(event('Warning', 'RevocationNotLoaded', NOT_LOADED));
  } catch (error) {
    const { reason, message } = problemOf(error);
    if (reason === 'NotRevoked' && pass.subject.removing)
      pass.note(trusted(owner, `The revocation has not taken effect. ${message}`));
    throw error;
  }
  await forgetIssuer('Delete the record of the registration', owner);
}

export const revokeTrust = (
  start: Handover,
  { waits }: ControlPlaneSteps['revokeTrust'],
): Promise<JobResult> => job(start, { kind: CONTROL_PLANE, procedure: (pass) => revoke(pass, waits) });
