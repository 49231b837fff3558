import { fileURLToPath } from 'node:url';
import {
  DefaultLogger,
  NativeConnection,
  Runtime,
  Worker,
  type InjectedSinks,
  type LogEntry,
} from '@temporalio/worker';
import { HELM_QUEUE, subqueueOf, type MetricSinks } from '../src/api/run.ts';
import { log } from '../src/clients/log.ts';
import type { TemporalConfig } from '../src/clients/temporal/connect.ts';
import type { Wiring } from './activities.ts';
import { driftRepairs, undoSteps } from './metrics.ts';
import { watchSteps } from './step-watch.ts';

const HELM_SLOTS = 3;

const sinks: InjectedSinks<MetricSinks> = {
  metrics: {
    countUndo: { fn: (_run, outcome) => undoSteps.inc({ outcome }) },
    countDrift: { fn: (_run, kind) => driftRepairs.inc({ kind }) },
  },
};

/** The SDK reports each failed attempt, which status and history already tell, so only its errors are loud. */
function logForSdk({ level, message, meta: { workflowId, activityType, error } = {} }: LogEntry): void {
  const isTaskTrouble = level === 'WARN' && message.includes('task') && !message.startsWith('No workflows');
  const fields = { workflowId, activityType, error: error && String(error) };
  log[level === 'ERROR' || isTaskTrouble ? 'error' : 'debug'](fields, `Temporal: ${message}`);
}

export function installRuntime(): void {
  Runtime.install({
    logger: new DefaultLogger('DEBUG', logForSdk),
    shutdownSignals: [],
    telemetryOptions: { logging: { filter: { core: 'WARN', other: 'ERROR' }, forward: {} } },
  });
}

export async function createWorkers(
  { connectionOptions, namespace }: TemporalConfig,
  { taskQueue, shutdownGraceMs }: { taskQueue: string; shutdownGraceMs: number },
  wiring: Wiring,
): Promise<Worker[]> {
  const shared = {
    connection: await NativeConnection.connect(connectionOptions),
    namespace,
    shutdownGraceTime: shutdownGraceMs,
    maxHeartbeatThrottleInterval: '2 seconds' as const,
    interceptors: { activity: [watchSteps] },
  };

  const main = await Worker.create({
    ...shared,
    taskQueue,
    activities: wiring.main,
    sinks,
    workflowBundle: { codePath: fileURLToPath(new URL('../workflow-bundle.js', import.meta.url)) },
    maxCachedWorkflows: 200,
    // A read holds its task's slot, so this has to be well above a server's share: see src/clients/servers.ts.
    maxConcurrentWorkflowTaskExecutions: 32,
    // How long a run stays tied to a worker that has died.
    stickyQueueScheduleToStartTimeout: '3 seconds',
  });
  // For the steps that reach a replica without their module.
  const passedOn = wiring.modules.map((module) =>
    Worker.create({
      ...shared,
      taskQueue: subqueueOf(taskQueue, module),
      activities: wiring.main,
      maxConcurrentActivityTaskPolls: 1,
    }),
  );
  const helm = (): Promise<Worker> =>
    Worker.create({
      ...shared,
      taskQueue: subqueueOf(taskQueue, HELM_QUEUE),
      activities: wiring.helm,
      maxConcurrentActivityTaskExecutions: HELM_SLOTS,
    });
  return Promise.all([main, ...passedOn, ...(Object.keys(wiring.helm).length > 0 ? [helm()] : [])]);
}
