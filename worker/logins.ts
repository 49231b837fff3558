import { setTimeout as sleep } from 'node:timers/promises';
import { messageOf } from '../src/api/problem.ts';
import { log } from '../src/clients/log.ts';
import { scrub, withSecrecy } from '../src/clients/secrecy.ts';
import type { Wiring } from './activities.ts';

/**
 * Keeps `expiries` at when each module's own login expires, so that a scrape waits for no server. One that cannot be read
 * keeps its last value, since a series that went would be an all-clear.
 */
export async function followLogins(
  logins: Wiring['logins'],
  expiries: Map<string, string | undefined>,
  { everyMs, stop }: { everyMs: number; stop: AbortSignal },
): Promise<void> {
  do {
    for (const [module, read] of Object.entries(logins)) {
      await withSecrecy(async () => {
        try {
          expiries.set(module, (await read())?.expiresAt);
        } catch (error) {
          log.warn(
            `Cannot tell when the ${module} module's own credential expires: ${scrub(messageOf(error))}`,
          );
        }
      });
    }
  } while (await sleep(everyMs, true, { signal: stop }).catch(() => false));
}
