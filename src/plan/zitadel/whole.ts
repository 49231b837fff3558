// How the parts of one resource's plan are put together and told.
import type { Plan, Step } from '../../api/plan.ts';
import type { Managed } from '../../api/zitadel/schema.ts';
import type { StepArgs } from '../../api/zitadel/steps.ts';
import { condition, kstatus, type Presenter } from '../conditions.ts';
import { combine, summaryOf } from '../plan.ts';
import { keepingReady } from './binding.ts';
import { within } from './ids.ts';

/** What no manifest makes, so that `authloom plan` does not take the wait for one that the files will end. */
const BY_HAND = 'Zitadel';

function isSame(one: Step, other: Step): boolean {
  const [ours, theirs] = [one, other].map(({ args }) => args as StepArgs | undefined);
  return (
    one.activity === other.activity &&
    ours?.item === theirs?.item &&
    within(ours?.ids ?? {}, theirs?.ids ?? {})
  );
}

/** The rest of a plan is made from what is there now, and so may name again what the revocations take away. */
export function afterRevocations(revocations: Plan, rest: Plan): Plan {
  const steps = rest.steps?.filter((later) => !revocations.steps?.some((first) => isSame(first, later)));
  return combine(revocations, { ...rest, steps });
}

/** A paused resource only gives up what it may have no longer, and stays paused. */
export function whilePaused({ problems: [refusal] = [], ...withdrawal }: Plan): Plan {
  if (!refusal) return {};
  const now = { conditions: { Ready: condition(false, refusal.reason, refusal.message) } };
  return combine(withdrawal, { now, afterwards: { status: { ready: false } } });
}

/** `authloom plan` says which Zitadel a step is for, and a step runs in no other. */
export const inInstance = (instanceId: string | undefined, plan: Plan): Plan => ({
  ...plan,
  ids: { ...plan.ids, instanceId },
  steps: plan.steps?.map((planned) => ({
    ...planned,
    summary: summaryOf({ ...planned, changes: [] }),
    target: planned.target + (planned.system === 'Zitadel' ? ` in instance ${instanceId}` : ''),
  })),
  problems: plan.problems?.map((problem) => ({ ...problem, awaits: problem.awaits ?? BY_HAND })),
});

/**
 * kstatus, and the `ready` field. That may be the only sign of an inherited object, so a deletion leaves it alone, and
 * every other pass records what it stood for, however the pass has ended.
 */
export const presentSynced: Presenter = (outcome, { draft, removing, object }) => {
  const conditions = kstatus(outcome);
  if (removing) return { conditions };
  const kept = 'servedGeneration' in draft.status ? {} : keepingReady(object as Managed);
  const ready = outcome.state === 'Paused' ? {} : { ready: outcome.state === 'Ready' };
  return { conditions, status: { ...kept, ...ready } };
};
