import { setTimeout as delay } from 'node:timers/promises';

const PATIENCE_MS = Number(process.env.AUTHLOOM_TEST_PATIENCE_S ?? 240) * 1000;
// Hundreds of waits are open at once, and their requests take cores from what they wait for.
const LONGEST_PAUSE_MS = 1000;

/** Repeats a check until it stops throwing, and gives its value. On timeout, throws its last error. */
export async function eventually<T>(check: () => T | Promise<T>, timeoutMs = PATIENCE_MS): Promise<T> {
  const deadline = Date.now() + timeoutMs;
  for (let pauseMs = 25; ; pauseMs = Math.min(pauseMs * 1.3, LONGEST_PAUSE_MS)) {
    try {
      return await check();
    } catch (error) {
      if (Date.now() > deadline) throw error;
    }
    await delay(pauseMs);
  }
}
