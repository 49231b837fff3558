import { deletionPolicyOf, isPaused } from '../../src/api/kind.ts';
import { Problem } from '../../src/api/problem.ts';
import { describe } from '../../src/api/resource.ts';
import { superseded } from '../../src/api/run.ts';
import type { Ids, Managed } from '../../src/api/zitadel/schema.ts';
import { untracked } from '../../src/clients/kube/tracking.ts';
import { idsIn, isOlder, within } from '../../src/plan/zitadel/ownership.ts';
import { combine, step, type Plan } from '../../src/plan/zitadel/step.ts';
import { foundStays, ownsIt, reverted } from '../../src/plan/zitadel/takeover.ts';
import { record } from './handler.ts';
import { Holding, isLeftOver } from './holding.ts';
import type { Found, Origin } from './owned-rules.ts';
import { unlessMissing } from './references.ts';

/** What becomes of an object that its resource is done with. */
export class Removal<O extends Managed, F extends Found> extends Holding<O, F> {
  async remains(): Promise<Plan> {
    const { rules, session, object } = this;
    const { status = {} } = object;
    const parent =
      status.origin || !isLeftOver(rules, object)
        ? undefined
        : await unlessMissing(rules.parent(session, object));
    const unsettled = (await this.pending()) ?? (parent && (await this.inherited(parent)));
    const { origin } = status;
    const title = `the ${rules.title(object)}`;
    const own =
      origin &&
      ((await this.handOver(title)) ?? (await this.release(idsIn(status), title, { origin, settled: true })));
    return combine(own ?? {}, unsettled ? await this.release(unsettled.ids, title) : {});
  }

  /** Deletes it, unless it was only found, or another resource, a user or the worker still needs it. */
  async release(
    ids: Ids,
    title: string,
    { origin, settled }: { origin?: Origin; settled?: boolean } = {},
  ): Promise<Partial<Plan>> {
    const { rules, session, object } = this;
    const isOursAlone = settled && origin !== 'Inherited';
    if (!isOursAlone && (await this.rival(ids, { leaving: true }))) return {};
    if (!ownsIt(object, origin)) return this.giveBack(ids, title);
    const reason = await rules.indispensable?.(session, ids);
    if (reason) return { leftBehind: `Zitadel keeps ${title}: ${reason}.` };
    await this.requireUnused(ids);
    return { steps: [step(`delete${rules.kind.kind}`, title, { ids })] };
  }

  /** The step may run long after it was planned, so it looks once more. */
  async delete(ids: Ids): Promise<void> {
    const { rules, session, object } = this;
    const { status = {} } = object;
    // A membership that is made again has the IDs of the one that was found.
    const isFound = !ownsIt(object, status.origin) && !within(status.pending ?? {}, ids);
    if (isFound && within(status, ids)) throw superseded();
    await this.requireUnused(ids);
    await session.unlessGone(rules.delete(session, ids), ids);
  }

  async revert(ids: Ids): Promise<void> {
    const { rules, session, object } = this;
    const found = await rules.get(session, ids, object);
    const changes = found ? this.additionsTo(found) : {};
    if (found && Object.keys(changes).length > 0) await rules.settings?.write?.(session, found, changes);
  }

  /** Gives the record of ownership to the resource that waits for the same object. */
  async pass(name: string): Promise<void> {
    const { rules, session, object } = this;
    const { namespace } = object.metadata;
    const successor = await session.kube.get<O>(rules.kind, { name, namespace });
    if (!successor || successor.metadata.deletionTimestamp) throw superseded();
    const { origin, added, domain, ownedProjectId, keyId, foundId, sharedUses } = object.status ?? {};
    const passed = { origin, added, domain, ownedProjectId, keyId, foundId, sharedUses };
    const isFree = !successor.status?.origin;
    if (isFree) await record(session, rules.kind, successor, { ...idsIn(object.status), ...passed });
    // One that its project has refused is not watching this resource, and now has a use to keep or to end.
    await session.runs.wake(rules.kind, successor.metadata, { type: 'Dependency' });
    if (!isFree) throw superseded();
  }

  private additionsTo(found: F): Partial<F> {
    const { rules, object } = this;
    return reverted(rules.settings?.seen(found) ?? {}, object.status?.added) as Partial<F>;
  }

  private async giveBack(ids: Ids, title: string): Promise<Partial<Plan>> {
    const { rules, session, object } = this;
    const found = await rules.get(session, ids, object);
    if (!found) return {};
    const changes = this.additionsTo(found);
    const fields = Object.keys(changes);
    await this.requireUnused(ids, changes);
    const steps = fields.length > 0 ? [step(`revert${rules.kind.kind}`, title, { ids, fields })] : [];
    const more = await rules.additions?.(session, object, found);
    return combine({ ids, steps, leftBehind: foundStays(title) }, more ?? {});
  }

  private async requireUnused(ids: Ids, changes?: Partial<F>): Promise<void> {
    const { rules, session, object } = this;
    if (!rules.requireUnused || deletionPolicyOf(object) === 'delete') return;
    const found = await rules.get(session, ids, object);
    if (found) await rules.requireUnused(session, object, found, changes);
  }

  /** Within a namespace only: what one namespace made, another gets anew. */
  private async handOver(title: string): Promise<Partial<Plan> | undefined> {
    const { rules, session, object } = this;
    const { namespace, name, deletionTimestamp } = object.metadata;
    if (!rules.renamable || !deletionTimestamp) return undefined;
    const list = (): Promise<O[]> => session.kube.list<O>(rules.kind, { namespace, membersOnly: true });
    // Only a deletion that can wait needs to be woken by a successor.
    const others = (await (rules.requireUnused ? list() : untracked(list)))
      .filter(({ metadata }) => metadata.name !== name && !metadata.deletionTimestamp)
      .sort((a, b) => (isOlder(a, b) ? -1 : 1));
    const ids = idsIn(object.status);
    if (others.some(({ status }) => status?.origin && within(status, ids))) return {};
    for (const other of others) {
      if (!(await this.waitsFor(other, ids))) continue;
      const target = `${title} to ${describe(rules.kind, other.metadata)}`;
      return { steps: [step(`pass${rules.kind.kind}`, target, { item: other.metadata.name })] };
    }
    return undefined;
  }

  private async waitsFor(other: O, ids: Ids): Promise<boolean> {
    const { rules, session, object } = this;
    const isAlike = rules.title(other).toLowerCase() === rules.title(object).toLowerCase();
    // A paused resource would keep roles that the deletion is meant to take away.
    if (!isAlike || other.status?.origin || (rules.identity && isPaused(other))) return false;
    try {
      const found = await rules.search(session, await rules.parent(session, other), other);
      return found !== undefined && within(found.ids, ids);
    } catch (error) {
      if (error instanceof Problem && error.handling !== 'retry') return false;
      throw error;
    }
  }
}
