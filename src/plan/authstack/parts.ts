// How the parts of a stack's plan go together. A part gives a plan, or throws the Problem that is all of its plan.
import type { StackSteps as Steps } from '../../api/authstack/steps.ts';
import type { Action, Plan, Step, Verb } from '../../api/plan.ts';
import { Problem, tried, type ProblemFacts } from '../../api/problem.ts';
import { condition } from '../conditions.ts';
import { blockedBy, combine } from '../plan.ts';
import { polled } from './access.ts';
import type { Observation } from './observation.ts';

type Part = (() => Plan | undefined) | (() => void) | Plan | false | undefined;
type Combined = ReturnType<typeof combine>;

/** A plan of one step, by default in Kubernetes. */
export const step = <Name extends keyof Steps>(
  activity: Name,
  verb: Verb,
  target: string,
  fields: Partial<Step<Name, Steps[Name]>> & (undefined extends Steps[Name] ? unknown : { args: unknown }),
): Plan => ({ steps: [{ activity, verb, system: 'Kubernetes', target, ...fields }] });

function planOf(part: Part): Plan {
  const plan = typeof part === 'function' ? tried<unknown>(part) : part;
  return plan instanceof Problem ? blockedBy(plan) : plan || {};
}

/** None holds up another. */
export const together = (...parts: Part[]): Combined => combine(...parts.map(planOf));

export const isOpen = ({ steps = [], problems = [] }: Plan): boolean => steps.length + problems.length > 0;

export const isDue = (item: Step | ProblemFacts): boolean => !('later' in item);

/** What cannot begin yet: `authloom plan` shows its steps and its refusals, and nothing else of it counts. */
export function later(...parts: Part[]): Plan {
  const { steps, problems, heldBack, makes } = together(...parts);
  const marked = <T>(items: T[]): T[] => items.map((item) => ({ ...item, later: true }));
  return { steps: marked(steps), problems: marked(problems), heldBack, makes };
}

/** Each waits until the one before it has nothing left to do or to wait for. */
export function inTurn(...parts: Part[]): Combined {
  const plans = parts.map(planOf);
  const due = plans.findIndex(isOpen) + 1 || plans.length;
  return combine(...plans.slice(0, due), later(...plans.slice(due)));
}

/** A step that fails holds up the later steps of this part, and no others. */
export function asPart(part: string, ...parts: Part[]): Plan {
  const plan = inTurn(...parts);
  return { ...plan, steps: plan.steps.map((one) => ({ ...one, part })) };
}

/** What this part waits for will come by itself, so `authloom plan` does not take it for an error. */
export function expected(part: Part): Plan {
  const plan = together(part);
  return combine(plan, { makes: plan.problems.flatMap(({ awaits }) => awaits ?? []) });
}

/** Tells in a condition of its own what a part waits for. */
export function toldIn(seen: Observation, type: string, plan: Plan): Plan {
  const problem = plan.problems?.find(isDue);
  const told = problem && { [type]: condition(false, problem.reason, seen.scrub(problem.message)) };
  return combine(plan, { now: { conditions: told } });
}

export const actionsOf = ({ job, activity, verb, system, target, changes }: Step): Action[] =>
  job ?? [{ activity, verb, system, target, changes } as Action];

/** The steps of `plan` as one job, which asks for that plan itself and waits where it must. */
export function asJob(job: Plan, { steps = [], problems, heldBack, makes }: Plan): Plan {
  const actions = new Map(steps.flatMap(actionsOf).map((one) => [`${one.verb} ${one.target}`, one]));
  const listed = job.steps?.map((one) => ({ ...one, job: [...actions.values()] }));
  return combine({ steps: listed }, later({ problems, heldBack, makes }));
}

/** The plan as the core takes it. Every step is verified by another look, which also finds what has become due. */
export function finished(seen: Observation, part: Part): Plan {
  const { steps, problems, heldBack = [], ...plan } = together(part);
  const refusals = problems
    .filter((problem) => !isDue(problem) && !plan.makes?.includes(problem.awaits ?? ''))
    .map((problem) => ({ ...problem, pollMs: undefined }));
  return {
    ...plan,
    steps: steps.filter(isDue),
    problems: [...problems.filter(isDue).map((one) => (seen.remote ? polled(one) : one)), ...refusals],
    heldBack: [...heldBack, ...steps.filter((one) => !isDue(one)).flatMap(actionsOf)],
    again: true,
  };
}
