import type { Condition } from '../api/resource.ts';
import type { Draft } from '../api/run.ts';

const MESSAGE_LIMIT = 4000;

/** Other writers' conditions stay, and a transition time moves only with its status. */
export function mergeConditions(
  current: Condition[],
  changes: Draft['conditions'],
  { generation, now }: { generation: number; now: string },
): Condition[] {
  const merged = new Map(current.map((entry) => [entry.type, entry]));
  for (const [type, change] of Object.entries(changes)) {
    const before = merged.get(type);
    if (change === null) merged.delete(type);
    else {
      merged.set(type, {
        type,
        ...change,
        message: (change.message ?? '').slice(0, MESSAGE_LIMIT),
        observedGeneration: generation,
        lastTransitionTime: (before?.status === change.status && before.lastTransitionTime) || now,
      });
    }
  }
  return [...merged.values()];
}

export const isMap = (value: unknown): value is Record<string, unknown> =>
  typeof value === 'object' && value !== null && !Array.isArray(value);

/** The JSON merge patch that turns `before` into exactly `after`, or undefined if they are the same. */
export function mergePatch(before: unknown, after: unknown): unknown {
  if (Array.isArray(before) && Array.isArray(after)) {
    const same =
      before.length === after.length && after.every((item, at) => mergePatch(before[at], item) === undefined);
    return same ? undefined : after;
  }
  if (!isMap(before) || !isMap(after))
    return (before ?? null) === (after ?? null) ? undefined : (after ?? null);

  const changes = Object.keys({ ...before, ...after })
    .map((key) => [key, mergePatch(before[key], after[key])])
    .filter(([, change]) => change !== undefined);
  return changes.length > 0 ? Object.fromEntries(changes) : undefined;
}
