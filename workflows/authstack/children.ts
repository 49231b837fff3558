import type { StagePlan } from '../../activities/authstack/children.ts';
import type { StackEffects, StackReads } from '../../activities/authstack/index.ts';
import { Problem } from '../../src/api/problem.ts';
import { describe } from '../../src/api/resource.ts';
import { activityOf, type ChildStep, type Stage } from '../../src/plan/authstack/stages.ts';
import { converge } from '../core/old-converge.ts';
import { effects, reads } from '../core/steps.ts';
import type { StackPass } from './served.ts';

const { observeChildren, observeChildrenToRemove } = reads<StackReads>();
const write = effects<StackEffects>();

const VERBS = { create: 'Create', update: 'Update', delete: 'Delete' };
const NAMES: Record<Stage, string> = {
  namespace: 'the install namespace',
  generator: 'the generated secrets',
  inputs: 'the input Secrets',
  database: 'the database',
  push: "the PAT's PushSecret",
  provider: 'the ProviderConfig',
  observer: 'the observer',
  smtp: 'the SMTP objects',
};

async function carryOut(pass: StackPass, observe: () => Promise<StagePlan>): Promise<Problem | undefined> {
  const { unready } = await converge({
    observe,
    plan: ({ steps }) => steps,
    run: (step: ChildStep) =>
      write[activityOf(step)](`${VERBS[step.action]} ${describe(step, step)}`, pass.ref, step),
  });
  return unready && new Problem(unready);
}

export const lookAt = (pass: StackPass, stage: Stage): Promise<StagePlan> =>
  observeChildren(`Look at ${NAMES[stage]}`, pass.ref, stage);

/** Writes a stage's children, and gives what they are still waited for. */
export const declare = (pass: StackPass, stage: Stage): Promise<Problem | undefined> =>
  carryOut(pass, () => lookAt(pass, stage));

/** Writes a stage's children, and waits for them. */
export async function provide(pass: StackPass, stage: Stage): Promise<void> {
  const unready = await declare(pass, stage);
  if (unready) throw unready;
}

/** Deletes a stage's children. If `patient`, it gives the one that the others wait for. */
export const retire = (
  pass: StackPass,
  stage: Stage,
  { patient = false } = {},
): Promise<Problem | undefined> =>
  carryOut(pass, () =>
    observeChildrenToRemove(`See what is left of ${NAMES[stage]}`, pass.ref, stage, patient),
  );
