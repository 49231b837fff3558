import type { Kind } from '../../src/api/kind.ts';
import type { Managed } from '../../src/api/zitadel/schema.ts';
import type { Attempt } from '../../src/api/zitadel/status.ts';
import { CALL_TIMEOUT_MS } from '../../src/clients/zitadel/endpoint.ts';
import { requireSettled } from '../../src/plan/zitadel/ownership.ts';
import { record } from './handler.ts';
import type { Session } from './session.ts';

/** For an attempt of which Zitadel shows no trace: waits for as long as one may yet appear. */
export const requireOver = (attempt: Attempt, what: string): void =>
  requireSettled(attempt, what, { now: Date.now(), timeoutMs: CALL_TIMEOUT_MS });

/** This only shortens that wait, so its own failure must not hide the call's. */
export async function noteFailure(
  session: Session,
  kind: Kind,
  object: Managed,
  field: 'pending' | 'issuing',
): Promise<void> {
  const attempt = { ...object.status?.[field], failedAt: new Date().toISOString() };
  await record(session, kind, object, { [field]: attempt }).catch(() => undefined);
}
