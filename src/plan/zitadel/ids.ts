import { wait } from '../../api/problem.ts';
import type { Attempt, Ids, Managed } from '../../api/zitadel/schema.ts';
import { isOlder, otherOwner } from '../ownership.ts';

const ID_FIELDS = ['orgId', 'projectId', 'appId', 'userId', 'grantedOrgId', 'grantId', 'idpId'] as const;

export const idsIn = (source: Ids = {}, fields: readonly (keyof Ids)[] = ID_FIELDS): Ids =>
  Object.fromEntries(fields.flatMap((field) => (source[field] ? [[field, source[field]]] : [])));

/** Whether `ids` has every ID that `part` has. */
export const within = (ids: Ids, part: Ids): boolean =>
  ID_FIELDS.every((field) => !part[field] || part[field] === ids[field]);

/** The user or app of a credential. */
export const holderIn = ({ userId, appId }: Ids): string | undefined => userId ?? appId;

export const oldestFirst = <T extends Managed>(objects: T[]): T[] =>
  objects.toSorted((a, b) => (isOlder(a, b) ? -1 : 1));

/** The other resource that owns, or is creating, the object with this identity. */
export const otherOwnerOf = <T extends Managed>(self: T, all: T[], identity: Ids): T | undefined =>
  otherOwner(self, all, {
    holds: ({ status }) => !!status?.origin && within(status, identity),
    claims: ({ status }) => !!status?.pending && within(status.pending, identity),
  });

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
