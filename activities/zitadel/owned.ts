import { Status } from 'nice-grpc';
import type { Plan, StepResult } from '../../src/api/plan.ts';
import { superseded } from '../../src/api/run.ts';
import type { Managed } from '../../src/api/zitadel/schema.ts';
import { hasCode, wasRefused } from '../../src/clients/zitadel/errors.ts';
import { shows } from '../../src/clients/zitadel/trailing.ts';
import { combine, mergeFindings } from '../../src/plan/plan.ts';
import { idsIn, otherOwnerOf, within } from '../../src/plan/zitadel/ids.ts';
import {
  addedTo,
  fits,
  identityOf,
  isLeftOver,
  planOwnership,
  type Found,
  type Held,
} from '../../src/plan/zitadel/owned.ts';
import { projectMissing } from '../../src/plan/zitadel/project-names.ts';
import { withinLimit } from '../../src/plan/zitadel/references.ts';
import { isRenamable, planGivingUp } from '../../src/plan/zitadel/removal.ts';
import { nameIn, planRename } from '../../src/plan/zitadel/rename.ts';
import { isTrusted } from '../../src/plan/zitadel/tenancy.ts';
import { takeOwnership } from '../core/ownership.ts';
import type { Effect, Handler, Request } from './handler.ts';
import type { Owned } from './holding.ts';
import { isFormer, unlessMissing } from './names.ts';
import { attempt, record } from './record.ts';
import { Removal } from './removal.ts';
import { freshId, madeBy } from './tenancy.ts';

/** The reads and writes by which a resource comes by its object. */
class Ownership extends Removal {
  async observe(): Promise<Plan> {
    const { rules, session, object } = this;
    if (rules.nameField) withinLimit(nameIn(object, rules.nameField));
    const parent = await this.parent();
    const held = await this.held();
    const kept = held && fits(rules, object, held.found, parent) ? held : undefined;
    const { namesake, owner } = kept
      ? { owner: kept.settled ? undefined : await this.owner(kept.found.ids) }
      : await this.namesake(parent);
    const isOurs = rules.idField && madeBy(session, object, namesake?.ids[rules.idField]);
    const wanted: Held<Found> | undefined =
      kept ?? (namesake && { found: namesake, origin: isOurs ? 'Created' : 'Adopted' });
    const trusted = isTrusted(session.settings, object);
    const own = planOwnership(rules, object, { parent, held, wanted, owner, trusted });
    const keepsFound = wanted && addedTo(object, wanted) !== undefined;
    return combine(
      held && !kept && (await this.release(held.found.ids, held.settled ? held.origin : undefined)),
      own,
      wanted && (await this.rename(wanted.found)),
      await rules.plan(session, object, { parent, ...wanted, isHeld: !!kept, keepsFound }),
    );
  }

  private async rename(found: Found): Promise<Plan> {
    const { rules, session, object } = this;
    const { kind, nameField: field } = rules;
    if (!field || found.values[field] === nameIn(object, field)) return {};
    const taken = await this.namesake(found.ids);
    return planRename(rules, object, { field, found, ...taken, peers: await session.all(kind) });
  }

  async revocations(): Promise<Plan> {
    const { rules, session, object } = this;
    const held = await unlessMissing(this.held());
    const ids = held?.found.ids ?? idsIn(object.status?.origin ? object.status : object.status?.pending);
    if (await isFormer(session, object, ids)) return planGivingUp(rules.kind, object, await this.remains());
    // One that several resources inherited is its owner's to change.
    if (!held || (!held.settled && (await this.owner(ids)))) return {};
    return rules.droppedRoles?.(session, object, held) ?? {};
  }

  async recognises(): Promise<boolean> {
    if (this.object.status?.origin) return !!(await this.get(idsIn(this.object.status)));
    const found = await this.inherited();
    return !!found && within(found.ids, idsIn(await this.parent(), ['projectId']));
  }

  async create({ ids: parent }: Request): Promise<StepResult> {
    const { rules, session, object } = this;
    // An earlier try of this very step got as far as Zitadel.
    if (await this.pending()) throw superseded();
    const ids = {
      ...parent,
      ...(rules.choosesId && rules.idField && { [rules.idField]: freshId(session, object) }),
    };
    const pending = { ...ids, since: new Date().toISOString() };
    try {
      const made = await attempt(session, object, { pending }, () => rules.create(session, object, ids));
      const status = { ...made.ids, origin: 'Created', added: null, pending: null };
      return { ...made, now: mergeFindings(made.now, { status }) };
    } catch (error) {
      if (hasCode(error, Status.ALREADY_EXISTS) && (await shows(() => this.search(parent))))
        throw superseded();
      const lostProject = wasRefused(error) && parent.projectId && (await session.isGone(parent));
      throw lostProject ? projectMissing(parent.projectId) : error;
    }
  }

  async adopt({ ids, status }: Request): Promise<void> {
    const { rules, session, object } = this;
    const before = object.status ?? {};
    // Another resource has handed it over since the step was planned.
    if (status?.origin === 'Adopted' && (before.origin ?? 'Adopted') !== 'Adopted' && within(before, ids))
      throw superseded();
    const claim = { ...ids, ...status, pending: null };
    const earlier = Object.keys(claim).map((field) => [field, before[field as keyof typeof claim] ?? null]);
    const identity = identityOf(rules, ids);
    await takeOwnership({
      record: () => record(session, object, claim),
      verify: async () => !otherOwnerOf(object, await session.all(rules.kind), identity)?.status?.origin,
      withdraw: () => record(session, object, { ...Object.fromEntries(earlier), origin: null }),
    });
  }
}

/** A kind whose resource has one object in Zitadel. */
export function owned<O extends Managed, F extends Found>(typed: Owned<O, F>): Handler<O> {
  const rules = typed as unknown as Owned;
  const { kind } = rules.kind;
  const effect =
    (method: 'create' | 'adopt' | 'delete' | 'takeAway' | 'pass'): Effect<Managed> =>
    (session, object, request) =>
      new Ownership(rules, session, object)[method](request);
  return {
    kind: rules.kind,
    observe: (session, object) => new Ownership(rules, session, object).observe(),
    revocations:
      rules.droppedRoles && ((session, object) => new Ownership(rules, session, object).revocations()),
    recognises: (session, object) => new Ownership(rules, session, object).recognises(),
    holdsAnything: (object) =>
      !!(object.status?.origin || object.status?.pending) || isLeftOver(rules, object),
    remains: (session, object) => new Removal(rules, session, object).remains(),
    steps: {
      ...rules.steps,
      [`create${kind}`]: effect('create'),
      [`adopt${kind}`]: effect('adopt'),
      [`delete${kind}`]: effect('delete'),
      ...(rules.write && { [`revert${kind}`]: effect('takeAway') }),
      ...(rules.droppedRoles && { [`revoke${kind}Roles`]: effect('takeAway') }),
      ...(isRenamable(rules) && { [`pass${kind}`]: effect('pass') }),
    },
  };
}
