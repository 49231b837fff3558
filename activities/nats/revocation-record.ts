import type { Account } from '../../src/api/nats/account-schema.ts';
import {
  ACCOUNT,
  REVOCATIONS_MERGED,
  REVOKED_USERS,
  annotationOf,
  isObserved,
} from '../../src/api/nats/kinds.ts';
import { Problem, retry, tried } from '../../src/api/problem.ts';
import { describe } from '../../src/api/resource.ts';
import { hasReason } from '../../src/clients/kube/errors.ts';
import { FIELD_MANAGER, urlPath, type Kube } from '../../src/clients/kube/kube.ts';
import { patchMetadata } from '../../src/clients/kube/update.ts';
import { hasAllRevocations } from '../../src/plan/nats/marks.ts';
import { tidied } from '../../src/plan/nats/revocation-room.ts';
import {
  expiredIn,
  revocationRecordOf,
  storedForm,
  withRoom,
  without,
  type RevocationRecord,
} from '../../src/plan/nats/revocation-record.ts';
import { crdOutdated } from '../core/ownership.ts';

const pathOf = (annotation: string): string => `/metadata/annotations/${annotation.replace('/', '~1')}`;

/** Fails only if the revocations have changed, so that no stream of edits to the Account keeps one out. */
async function replaceAnnotations(
  kube: Kube,
  account: Account,
  annotations: Record<string, string | null>,
): Promise<void> {
  const before = annotationOf(account, REVOKED_USERS);
  const attempt = { verb: 'patch', type: ACCOUNT, target: describe(ACCOUNT, account.metadata) };
  const changes = Object.entries(annotations)
    .filter(([key, value]) => value !== null || annotationOf(account, key))
    .map(([key, value]) => ({
      path: pathOf(key),
      ...(value === null ? { op: 'remove' } : { op: 'add', value }),
    }));
  const sent = kube.send(attempt, {
    method: 'PATCH',
    path: urlPath(ACCOUNT, account.metadata),
    query: { fieldManager: FIELD_MANAGER },
    headers: { 'content-type': 'application/json-patch+json' },
    body: [{ op: 'test', path: pathOf(REVOKED_USERS), value: before }, ...changes],
  });
  await sent.catch(async (error: unknown) => {
    const now = hasReason(error, 'Rejected') ? await kube.get(ACCOUNT, account.metadata) : account;
    if (annotationOf(now, REVOKED_USERS) === before) throw error;
    throw retry('WriteConflict', `${attempt.target} got another revocation meanwhile.`);
  });
}

async function write(kube: Kube, found: Account, record: RevocationRecord, isWhole: boolean): Promise<void> {
  const { annotations, archive } = storedForm(found, record);
  const wasWhole = hasAllRevocations(found);
  // A record that may lack some must not come to look whole.
  if (!wasWhole && annotationOf(found, REVOCATIONS_MERGED) === found.metadata.uid)
    annotations[REVOCATIONS_MERGED] = null;
  let account = found;
  // Status goes first, so that an entry on its way there is never in neither place.
  if (archive !== (found.status?.revocations ?? null)) {
    const metadata = { resourceVersion: found.metadata.resourceVersion };
    account = await kube.patch<Account>(
      ACCOUNT,
      found.metadata,
      { metadata, status: { revocations: archive } },
      'status',
    );
    if (archive && !account.status?.revocations) throw crdOutdated(ACCOUNT);
  }
  if (wasWhole) return replaceAnnotations(kube, account, annotations);
  const merged = isWhole && { [REVOCATIONS_MERGED]: isObserved(account) ? null : account.metadata.uid };
  await patchMetadata(kube, ACCOUNT, account, { annotations: { ...annotations, ...merged } });
}

/** `isWhole`: it has taken in the server's revocations. */
export async function saveRecord(
  kube: Kube,
  account: Account,
  record: RevocationRecord,
  { isWhole = false } = {},
): Promise<void> {
  const roomy = withRoom(account, record);
  const failure = await tried(() => write(kube, account, roomy, isWhole));
  if (!(failure instanceof Problem)) return;
  if (roomy === record) throw failure;
  // The annotation has some room left, and a revocation must not wait for status.
  await write(kube, account, record, isWhole).catch(() => Promise.reject(failure));
}

/** Twins share their revocations, so they lose an entry first, or it would come back from them. */
export async function tidyRecords(
  kube: Kube,
  account: Account,
  twins: Account[],
  now: number,
): Promise<void> {
  const record = revocationRecordOf(account);
  const expired = expiredIn(record, now);
  for (const twin of Object.keys(expired).length > 0 ? twins : [])
    await saveRecord(kube, twin, without(revocationRecordOf(twin), expired));
  await write(kube, account, withRoom(account, tidied(record, now)), false);
}
