// Keeps this process's calls to each Zitadel under --zitadel-rate. A call waits here before it takes a place in its server's
// share, which would take the wait for a slow server and turn runs away half done.
import { LRUCache } from 'lru-cache';
import PQueue from 'p-queue';
import { isLocalHost } from '../../api/hosts.ts';
import { runningStep, throwIfAborted, type RunningStep } from '../step.ts';

/** Zitadel Cloud bans an address above 50 a second, and the chart runs two replicas. */
const DEFAULT_RATE = 20;
/** A second's calls are spread over this many bursts, so that a pass on an idle worker hardly waits. */
const BURSTS = 4;
/** A step that has begun goes ahead of newer ones, so that it ends in time. A sweep must not do so for all its length. */
const LONGEST_LEAD_MS = 5000;
const CLOUD = '.zitadel.cloud';

let givenRate: number | undefined;
const queues = new LRUCache<string, PQueue>({ max: 10_000 });
const firstCalls = new WeakMap<RunningStep, number>();

/** Calls a second, or 0 for no limit. Undefined is the default. */
export function setZitadelRate(rate?: number): void {
  givenRate = rate;
  queues.clear();
}

/** Loopback and a Service are never Zitadel Cloud. */
export const rateAt = (url: string): number =>
  givenRate ?? (isLocalHost(new URL(url).hostname) ? 0 : DEFAULT_RATE);

/** Zitadel Cloud counts by the caller's address, so its instances share one rate. */
export const rateKeyOf = (url: string): string => (new URL(url).hostname.endsWith(CLOUD) ? CLOUD : url);

function priorityOf(step?: RunningStep): number {
  const now = Date.now();
  if (step && !firstCalls.has(step)) firstCalls.set(step, now);
  return -Math.max((step && firstCalls.get(step)) ?? 0, now - LONGEST_LEAD_MS);
}

/** Resolves when one more call may be sent. */
export async function withinRate(url: string): Promise<void> {
  const [rate, step] = [rateAt(url), runningStep()];
  if (rate === 0) return;
  throwIfAborted();
  const signal = step?.signal();
  // Each call holds a place for a fixed time. PQueue's own `intervalCap` starts anew whenever the queue has run empty.
  const queue = queues.get(rateKeyOf(url)) ?? new PQueue({ concurrency: Math.ceil(rate / BURSTS) });
  queues.set(rateKeyOf(url), queue);
  await new Promise<void>((begin, giveUp) => {
    const leave = (): void => giveUp(signal?.reason);
    signal?.addEventListener('abort', leave, { once: true });
    void queue.add(
      async () => {
        signal?.removeEventListener('abort', leave);
        begin();
        if (!signal?.aborted)
          await new Promise((end) => setTimeout(end, Math.ceil((1000 * queue.concurrency) / rate)));
      },
      { priority: priorityOf(step) },
    );
  });
}
