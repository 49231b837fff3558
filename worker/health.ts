import type { Worker } from '@temporalio/worker';
import { typeOf } from '../src/api/resource.ts';
import type { Adapter } from '../src/watch/adapter.ts';

const MISSED_WATCHES = 3;

export class Health {
  started = false;
  adapter?: Adapter;
  workers: Worker[] = [];

  constructor(private readonly watchTimeoutMs: number) {}

  /** What a restart might mend. */
  stuck(): string[] {
    const silent = (this.adapter?.reflectors ?? []).filter(
      ({ heardAt }) => Date.now() - heardAt > MISSED_WATCHES * this.watchTimeoutMs,
    );
    const failed = this.workers.filter((worker) => worker.getState() === 'FAILED');
    return [
      ...silent.map(({ type }) => `The watch of ${typeOf(type)} gets no answer.`),
      ...failed.map(({ options }) => `The worker for ${options.taskQueue} has failed.`),
    ];
  }

  notReady(): string[] {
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
