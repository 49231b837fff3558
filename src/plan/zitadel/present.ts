import { kstatus, type Presenter } from '../conditions.ts';

/** kstatus, and the `ready` field. A deletion leaves that alone: it may be the only sign of an inherited object. */
export const presentSynced: Presenter = (outcome, { removing }) => ({
  conditions: kstatus(outcome),
  status: removing || outcome.state === 'Paused' ? {} : { ready: outcome.state === 'Ready' },
});
