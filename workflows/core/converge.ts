import type { ObserveReads, Observed } from '../../activities/core/observe.ts';
import type { Ref } from '../../src/api/kind.ts';
import type { Ids, Purpose, Step, StepContext, StepResult } from '../../src/api/plan.ts';
import type { Problem, ProblemFacts } from '../../src/api/problem.ts';
import { typeOf } from '../../src/api/resource.ts';
import { INTERRUPTED, SUPERSEDED } from '../../src/api/run.ts';
import { condition } from '../../src/plan/conditions.ts';
import { firstOf, summaryOf } from '../../src/plan/plan.ts';
import { notConverging, timesRun } from '../../src/plan/repeats.ts';
import { attempt, problemOf } from './failure.ts';
import { showingProgress } from './hold-ups.ts';
import { runJob } from './job.ts';
import type { Pass } from './pass.ts';
import { asUndo, currentInputs, effects, helmEffects, reads, resetInputs, type Steps } from './steps.ts';

type AnyEffects = Record<
  string,
  (ref: Ref, args: unknown, context: StepContext) => Promise<StepResult | undefined>
>;

/** One that a condition tells has no problem. */
type Failures = { part?: string; problem?: ProblemFacts }[];

const MOST_ROUNDS = 30;

const { observe } = reads<ObserveReads>();
const ordinary = effects<AnyEffects>();
const urgently = effects<AnyEffects>({ priority: { priorityKey: 1 } });
const helm = helmEffects<AnyEffects>();

const SUMMARIES: Record<Purpose, string> = {
  apply: 'Compare the spec with what exists',
  remove: 'See what is ours to remove',
  orphan: 'See what it takes to let go',
  revoke: 'See whether any access must end',
};

function start(pass: Pass, step: Step, ids: Ids): Promise<StepResult | undefined> {
  const { activity, args, changes, revokes } = step;
  if (step.job) return runJob(pass, summaryOf(step), activity, [args, ids]);
  const pool = step.system === 'Helm' ? helm : revokes ? urgently : ordinary;
  const run = pool[activity] as Steps<AnyEffects>[string];
  return run(summaryOf(step), revokes ? { ...pass.ref, anyGeneration: true } : pass.ref, args, {
    ids,
    changes,
  });
}

async function runStep(pass: Pass, step: Step, ids: Ids): Promise<StepResult | undefined> {
  const run = (): Promise<StepResult | undefined> =>
    step.undo ? asUndo(() => start(pass, step, ids)) : start(pass, step, ids);
  pass.note(step.before);
  if (step.before && !step.progress) await pass.save('Record what the next step is about to do');
  const result = await (step.progress ? showingProgress(pass, step.progress, run) : run());
  pass.note(step.afterwards, result?.now);
  if (result?.written) resetInputs({ ...currentInputs(), ...result.written });
  pass.done.push(step);
  return result;
}

/** Runs a plan's steps, but none of a part that has failed. Adds what fails to `failures`, by part. */
async function carryOut(pass: Pass, plan: Observed, failures: Failures): Promise<void> {
  const afterwards = [plan.afterwards];
  let ids = plan.ids ?? {};
  for (const step of plan.steps ?? []) {
    const isHeldUp = ({ part, problem }: Failures[number]): boolean =>
      part === step.part || problem?.reason === SUPERSEDED;
    if (!step.revokes && failures.some(isHeldUp)) continue;
    const problem = await attempt(async () => {
      const result = await runStep(pass, step, ids);
      ids = { ...ids, ...result?.ids };
      afterwards.push(result?.afterwards);
    });
    if (!problem) continue;
    const told = problem.reason !== SUPERSEDED && step.failureCondition;
    if (told)
      pass.note(
        { conditions: { [told]: condition(false, problem.reason, problem.message) } },
        step.onFailure,
      );
    failures.push({ part: step.part, problem: told ? undefined : problem.facts });
  }
  if (failures.length === 0) pass.note(...afterwards);
}

/** A plan that ran out of time had none left to look for access that must end. */
async function revokeAfter(pass: Pass, purpose: string, problem: Problem): Promise<never> {
  if (problem.reason === INTERRUPTED && purpose === 'apply') await attempt(() => converge(pass, 'revoke'));
  throw problem;
}

/**
 * Asks the kind's planner, runs the steps, and asks again if they revealed something. Then it throws the first failure or
 * problem, if there is one. A job may name a plan of its own.
 */
export async function converge(
  pass: Pass,
  purpose: string,
  summary = SUMMARIES[purpose as Purpose],
): Promise<void> {
  const failures: Failures = [];
  let earlier = currentInputs();
  for (let round = 0; round < MOST_ROUNDS; round++) {
    // Only the last round's reads count, so that the steps' own writes cause no further pass.
    resetInputs(earlier);
    const plan = await observe(summary, typeOf(pass.kind), pass.ref, purpose).catch((error: unknown) =>
      revokeAfter(pass, purpose, problemOf(error)),
    );
    const { key = '', steps = [], problems = [] } = plan;
    pass.note(plan.now);
    pass.ready = plan.ready ?? pass.ready;

    const urgent = steps.some(({ revokes }) => revokes);
    const times = key ? timesRun(pass.subject.repeated, key, Date.now(), { urgent }) : 0;
    const [draft, done, failed] = [JSON.stringify(pass.draft), pass.done.length, failures.length];
    await carryOut(pass, plan, failures);
    if (key && failures.length === 0)
      pass.subject.repeated = { steps: key, times: times + 1, at: Date.now() };
    if (failures.length > failed) earlier = currentInputs();

    const all = [...failures.flatMap(({ problem }) => problem ?? []), ...problems];
    const restart = all.find(({ reason }) => reason === SUPERSEDED);
    if (restart || !plan.again || pass.done.length === done) {
      const [first, ...later] = restart ? [restart] : all;
      if (first) throw firstOf([first, ...later]);
      return;
    }
    // The next round plans by the record of rotations, and its steps write that themselves.
    if (JSON.stringify(pass.draft) !== draft || pass.draft.status.credentials)
      await pass.save('Record what the steps have done');
  }
  throw notConverging();
}
