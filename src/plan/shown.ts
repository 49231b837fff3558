import type { Action, Change, Plan } from '../api/plan.ts';

const MOST_CHANGES = 50;
const LONGEST_FIELD = 120;
const LONGEST_VALUE = 300;
// A secret that begins in what is shown ends before this.
const LONGEST_SCRUBBED = 4000;

export interface Showing {
  /** The fields whose values may be shown. An entry also covers the paths below it. */
  shows?: readonly string[];
  /** Hides what looks like a secret. */
  scrub(text: string): string;
}

function shownChange({ field, from, to }: Change, { shows = [], scrub }: Showing): Change {
  const named = { field: field.slice(0, LONGEST_FIELD) };
  if (!shows.some((path) => field === path || field.startsWith(`${path}.`))) return named;
  const shown = (value: unknown): unknown => {
    if (value === undefined) return undefined;
    const whole = JSON.stringify(value);
    const text = scrub(whole.slice(0, LONGEST_SCRUBBED));
    if (text.length > LONGEST_VALUE) return `${text.slice(0, LONGEST_VALUE)}…`;
    return text === whole ? value : text;
  };
  return { ...named, from: shown(from), to: shown(to) };
}

function shownAction<A extends Action>(action: A, showing: Showing): A {
  const { changes = [] } = action;
  const rest = changes.length > MOST_CHANGES ? [{ field: `${changes.length - MOST_CHANGES} more` }] : [];
  const shown = changes.slice(0, MOST_CHANGES).map((change) => shownChange(change, showing));
  return { ...action, changes: action.changes && [...shown, ...rest] };
}

/** A plan as it may enter history or be printed. */
export const shownPlan = (plan: Plan, showing: Showing): Plan => ({
  ...plan,
  steps: plan.steps?.map((step) => ({
    ...shownAction(step, showing),
    job: step.job?.map((action) => shownAction(action, showing)),
  })),
  heldBack: plan.heldBack?.map((action) => shownAction(action, showing)),
  problems: plan.problems?.map((problem) => ({ ...problem, message: showing.scrub(problem.message) })),
});
