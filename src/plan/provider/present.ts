import type { ConditionFacts, Subject } from '../../api/run.ts';
import { condition, kstatus, type Presenter } from '../conditions.ts';

/** Crossplane's Ready and Synced. The exact reason is on Reconciling or Stalled. */
export const presentManaged: Presenter = (outcome, { draft, removing }) => {
  const { state, message } = outcome;
  const conditions = kstatus(outcome);
  if (state === 'Paused')
    return { conditions: { ...conditions, Synced: condition(false, 'ReconcilePaused', message) } };
  if (state === 'Ready') {
    const done = {
      Ready: condition(true, 'Available', message),
      Synced: condition(true, 'ReconcileSuccess'),
    };
    return { conditions: { ...conditions, ...done } };
  }
  const Ready = condition(
    false,
    removing ? 'Deleting' : (draft.conditions.Ready?.reason ?? 'Unavailable'),
    message,
  );
  if (state === 'Reconciling') return { conditions: { ...conditions, Ready } };
  return { conditions: { ...conditions, Ready, Synced: condition(false, 'ReconcileError', message) } };
};

/** For `setCondition('Ready', …)`: an object stays Creating until it has been Available once. */
export const notReadyYet = ({ readyReason = 'Creating' }: Subject): ConditionFacts =>
  condition(false, readyReason === 'Creating' ? 'Creating' : 'Unavailable');
