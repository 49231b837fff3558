import { AUTH_STACK } from '../../src/api/authstack/kinds.ts';
import type { AuthStackStatus } from '../../src/api/authstack/status.schema.ts';
import { SUPERSEDED } from '../../src/api/run.ts';
import { presentStack } from '../../src/plan/authstack/present.ts';
import { condition } from '../../src/plan/conditions.ts';
import { attempt } from '../core/failure.ts';
import type { Pass, Served } from '../core/pass.ts';

export type StackPass = Pass<AuthStackStatus>;

export const served: Served = { kind: AUTH_STACK, present: presentStack };

/** Runs a part of the procedure, and tells in a condition of its own how it went. */
export async function reportAs(pass: StackPass, type: string, part: () => Promise<string>): Promise<void> {
  const problem = await attempt(async () =>
    pass.setCondition(type, condition(true, 'Available', await part())),
  );
  if (!problem) return;
  if (problem.reason !== SUPERSEDED)
    pass.setCondition(type, condition(false, problem.reason, problem.message));
  throw problem;
}
