import type { Action, Change, Findings } from '../../api/plan.ts';
import { Problem } from '../../api/problem.ts';
import type { Managed, Status } from '../../api/zitadel/schema.ts';
import { ZITADEL_POLL_MS } from '../../api/zitadel/waits.ts';
import { adoption, leftBehind, owns, takeoverRefusal } from '../ownership.ts';
import { someOf } from '../plan.ts';
import { asSet, differences, inSpecWords } from './steps.ts';

type Value = string | number | boolean | string[] | undefined;
/** An object's settings. A list counts item by item, and a wanted value that is undefined is left alone. */
export type Values = Record<string, Value>;

export interface Difference {
  /** What the spec would take away that the resource did not add, in words. */
  losses: string[];
  /** What the resource has added once the spec holds, as `status.added` keeps it. */
  added: string[];
  changes: Change[];
}

export const entry = (field: string, item: string): string => `${field}/${item}`;
export const itemsOf = (value: Value): string[] => (Array.isArray(value) ? value : []);

/** `preset` has the values that Zitadel starts with. Like what is off or empty, they are nobody's. */
export function compare(
  wanted: Values,
  seen: Values,
  { added = [], preset = {} }: { added?: string[]; preset?: Values } = {},
): Difference {
  const ours = new Set(added);
  const losses: string[] = [];
  for (const [field, to] of Object.entries(wanted)) {
    const from = seen[field];
    if (to === undefined || to === from) continue;
    if (Array.isArray(to)) {
      const [before, after] = [new Set(itemsOf(from)), new Set(to)];
      const isTheirs = (item: string): boolean =>
        !ours.has(entry(field, item)) && !itemsOf(preset[field]).includes(item);
      const lost = [...before].filter((item) => !after.has(item) && isTheirs(item));
      if (lost.length > 0) losses.push(`${field} would lose ${someOf(lost.sort())}`);
      for (const item of to.filter((one) => !before.has(one))) ours.add(entry(field, item));
    } else if (ours.has(field) || from === (preset[field] ?? (typeof to === 'string' ? '' : false))) {
      ours.add(field);
    } else {
      const told = inSpecWords({ field, from, to: to === '' ? 'nothing' : to });
      losses.push(`${told.field} would go from ${told.from} to ${told.to}`);
    }
  }
  return { losses: asSet(losses), added: asSet([...ours]), changes: differences(wanted, seen) };
}

/** Of `added`, what the wanted values still hold. Someone who puts the rest back by hand owns it. */
export function stillAdded(wanted: Values, added: string[]): string[] {
  const held = new Set(
    Object.entries(wanted).flatMap(([field, value]) =>
      Array.isArray(value) ? value.map((item) => entry(field, item)) : value ? [field] : [],
    ),
  );
  return added.filter((name) => held.has(name));
}

/** The settings that change when what the resource added is taken away. */
export function reverted(seen: Values, added: string[] = []): Values {
  const ours = new Set(added);
  const changes = Object.entries(seen).flatMap(([field, value]): [string, Value][] => {
    if (!Array.isArray(value))
      return value && ours.has(field) ? [[field, typeof value === 'string' ? '' : false]] : [];
    const kept = value.filter((item) => !ours.has(entry(field, item)));
    return kept.length < value.length ? [[field, kept]] : [];
  });
  return Object.fromEntries(changes);
}

/** Whether the resource may change and delete its object at will. */
export const ownsIt = (object: Managed, origin: Status['origin']): boolean =>
  owns(object, { made: origin !== 'Adopted' });

/** It carries what adopting would change, for `authloom plan`. */
export class TakeoverRefused extends Problem {
  constructor(
    refusal: Problem,
    readonly heldBack: Action,
  ) {
    super(refusal.facts);
  }
}

export function requireNothingLost(
  object: Managed,
  title: string,
  { losses, changes }: Omit<Difference, 'added'>,
): void {
  if (losses.length === 0) return;
  const refusal = takeoverRefusal(object, title, losses, ZITADEL_POLL_MS);
  throw new TakeoverRefused(refusal, adoption('Zitadel', title, changes));
}

export const foundStays = (title: string): Findings =>
  leftBehind(
    `Zitadel keeps ${title}, which this resource found and did not make. Delete it there if nobody needs it.`,
  );
