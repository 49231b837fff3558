import { stall } from '../../api/problem.ts';
import type { LockoutPolicy, PasswordComplexityPolicy } from '../../api/zitadel/schema.ts';

export type Complexity = {
  minLength: number;
  hasUppercase: boolean;
  hasLowercase: boolean;
  hasNumber: boolean;
  hasSymbol: boolean;
};

export type Lockout = {
  maxPasswordAttempts: number;
  maxOtpAttempts: number;
};

const MOST_ATTEMPTS = 2 ** 32 - 1;

export function inRange(field: string, value: number, [least, most]: [number, number]): number {
  if (value >= least && value <= most) return value;
  throw stall('InvalidSpec', `spec.${field} is ${value}. Set it to a number from ${least} to ${most}.`);
}

export const complexitySettings = ({ spec }: PasswordComplexityPolicy): Complexity => ({
  minLength: inRange('minLength', spec.minLength, [1, 72]),
  hasUppercase: spec.hasUppercase ?? false,
  hasLowercase: spec.hasLowercase ?? false,
  hasNumber: spec.hasNumber ?? false,
  hasSymbol: spec.hasSymbol ?? false,
});

export const lockoutSettings = ({ spec }: LockoutPolicy): Partial<Lockout> => ({
  maxPasswordAttempts: inRange('maxPasswordAttempts', spec.maxPasswordAttempts, [0, MOST_ATTEMPTS]),
  ...(spec.maxOtpAttempts !== undefined && {
    maxOtpAttempts: inRange('maxOtpAttempts', spec.maxOtpAttempts, [0, MOST_ATTEMPTS]),
  }),
});
