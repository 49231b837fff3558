import { CancellationScope } from '@temporalio/workflow';
import type { ControlPlaneFacts, ControlPlaneReads } from '../../activities/trust/control-plane.ts';
import type { Discovery, DiscoveryEffects } from '../../activities/trust/discovery.ts';
import type { RegistrationEffects, RegistrationReads } from '../../activities/trust/registration.ts';
import type { UpkeepEffects } from '../../activities/trust/upkeep.ts';
import { retry, wait, type Problem } from '../../src/api/problem.ts';
import { superseded } from '../../src/api/run.ts';
import { RETRY_AT, ownerOf } from '../../src/api/trust/kinds.ts';
import type { Check } from '../../src/api/trust/schema.ts';
import { AWAITED, isActive } from '../../src/plan/trust/publication.ts';
import { isEstablished, isTrusted, type Standing } from '../../src/plan/trust/standing.ts';
import { attempt } from '../core/failure.ts';
import { job, type Handover, type JobResult } from '../core/job.ts';
import { saga } from '../core/saga.ts';
import { effects, reads, resetInputs } from '../core/steps.ts';
import { clearWakeup, historyIsLong, waitOut } from '../core/wakeups.ts';
import { served, showNotTrusted, type TrustPass } from './status.ts';

const { observeControlPlane, admitIssuer, observeRegistration, recordIssuerCheck } = reads<
  ControlPlaneReads & RegistrationReads
>();
const { releaseAccess, withdrawNamesakes, registerIssuer, withdrawIssuer } = effects<
  DiscoveryEffects & RegistrationEffects & UpkeepEffects
>();
// Calls to a tenant's servers are normal activities, so that a slow one holds no workflow task. The loop repeats them.
const { requestAccess, discoverIssuer, verifyIssuer, reviewFreshToken } = effects<DiscoveryEffects>({
  startToCloseTimeout: '3 minutes',
  retry: { maximumAttempts: 1 },
});

const RECORD_POLL_MS = 15_000;
const FIRST_TOKEN_POLL_MS = 500;
const PAUSE_AFTER_FAILURE_MS = 30_000;
export const PAUSE_AFTER_BLOCKING_MS = 600_000;

function failAndPause(pass: TrustPass, problem: Problem, pauseMs = PAUSE_AFTER_FAILURE_MS): never {
  pass.setAnnotations({ [RETRY_AT]: new Date(Date.now() + pauseMs).toISOString() });
  throw problem;
}

async function evidenceOf(
  pass: TrustPass,
  { state }: Standing,
  { route, account }: Discovery,
): Promise<Check['confirmedBy']> {
  if (!account) return state === 'Loaded' ? 'Hash' : isActive(state) ? 'Nothing' : undefined;
  const accepted = await reviewFreshToken(
    'Have the onboarding server review a fresh token',
    pass.ref,
    route,
    account,
  );
  return accepted ? 'Token' : undefined;
}

/** Waits for the registrar's writer, and then for the best evidence that there is. */
async function confirm(pass: TrustPass, found: Discovery, timeoutMs: number): Promise<Check['confirmedBy']> {
  const started = Date.now();
  let told;
  for (let deadline = Infinity, tokenPollMs = FIRST_TOKEN_POLL_MS; ;) {
    clearWakeup();
    resetInputs();
    await observeControlPlane('Check that trust is still asked for', pass.ref);
    const standing = await observeRegistration('See how far the registration is', ownerOf(pass.ref));
    if (!standing || standing.withdrawn || historyIsLong()) throw superseded();
    const { state, reason = 'Pending', message = AWAITED } = standing;
    if (state === 'Refused') failAndPause(pass, retry(reason, message));
    if (state === 'LeftOut')
      failAndPause(pass, retry(reason, message), standing.blocksReload ? PAUSE_AFTER_BLOCKING_MS : undefined);

    // A token also settles it where the server's hash is slow to match, or never does.
    const worthTrying = isActive(state) || (state === 'Written' && Date.now() - started > RECORD_POLL_MS);
    const evidence = worthTrying && (await evidenceOf(pass, standing, found));
    if (evidence) return evidence;

    const delay = isActive(state)
      ? `The onboarding API server does not accept a fresh token of ${found.issuerURL}.`
      : message;
    // The clock runs only while the API server could have the issuer.
    if (state === 'Pending' || state === 'OnTrial') deadline = Infinity;
    else deadline = Math.min(deadline, Date.now() + timeoutMs);
    if (Date.now() >= deadline)
      failAndPause(
        pass,
        retry(
          'NotConfirmed',
          `${delay} Check that it reads what --trust-registrar names, and can reach the issuer.`,
        ),
      );
    if (!isTrusted(standing)) showNotTrusted(pass, { reason: 'Pending', message: delay });
    if (delay !== told) await pass.progress('Registering', delay);
    told = delay;
    const pollMs = isActive(state) ? (tokenPollMs *= 2) : RECORD_POLL_MS;
    await waitOut(
      wait('Pending', delay, Math.max(1, Math.min(pollMs, RECORD_POLL_MS, deadline - Date.now()))),
      0,
    );
  }
}

async function grant(pass: TrustPass, plane: ControlPlaneFacts, before: Standing | null): Promise<void> {
  const { ref } = pass;
  const owner = ownerOf(ref);
  const found = await discoverIssuer("Read the issuer from the ControlPlane's API server", ref);
  const { issuerURL } = found;
  const registration = await verifyIssuer(
    `Check that ${issuerURL} is public, and the ControlPlane's own`,
    ref,
    found,
  );

  const admit = (): Promise<void> =>
    admitIssuer('Check that the issuer is free, and that there is room', owner, issuerURL);
  if (await attempt(admit)) {
    await withdrawNamesakes('Withdraw what an earlier ControlPlane of this name left behind', ref);
    await admit();
  }

  await saga(async ({ undoWith }) => {
    const established = isEstablished(before) && before?.issuerURL === issuerURL;
    if (!established) undoWith(() => withdrawIssuer(`Undo: withdraw ${issuerURL}`, owner));
    await registerIssuer(`Register ${issuerURL}`, registration);
    const confirmedBy = await confirm(pass, found, plane.timing.confirmMs);
    const now = new Date().toISOString();
    await recordIssuerCheck('Record the proof', owner, {
      confirmedBy,
      verifiedAt: now,
      basis: plane.basis,
      failingSince: null,
      keysChangedAt: established && before?.keys !== registration.keys ? now : undefined,
    });
  });
}

async function withAccess(pass: TrustPass, work: () => Promise<void>): Promise<void> {
  try {
    await requestAccess('Ask the platform for access to the ControlPlane', pass.ref);
    await work();
  } finally {
    const problem = await CancellationScope.nonCancellable(() =>
      attempt(() => releaseAccess('Remove the AccessRequest', pass.ref)),
    );
    if (problem)
      pass.event(
        'Warning',
        'AccessNotReleased',
        `${problem.message} A later sweep removes the AccessRequest.`,
      );
  }
}

export async function grantTrust(
  start: Handover,
  plane: ControlPlaneFacts,
  before: Standing | null,
): Promise<JobResult> {
  const procedure = (pass: TrustPass): Promise<void> =>
    plane.viaPlatform ? withAccess(pass, () => grant(pass, plane, before)) : grant(pass, plane, before);
  return job(start, { ...served, procedure });
}
