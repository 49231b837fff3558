import type { Reloads } from '../../api/trust/backend.ts';
import type { Reload } from '../../api/trust/schema.ts';

// The API server takes 10 s over a reload, or 20 s with a slow issuer.
const GOOD_RELOAD_MS = 25_000;
// It gives up on one after 60 s, and tries again within a minute.
const PATIENCE_MS = 180_000;

/** `loaded`: the API server runs the file as that is now. */
type Clock = { loaded: boolean; now: number; lagMs: number };
type Judged = Reload & { verdict?: 'loaded' | 'failed' | 'unseen' };

export const reloadFrom = (now: number): Reload => ({ since: new Date(now).toISOString() });

/**
 * Whether a write may still be waiting for its reload. A matching hash does not settle that at once: a write
 * can restore the text that the server runs, while the server is busy loading the one between.
 */
export const isOutstanding = (writtenAt: string | undefined, { loaded, now, lagMs }: Clock): boolean =>
  writtenAt !== undefined && !(loaded && now - Date.parse(writtenAt) > lagMs + PATIENCE_MS);

/**
 * A failure may belong to an earlier file that the server was still busy with. But the server turns to
 * the present file next, so that one has failed only if it does not load soon afterwards.
 */
export function judgeReload(reload: Reload, reading: Reloads | undefined, clock: Clock): Judged {
  const { loaded, now, lagMs } = clock;
  if (!reading) return { ...reload, verdict: 'unseen' };
  if (loaded) return { ...reload, verdict: 'loaded' };
  const waitedMs = now - Date.parse(reload.since) - lagMs;
  if (waitedMs < 0) return reload;
  if (reload.failedAt !== undefined)
    return now - Date.parse(reload.failedAt) > GOOD_RELOAD_MS ? { ...reload, verdict: 'failed' } : reload;

  const baseline = reload.baselines?.[reading.replica] ?? reading.failures;
  if (reading.failures > baseline) return { ...reload, failedAt: new Date(now).toISOString() };
  if (waitedMs > PATIENCE_MS) return { ...reload, verdict: 'unseen' };
  return { ...reload, baselines: { ...reload.baselines, [reading.replica]: baseline } };
}
