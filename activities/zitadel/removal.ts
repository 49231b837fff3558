import { deletionPolicyOf } from '../../src/api/kind.ts';
import type { Plan } from '../../src/api/plan.ts';
import { superseded } from '../../src/api/run.ts';
import type { Ids, Managed, Origin } from '../../src/api/zitadel/schema.ts';
import { untracked } from '../../src/clients/kube/tracking.ts';
import { combine } from '../../src/plan/plan.ts';
import { idsIn, within } from '../../src/plan/zitadel/ids.ts';
import { isUnresolved } from '../../src/plan/zitadel/references.ts';
import {
  isRenamable,
  planHandOver,
  planRelease,
  successorsOf,
  titleOfReleased,
} from '../../src/plan/zitadel/removal.ts';
import { ownsIt, reverted } from '../../src/plan/zitadel/takeover.ts';
import type { Request } from './handler.ts';
import { Holding } from './holding.ts';
import { unlessMissing } from './names.ts';
import { record } from './record.ts';

/** The reads and writes for an object that its resource is done with. */
export class Removal extends Holding {
  async remains(): Promise<Plan> {
    const { status = {} } = this.object;
    const unsettled = (await this.pending()) ?? (await unlessMissing(this.inherited()));
    const own =
      status.origin && ((await this.handOver()) ?? (await this.release(idsIn(status), status.origin)));
    return combine(own, unsettled && (await this.release(unsettled.ids)));
  }

  /** `origin` is that of an object which the status names. */
  protected async release(ids: Ids, origin?: Origin): Promise<Plan> {
    const { rules, session, object } = this;
    const stays = !ownsIt(object, origin);
    const found = stays ? await this.get(ids) : undefined;
    const released = planRelease(rules, object, {
      ids,
      origin,
      found,
      peers: origin && origin !== 'Inherited' ? [] : await session.all(rules.kind),
      indispensable: await rules.indispensable?.(session, ids),
      additions: found && (await rules.additions?.(session, object, found)),
    });
    if (released.steps?.length) await this.requireUnused(ids, stays);
    return released;
  }

  /** Within a namespace only: what one namespace made, another gets anew. */
  private async handOver(): Promise<Plan | undefined> {
    const { rules, session, object } = this;
    const { namespace, deletionTimestamp } = object.metadata;
    if (!isRenamable(rules) || !deletionTimestamp) return undefined;
    const list = (): Promise<Managed[]> => session.kube.list(rules.kind, { namespace, membersOnly: true });
    // Only a deletion that can wait needs to be woken by a successor.
    const successors = successorsOf(rules, object, await (rules.requireUnused ? list() : untracked(list)));
    for (const other of successors ?? []) {
      const search = this.parent(other).then((parent) => this.search(parent, other));
      const wanted = await unlessMissing(search, isUnresolved);
      if (wanted && within(wanted, idsIn(object.status)))
        return planHandOver(rules.kind, titleOfReleased(rules, object), other);
    }
    return successors ? undefined : {};
  }

  private async requireUnused(ids: Ids, stays = false): Promise<void> {
    const { rules, session, object } = this;
    const found = rules.requireUnused && deletionPolicyOf(object) !== 'delete' && (await this.get(ids));
    const changes = found && stays ? reverted(found.values, object.status?.added) : undefined;
    if (found) await rules.requireUnused?.(session, object, found, changes);
  }

  /** The step may run long after it was planned, so it looks once more. */
  async delete({ ids }: Request): Promise<void> {
    const { status = {} } = this.object;
    // A membership that is made again has the IDs of the one that was found.
    const isFound = !ownsIt(this.object, status.origin) && !within(status.pending ?? {}, ids);
    if (isFound && within(status, ids)) throw superseded();
    await this.requireUnused(ids);
    await this.session.unlessGone(this.rules.delete(this.session, ids), ids);
  }

  async takeAway({ ids, entries }: Request): Promise<void> {
    const found = await this.get(ids);
    const changes = reverted(found?.values ?? {}, entries);
    if (found && Object.keys(changes).length > 0) await this.rules.write?.(this.session, found, changes);
  }

  /** Gives the record of ownership to the resource that waits for the same object. */
  async pass({ item: name = '' }: Request): Promise<void> {
    const { rules, session, object } = this;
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
}
