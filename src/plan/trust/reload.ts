// The API server takes 10 s over a reload, or 20 s with a slow issuer.
const GOOD_RELOAD_MS = 25_000;
// It gives up on one after 60 s, and tries again within a minute.
const PATIENCE_MS = 180_000;

/** A reload that the API server owes us. */
export interface Reload {
  since: number;
  /** How long the write may take to reach the server. */
  lagMs: number;
  /** Each replica's count of failures when it was first read. */
  baselines: Record<string, number>;
  failedAt?: number;
}

/** What one replica says. */
export interface Reading {
  replica: string;
  failures: number;
  /** It runs the file as that is now. */
  loaded: boolean;
}

export const reloadFrom = (since: number, lagMs: number): Reload => ({ since, lagMs, baselines: {} });

/**
 * Whether a write may still be waiting for its reload. A matching hash does not settle that at once: a write
 * can restore the text that the server runs, while the server is busy loading the one between.
 */
export const isOutstanding = (
  writtenAt: string | undefined,
  { loaded, now, lagMs }: { loaded: boolean; now: number; lagMs: number },
): boolean => writtenAt !== undefined && !(loaded && now - Date.parse(writtenAt) > lagMs + PATIENCE_MS);

/**
 * A failure may belong to an earlier file that the server was still busy with. But the server turns to
 * the present file next, so that one has failed only if it does not load soon afterwards.
 */
export function judgeReload(
  reload: Reload,
  reading: Reading | null,
  now: number,
): Reload & { verdict?: 'loaded' | 'failed' | 'unseen' } {
  if (!reading) return { ...reload, verdict: 'unseen' };
  if (reading.loaded) return { ...reload, verdict: 'loaded' };
  const waitedMs = now - reload.since - reload.lagMs;
  if (waitedMs < 0) return reload;
  if (reload.failedAt !== undefined)
    return now - reload.failedAt > GOOD_RELOAD_MS ? { ...reload, verdict: 'failed' } : reload;

  const baseline = reload.baselines[reading.replica] ?? reading.failures;
  if (reading.failures > baseline) return { ...reload, failedAt: now };
  if (waitedMs > PATIENCE_MS) return { ...reload, verdict: 'unseen' };
  return { ...reload, baselines: { ...reload.baselines, [reading.replica]: baseline } };
}
