import {
  ApplicationFailure,
  CancellationScope,
  isCancellation,
  startChild,
  workflowInfo,
} from '@temporalio/workflow';
import type { Kind } from '../../src/api/kind.ts';
import type { StepResult } from '../../src/api/plan.ts';
import { Problem, retry } from '../../src/api/problem.ts';
import { SUPERSEDED, superseded, type Draft, type Inputs, type Subject } from '../../src/api/run.ts';
import { detailsOf, problemOf, type FailureDetails } from './failure.ts';
import { onHoldUp, tellRun } from './hold-ups.ts';
import { Pass, outcomeOf, showState } from './pass.ts';
import { currentInputs, resetInputs, summarise, useModule } from './steps.ts';
import {
  clearWakeup,
  forwardWakeups,
  historyIsLong,
  listenForWakeups,
  lookAgain,
  waitOut,
  wakeupPending,
} from './wakeups.ts';

/** A pass, on its way from a run to its job or back. */
export interface Handover {
  subject: Subject;
  draft: Draft;
  inputs: Inputs;
}

export interface JobResult<Value = void> extends Handover {
  /** Absent from a job that ended because its object changed. */
  done?: { value: Value };
}

const handOver = ({ subject, draft }: Pass): Handover => ({ subject, draft, inputs: currentInputs() });

function takeBack(pass: Pass, { subject, draft, inputs }: Partial<Handover>): void {
  if (!subject || !draft) return;
  pass.subject = subject;
  pass.draft = draft;
  resetInputs(inputs);
}

/** Runs a procedure of several steps as the child `<run ID>/<job>`, which carries on this pass. */
export async function runJob(
  pass: Pass,
  summary: string,
  workflow: string,
  args: unknown[],
): Promise<StepResult | undefined> {
  const { workflowId, parent, typedSearchAttributes } = workflowInfo();
  showState('Reconciling', summary);
  onHoldUp((message, state = 'Reconciling') => {
    showState(state, message ?? summary);
    tellRun(message, state);
  });
  try {
    const child = await startChild<(...all: unknown[]) => Promise<JobResult<StepResult | undefined>>>(
      workflow,
      {
        workflowId: `${parent?.workflowId ?? workflowId}/${workflow}`,
        args: [handOver(pass), ...args],
        staticSummary: summarise(summary),
        typedSearchAttributes,
      },
    );
    // A job that has just ended refuses the signal, which this run still has.
    forwardWakeups(() => void child.signal(lookAgain).catch(() => undefined));
    if (wakeupPending()) await child.signal(lookAgain).catch(() => undefined);
    const result = await child.result();
    takeBack(pass, result);
    if (!result.done) throw superseded();
    return result.done.value;
  } catch (error) {
    takeBack(pass, detailsOf<FailureDetails & Handover>(error));
    if (isCancellation(error) && !CancellationScope.current().consideredCancelled) {
      throw retry(
        'JobCancelled',
        `The job ${workflow} was cancelled, and will start again. To stop work, pause the object.`,
      );
    }
    throw problemOf(error);
  } finally {
    forwardWakeups(undefined);
  }
}

export interface Job<Value> {
  kind: Kind;
  procedure(pass: Pass): Promise<Value>;
  /**
   * Wait in the job and run the procedure again, so that one history tells the whole story.
   * The object's run does nothing else meanwhile. By default a wait ends the job, and the run waits.
   * A number is how many milliseconds it stays open before that.
   */
  staysOpen?: boolean | number;
}

/** The body of a job's workflow. */
export async function job<Value = void>(start: Handover, definition: Job<Value>): Promise<JobResult<Value>> {
  const pass = new Pass(definition.kind, start.subject, start.draft);
  useModule(definition.kind.module);
  listenForWakeups();
  try {
    const value = await carryOut(definition, pass, start.inputs);
    showState('Ready', 'Done.');
    return { ...handOver(pass), done: { value } };
  } catch (error) {
    const { reason, message, ...facts } = problemOf(error).facts;
    if (reason === SUPERSEDED) return handOver(pass);
    const failure = ApplicationFailure.nonRetryable(message, reason, { ...facts, ...handOver(pass) });
    failure.stack = '';
    throw failure;
  }
}

async function carryOut<Value>(definition: Job<Value>, pass: Pass, inherited: Inputs): Promise<Value> {
  const { staysOpen = false } = definition;
  const closesAt = Date.now() + (staysOpen === true ? Infinity : Number(staysOpen));
  // A job that is only a part of the pass keeps what the rest has read.
  const kept = staysOpen === true ? {} : inherited;
  for (resetInputs(inherited); ; resetInputs(kept)) {
    clearWakeup();
    try {
      return await definition.procedure(pass);
    } catch (error) {
      const leftMs = closesAt - Date.now();
      if (leftMs <= 0 || !(error instanceof Problem) || error.handling !== 'wait') throw error;
      await pass.publish(outcomeOf(error));
      tellRun(error.message, 'Waiting');
      const pollMs = Math.min(error.pollMs ?? Infinity, leftMs);
      await waitOut(pollMs < Infinity ? new Problem({ ...error.facts, pollMs }) : error, 0);
      tellRun();
      if (historyIsLong()) throw superseded();
      await pass.stopIfChanged();
    }
  }
}
