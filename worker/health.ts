import type { Worker } from '@temporalio/worker';
import { typeOf } from '../src/api/resource.ts';
import type { Adapter } from '../src/watch/adapter.ts';
import { overdueSteps } from './step-watch.ts';

const MISSED_WATCHES = 3;

function hasFailed(worker: Worker): boolean {
  const { runState, workflowPollerState, activityPollerState } = worker.getStatus();
  return [runState, workflowPollerState, activityPollerState].includes('FAILED');
}

export class Health {
  started = false;
  adapter?: Adapter;
  workers: Worker[] = [];
  /** Why the last look at Temporal failed. A restart would not help. */
  temporalTrouble?: string;

  constructor(
    private readonly watchTimeoutMs: number,
    private readonly stop: AbortSignal,
  ) {}

  /** What a restart might cure. */
  stuck(now = Date.now()): string[] {
    // The watches have ended on purpose, and Helm may need minutes more.
    if (this.stop.aborted) return [];
    // One kind's trouble is the API server's. A restart can help only if nothing gets through.
    const watches = this.adapter?.reflectors ?? [];
    const isCutOff = watches.every(
      ({ heardAt, failedAt }) => now - Math.max(heardAt, failedAt) > MISSED_WATCHES * this.watchTimeoutMs,
    );
    return [
      ...(isCutOff ? watches : []).map(({ type }) => `The watch of ${typeOf(type)} gets no answer.`),
      ...this.workers
        .filter(hasFailed)
        .map(({ options }) => `The worker for ${options.taskQueue} has failed.`),
      ...overdueSteps(now).map((name) => `The step ${name} runs on long after its time limit.`),
    ];
  }

  notReady(): string[] {
    if (this.stop.aborted) return ['Stopping.'];
    if (this.temporalTrouble) return [this.temporalTrouble];
    if (!this.started) return ['Starting.'];
    const listing = (this.adapter?.reflectors ?? []).filter(({ state }) => state === 'starting');
    const stopped = this.workers.filter((worker) => worker.getState() !== 'RUNNING');
    return [
      ...this.stuck(),
      ...listing.map(({ type }) => `${typeOf(type)} has not been listed yet.`),
      ...stopped.map(({ options }) => `The worker for ${options.taskQueue} is not running.`),
    ];
  }
}
