import type { Kind } from '../../api/kind.ts';
import { stall } from '../../api/problem.ts';
import { LOCKOUT_POLICY, PASSWORD_COMPLEXITY_POLICY } from '../../api/zitadel/kinds.ts';
import type { LockoutPolicy, Managed, PasswordComplexityPolicy } from '../../api/zitadel/schema.ts';
import type { Values } from './takeover.ts';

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
  throw stall('InvalidSpec', `spec.${field} is ${value}. Set it to a number from ${least} to ${most}.`);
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
