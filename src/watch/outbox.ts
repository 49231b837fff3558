import { setTimeout as sleep } from 'node:timers/promises';
import PQueue from 'p-queue';
import { messageOf } from '../api/problem.ts';
import { log } from '../clients/log.ts';

const CONCURRENCY = 8;
const FIRST_RETRY_MS = 100;
const LONGEST_RETRY_MS = 3000;

/** Delivers each signal at least once. One that is still queued absorbs later ones for the same object. */
export class Outbox {
  private readonly queue = new PQueue({ concurrency: CONCURRENCY });
  private readonly queued = new Set<string>();
  private lastComplaint?: string;

  constructor(private readonly stop: AbortSignal) {}

  get size(): number {
    return this.queued.size;
  }

  /** The lowest priority goes first. */
  send(key: string, signal: () => Promise<void>, priority = 1): void {
    if (this.queued.has(key)) return;
    this.queued.add(key);
    void this.deliver(key, signal, priority);
  }

  private async deliver(key: string, signal: () => Promise<void>, priority: number): Promise<void> {
    for (let delayMs = FIRST_RETRY_MS; ; delayMs = Math.min(delayMs * 2, LONGEST_RETRY_MS)) {
      try {
        return await this.queue.add(
          async () => {
            // From here on, a change may come too late for the run that this signal wakes.
            this.queued.delete(key);
            if (!this.stop.aborted) await signal();
            this.lastComplaint = undefined;
          },
          { priority: -priority },
        );
      } catch (error) {
        const complaint = messageOf(error);
        if (complaint !== this.lastComplaint)
          log.warn(`Cannot signal Temporal, and will keep trying: ${complaint}`);
        this.lastComplaint = complaint;
        if (this.queued.has(key)) return;
        this.queued.add(key);
        await sleep(delayMs, undefined, { ref: false });
      }
    }
  }
}
