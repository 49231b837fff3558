import {
  ActivityCancellationType,
  ApplicationFailure,
  TimeoutFailure,
  proxySinks,
  scheduleActivity,
  scheduleLocalActivity,
  workflowInfo,
  type ActivityOptions,
} from '@temporalio/workflow';
import { wait } from '../../src/api/problem.ts';
import {
  HELM_QUEUE,
  MODULE_OFF,
  UNDO_ID,
  subqueueOf,
  type Inputs,
  type MetricSinks,
} from '../../src/api/run.ts';
import { detailsOf, problemOf, rootOf } from './failure.ts';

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

let moduleOfRun = '';
let undoing = false;
let undoSteps = 0;

export function useModule(name: string): void {
  moduleOfRun = name;
}

/** History and the metrics show the steps of `work` as undos. */
export async function asUndo<T>(work: () => Promise<T>): Promise<T> {
  const before = undoing;
  undoing = true;
  return work().finally(() => (undoing = before));
}

export const { metrics } = proxySinks<MetricSinks>();

// The SDK's word for an activity that the worker lacks.
const NOT_REGISTERED = 'NotFoundError';

/** Replicas may differ in their modules, as during a rollout. One that lacks this run's passes its steps on. */
async function orOnAnotherReplica<T>(
  here: Promise<T>,
  name: string,
  args: unknown[],
  options: ActivityOptions,
): Promise<T> {
  try {
    return await here;
  } catch (error) {
    const root = rootOf(error);
    if (!(root instanceof ApplicationFailure) || ![MODULE_OFF, NOT_REGISTERED].includes(root.type ?? ''))
      throw error;
  }
  const taskQueue = subqueueOf(workflowInfo().taskQueue, moduleOfRun);
  return scheduleActivity<T>(name, args, { ...options, taskQueue, scheduleToStartTimeout: '1 minute' }).catch(
    (error: unknown) => {
      const root = rootOf(error);
      if (!(root instanceof TimeoutFailure) || root.timeoutType !== 'SCHEDULE_TO_START') throw error;
      throw wait(MODULE_OFF, `No worker has the module ${moduleOfRun}. Add it to --modules.`, 1000);
    },
  );
}

function steps<Activities>(
  run: (name: string, summary: string, args: unknown[]) => Promise<unknown>,
): Steps<Activities> {
  const get =
    (_target: object, name: string) =>
    (summary: string, ...args: unknown[]): Promise<unknown> =>
      run(name, summary, args).catch((error: unknown) => {
        addInputs(detailsOf(error).inputs);
        throw problemOf(error);
      });
  return new Proxy({}, { get }) as Steps<Activities>;
}

/** Local activities. Whatever they read from the cluster becomes an input of the pass. They throw Problems. */
export function reads<Activities>(): Steps<Activities> {
  return steps(async (name, summary, args) => {
    const options = {
      summary: summarise(summary),
      startToCloseTimeout: '45 seconds',
      retry: { initialInterval: '200 milliseconds', maximumAttempts: 2 },
    } as const;
    const local = scheduleLocalActivity<{ value: unknown; inputs: Inputs }>(name, args, options);
    const { value, inputs } = await orOnAnotherReplica(local, name, args, options);
    addInputs(inputs);
    return value;
  });
}

async function effect(
  name: string,
  summary: string,
  args: unknown[],
  given: ActivityOptions,
): Promise<unknown> {
  const isUndo = undoing;
  const options: ActivityOptions = {
    summary: summarise(isUndo ? `Undo: ${summary.charAt(0).toLowerCase()}${summary.slice(1)}` : summary),
    activityId: isUndo ? `${UNDO_ID}${++undoSteps}` : undefined,
    startToCloseTimeout: '2 minutes',
    heartbeatTimeout: '10 seconds',
    // Left unset, a cancelled step is not awaited, and its undo could overtake it.
    cancellationType: ActivityCancellationType.WAIT_CANCELLATION_COMPLETED,
    ...given,
    retry: {
      initialInterval: '300 milliseconds',
      maximumAttempts: 3,
      nonRetryableErrorTypes: [NOT_REGISTERED],
      ...given.retry,
    },
  };
  try {
    const result = await orOnAnotherReplica(scheduleActivity(name, args, options), name, args, options);
    if (isUndo) metrics.countUndo('done');
    return result;
  } catch (error) {
    if (isUndo) metrics.countUndo('failed');
    throw error;
  }
}

/** Normal activities, tried three times before the loop's backoff takes over. They throw Problems. */
export function effects<Activities>(options: ActivityOptions = {}): Steps<Activities> {
  return steps((name, summary, args) => effect(name, summary, args, options));
}

/** Tried once: before Helm runs again, the release must be looked at again. Helm has its own deadline. */
export function helmEffects<Activities>(): Steps<Activities> {
  return steps((name, summary, args) =>
    effect(name, summary, args, {
      taskQueue: subqueueOf(workflowInfo().taskQueue, HELM_QUEUE),
      startToCloseTimeout: '24 hours',
      retry: { maximumAttempts: 1 },
    }),
  );
}
