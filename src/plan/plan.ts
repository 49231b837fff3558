// How plans are put together, told and compared. Every kind's planner builds on these.
import type { Action, Change, Findings, Plan, Step } from '../api/plan.ts';
import { Problem, tried, type ProblemFacts } from '../api/problem.ts';
import type { Draft, RunEvent } from '../api/run.ts';

export { someOf } from '../api/text.ts';

const RETRY_BESIDE_OTHERS_MS = 10_000;

export const READY = { reason: 'Reconciled', message: 'Everything is as the spec asks.' };

/** The later ones win. */
export function mergeFindings(...all: (Findings | undefined)[]): Draft {
  const merge = <Field extends Exclude<keyof Draft, 'events'>>(field: Field): Draft[Field] =>
    Object.fromEntries(
      all.flatMap((one) => Object.entries(one?.[field] ?? {})).filter(([, value]) => value !== undefined),
    ) as Draft[Field];
  const events = all.flatMap((one) => one?.events ?? []);
  return {
    status: merge('status'),
    conditions: merge('conditions'),
    labels: merge('labels'),
    annotations: merge('annotations'),
    events: [...new Map(events.map((one) => [one.reason + one.message, one])).values()],
  };
}

/** The steps and problems in order, and the findings of all. */
export function combine(
  ...parts: (Plan | false | undefined)[]
): Plan & Required<Pick<Plan, 'steps' | 'problems'>> {
  const plans = parts.filter((plan) => !!plan);
  return {
    steps: plans.flatMap(({ steps = [] }) => steps),
    problems: plans.flatMap(({ problems = [] }) => problems),
    now: mergeFindings(...plans.map(({ now }) => now)),
    afterwards: mergeFindings(...plans.map(({ afterwards }) => afterwards)),
    ready: plans.findLast(({ ready }) => ready)?.ready,
    again: plans.some(({ again }) => again),
    nextCheckAt: plans.flatMap(({ nextCheckAt }) => nextCheckAt ?? []).sort()[0],
    ids: Object.assign({}, ...plans.map(({ ids }) => ids)) as Plan['ids'],
    heldBack: plans.flatMap(({ heldBack = [] }) => heldBack),
    makes: plans.flatMap(({ makes = [] }) => makes),
  };
}

/** A plan that is nothing but its problem. */
export const blockedBy = ({ facts }: Problem): Plan => ({ problems: [facts] });

/** For a part of a plan whose trouble must not hold up the other parts. */
export async function orBlocked(part: () => Plan | Promise<Plan>): Promise<Plan> {
  const plan = await tried(async () => part());
  return plan instanceof Problem ? blockedBy(plan) : plan;
}

/** The one that status shows. The later ones must not be left for as long as it would be. */
export function firstOf([first, ...later]: [ProblemFacts, ...ProblemFacts[]]): Problem {
  if (first.handling === 'retry') return new Problem(first);
  const polls = [first, ...later].flatMap(({ handling, pollMs }) =>
    handling === 'retry' ? RETRY_BESIDE_OTHERS_MS : (pollMs ?? []),
  );
  return new Problem({ ...first, pollMs: polls.length > 0 ? Math.min(...polls) : undefined });
}

/** In the order in which they run. */
export const inOrder = (steps: Step[] = []): Step[] => [
  ...steps.filter(({ revokes }) => revokes),
  ...steps.filter(({ revokes }) => !revokes),
];

export const event = (type: RunEvent['type'], reason: string, message: string): Findings => ({
  events: [{ type, reason, message }],
});

/** The fields that `wanted` sets and `found` has otherwise. */
export const changesOf = <T extends object>(wanted: Partial<T>, found: T): Change[] =>
  (Object.keys(wanted) as (keyof T & string)[])
    .filter(
      (field) =>
        wanted[field] !== undefined && JSON.stringify(wanted[field]) !== JSON.stringify(found[field]),
    )
    .map((field) => ({ field, from: found[field], to: wanted[field] }));

export function describeChange({ field, from, to }: Change): string {
  if (from === undefined && to === undefined) return field;
  const text = (value: unknown): string => (value === undefined ? 'unset' : JSON.stringify(value));
  return `${field} ${text(from)} → ${text(to)}`;
}

export function summaryOf({ verb, target, summary, changes = [] }: Action): string {
  const head = summary ?? `${verb.charAt(0).toUpperCase()}${verb.slice(1)} ${target}`;
  return changes.length > 0 ? `${head}: ${changes.map(describeChange).join(', ')}` : head;
}
