import { adopts, type Kind } from '../../api/kind.ts';
import { wait } from '../../api/problem.ts';
import { describe } from '../../api/resource.ts';
import type { Managed, StatusPatch } from '../../api/zitadel/schema.ts';
import { wasServed } from './binding.ts';
import type { Plan } from './step.ts';
import { compare, requireNothingLost, type Values } from './takeover.ts';

/** Whether the resource has taken over the instance's own policy, which is always there. */
export const setsDefault = (object: Managed): boolean => wasServed(object) && !object.status?.orgId;

/** What the older resource has set in the instance's policy is not hand-made, so the younger one may follow it. */
export function overruledBy(kind: Kind, object: Managed, winner: Managed, orgId?: string): Plan {
  const message = `${describe(kind, winner.metadata)} is older and sets the same policy. Change or delete one of the two.`;
  const follows = !orgId && !object.status?.orgId && setsDefault(winner);
  return {
    steps: [],
    status: follows ? { origin: 'Adopted' } : {},
    problem: wait('Conflict', message).facts,
  };
}

export interface SeenPolicy<V> {
  values: V;
  /** The organization has none of its own. */
  isDefault: boolean;
}

/** How the resource holds the policy once it is written. Throws if that would take away what someone else set. */
export function claimPolicy(
  object: Managed,
  { title, orgId, wanted, preset }: { title: string; orgId?: string; wanted: Values; preset: Values },
  { values, isDefault }: SeenPolicy<Values>,
): Pick<StatusPatch, 'origin' | 'added'> {
  const { status = {} } = object;
  if (!orgId) {
    if (!setsDefault(object) && !adopts(object))
      requireNothingLost(title, compare(wanted, values, { preset }).losses);
    return { origin: 'Adopted', added: null };
  }
  if (isDefault) return { origin: 'Created', added: null };
  const held = status.orgId === orgId;
  const origin = held ? (status.origin ?? 'Inherited') : 'Adopted';
  const earlier = held ? status.added : [];
  if (origin !== 'Adopted' || adopts(object) || !earlier) return { origin, added: null };
  const { losses, added } = compare(wanted, values, { added: earlier });
  requireNothingLost(title, losses);
  return { origin, added };
}
