import { wait } from '../../api/problem.ts';
import { pathOf, type KubeObject } from '../../api/resource.ts';
import type { Ids, Managed } from '../../api/zitadel/schema.ts';
import type { Attempt } from '../../api/zitadel/status.ts';

const ID_FIELDS = ['orgId', 'projectId', 'appId', 'userId', 'grantedOrgId', 'grantId', 'idpId'] as const;

export const idsIn = (source: Ids = {}): Ids =>
  Object.fromEntries(ID_FIELDS.flatMap((field) => (source[field] ? [[field, source[field]]] : [])));

/** Whether `ids` has every ID that `part` has. */
export const within = (ids: Ids, part: Ids): boolean =>
  ID_FIELDS.every((field) => !part[field] || part[field] === ids[field]);

/** A resource that the cluster does not have yet is the youngest. */
export function isOlder({ metadata: one }: KubeObject, { metadata: other }: KubeObject): boolean {
  const [first, second] = [one.creationTimestamp || '~', other.creationTimestamp || '~'];
  return first === second ? pathOf(one) < pathOf(other) : first < second;
}

/** The other resource that owns, or is creating, the object with this identity. Of two creators the older counts. */
export function rivalFor(self: Managed, all: Managed[], identity: Ids): Managed | undefined {
  const isCreating = ({ status }: Managed): boolean => !!status?.pending && within(status.pending, identity);
  const owns = ({ status }: Managed): boolean => !!status?.origin && within(status, identity);
  const others = all.filter(({ metadata }) => pathOf(metadata) !== pathOf(self.metadata));
  return (
    others.find(owns) ??
    others.find((other) => isCreating(other) && (!isCreating(self) || isOlder(other, self)))
  );
}

/** How long a write whose reply was lost may take to show in a list. */
const SETTLE_MS = 5000;

/** Throws a wait until "not listed" can be taken for "did not happen". A call that nobody saw end may have run to its timeout. */
export function requireSettled(
  { since, failedAt }: Attempt,
  what: string,
  { now, timeoutMs }: { now: number; timeoutMs: number },
): void {
  const endedAt = failedAt ? Date.parse(failedAt) : Date.parse(since) + timeoutMs;
  const leftMs = endedAt + SETTLE_MS - now;
  if (leftMs <= 0) return;
  const message = `An earlier call may have made ${what}. Waiting a few seconds for it to show in Zitadel.`;
  throw wait('OutcomeUnknown', message, Math.min(leftMs, 1000));
}
