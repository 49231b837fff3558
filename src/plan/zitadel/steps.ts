// What the planners of all thirteen kinds build their steps from.
import type { Change, Findings, Progress, Step, Verb } from '../../api/plan.ts';
import { stall, type Problem } from '../../api/problem.ts';
import type { StatusPatch } from '../../api/zitadel/schema.ts';
import type { StepArgs, StepName, ZitadelStep } from '../../api/zitadel/steps.ts';
import { condition } from '../conditions.ts';
import { changesOf } from '../plan.ts';

export const invalidSpec = (message: string): Problem => stall('InvalidSpec', message);

export function step(verb: Verb, activity: StepName, target: string, args?: StepArgs): ZitadelStep {
  return { verb, system: 'Zitadel', activity, target, args };
}

export function clusterStep(...same: Parameters<typeof step>): ZitadelStep {
  return { ...step(...same), system: 'Kubernetes' };
}

export const revoking = (planned: Step): Step => ({ ...planned, revokes: true });

/** The spec's names for Zitadel's settings, and for their values by Zitadel's numbers. */
const IN_SPEC: Record<string, { field?: string; values?: string[] }> = {
  projectRoleAssertion: { field: 'assertRolesOnAuth' },
  authorizationRequired: { field: 'checkAuthorizationOnAuth' },
  projectAccessRequired: { field: 'checkAuthorizationOnAuth' },
  isCreationAllowed: { field: 'autoCreation' },
  isAutoCreation: { field: 'autoCreation' },
  isAutoUpdate: { field: 'autoUpdate' },
  appType: { field: 'type', values: ['confidential', 'public', 'native'] },
  authMethodType: { field: 'authMethod', values: ['basic', 'post', 'none', 'private_key_jwt'] },
  accessTokenType: { values: ['bearer', 'jwt'] },
  passwordlessType: { values: ['not_allowed', 'allowed'] },
  binding: { values: ['unspecified', 'post', 'redirect', 'artifact'] },
};

export function inSpecWords({ field: own, from, to }: Change): Change {
  const { field = own, values = [] } = IN_SPEC[own] ?? {};
  const word = (value: unknown): unknown => (typeof value === 'number' ? (values[value] ?? value) : value);
  return { field, from: word(from), to: word(to) };
}

export function differences<T extends object>(wanted: Partial<T>, found: T): Change[] {
  const changes = changesOf(wanted, found).map(inSpecWords);
  return [...new Map(changes.map((change) => [change.field, change])).values()];
}

/** One step if any field differs, else none. */
export function update<T extends object>(
  activity: StepName,
  target: string,
  wanted: Partial<T>,
  found: T,
  args?: StepArgs,
): ZitadelStep[] {
  const changes = differences(wanted, found);
  return changes.length > 0 ? [{ ...step('update', activity, target, args), changes }] : [];
}

export const distinct = <T>(items: T[] = []): T[] => [...new Set(items)];
export const asSet = (items?: string[]): string[] => distinct(items).sort();

export function repeatedIn(items: string[]): string | undefined {
  return items.toSorted().find((item, at, sorted) => item === sorted[at + 1]);
}

/** A list in the spec is the exact set. Without one, only what an earlier list held is taken away. */
export function planSet(
  wanted: string[] | undefined,
  found: string[],
  earlier: string[] = [],
): { add: string[]; remove: string[] } {
  const [has, listed] = [new Set(found), new Set(wanted ?? earlier)];
  return {
    add: distinct(wanted).filter((item) => !has.has(item)),
    remove: found.filter((item) => (wanted ? !listed.has(item) : listed.has(item))),
  };
}

/** For the status, ahead of the steps: a later one may fail, and the list may then be taken out of the spec. */
export const withAdded = (earlier: string[] = [], add: string[]): string[] | undefined =>
  add.length > 0 ? asSet([...earlier, ...add]) : undefined;

export const without = (fields: string[]): StatusPatch =>
  Object.fromEntries(fields.map((field) => [field, null]));

export const synced = (message: string): Progress => ({ reason: 'Synced', message });

/** Says which fields have no effect, while the rest of the spec is applied. */
export const refusing = (sentences: string[]): Findings => ({
  conditions: {
    FieldsRefused: sentences.length > 0 ? condition(true, 'NotApplicable', sentences.join(' ')) : null,
  },
});
