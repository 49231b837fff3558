import { ADOPT } from '../../api/kind.ts';
import type { Findings, Plan } from '../../api/plan.ts';
import { EXTERNAL_NAME, INSTANCE, OWNED } from '../../api/provider/kinds.ts';
import type { SmtpProvider } from '../../api/provider/steps.ts';
import { conditionOf } from '../../api/resource.ts';
import { condition, kstatus, type Presenter } from '../conditions.ts';
import { READY } from '../plan.ts';

/** Crossplane's Ready and Synced. The exact reason is on Reconciling or Stalled. */
export const presentManaged: Presenter = (outcome, { object, removing }) => {
  const { state, message } = outcome;
  const conditions = kstatus(outcome);
  if (state === 'Paused')
    return { conditions: { ...conditions, Synced: condition(false, 'ReconcilePaused', message) } };
  if (state === 'Ready') {
    const Synced = condition(true, 'ReconcileSuccess');
    return { conditions: { ...conditions, Ready: condition(true, 'Available', message), Synced } };
  }
  // An object that makes something stays Creating until it has been Available once.
  const { reason = 'Creating' } = conditionOf(object, 'Ready') ?? {};
  const creating = reason === 'Creating' && object.kind !== INSTANCE.kind;
  const Ready = condition(false, removing ? 'Deleting' : creating ? 'Creating' : 'Unavailable', message);
  if (state === 'Reconciling') return { conditions: { ...conditions, Ready } };
  return { conditions: { ...conditions, Ready, Synced: condition(false, 'ReconcileError', message) } };
};

/** What an object says of the thing that it stands for. `found` names that thing, if the object did not make it. */
export function standsFor<T extends { id: string }>(atProvider: T, found?: string | false): Findings {
  const message = `This object did not make ${found}, and leaves it. To own it, set ${ADOPT}=true.`;
  return {
    status: { atProvider },
    annotations: { [EXTERNAL_NAME]: atProvider.id },
    conditions: { [OWNED]: found ? condition(false, 'Found', message) : null },
  };
}

export const smtpFindings = ({ active, ours, ...provider }: SmtpProvider): Findings =>
  standsFor({ ...provider, setActive: active }, !ours && `SMTP provider ${provider.id}`);

export const readyWith = (message: string): Plan => ({ ready: { ...READY, message } });
