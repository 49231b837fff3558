import type { Findings } from '../api/plan.ts';
import type { KubeObject } from '../api/resource.ts';
import type { ConditionFacts, Draft, Outcome } from '../api/run.ts';

/** How a kind tells an outcome in its status. It is applied over what the pass itself has set. */
export type Presenter = (
  outcome: Outcome,
  context: { draft: Draft; removing: boolean; object: KubeObject },
) => Findings;

export const condition = (holds: boolean, reason: string, message = ''): ConditionFacts => ({
  status: holds ? 'True' : 'False',
  reason,
  message,
});

/** Ready, Reconciling and Stalled as Flux, Argo CD and `kubectl wait` read them. */
export function kstatus({ state, reason, message }: Outcome): Draft['conditions'] {
  const when = (holds: boolean): ConditionFacts | null => (holds ? condition(true, reason, message) : null);
  if (state === 'Paused') return { Paused: when(true), Reconciling: null };
  return {
    Ready: condition(state === 'Ready', reason, message),
    Reconciling: when(state !== 'Ready' && state !== 'Stalled'),
    Stalled: when(state === 'Stalled'),
    Paused: null,
  };
}

export const presentKstatus: Presenter = (outcome) => ({ conditions: kstatus(outcome) });

const EXPIRY_WARNING_MS = 30 * 24 * 3_600_000;

/** A warning from 30 days before a credential expires; null until then. */
export function expiryWarning(
  credential: { what: string; expiresAt?: string; remedy: string },
  now: number,
): ConditionFacts | null {
  const { what, expiresAt, remedy } = credential;
  const left = Date.parse(expiresAt ?? '') - now;
  if (!(left < EXPIRY_WARNING_MS)) return null;
  return left > 0
    ? condition(true, 'ExpiresSoon', `${what} expires at ${expiresAt}. ${remedy}`)
    : condition(true, 'Expired', `${what} expired at ${expiresAt}. ${remedy}`);
}
