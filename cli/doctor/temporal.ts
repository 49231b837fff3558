import { ScheduleNotFoundError } from '@temporalio/client';
import { error, ok, warning, type Finding } from '../../activities/core/finding.ts';
import type { Runs } from '../../src/clients/temporal/runs.ts';
import { missingSearchAttributes, sweepScheduleOf } from '../../src/clients/temporal/setup.ts';
import { counted, duration } from '../output.ts';

const DAY_MS = 86_400_000;
const SHORT_RETENTION_MS = 7 * DAY_MS;
const WORKFLOW_TASKS = 1;
// A live worker polls again within 70 seconds; Temporal lists a dead one for five minutes.
const POLL_AGE_MS = 90_000;

async function retention({ client }: Runs): Promise<Finding> {
  const { namespace } = client.options;
  const { config } = await client.workflowService.describeNamespace({ namespace });
  const keptMs = Number(config?.workflowExecutionRetentionTtl?.seconds) * 1000;
  const fact = `Namespace ${namespace} keeps finished runs for ${duration(keptMs)}.`;
  if (keptMs >= SHORT_RETENTION_MS) return ok(fact);
  return warning(
    `${fact} To keep more, run: temporal operator namespace update -n ${namespace} --retention 720h`,
  );
}

async function searchAttributes(runs: Runs): Promise<Finding> {
  const missing = await missingSearchAttributes(runs);
  if (missing.length === 0) return ok('Runs can be searched by object, state and cause.');
  const each = missing.map((name) => `--name ${name} --type Keyword`);
  return warning(
    `Runs cannot be searched by ${missing.join(', ')}. A worker adds the search attributes if it may. If not, ` +
      `run: temporal operator search-attribute create -n ${runs.client.options.namespace} ${each.join(' ')}`,
  );
}

async function workers({ client, taskQueue }: Runs): Promise<Finding> {
  const { pollers } = await client.workflowService.describeTaskQueue({
    namespace: client.options.namespace,
    taskQueue: { name: taskQueue },
    taskQueueType: WORKFLOW_TASKS,
  });
  const live = pollers.filter(
    ({ lastAccessTime }) => Date.now() - Number(lastAccessTime?.seconds) * 1000 < POLL_AGE_MS,
  );
  if (live.length > 0) return ok(`Task queue ${taskQueue} is polled by ${counted(live.length, 'worker')}.`);
  return error(
    `No worker polls task queue ${taskQueue}. Start one, or give its --cluster-name and TEMPORAL_NAMESPACE here.`,
  );
}

async function sweep({ client, cluster }: Runs): Promise<Finding> {
  const id = sweepScheduleOf(cluster);
  try {
    const { state, spec } = await client.schedule.getHandle(id).describe();
    if (!state.paused) return ok(`Drift is looked for every ${duration(spec.intervals?.[0]?.every ?? 0)}.`);
    return warning(`The drift sweep is paused. Run: temporal schedule toggle --unpause --schedule-id ${id}`);
  } catch (caught) {
    if (!(caught instanceof ScheduleNotFoundError)) throw caught;
    return warning(
      `There is no Schedule ${id}, so drift is not repaired. A worker creates it when it starts.`,
    );
  }
}

export const checkTemporal = (runs: Runs): Promise<Finding[]> =>
  Promise.all([retention, searchAttributes, workers, sweep].map((check) => check(runs)));
