import { definitions, type Attempt, type Managed, type StatusPatch } from '../../src/api/zitadel/schema.ts';
import { CALL_TIMEOUT_MS } from '../../src/clients/zitadel/endpoint.ts';
import { wasRefused } from '../../src/clients/zitadel/errors.ts';
import { requireSettled } from '../../src/plan/zitadel/ids.ts';
import { crdOutdated, recordStatus, takeOwnership } from '../core/ownership.ts';
import { present, type Session } from './session.ts';

/** Writes status at once, which binds the resource to the instance. */
export async function record(session: Session, object: Managed, changes: StatusPatch = {}): Promise<void> {
  const { kind } = present(definitions.find((definition) => definition.kind.kind === object.kind));
  const fields = { ...changes, instanceId: session.instanceId };
  if (!(await recordStatus(session.kube, kind, object, fields))) throw crdOutdated(kind);
}

/** Makes something under the note in `status`, by which it is found if the reply is lost. */
export function attempt<T>(
  session: Session,
  object: Managed,
  status: StatusPatch,
  make: () => Promise<T>,
): Promise<T> {
  const field = status.issuing ? 'issuing' : 'pending';
  return takeOwnership({
    record: () => record(session, object, status),
    withdraw: () => record(session, object, { [field]: null }),
    wasRefused,
    act: () =>
      make().catch(async (error: unknown) => {
        // This only shortens the wait below, so its own failure must not hide the call's.
        const failed = { [field]: { ...status[field], failedAt: new Date().toISOString() } };
        if (!wasRefused(error)) await record(session, object, failed).catch(() => undefined);
        throw error;
      }),
  });
}

/** For an attempt of which Zitadel shows no trace: waits for as long as one may yet appear. */
export const requireOver = (made: Attempt, what: string): void =>
  requireSettled(made, what, { now: Date.now(), timeoutMs: CALL_TIMEOUT_MS });
