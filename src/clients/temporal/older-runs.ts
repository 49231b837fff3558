// A run of another protocol number cannot be replayed. Its state is on its object, so a new run goes on from there.
import { isGrpcServiceError, type WorkflowExecutionInfo } from '@temporalio/client';
import type { Kind } from '../../api/kind.ts';
import { typeOf, type Name } from '../../api/resource.ts';
import { LOOK_AGAIN } from '../../api/run.ts';
import { log } from '../log.ts';
import { decode } from './history.ts';
import { unlessClosed, type Runs } from './runs.ts';
import { sweepScheduleOf } from './setup.ts';

const WORKFLOW_TASKS = 1;
// Of a pending activity, and of a pending workflow task, in which local activities run.
const SCHEDULED = 1;
const QUERY_MS = 6000;
const DEADLINE_EXCEEDED = 4;
// An idle worker polls once a minute. One that was just sent a query has polled again at once.
const POLL_AGE_MS = { idle: 75_000, queried: 15_000 };

/** Temporal lists a poller for five minutes after its last poll. */
async function wasPolled({ client }: Runs, taskQueue: string, since: number): Promise<boolean> {
  const { pollers } = await client.workflowService.describeTaskQueue({
    namespace: client.options.namespace,
    taskQueue: { name: taskQueue },
    taskQueueType: WORKFLOW_TASKS,
  });
  return pollers.some(({ lastAccessTime }) => Number(lastAccessTime?.seconds) * 1000 > since);
}

/** The time after which a live worker of the run's queue must have polled. Undefined if one has just answered. */
async function ping(
  { client }: Runs,
  { workflowId, runId }: WorkflowExecutionInfo,
): Promise<number | undefined> {
  const query = (): Promise<unknown> =>
    client.workflow.getHandle(workflowId, runId).query('__temporal_workflow_metadata');
  try {
    await client.withDeadline(Date.now() + QUERY_MS, query);
    return undefined;
  } catch (error) {
    const { cause } = error as Error;
    const timedOut = isGrpcServiceError(cause) && cause.code === DEADLINE_EXCEEDED;
    return Date.now() - POLL_AGE_MS[timedOut ? 'queried' : 'idle'];
  }
}

interface Execution {
  workflowId: string;
  runId?: string;
}

/** A run with its jobs, the innermost first. Undefined while one of their steps is running, as Helm may be for minutes. */
async function idleFamily(runs: Runs, { workflowId, runId }: Execution): Promise<Execution[] | undefined> {
  const run = await runs.describe(workflowId, runId);
  if (run?.status.name !== 'RUNNING') return [];
  const { pendingActivities, pendingWorkflowTask, pendingChildren } = run.raw;
  const pending = [...(pendingActivities ?? []), ...(pendingWorkflowTask ? [pendingWorkflowTask] : [])];
  if (pending.some(({ state }) => state !== SCHEDULED)) return undefined;
  const jobs = await Promise.all(
    (pendingChildren ?? []).map((job) =>
      idleFamily(runs, { workflowId: job.workflowId ?? '', runId: job.runId ?? undefined }),
    ),
  );
  return jobs.every((job) => job !== undefined) ? [...jobs.flat(), { workflowId, runId }] : undefined;
}

async function replace(runs: Runs, run: WorkflowExecutionInfo, kind?: Kind): Promise<void> {
  const { client, taskQueue } = runs;
  const { workflowId, runId, type } = run;
  const family = await idleFamily(runs, run);
  if (!family?.length) return;
  const { history } = await client.workflowService.getWorkflowExecutionHistory({
    namespace: client.options.namespace,
    execution: { workflowId, runId },
    maximumPageSize: 1,
  });
  for (const one of family)
    await unlessClosed(
      client.workflow.getHandle(one.workflowId, one.runId).terminate('Another release of Authloom goes on.'),
    );
  log.info({ workflowId }, 'Ended a run of another release');

  const name = decode(
    history?.events?.[0]?.workflowExecutionStartedEventAttributes?.input?.payloads?.[0],
  ) as Name;
  if (kind) await runs.wake(kind, name, { type: 'Due', detail: 'another release of Authloom' });
  else if (!workflowId.startsWith(sweepScheduleOf(runs.cluster)))
    await client.workflow.signalWithStart(type, {
      workflowId,
      taskQueue,
      signal: LOOK_AGAIN,
      signalArgs: [],
    });
}

/** Replaces the runs that no worker serves any more. False while some of another release are left. */
export async function replaceOlderRuns(runs: Runs, kinds: Kind[]): Promise<boolean> {
  const { client, cluster, taskQueue } = runs;
  const query = `WorkflowId STARTS_WITH '${cluster}/' AND ExecutionStatus = 'Running' AND TaskQueue != '${taskQueue}'`;
  const pinged = new Map<string, number | undefined>();
  const older: WorkflowExecutionInfo[] = [];
  for await (const run of client.workflow.list({ query })) if (!run.parentExecution) older.push(run);

  for (const run of older) {
    const kind = kinds.find((one) => run.workflowId.startsWith(`${cluster}/${typeOf(one)}/`));
    // A worker that has its module will see to it.
    if (!kind && run.type.startsWith('reconcile')) continue;
    if (!pinged.has(run.taskQueue)) pinged.set(run.taskQueue, await ping(runs, run));
    const since = pinged.get(run.taskQueue);
    if (since && !(await wasPolled(runs, run.taskQueue, since))) await replace(runs, run, kind);
  }
  return pinged.size === 0;
}
