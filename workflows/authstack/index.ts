import { AUTH_STACK } from '../../src/api/authstack/kinds.ts';
import type { JobPlan } from '../../src/api/authstack/steps.ts';
import type { Name } from '../../src/api/resource.ts';
import type { State } from '../../src/api/run.ts';
import { converge } from '../core/converge.ts';
import { job, type Handover, type JobResult } from '../core/job.ts';
import { reconcile } from '../core/loop.ts';
import type { Pass } from '../core/pass.ts';

export { upgradeAuthStack } from './upgrade.ts';

// After this long the run takes the wait over, since it has the rest of the stack to look after.
const SMTP_WAIT_MS = 30_000;

/** Each step follows from what the earlier ones made, so the job carries out a plan until nothing is left of it. */
function following(start: Handover, plan: JobPlan, summary: string, openMs?: number): Promise<JobResult> {
  const procedure = (pass: Pass): Promise<void> => converge(pass, plan, summary);
  const inputs = openMs ? start.inputs : {};
  return job({ ...start, inputs }, { kind: AUTH_STACK, staysOpen: openMs ?? true, procedure });
}

export const reconcileAuthStack = (name: Name): Promise<State> => reconcile(AUTH_STACK, name);

export const installAuthStack = (start: Handover): Promise<JobResult> =>
  following(start, 'install', 'See what the install needs next');

export const enableSmtp = (start: Handover): Promise<JobResult> =>
  following(start, 'smtp', 'See what the mail needs next', SMTP_WAIT_MS);

export const removeAuthStack = (start: Handover): Promise<JobResult> =>
  following(start, 'teardown', 'See what is left to remove');
