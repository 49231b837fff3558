// A run hears no signal while it stays away, so a server cannot ask for more.
const LONGEST_MS = 60_000;

/** The header Retry-After, in seconds or as a date, for a retry's `pollMs`. */
export function retryAfterMs(header: string | null | undefined): number | undefined {
  if (!header) return undefined;
  const delayMs = /^\d+$/.test(header.trim()) ? Number(header) * 1000 : Date.parse(header) - Date.now();
  return delayMs > 0 ? Math.min(delayMs, LONGEST_MS) : undefined;
}
