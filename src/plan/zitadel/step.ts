import type { ProblemFacts } from '../../api/problem.ts';
import type { Draft, Inputs } from '../../api/run.ts';
import type { Ids, StatusPatch } from '../../api/zitadel/schema.ts';
import { condition } from '../conditions.ts';

// What is made in Zitadel by hand wakes nobody.
export const ZITADEL_POLL_MS = 15_000;
const MOST_NAMED = 20;

/** One write. It names fields and IDs; the activity takes the values from the resource. */
export interface Step {
  /** The activity: a verb, then what it acts on. */
  name: string;
  /** How history and `authloom plan` name what it acts on. */
  target: string;
  fields?: string[];
  /** In place of the IDs of the resource's own object. */
  ids?: Ids;
  /** Which one, where there are several: a role, a domain, a key. */
  item?: string;
  /** What the step records before it writes. */
  status?: StatusPatch;
}

/** What a look or a step has found out. */
export interface Facts {
  /** The resource's own object, for the steps that follow. */
  ids?: Ids;
  status?: StatusPatch;
  /** Status that holds only once every step has run. Until then, the old values say what to clean up. */
  afterwards?: StatusPatch;
  conditions?: Draft['conditions'];
  /** The versions of the Secrets that a step wrote, so that its own write does not cause another pass. */
  written?: Inputs;
  /** Why something stays in Zitadel although its resource goes. */
  leftBehind?: string;
}

export interface Plan extends Facts {
  steps: Step[];
  /** For the Ready condition. */
  message?: string;
  /** More is to be done once this much is recorded. */
  again?: boolean;
  /** Why the resource is not ready even once the steps have run. */
  problem?: ProblemFacts;
}

export const step = (name: string, target: string, more: Omit<Step, 'name' | 'target'> = {}): Step => ({
  name,
  target,
  ...more,
});

export const verbOf = ({ name }: Step): string => name.replace(/[A-Z].*/, '');

export function summaryOf(planned: Step): string {
  const verb = verbOf(planned).replace(/^./, (initial) => initial.toUpperCase());
  return `${verb} ${planned.target}${planned.fields ? `: ${planned.fields.join(', ')}` : ''}`;
}

/** The steps in order, and the facts of all. */
export const combine = (...plans: Partial<Plan>[]): Plan =>
  plans.reduce<Plan>(
    (all, next) => ({
      ...all,
      ...next,
      steps: [...all.steps, ...(next.steps ?? [])],
      status: { ...all.status, ...next.status },
      afterwards: { ...all.afterwards, ...next.afterwards },
      conditions: { ...all.conditions, ...next.conditions },
      leftBehind: [all.leftBehind, next.leftBehind].filter(Boolean).join(' ') || undefined,
      problem: all.problem ?? next.problem,
    }),
    { steps: [] },
  );

/** The fields that `wanted` sets and `found` has otherwise. */
export const differing = <T extends object>(wanted: Partial<T>, found: T): string[] =>
  (Object.keys(wanted) as (keyof T & string)[]).filter(
    (field) => wanted[field] !== undefined && JSON.stringify(wanted[field]) !== JSON.stringify(found[field]),
  );

/** One step if any field differs, else none. */
export function update<T extends object>(name: string, target: string, wanted: Partial<T>, found: T): Step[] {
  const fields = differing(wanted, found);
  return fields.length > 0 ? [step(name, target, { fields })] : [];
}

export const distinct = <T>(items: T[] = []): T[] => [...new Set(items)];
export const asSet = (items?: string[]): string[] => distinct(items).sort();

/** For a message, which has to stay short and the same between passes. */
export function someOf(names: string[]): string {
  const all = asSet(names);
  const more = all.length > MOST_NAMED ? ` and ${all.length - MOST_NAMED} more` : '';
  return all.slice(0, MOST_NAMED).join(', ') + more;
}

/** A list in the spec is the exact set. Without one, only what an earlier list held is taken away. */
export function planSet(
  wanted: string[] | undefined,
  found: string[],
  earlier: string[] = [],
): { add: string[]; remove: string[] } {
  return {
    add: distinct(wanted).filter((item) => !found.includes(item)),
    remove: found.filter((item) => (wanted ? !wanted.includes(item) : earlier.includes(item))),
  };
}

/** Says which fields have no effect, while the rest of the spec is applied. */
export const refusing = (...sentences: string[]): Draft['conditions'] => ({
  FieldsRefused: sentences.length > 0 ? condition(true, 'NotApplicable', sentences.join(' ')) : null,
});
