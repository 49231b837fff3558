import type { NatsSteps } from '../../api/nats/steps.ts';
import type { Step, System, Verb } from '../../api/plan.ts';
import { Problem } from '../../api/problem.ts';

type Details<Args> = undefined extends Args ? [Partial<Step>?] : [Partial<Step> & { args: Args }];

const stepIn =
  (system: System) =>
  <Name extends keyof NatsSteps>(
    activity: Name,
    verb: Verb,
    target: string,
    ...[details]: Details<NatsSteps[Name]>
  ): Step => ({ activity, verb, system, target, ...details });

export const inNats = stepIn('NATS');
export const inKubernetes = stepIn('Kubernetes');

function asValue(error: unknown): Problem {
  if (error instanceof Problem) return error;
  throw error;
}

/** Gives a Problem as a value, for work that can go on without this part. */
export function tried<T>(work: () => Promise<T>): Promise<T | Problem>;
export function tried<T>(work: () => T): T | Problem;
export function tried(work: () => unknown): unknown {
  try {
    const result = work();
    return result instanceof Promise ? result.catch(asValue) : result;
  } catch (error) {
    return asValue(error);
  }
}

export const unlessProblem = <T>(value: T | Problem): T | undefined =>
  value instanceof Problem ? undefined : value;

export function required<T>(value: T | Problem): T {
  if (value instanceof Problem) throw value;
  return value;
}

export const problemsAmong = (...values: unknown[]): Problem[] =>
  values.filter((one) => one instanceof Problem);

/** For a plan's `problems`. */
export const factsOf = (...values: unknown[]): Problem['facts'][] =>
  problemsAmong(...values).map(({ facts }) => facts);
