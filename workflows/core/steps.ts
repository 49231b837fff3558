import {
  ActivityCancellationType,
  proxySinks,
  scheduleActivity,
  scheduleLocalActivity,
  workflowInfo,
  type ActivityOptions,
} from '@temporalio/workflow';
import { helmQueueOf, isUndo, type Inputs, type MetricSinks } from '../../src/api/run.ts';
import { detailsOf, problemOf } from './failure.ts';

/** Activities as a workflow calls them: first comes the summary that history shows for the step. */
export type Steps<Activities> = {
  [Name in keyof Activities]: Activities[Name] extends (...args: infer Args) => infer Result
    ? (summary: string, ...args: Args) => Result
    : never;
};

/** Shortened to what the server accepts: 400 bytes once encoded. */
export function summarise(text: string): string {
  const characters = [...text].slice(0, 200);
  while (encodeURI(JSON.stringify(characters.join(''))).replace(/%../g, '_').length > 300) characters.pop();
  return characters.join('');
}

// Module state belongs to one workflow run, which makes one pass at a time.
let inputsOfPass: Inputs = {};

export const currentInputs = (): Inputs => inputsOfPass;
export function resetInputs(inputs: Inputs = {}): void {
  inputsOfPass = { ...inputs };
}
/** The first version read counts: a decision may rest on it. */
export function addInputs(inputs: Inputs = {}): void {
  inputsOfPass = { ...inputsOfPass, ...inputs, ...inputsOfPass };
}

const { metrics } = proxySinks<MetricSinks>();

function steps<Activities>(
  run: (name: string, summary: string, args: unknown[]) => Promise<unknown>,
): Steps<Activities> {
  const get =
    (_target: object, name: string) =>
    async (summary: string, ...args: unknown[]): Promise<unknown> => {
      try {
        const result = await run(name, summarise(summary), args);
        if (isUndo(summary)) metrics.countUndo('done');
        return result;
      } catch (error) {
        if (isUndo(summary)) metrics.countUndo('failed');
        addInputs(detailsOf(error).inputs);
        throw problemOf(error);
      }
    };
  return new Proxy({}, { get }) as Steps<Activities>;
}

/** Local activities. Whatever they read from the cluster becomes an input of the pass. They throw Problems. */
export function reads<Activities>(): Steps<Activities> {
  return steps(async (name, summary, args) => {
    const { value, inputs } = await scheduleLocalActivity<{ value: unknown; inputs: Inputs }>(name, args, {
      summary,
      startToCloseTimeout: '45 seconds',
      retry: { initialInterval: '200 milliseconds', maximumAttempts: 2 },
    });
    addInputs(inputs);
    return value;
  });
}

function effect(name: string, args: unknown[], options: ActivityOptions): Promise<unknown> {
  return scheduleActivity(name, args, {
    startToCloseTimeout: '2 minutes',
    heartbeatTimeout: '10 seconds',
    retry: { initialInterval: '300 milliseconds', maximumAttempts: 3 },
    // Left unset, a cancelled step is not awaited, and its undo could overtake it.
    cancellationType: ActivityCancellationType.WAIT_CANCELLATION_COMPLETED,
    ...options,
  });
}

/** Normal activities, tried three times before the loop's backoff takes over. They throw Problems. */
export function effects<Activities>(options: ActivityOptions = {}): Steps<Activities> {
  return steps((name, summary, args) => effect(name, args, { summary, ...options }));
}

/** Tried once: before Helm runs again, the release must be looked at again. Helm has its own deadline. */
export function helmEffects<Activities>(): Steps<Activities> {
  return steps((name, summary, args) =>
    effect(name, args, {
      summary,
      taskQueue: helmQueueOf(workflowInfo().taskQueue),
      startToCloseTimeout: '24 hours',
      retry: { maximumAttempts: 1 },
    }),
  );
}
