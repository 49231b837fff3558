import { poll } from '../step.ts';

/** Waits a moment for a read that trails its writes, so that the next look does not see the past. */
export const shows = async (check: () => Promise<unknown>): Promise<boolean> =>
  Boolean(await poll(check, { timeoutMs: 3000, everyMs: 50 }));
