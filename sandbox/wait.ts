import { setTimeout as delay } from 'node:timers/promises';

const POLL_MS = 100;

/** Polls until the probe gives something truthy. An error that it throws ends the wait. */
export async function until<T>(
  what: string,
  probe: () => T | undefined | false | Promise<T | undefined | false>,
  timeoutMs: number = 180_000,
): Promise<T> {
  const deadline = Date.now() + timeoutMs;
  for (;;) {
    const result = await probe();
    if (result) return result;
    if (Date.now() > deadline) throw new Error(`Gave up waiting for ${what} after ${timeoutMs / 1000} s.`);
    await delay(POLL_MS);
  }
}
