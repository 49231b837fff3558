import { adopts, type Kind } from '../../api/kind.ts';
import type { Plan } from '../../api/plan.ts';
import { wait } from '../../api/problem.ts';
import { describe } from '../../api/resource.ts';
import { LOCKOUT_POLICY, PASSWORD_COMPLEXITY_POLICY } from '../../api/zitadel/kinds.ts';
import type {
  LockoutPolicy,
  Managed,
  PasswordComplexityPolicy,
  StatusPatch,
} from '../../api/zitadel/schema.ts';
import { wasServed } from './binding.ts';
import { planHandOver } from './removal.ts';
import { differences, invalidSpec, step, synced, update } from './steps.ts';
import { compare, foundStays, ownsIt, requireNothingLost, reverted, type Values } from './takeover.ts';

/** A policy that the instance has once and an organization may override. */
export interface PolicyKind {
  kind: Kind;
  noun: string;
  wanted(object: Managed): Values;
  /** The instance's policy as Zitadel starts. */
  preset: Values;
}

const MOST_ATTEMPTS = 2 ** 32 - 1;

function inRange(field: string, value: number, [least, most]: [number, number]): number {
  if (value >= least && value <= most) return value;
  throw invalidSpec(`spec.${field} is ${value}. Set it to a number from ${least} to ${most}.`);
}

export const COMPLEXITY: PolicyKind = {
  kind: PASSWORD_COMPLEXITY_POLICY,
  noun: 'password complexity policy',
  preset: { minLength: 8, hasUppercase: true, hasLowercase: true, hasNumber: true, hasSymbol: true },
  wanted: ({ spec }: PasswordComplexityPolicy) => ({
    minLength: inRange('minLength', spec.minLength, [1, 72]),
    hasUppercase: spec.hasUppercase ?? false,
    hasLowercase: spec.hasLowercase ?? false,
    hasNumber: spec.hasNumber ?? false,
    hasSymbol: spec.hasSymbol ?? false,
  }),
};

export const LOCKOUT: PolicyKind = {
  kind: LOCKOUT_POLICY,
  noun: 'lockout policy',
  preset: { maxPasswordAttempts: 0, maxOtpAttempts: 0 },
  wanted: ({ spec }: LockoutPolicy) => ({
    maxPasswordAttempts: inRange('maxPasswordAttempts', spec.maxPasswordAttempts, [0, MOST_ATTEMPTS]),
    ...(spec.maxOtpAttempts !== undefined && {
      maxOtpAttempts: inRange('maxOtpAttempts', spec.maxOtpAttempts, [0, MOST_ATTEMPTS]),
    }),
  }),
};

const titleOf = ({ noun }: PolicyKind, orgId?: string): string =>
  orgId ? `the ${noun} of organization ${orgId}` : `the default ${noun}`;

/** Whether the resource has taken over the instance's own policy, which is always there. */
export const setsDefault = (object: Managed): boolean => wasServed(object) && !object.status?.orgId;

/** What the older resource has set in the instance's policy is not hand-made, so the younger one may follow it. */
export function overruledBy(object: Managed, winner: Managed, orgId?: string): Plan {
  const message = `${describe(winner, winner.metadata)} is older and sets the same policy. Change or delete one of the two.`;
  const follows = !orgId && !object.status?.orgId && setsDefault(winner);
  return {
    now: { status: follows ? { origin: 'Adopted' } : {} },
    problems: [wait('Conflict', message).facts],
  };
}

export interface SeenPolicy {
  values: Values;
  /** The organization has none of its own. */
  isDefault: boolean;
}

/** How the resource holds the policy once it is written. Throws if that would take away what someone else set. */
function claimOf(rules: PolicyKind, object: Managed, seen: SeenPolicy, orgId?: string): StatusPatch {
  const [{ status = {} }, { values, isDefault }] = [object, seen];
  const [title, wanted] = [titleOf(rules, orgId), rules.wanted(object)];
  if (!orgId) {
    if (!setsDefault(object) && !adopts(object))
      requireNothingLost(object, title, compare(wanted, values, { preset: rules.preset }));
    return { origin: 'Adopted', added: null };
  }
  if (isDefault) return { origin: 'Created', added: null };
  const held = status.orgId === orgId;
  const origin = held ? (status.origin ?? 'Inherited') : 'Adopted';
  const earlier = held ? status.added : [];
  if (origin !== 'Adopted' || adopts(object) || !earlier) return { origin, added: null };
  const { added, ...difference } = compare(wanted, values, { added: earlier });
  requireNothingLost(object, title, difference);
  return { origin, added };
}

/** Without an organization, the policy is the instance's. */
export function planPolicy(rules: PolicyKind, object: Managed, seen: SeenPolicy, orgId?: string): Plan {
  const [{ kind }, title, wanted] = [rules.kind, titleOf(rules, orgId), rules.wanted(object)];
  const status = claimOf(rules, object, seen, orgId);
  const add = {
    ...step('create', `add${kind}`, title, { status }),
    changes: differences(wanted, seen.values),
  };
  return {
    ids: { orgId },
    steps: orgId && seen.isDefault ? [add] : update(`update${kind}`, title, wanted, seen.values, { status }),
    afterwards: { status: { ...status, orgId: orgId ?? null } },
    ready: synced(`Zitadel has ${title} as the spec asks.`),
  };
}

/** An organization's policy that another resource is waiting for passes to it with no gap. */
export function planPolicyRelease(
  rules: PolicyKind,
  object: Managed,
  successor?: Managed,
  seen?: SeenPolicy,
): Plan {
  const { orgId, origin, added } = object.status ?? {};
  const [{ kind }, title, args] = [rules.kind, titleOf(rules, orgId), { ids: { orgId } }];
  if (successor) return successor.status?.orgId ? {} : planHandOver(rules.kind, title, successor);
  if (ownsIt(object, origin)) return { steps: [step('delete', `reset${kind}`, title, args)] };
  if (!seen || seen.isDefault) return {};
  const steps = update(`revert${kind}`, title, reverted(seen.values, added), seen.values, args);
  return { steps, afterwards: foundStays(title) };
}
