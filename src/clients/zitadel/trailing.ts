import { setTimeout as sleep } from 'node:timers/promises';

const SHOW_TIMEOUT_MS = 3000;

/** Waits a moment for a read that trails its writes, so that the next look does not see the past. */
export async function shows(check: () => Promise<unknown>): Promise<boolean> {
  const deadline = Date.now() + SHOW_TIMEOUT_MS;
  for (let pauseMs = 20; !(await check()); pauseMs *= 1.5) {
    if (Date.now() > deadline) return false;
    await sleep(pauseMs);
  }
  return true;
}
