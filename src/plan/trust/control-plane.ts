import { objectKey } from '../../api/fingerprint.ts';
import type { Action, Plan, StepOf, Verb } from '../../api/plan.ts';
import { retry, wait, waitFor, type Problem } from '../../api/problem.ts';
import { conditionOf } from '../../api/resource.ts';
import { CONTROL_PLANE, RETRY_AT, TRUSTED_CONDITION, type ControlPlane } from '../../api/trust/kinds.ts';
import { hasStatus, showsFailure, showsTrust } from '../../api/trust/kinds.ts';
import type { IssuerRegistration, PublicIssuer } from '../../api/trust/schema.ts';
import type { ControlPlaneSteps, Grant } from '../../api/trust/steps.ts';
import { blockedBy, combine, event } from '../plan.ts';
import { stateOf, type Held } from './entries.ts';
import { isVerdict, notTrusted, trustMessage, trusted } from './present.ts';
import * as registration from './registration.ts';
import { ENTRY, RECORD, action, trustOf } from './revocation.ts';

type TrustStep = StepOf<ControlPlaneSteps>;

const FIELD_PRUNED =
  'The ControlPlane CRD drops status.oidcIssuer: the platform can add it with deploy/trust/controlplane-crd-patch.json.';

/** Whether the CRD keeps `status.oidcIssuer`. */
export type PrefixField = 'kept' | 'patchable' | 'pruned' | 'unknown';

export interface Observed {
  record?: IssuerRegistration;
  held: Held;
  /** What the issuer serves, or why that could not be read. */
  issuer?: PublicIssuer;
  failure?: Problem;
  field: PrefixField;
  grant: Grant;
  recheckMs: number;
  now: number;
}

export function waitForStatus(object: ControlPlane): Plan | undefined {
  const { metadata } = object;
  // Without a version, it is a manifest that has yet to be applied.
  if (hasStatus(object) || !metadata.resourceVersion) return undefined;
  const key = objectKey(CONTROL_PLANE, metadata);
  const message = "The ControlPlane's own controller has not written its status yet.";
  return { ...blockedBy(waitFor(key, 'Pending', message)), makes: [key] };
}

/** A tenant can write the annotation, so it must never put off the checks of an issuer that is in the back end. */
export function waitForRetry(
  object: ControlPlane,
  { record, held, now }: Pick<Observed, 'record' | 'held' | 'now'>,
): Plan | undefined {
  const retryAt = object.metadata.annotations?.[RETRY_AT]?.slice(0, 40);
  const pauseMs = Date.parse(retryAt ?? '') - now;
  const isPaused = pauseMs > 0 && pauseMs <= registration.PAUSE_AFTER_BLOCKING_MS && showsFailure(object);
  const isOut = !record || !held.ours.has(record.metadata.name) || stateOf(record) === 'LeftOut';
  if (!isPaused || !isOut) return undefined;
  const message = `The next try is at ${retryAt}. Remove the annotation ${RETRY_AT} to try now.`;
  return blockedBy(wait('RetryPaused', message, pauseMs));
}

/** Where nothing could be read or done, trust that is shown stays. */
export const planBlocked = (object: ControlPlane, problem: Problem, trust = showsTrust(object)): Plan => ({
  ...blockedBy(problem),
  now: trust ? undefined : notTrusted(problem),
});

function grantStep(object: ControlPlane, args: Grant): TrustStep {
  const verb = args.established ? 'update' : 'create';
  const access = (how: Verb): Action[] => (args.viaPlatform ? [action(how, 'an AccessRequest')] : []);
  const job = [...access('create'), action(verb, RECORD), action(verb, ENTRY), ...access('delete')];
  return { ...action(verb, trustOf(object)), activity: 'grantTrust', args, job };
}

function planGrant(object: ControlPlane, { record, issuer, failure, grant }: Observed): Plan {
  // Trouble that is not the tenant's is left to the job, which has more time and other ways in.
  if (failure && isVerdict(failure)) return planBlocked(object, failure, false);
  const issuerURL = issuer?.issuerURL ?? record?.spec.issuerURL;
  const changes = issuerURL ? [{ field: 'issuer', to: issuerURL }] : undefined;
  const step = { ...grantStep(object, grant), summary: "Trust the ControlPlane's issuer", changes };
  return { steps: [step], again: true };
}

/** A check may end trust, so nothing that a tenant edits may hold it up. */
function planCheck(object: ControlPlane, record: IssuerRegistration, seen: Observed): Plan {
  const { issuer, held, grant, now } = seen;
  const { owner, audiences, issuerURL, keys } = record.spec;
  const failure = seen.failure && isVerdict(seen.failure) ? seen.failure.facts : undefined;
  const cause = failure
    ? 'it does not answer as it should'
    : registration.renewalCause(record, held, { ...seen, basis: grant.basis, keys: issuer?.keys });
  if (!cause) return seen.failure ? blockedBy(seen.failure) : {};

  const marks = { revokes: true, drift: registration.isInEffect(record, held) ? false : undefined };
  const check: TrustStep = {
    ...grantStep(object, { ...grant, established: { issuerURL, keys }, failure }),
    ...marks,
    target: `${trustOf(object)}, which is ${issuerURL}`,
    summary: `Check the issuer again: ${cause}`,
  };
  if (!issuer || !registration.hasNewKeys(record, issuer.keys, now)) return { steps: [check], again: true };

  // It calls nobody, so a withdrawn key goes also while its ControlPlane is down, or others' servers hang.
  const follow: TrustStep = {
    ...action('rotate', `the keys of ${issuerURL}`),
    ...marks,
    activity: 'followIssuerKeys',
    args: { ...issuer, owner, audiences },
    changes: [{ field: 'keys', from: keys, to: issuer.keys }],
  };
  return { steps: [follow, check], again: true };
}

/** Trust does not depend on the field, which the CRD's owner may drop at any time. */
function showTrust(object: ControlPlane, record: IssuerRegistration, { field, held }: Observed): Plan {
  if (!registration.isTrusted(record, held) || record.status?.check?.failingSince) return {};
  const { owner } = record.spec;
  const ready = { reason: 'Registered', message: trustMessage(record) };
  const message = field === 'pruned' ? `${ready.message} ${FIELD_PRUNED}` : ready.message;
  const { status, conditions } = trusted(owner, message);
  const isMissing = showsTrust(object) && !object.status?.oidcIssuer;
  const isNews = conditionOf(object, TRUSTED_CONDITION)?.message !== message;
  const warning = field === 'pruned' && isNews ? event('Warning', 'PrefixNotPublished', FIELD_PRUNED) : {};
  const isPruned = field === 'pruned' || field === 'patchable';
  const now = { ...warning, conditions, status: isMissing && isPruned ? {} : status };
  // The API server goes on dropping the field for a moment after its CRD was patched, and a webhook may for ever.
  const readBack = retry('PrefixNotPublished', 'status.oidcIssuer is missing, and is written again.');
  return combine({ ready, now }, isMissing && field === 'kept' && blockedBy(readBack));
}

const PATCH_CRD: TrustStep = {
  ...action('update', 'the ControlPlane CRD'),
  activity: 'patchControlPlaneCrd',
  changes: [{ field: 'status.oidcIssuer' }],
  part: 'CRD',
};

export function planTrust(object: ControlPlane, seen: Observed): Plan {
  const { record, field } = seen;
  const trust =
    record && registration.isEstablished(record)
      ? combine(planCheck(object, record, seen), showTrust(object, record, seen))
      : planGrant(object, seen);
  const patch = field === 'patchable' && { steps: [PATCH_CRD], again: true };
  return combine({ now: { annotations: { [RETRY_AT]: null } } }, patch, trust);
}
