import type { Findings } from '../../api/plan.ts';
import { conditionOf } from '../../api/resource.ts';
import type { Outcome } from '../../api/run.ts';
import { condition, type Presenter } from '../conditions.ts';
import { event } from '../plan.ts';

/** A User's reason for waiting on its Account or signing key, which nauth shows as it is. */
export const NOT_READY = 'NotReady';

/** A signing key with this reason still signs, under its last valid scope. */
export const INVALID_SCOPE = 'InvalidScope';

/** An import waits for an exporter whose own run is under way, which is no fault. */
export const EXPORTER_PENDING = 'ExporterPending';

export const NOT_ALLOWED = 'NamespaceNotAllowed';

/** nauth's tools compare whole lists of conditions, so kstatus's are left out. The exact reason is in the Event. */
function withReady(reasonOf: (outcome: Outcome) => string): Presenter {
  return (outcome): Findings => {
    const { state, reason, message } = outcome;
    if (state === 'Paused') return { conditions: { Paused: condition(true, reason, message) } };
    return { conditions: { Ready: condition(state === 'Ready', reasonOf(outcome), message), Paused: null } };
  };
}

const nauthReady = withReady(({ state, reason }) => {
  if (state === 'Ready') return 'Reconciled';
  if (state === 'Reconciling' || reason === EXPORTER_PENDING) return 'Reconciling';
  return reason === NOT_READY ? reason : 'Errored';
});

/** nauth sends a Warning whenever Ready turns to Errored, which the loop does not for a wait. */
export const presentNauth: Presenter = (outcome, context) => {
  const told = nauthReady(outcome, context);
  const errs = outcome.state !== 'Removed' && told.conditions?.Ready?.reason === 'Errored';
  const isNews = errs && conditionOf(context.object, 'Ready')?.reason !== 'Errored';
  return isNews ? { ...told, ...event('Warning', 'Errored', outcome.message) } : told;
};

/** nauth's words, which its tests expect with nothing after them. */
export const deleteBlocked = (accounts: number): string =>
  `delete blocked, found ${accounts} account bindings`;

/** The Events keep the whole message. */
export const presentSystem: Presenter = (outcome, context) => {
  const told = presentNauth(outcome, context);
  const [words = ''] = outcome.message.split('.');
  if (words !== deleteBlocked(Number(/\d+/.exec(words)))) return told;
  return { ...told, conditions: nauthReady({ ...outcome, message: words }, context).conditions };
};

export const presentSigningKey = withReady(({ state, reason }) => {
  if (state === 'Ready') return 'Reconciled';
  return ['Conflict', 'NotFound', 'Invalid', INVALID_SCOPE].includes(reason) ? reason : 'Failed';
});

export const presentExport = withReady(({ state }) => (state === 'Ready' ? 'OK' : 'Reconciling'));
export const presentImport = withReady(({ state }) => (state === 'Ready' ? 'Ready' : NOT_READY));
