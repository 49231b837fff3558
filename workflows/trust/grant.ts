import { CancellationScope } from '@temporalio/workflow';
import type { Discovery, DiscoveryEffects } from '../../activities/trust/discovery.ts';
import type { RegistrationEffects, RegistrationReads } from '../../activities/trust/registration.ts';
import { Problem, retry, wait } from '../../src/api/problem.ts';
import { SUPERSEDED, superseded } from '../../src/api/run.ts';
import { CONTROL_PLANE, RETRY_AT, ownerOf } from '../../src/api/trust/kinds.ts';
import type { Evidence } from '../../src/api/trust/schema.ts';
import { WORKER_BUSY, type Grant } from '../../src/api/trust/steps.ts';
import { event } from '../../src/plan/plan.ts';
import { isActive, type RegistrationState } from '../../src/plan/trust/entries.ts';
import { isVerdict, notTrusted } from '../../src/plan/trust/present.ts';
import { PAUSE_AFTER_FAILURE_MS } from '../../src/plan/trust/registration.ts';
import { attempt, problemOf } from '../core/failure.ts';
import { job, runJob, type Handover, type JobResult } from '../core/job.ts';
import type { Pass } from '../core/pass.ts';
import { saga } from '../core/saga.ts';
import { effects, reads, resetInputs } from '../core/steps.ts';
import { clearWakeup, historyIsLong, waitOut } from '../core/wakeups.ts';
import { revokeTrust } from './revoke.ts';

const { observeRegistration, observeFailure, recordIssuerCheck } = reads<RegistrationReads>();
const { releaseAccess, registerIssuer, withdrawIssuer } = effects<DiscoveryEffects & RegistrationEffects>();
// The loop repeats the calls to a tenant's servers.
const { requestAccess, discoverIssuer, verifyIssuer, reviewFreshToken } = effects<DiscoveryEffects>({
  startToCloseTimeout: '3 minutes',
  retry: { maximumAttempts: 1 },
});

const RECORD_POLL_MS = 15_000;
const FIRST_TOKEN_POLL_MS = 500;

function failAndPause(pass: Pass, problem: Problem, pauseMs = PAUSE_AFTER_FAILURE_MS): never {
  pass.note({ annotations: { [RETRY_AT]: new Date(Date.now() + pauseMs).toISOString() } });
  throw problem;
}

async function evidenceOf({ ref }: Pass, state: RegistrationState, found: Discovery): Promise<Evidence> {
  const { route, account } = found;
  if (!account) return state === 'Loaded' ? 'Hash' : isActive(state) ? 'Nothing' : undefined;
  try {
    const summary = 'Have the onboarding server review a fresh token';
    return (await reviewFreshToken(summary, ref, route, account)) ? 'Token' : undefined;
  } catch (error) {
    if (problemOf(error).reason === WORKER_BUSY) return undefined;
    throw error;
  }
}

/** Waits for the publisher, and then for the best evidence that there is. */
async function confirm(pass: Pass, found: Discovery, timeoutMs: number): Promise<Evidence> {
  const started = Date.now();
  let told;
  for (let deadline = Infinity, tokenPollMs = FIRST_TOKEN_POLL_MS; !historyIsLong();) {
    clearWakeup();
    resetInputs();
    const seen = await observeRegistration('See how far the registration is', pass.ref);
    const { state, reason, message, pauseMs } = seen;
    if (pauseMs) failAndPause(pass, retry(reason, message), pauseMs);

    // A token also settles it where the server's hash is slow to match, or never does.
    const worthTrying = isActive(state) || (state === 'Written' && Date.now() - started > RECORD_POLL_MS);
    const evidence = worthTrying && (await evidenceOf(pass, state, found));
    if (evidence) return evidence;

    const delay = isActive(state)
      ? `The onboarding API server does not accept a fresh token of ${found.issuerURL}.`
      : message;
    // The clock runs only while the API server could have the issuer.
    if (state === 'Pending' || state === 'OnTrial') deadline = Infinity;
    else deadline = Math.min(deadline, Date.now() + timeoutMs);
    const advice = 'Check that it reads what --trust-registrar names, and can reach the issuer.';
    if (Date.now() >= deadline) failAndPause(pass, retry('NotConfirmed', `${delay} ${advice}`));

    if (!seen.trusted) pass.note(notTrusted({ reason: 'Pending', message: delay }));
    if (delay !== told) await pass.progress('Registering', delay);
    told = delay;
    const pollMs = isActive(state) ? Math.min((tokenPollMs *= 2), RECORD_POLL_MS) : RECORD_POLL_MS;
    await waitOut(wait('Pending', delay, Math.max(1, Math.min(pollMs, deadline - Date.now()))), 0);
  }
  throw superseded();
}

async function grant(pass: Pass, { established, basis, confirmMs }: Grant): Promise<void> {
  const { ref } = pass;
  const owner = ownerOf(ref);
  const found = await discoverIssuer("Read the issuer from the ControlPlane's API server", ref);
  const { issuerURL } = found;
  const asked = await verifyIssuer(`Check that ${issuerURL} is public, its own and free`, ref, found);

  await saga(async ({ undoWith }) => {
    const renews = established?.issuerURL === issuerURL;
    if (!renews) undoWith(() => withdrawIssuer(`Withdraw ${issuerURL}`, owner));
    await registerIssuer(`Register ${issuerURL}`, asked);
    const confirmedBy = await confirm(pass, found, confirmMs);
    const verifiedAt = new Date().toISOString();
    const keysChangedAt = renews && established.keys !== asked.keys ? verifiedAt : undefined;
    const check = { confirmedBy, verifiedAt, basis, keysChangedAt, failingSince: null };
    await recordIssuerCheck('Record the proof', owner, check);
  });
}

async function grantWithAccess(pass: Pass, args: Grant): Promise<void> {
  try {
    await requestAccess('Ask the platform for access to the ControlPlane', pass.ref);
    await grant(pass, args);
  } finally {
    const problem = await CancellationScope.nonCancellable(() =>
      attempt(() => releaseAccess('Remove the AccessRequest', pass.ref)),
    );
    const message = `${problem?.message} A later sweep removes the AccessRequest.`;
    if (problem) pass.note(event('Warning', 'AccessNotReleased', message));
  }
}

async function grantOrWithdraw(pass: Pass, args: Grant): Promise<void> {
  const failure = await attempt(() => (args.viaPlatform ? grantWithAccess : grant)(pass, args));
  if (!failure) return;
  if (failure.reason === SUPERSEDED) throw failure;

  const owner = ownerOf(pass.ref);
  // The platform's trouble must not hide that the issuer is down.
  const cause = isVerdict(failure) ? failure.facts : (args.failure ?? failure.facts);
  resetInputs();
  const next = await observeFailure('See what the failure means for the trust', owner, cause);
  const { failingSince, withdrawal } = next;
  if (failingSince) await recordIssuerCheck('Start the grace period', owner, { failingSince });
  pass.note(next.findings);
  if (withdrawal) {
    await pass.progress('Withdrawing', `The issuer is being withdrawn: ${withdrawal}.`);
    await runJob(pass, `Withdraw the issuer: ${withdrawal}`, revokeTrust.name, [{ waits: true }]);
  }
  throw new Problem(next.problem);
}

export const grantTrust = (start: Handover, args: Grant): Promise<JobResult> =>
  job(start, { kind: CONTROL_PLANE, procedure: (pass) => grantOrWithdraw(pass, args) });
