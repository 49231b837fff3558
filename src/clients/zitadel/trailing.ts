import { poll } from '../step.ts';

/** Waits a moment for a read that trails its writes, so that the next look does not see the past. */
export const trailing = <T>(read: () => Promise<T>): Promise<T> =>
  poll(read, { timeoutMs: 3000, everyMs: 50 });

export const shows = async (check: () => Promise<unknown>): Promise<boolean> =>
  Boolean(await trailing(check));
