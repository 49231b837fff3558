import { Context } from '@temporalio/activity';

const POLL_MS = 500;

/** For what cannot be watched. False if the time ran out first. */
export async function poll(timeoutMs: number, done: () => Promise<boolean>): Promise<boolean> {
  for (const deadline = Date.now() + timeoutMs; !(await done()); await Context.current().sleep(POLL_MS))
    if (Date.now() > deadline) return false;
  return true;
}
