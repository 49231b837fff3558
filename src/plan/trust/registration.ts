// How one owner's registration fares.
import type { Findings } from '../../api/plan.ts';
import type { ProblemFacts } from '../../api/problem.ts';
import { conditionOf } from '../../api/resource.ts';
import type { Refusal } from '../../api/trust/backend.ts';
import type { IssuerRegistration, Registration } from '../../api/trust/schema.ts';
import { mergePatch } from '../status.ts';
import { AWAITED, isActive, isExcluded, stateOf, type Held, type RegistrationState } from './entries.ts';
import { isVerdict, notTrusted, trustMessage, trusted } from './present.ts';

// Every rotation, and every try, costs all tenants a reload.
const KEY_CHANGE_PAUSE_MS = 60_000;
export const PAUSE_AFTER_FAILURE_MS = 30_000;
export const PAUSE_AFTER_BLOCKING_MS = 600_000;

/** Whether a grant has ended well, and has not been revoked since. */
export const isEstablished = ({ spec, status }: IssuerRegistration): boolean =>
  status?.check?.confirmedBy !== undefined && !spec.withdrawn;

export const isTrusted = (record: IssuerRegistration, held: Held): boolean =>
  isEstablished(record) && held.ours.has(record.metadata.name) && !isExcluded(stateOf(record));

const ageOf = (time: string | undefined, now: number): number => (time ? now - Date.parse(time) : Infinity);

export const hasNewKeys = ({ spec, status }: IssuerRegistration, keys = spec.keys, now: number): boolean =>
  keys !== spec.keys && ageOf(status?.check?.keysChangedAt, now) > KEY_CHANGE_PAUSE_MS;

export const isInEffect = (record: IssuerRegistration, held: Held): boolean =>
  held.holds(record.spec) && stateOf(record) !== 'Pending' && !isExcluded(stateOf(record));

/** Why established trust must be granted afresh, if it must. `keys` are those that the issuer serves. */
export function renewalCause(
  record: IssuerRegistration,
  held: Held,
  { now, basis, recheckMs, keys }: { now: number; basis: string; recheckMs: number; keys?: string },
): string | undefined {
  const check = record.status?.check ?? {};
  if (!isInEffect(record, held)) return 'its registration is not in effect';
  if (check.failingSince) return 'its last check failed';
  if (hasNewKeys(record, keys, now)) return 'its keys have changed';
  if (basis !== check.basis) return 'its ControlPlane has changed';
  if (ageOf(check.verifiedAt, now) > recheckMs) return 'its regular check is due';
  return undefined;
}

/** The patch of the record's status, unless the request is in effect. An earlier proof says nothing about a new one. */
export function planRequest(record: IssuerRegistration, held: Held, asked: Registration): object | undefined {
  const { requestedAt: _at, ...before } = record.spec;
  if (!mergePatch(before, asked) && isActive(stateOf(record)) && held.holds(asked)) return undefined;
  return { check: before.withdrawn || before.issuerURL !== asked.issuerURL ? null : { verifiedAt: null } };
}

export interface GrantProgress extends Refusal {
  state: RegistrationState;
  trusted: boolean;
  /** Set if the publisher has turned the request down: how long until the next. */
  pauseMs?: number;
}

export function grantProgress(record: IssuerRegistration, held: Held): GrantProgress {
  const state = stateOf(record);
  const ready = conditionOf(record, 'Ready');
  const { reason = 'Pending', message = AWAITED } =
    ready?.observedGeneration === record.metadata.generation ? { ...ready } : {};
  const blocks = state === 'LeftOut' && record.status?.blocksReload;
  const pauseMs = blocks ? PAUSE_AFTER_BLOCKING_MS : PAUSE_AFTER_FAILURE_MS;
  const isTurnedDown = state === 'Refused' || state === 'LeftOut';
  return { state, reason, message, trusted: isTrusted(record, held), ...(isTurnedDown && { pauseMs }) };
}

export interface Consequence {
  problem: ProblemFacts;
  findings: Findings;
  /** The grace period starts at this time. */
  failingSince?: string;
  /** Why the issuer is withdrawn. */
  withdrawal?: string;
}

/** What a failed grant or check means for the trust that there is. */
export function planFailure(
  failure: ProblemFacts,
  { record, held, graceMs, now }: { record?: IssuerRegistration; held: Held; graceMs: number; now: number },
): Consequence {
  // Every failure is retried, since a stalled run would check nothing.
  const problem: ProblemFacts = failure.handling === 'stall' ? { ...failure, handling: 'retry' } : failure;
  const untrusted = { problem, findings: notTrusted(problem) };
  if (!record) return untrusted;
  if (!isEstablished(record)) return { ...untrusted, withdrawal: 'the grant failed' };

  const recorded = record.status?.check?.failingSince;
  const since = recorded ?? (isVerdict(problem) ? new Date(now).toISOString() : undefined);
  const endsAt = since ? Date.parse(since) + graceMs : Infinity;
  if (isVerdict(problem) && now >= endsAt) return { ...untrusted, withdrawal: 'the grace period is over' };

  const end = since ? ` Trust ends at ${new Date(endsAt).toISOString()} unless a check passes.` : '';
  const message = `${trustMessage(record)} The last check failed: ${problem.message}${end}`;
  const pollMs = problem.pollMs && now < endsAt ? Math.min(problem.pollMs, endsAt - now) : problem.pollMs;
  return {
    problem: { ...problem, pollMs },
    findings: isTrusted(record, held) ? trusted(record.spec.owner, message) : untrusted.findings,
    failingSince: recorded ? undefined : since,
  };
}
