// When a credential is next rotated.
import { digest } from '../api/fingerprint.ts';

const LONGEST_LEAD_MS = 30 * 24 * 3_600_000;
const LONGEST_CATCH_UP_MS = 3_600_000;
/** A rotation comes up to this share of its period early. */
const SPREAD = 0.2;

export interface Schedule {
  /** Names the credential, and so fixes its place among the others. */
  key: string;
  everyMs: number;
  overlapMs: number;
  issuedAt: number;
  scheduledAt: number;
  /** Absent if it never expires, or if a new one would expire no later. */
  expiresAt?: number;
}

export function nextRotationOf({
  key,
  everyMs,
  overlapMs,
  issuedAt,
  scheduledAt,
  expiresAt = Infinity,
}: Schedule): number {
  const place = Number.parseInt(digest(key), 16) / 16 ** 12;
  const lifetimeMs = Math.max(expiresAt - issuedAt, 0);
  // Early enough for the overlap, and never so early that the new one would be due at once.
  const leadMs = Math.min(Math.max(overlapMs, Math.min(lifetimeMs / 3, LONGEST_LEAD_MS)), lifetimeMs / 2);
  const periodMs = Math.min(everyMs, lifetimeMs - leadMs);
  const due = issuedAt + periodMs * (1 - SPREAD * place);
  // Those that are overdue when they get their schedule take turns too.
  const catchUpMs = Math.min(everyMs * SPREAD, LONGEST_CATCH_UP_MS, Math.max(expiresAt - scheduledAt, 0) / 2);
  return Math.round(Math.max(due, scheduledAt + catchUpMs * place));
}
