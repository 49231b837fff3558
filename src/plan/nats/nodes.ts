// What follows from a system's having several nodes, each with a copy of a JWT.
import type { Account } from '../../api/nats/account-schema.ts';
import type { AccountClaims } from '../../api/nats/claims.ts';
import { GONE_NODES, annotationOf, isObserved } from '../../api/nats/kinds.ts';
import {
  nodeUnavailable,
  requireKnown,
  type Copies,
  type NodeRecord,
  type Roster,
} from '../../api/nats/nodes.ts';
import type { NatsCluster } from '../../api/nats/system-schema.ts';
import type { Plan, Progress } from '../../api/plan.ts';
import type { SeenKeys } from './account-keys.ts';
import { hasAllRevocations } from './marks.ts';
import { hasManaged } from './ownership.ts';

const MOST_GONE = 500;

export const nodeRecordOf = (cluster: NatsCluster): NodeRecord => ({
  known: cluster.status?.nodes,
  gone: annotationOf(cluster, GONE_NODES)
    ?.split(/[\s,]+/, MOST_GONE)
    .filter(Boolean),
});

/** A change in the list wakes the system's Accounts, which then bring a node that is back up to date. */
export function planRoster(cluster: NatsCluster, roster: Roster | undefined, ready?: Progress): Plan {
  if (!roster) return { ready, now: cluster.status?.nodes && { status: { nodes: null } } };
  const { nodes, silent } = roster;
  const missing =
    silent.length > 0 && nodeUnavailable('this cluster', silent, 'revocations and deletions stay open');
  return {
    now: { status: { nodes } },
    ready: ready && missing ? { ...ready, message: `${ready.message} ${missing.message}` } : ready,
  };
}

/** An entry that has been taken off a whole record must not come back from an older copy. */
export const newestFor = (
  account: Account | undefined,
  { all, merged }: Copies,
): AccountClaims | undefined => (account && hasAllRevocations(account) ? all[0] : merged);

/** The JWT that an Account starts from. It waits for a silent node only if that may know something which it does not. */
export function liveFor(
  account: Account,
  id: string,
  copies: Copies,
  keys?: SeenKeys,
): AccountClaims | undefined {
  const { system, silent } = copies;
  if (keys?.unused || (keys?.madeHere && hasAllRevocations(account))) return newestFor(account, copies);
  if (silent.length > 0 && !keys?.madeHere && !isObserved(account) && !hasManaged(account, id))
    throw nodeUnavailable(system, silent, `taking over the account ${id} might undo a revocation`);
  return requireKnown(copies, id) && newestFor(account, copies);
}
