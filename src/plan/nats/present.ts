import type { Draft, Outcome } from '../../api/run.ts';
import { condition, type Presenter } from '../conditions.ts';

/** A User's reason for waiting on its Account or signing key, which nauth shows as it is. */
export const NOT_READY = 'NotReady';

// The Account's status wakes a User once the JWT is pushed. This covers a push by anyone else.
export const REVOCATION_POLL_MS = 10_000;

export const NOT_ALLOWED = 'NamespaceNotAllowed';

/** nauth's tools compare whole lists of conditions, so kstatus's are left out. The exact reason is in the Event. */
function withReady(reasonOf: (outcome: Outcome) => string): Presenter {
  return (outcome): { conditions: Draft['conditions'] } => {
    const { state, reason, message } = outcome;
    if (state === 'Paused') return { conditions: { Paused: condition(true, reason, message) } };
    return { conditions: { Ready: condition(state === 'Ready', reasonOf(outcome), message), Paused: null } };
  };
}

export const presentNauth = withReady(({ state, reason }) => {
  if (state === 'Ready') return 'Reconciled';
  if (state === 'Reconciling') return state;
  return reason === NOT_READY ? reason : 'Errored';
});

export const presentSigningKey = withReady(({ state, reason }) => {
  if (state === 'Ready') return 'Reconciled';
  return ['Conflict', 'NotFound', 'Invalid'].includes(reason) ? reason : 'Failed';
});

export const presentExport = withReady(({ state }) => (state === 'Ready' ? 'OK' : 'Reconciling'));
export const presentImport = withReady(({ state }) => (state === 'Ready' ? 'Ready' : NOT_READY));

const NAMES_SHOWN = 5;

export function someOf(names: string[]): string {
  const more = names.length > NAMES_SHOWN ? ` and ${names.length - NAMES_SHOWN} more` : '';
  return names.slice(0, NAMES_SHOWN).join(', ') + more;
}
