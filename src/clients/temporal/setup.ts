import { ScheduleNotFoundError, ScheduleOverlapPolicy, isGrpcServiceError } from '@temporalio/client';
import { SEARCH_ATTRIBUTES } from '../../api/run.ts';
import { log } from '../log.ts';
import type { Runs } from './runs.ts';

const KEYWORD = 2;
// The namespace has no free slot for another Keyword.
const INVALID_ARGUMENT = 3;
const PERMISSION_DENIED = 7;
const UNIMPLEMENTED = 12;

const isRefusal = (error: unknown): boolean =>
  isGrpcServiceError(error) && [INVALID_ARGUMENT, PERMISSION_DENIED, UNIMPLEMENTED].includes(error.code);

async function registerSearchAttributes(runs: Runs): Promise<void> {
  const { connection, options } = runs.client;
  const { namespace } = options;
  const known = await connection.operatorService.listSearchAttributes({ namespace });
  const missing = Object.values(SEARCH_ATTRIBUTES).filter((name) => !(name in known.customAttributes));
  if (missing.length === 0) return;
  const searchAttributes = Object.fromEntries(missing.map((name) => [name, KEYWORD]));
  await connection.operatorService.addSearchAttributes({ namespace, searchAttributes });
}

/** Temporal Cloud refuses the operator API, but answers a query that uses an attribute which someone else added. */
export async function missingSearchAttributes({ client }: Runs): Promise<string[]> {
  const missing = Object.values(SEARCH_ATTRIBUTES).map((name) =>
    client.workflow.count(`${name} = ''`).then(
      () => [],
      () => [name],
    ),
  );
  return (await Promise.all(missing)).flat();
}

export async function ensureSearchAttributes(runs: Runs): Promise<void> {
  const missing = await runs
    .inTime(() => registerSearchAttributes(runs))
    .then(
      (): string[] => [],
      (error: unknown) =>
        isRefusal(error) ? runs.inTime(() => missingSearchAttributes(runs)) : Promise.reject(error),
    );
  if (missing.some((name) => runs.searchAttributes.includes(name)))
    log.warn(`Runs cannot be searched by ${missing.join(', ')}. Add these search attributes, as Keywords.`);
  runs.searchAttributes = Object.values(SEARCH_ATTRIBUTES).filter((name) => !missing.includes(name));
}

export const sweepScheduleOf = (cluster: string): string => `${cluster}/sweep`;

/** Creates the sweep's Schedule, or corrects its interval and task queue. One that an operator paused stays paused. */
export async function ensureSweepSchedule(runs: Runs, everyMs: number): Promise<void> {
  const scheduleId = sweepScheduleOf(runs.cluster);
  const spec = { intervals: [{ every: everyMs }] };
  const action = {
    type: 'startWorkflow' as const,
    workflowType: 'sweep',
    workflowId: scheduleId,
    taskQueue: runs.taskQueue,
    staticSummary: 'Look for drift, and for objects whose run was lost',
  };
  const handle = runs.client.schedule.getHandle(scheduleId);
  await runs.inTime(async () => {
    try {
      const current = await handle.describe();
      if (current.spec.intervals?.[0]?.every !== everyMs || current.action.taskQueue !== runs.taskQueue)
        await handle.update((before) => ({ ...before, spec, action }));
    } catch (error) {
      if (!(error instanceof ScheduleNotFoundError)) throw error;
      await runs.client.schedule.create({
        scheduleId,
        spec,
        policies: { overlap: ScheduleOverlapPolicy.SKIP, catchupWindow: '1 minute' },
        action,
      });
    }
  });
}
