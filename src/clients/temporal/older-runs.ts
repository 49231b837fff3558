// A run of another protocol number cannot be replayed. Its state is on its object, so a new run goes on from there.
import type { WorkflowExecutionInfo } from '@temporalio/client';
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
const POLL_AGE_MS = 15_000;

/**
 * Temporal lists a poller for five minutes after its last poll, and an idle one polls once a minute. A query ends that
 * poll, so a worker that lives has just polled again.
 */
async function hasPoller(
  { client }: Runs,
  { workflowId, runId, taskQueue }: WorkflowExecutionInfo,
): Promise<boolean> {
  const query = (): Promise<unknown> =>
    client.workflow.getHandle(workflowId, runId).query('__temporal_workflow_metadata');
  if (await client.withDeadline(Date.now() + QUERY_MS, query).catch(() => undefined)) return true;
  const { pollers } = await client.workflowService.describeTaskQueue({
    namespace: client.options.namespace,
    taskQueue: { name: taskQueue },
    taskQueueType: WORKFLOW_TASKS,
  });
  return pollers.some(
    ({ lastAccessTime }) => Date.now() - Number(lastAccessTime?.seconds) * 1000 < POLL_AGE_MS,
  );
}

interface Execution {
  workflowId: string;
  runId?: string;
}

/** A run with its jobs, the innermost first. Undefined while one of their steps is running, as Helm may be for minutes. */
async function idleFamily(runs: Runs, { workflowId, runId }: Execution): Promise<Execution[] | undefined> {
  const run = await unlessClosed(
    runs.inTime(() => runs.client.workflow.getHandle(workflowId, runId).describe()),
  );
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
  const abandoned = new Map<string, boolean>();
  const older: WorkflowExecutionInfo[] = [];
  for await (const run of client.workflow.list({ query })) if (!run.parentExecution) older.push(run);

  for (const run of older) {
    const kind = kinds.find((one) => run.workflowId.startsWith(`${cluster}/${typeOf(one)}/`));
    // A worker that has its module will see to it.
    if (!kind && run.type.startsWith('reconcile')) continue;
    if (!abandoned.has(run.taskQueue)) abandoned.set(run.taskQueue, !(await hasPoller(runs, run)));
    if (abandoned.get(run.taskQueue)) await replace(runs, run, kind);
  }
  return abandoned.size === 0;
}
