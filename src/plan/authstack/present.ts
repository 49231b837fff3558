import { kstatus, type Presenter } from '../conditions.ts';

export const RELEASE_READY = 'ReleaseReady';
export const INSTANCE_OBSERVED = 'InstanceObserved';
/** It is there only while it is False. */
export const PASSWORD_CHECKED = 'AdminPasswordChecked';

/** `status.ready` sums up two conditions. It stays as it is if a pass ended before it had seen both. */
export const presentStack: Presenter = (outcome, { draft, removing }) => {
  const parts = [draft.conditions[RELEASE_READY], draft.conditions[INSTANCE_OBSERVED]];
  const unready = removing || parts.some((part) => part?.status === 'False');
  const known = unready || !parts.includes(undefined);
  return { conditions: kstatus(outcome), status: known ? { ready: !unready } : {} };
};
