// The reads and writes for an object that its resource is done with.
import { deletionPolicyOf } from '../../src/api/kind.ts';
import type { Plan } from '../../src/api/plan.ts';
import { superseded } from '../../src/api/run.ts';
import type { Ids, Managed, Origin } from '../../src/api/zitadel/schema.ts';
import { untracked } from '../../src/clients/kube/tracking.ts';
import { combine } from '../../src/plan/plan.ts';
import { idsIn, within } from '../../src/plan/zitadel/ids.ts';
import { isUnresolved } from '../../src/plan/zitadel/references.ts';
import * as plan from '../../src/plan/zitadel/removal.ts';
import { ownsIt, reverted } from '../../src/plan/zitadel/takeover.ts';
import type { Request } from './handler.ts';
import { inheritedBy, parentOf, pendingOf, type Scope } from './holding.ts';
import { unlessMissing } from './names.ts';
import { record } from './record.ts';

export async function remains(scope: Scope): Promise<Plan> {
  const { status = {} } = scope.object;
  const unsettled = (await pendingOf(scope)) ?? (await unlessMissing(inheritedBy(scope)));
  const own =
    status.origin && ((await handOver(scope)) ?? (await release(scope, idsIn(status), status.origin)));
  return combine(own, unsettled && (await release(scope, unsettled.ids)));
}

/** `origin` is that of an object which the status names. */
export async function release(scope: Scope, ids: Ids, origin?: Origin): Promise<Plan> {
  const { rules, session, object } = scope;
  const stays = !ownsIt(object, origin);
  const found = stays ? await rules.get(session, ids) : undefined;
  const released = plan.planRelease(rules, object, {
    ids,
    origin,
    found,
    peers: origin && origin !== 'Inherited' ? [] : await session.all(rules.kind),
    indispensable: await rules.indispensable?.(session, ids),
    additions: found && (await rules.additions?.(session, object, found)),
  });
  if (released.steps?.length) await requireUnused(scope, ids, stays);
  return released;
}

/** Within a namespace only: what one namespace made, another gets anew. */
async function handOver({ rules, session, object }: Scope): Promise<Plan | undefined> {
  const { namespace, deletionTimestamp } = object.metadata;
  if (!plan.isRenamable(rules) || !deletionTimestamp) return undefined;
  const list = (): Promise<Managed[]> => session.kube.list(rules.kind, { namespace, membersOnly: true });
  // Only a deletion that can wait needs to be woken by a successor.
  const successors = plan.successorsOf(rules, object, await (rules.requireUnused ? list() : untracked(list)));
  for (const other of successors ?? []) {
    const parent = parentOf({ rules, session, object: other });
    const search = parent.then((ids) => rules.search(session, ids, other));
    const wanted = await unlessMissing(search, isUnresolved);
    if (wanted && within(wanted, idsIn(object.status)))
      return plan.planHandOver(rules.kind, plan.titleOfReleased(rules, object), other);
  }
  return successors ? undefined : {};
}

async function requireUnused({ rules, session, object }: Scope, ids: Ids, stays = false): Promise<void> {
  const found =
    rules.requireUnused && deletionPolicyOf(object) !== 'delete' && (await rules.get(session, ids));
  const changes = found && stays ? reverted(found.values, object.status?.added) : undefined;
  if (found) await rules.requireUnused?.(session, object, found, changes);
}

/** The step may run long after it was planned, so it looks once more. */
export async function remove(scope: Scope, { ids }: Request): Promise<void> {
  const { rules, session, object } = scope;
  const { status = {} } = object;
  // A membership that is made again has the IDs of the one that was found.
  const isFound = !ownsIt(object, status.origin) && !within(status.pending ?? {}, ids);
  if (isFound && within(status, ids)) throw superseded();
  await requireUnused(scope, ids);
  await session.unlessGone(rules.delete(session, ids), ids);
}

export async function takeAway({ rules, session }: Scope, { ids, entries }: Request): Promise<void> {
  const found = await rules.get(session, ids);
  const changes = reverted(found?.values ?? {}, entries);
  if (found && Object.keys(changes).length > 0) await rules.write?.(session, found, changes);
}

/** Gives the record of ownership to the resource that waits for the same object. */
export async function pass({ rules, session, object }: Scope, { item: name = '' }: Request): Promise<void> {
  const successor = await session.kube.get<Managed>(rules.kind, { ...object.metadata, name });
  if (!successor || successor.metadata.deletionTimestamp) throw superseded();
  const { origin, added, domain, ownedProjectId, keyId, foundId, sharedUses } = object.status ?? {};
  const passed = { origin, added, domain, ownedProjectId, keyId, foundId, sharedUses };
  const isFree = !successor.status?.origin;
  if (isFree) await record(session, successor, { ...idsIn(object.status), ...passed });
  // One that its project has refused is not watching this resource, and now has a use to keep or to end.
  await session.runs.wake(rules.kind, successor.metadata, { type: 'Dependency' });
  if (!isFree) throw superseded();
}
