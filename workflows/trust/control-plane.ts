import { patched } from '@temporalio/workflow';
import type {
  ControlPlaneEffects,
  ControlPlaneFacts,
  ControlPlaneReads,
} from '../../activities/trust/control-plane.ts';
import type { DiscoveryEffects } from '../../activities/trust/discovery.ts';
import type { RegistrationEffects, RegistrationReads } from '../../activities/trust/registration.ts';
import { retry, wait, type Problem } from '../../src/api/problem.ts';
import type { Name } from '../../src/api/resource.ts';
import { SUPERSEDED, superseded, type State } from '../../src/api/run.ts';
import { RETRY_AT, ownerOf, prefixOf } from '../../src/api/trust/kinds.ts';
import { isVerdict, trustMessage } from '../../src/plan/trust/present.ts';
import { isEstablished, isTrusted, renewalCause, type Standing } from '../../src/plan/trust/standing.ts';
import { attempt, problemOf } from '../core/failure.ts';
import { runJob } from '../core/job.ts';
import { reconcile } from '../core/old-loop.ts';
import { effects, reads, resetInputs } from '../core/steps.ts';
import { PAUSE_AFTER_BLOCKING_MS, grantTrust } from './grant.ts';
import { revokeTrust } from './revoke.ts';
import { served, showNotTrusted, showNothing, showTrusted, type TrustPass } from './status.ts';

const { observeControlPlane, observeControlPlaneCrd, observeRegistration, recordIssuerCheck } = reads<
  ControlPlaneReads & RegistrationReads
>();
const { patchControlPlaneCrd, withdrawIssuer } = effects<ControlPlaneEffects & RegistrationEffects>();
const { probeRegisteredIssuer } = effects<DiscoveryEffects>({ retry: { maximumAttempts: 1 } });

const FRESH_MS = 5000;
const FIELD_PRUNED =
  'The ControlPlane CRD drops status.oidcIssuer: the platform can add it with deploy/trust/controlplane-crd-patch.json.';

// Module state belongs to one workflow run. A grant's own writes cause further passes, which need not probe again.
let grantedAt = 0;

const readStanding = (pass: TrustPass): Promise<Standing | null> =>
  observeRegistration('Read the registration', ownerOf(pass.ref));

const messageOf = (pass: TrustPass, standing: Standing): string =>
  trustMessage(standing, prefixOf(ownerOf(pass.ref)));

/** Established trust needs only a look at the public issuer, unless something has changed or a proof is due. */
async function renew(pass: TrustPass, plane: ControlPlaneFacts, standing: Standing): Promise<boolean> {
  let { keys } = standing;
  const unreachable = await attempt(async () => {
    if (Date.now() - grantedAt < FRESH_MS) return;
    keys = await probeRegisteredIssuer(`Check that ${standing.issuerURL} still answers`, ownerOf(pass.ref));
  });
  if (unreachable?.reason === SUPERSEDED) throw unreachable;
  const look = { now: Date.now(), basis: plane.basis, recheckMs: plane.timing.recheckMs, keys };
  const cause = unreachable ? 'it does not answer' : renewalCause(standing, look);
  if (!cause) return false;

  const failure = await attempt(() =>
    runJob(pass, `Check the issuer again: ${cause}`, grantTrust, plane, standing),
  );
  if (!failure) return true;
  // The platform's trouble must not hide that the issuer is down.
  throw isVerdict(failure) || failure.reason === SUPERSEDED ? failure : (unreachable ?? failure);
}

/** Gives the registration once trust stands. */
async function establish(pass: TrustPass, plane: ControlPlaneFacts): Promise<Standing> {
  const before = await readStanding(pass);
  if (before && isEstablished(before)) {
    if (!(await renew(pass, plane, before))) return before;
  } else {
    await runJob(pass, "Trust the ControlPlane's issuer", grantTrust, plane, before);
  }
  grantedAt = Date.now();
  resetInputs();
  const after = await readStanding(pass);
  if (!after) throw superseded();
  return after;
}

/** Decides what a failure means for the trust that there is, and says so. */
async function bearFailure(pass: TrustPass, plane: ControlPlaneFacts, problem: Problem): Promise<void> {
  if (!plane.trustedMessage) showNotTrusted(pass, problem);
  resetInputs();
  const standing = await readStanding(pass);
  const failingSince =
    standing?.check.failingSince ?? (isVerdict(problem) ? new Date().toISOString() : undefined);
  const endsAt = failingSince ? Date.parse(failingSince) + plane.timing.graceMs : Infinity;

  if (standing && isEstablished(standing) && !(isVerdict(problem) && Date.now() >= endsAt)) {
    if (failingSince !== standing.check.failingSince)
      await recordIssuerCheck('Start the grace period', ownerOf(pass.ref), { failingSince });
    const end = failingSince ? ` Trust ends at ${new Date(endsAt).toISOString()} unless a check passes.` : '';
    if (isTrusted(standing))
      showTrusted(pass, `${messageOf(pass, standing)} The last check failed: ${problem.message}${end}`);
    else showNotTrusted(pass, problem);
    return;
  }
  showNotTrusted(pass, problem);
  if (!standing) return;
  const why = isEstablished(standing) ? 'the grace period is over' : 'the grant failed';
  await pass.progress('Withdrawing', `The issuer is being withdrawn: ${why}.`);
  await runJob(pass, `Withdraw the issuer: ${why}`, revokeTrust);
}

/** Trust does not depend on the field, which the CRD's owner may drop at any time. */
async function publishPrefix(pass: TrustPass, plane: ControlPlaneFacts, standing: Standing): Promise<void> {
  const message = messageOf(pass, standing);
  pass.ready = { reason: 'Registered', message };
  showTrusted(pass, message);

  const field = await observeControlPlaneCrd('See whether the CRD keeps status.oidcIssuer');
  const failure =
    field === 'patchable' && (await attempt(() => patchControlPlaneCrd('Add status.oidcIssuer to the CRD')));
  const mayPass = failure && failure.handling === 'retry' && failure.reason !== 'Refused';
  if (mayPass && patched('retry-crd-patch')) throw failure;
  if (field === 'pruned' || failure) {
    showTrusted(pass, `${message} ${FIELD_PRUNED}`);
    if (!plane.trustedMessage?.includes(FIELD_PRUNED))
      pass.event('Warning', 'PrefixNotPublished', FIELD_PRUNED);
    return;
  }
  const prefix = prefixOf(ownerOf(pass.ref));
  // The API server goes on dropping the field for a moment after its CRD was patched.
  const justPatched = field === 'patchable' || (field === 'kept' && plane.trustedMessage !== undefined);
  if (!justPatched || plane.prefix === prefix) return;
  await pass.progress('Registered', message);
  if ((await observeControlPlane('Read the prefix back', pass.ref)).prefix !== prefix)
    throw retry('PrefixNotPublished', 'The API server dropped status.oidcIssuer. It will be written again.');
}

async function trust(pass: TrustPass): Promise<void> {
  const plane = await observeControlPlane("Read the ControlPlane's status", pass.ref);
  if (!plane.hasStatus)
    throw wait('Pending', "The ControlPlane's own controller has not written its status yet.");

  const pauseMs = Date.parse(plane.retryAt ?? '') - Date.now();
  // A tenant can write the annotation, so it must never put off the checks of trust that stands.
  if (pauseMs > 0 && pauseMs <= PAUSE_AFTER_BLOCKING_MS && plane.hasCondition && !plane.trustedMessage) {
    const standing = await readStanding(pass);
    if (!standing || standing.entry === 'none' || standing.state === 'LeftOut')
      throw wait(
        'RetryPaused',
        `The next try is at ${plane.retryAt}. Remove the annotation ${RETRY_AT} to try now.`,
        pauseMs,
      );
  }
  pass.setAnnotations({ [RETRY_AT]: null });

  const standing = await establish(pass, plane).catch(async (error: unknown) => {
    const problem = problemOf(error);
    if (problem.reason !== SUPERSEDED) await bearFailure(pass, plane, problem);
    throw problem;
  });
  await publishPrefix(pass, plane, standing);
}

function clearStatus(pass: TrustPass): void {
  showNothing(pass);
  pass.setAnnotations({ [RETRY_AT]: null });
}

async function untrust(pass: TrustPass): Promise<void> {
  const problem = await attempt(() =>
    runJob(pass, "Revoke the trust in the ControlPlane's issuer", revokeTrust),
  );
  if (!problem) return clearStatus(pass);
  if (problem.reason === 'NotRevoked')
    showTrusted(pass, `The revocation has not taken effect. ${problem.message}`);
  throw problem;
}

/** The annotation frees the ControlPlane at once. Trust without an owner is never kept. */
async function letGo(pass: TrustPass): Promise<void> {
  await attempt(() => withdrawIssuer('Withdraw the issuer, without waiting', ownerOf(pass.ref)));
  pass.event('Normal', 'Withdrawing', 'Trust is never left behind: it is revoked in the background.');
  clearStatus(pass);
}

export async function reconcileControlPlane(name: Name): Promise<State> {
  return reconcile(name, {
    ...served,
    apply: trust,
    remove: untrust,
    orphan: letGo,
    removesWhilePaused: true,
  });
}
