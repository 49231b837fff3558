import { Status } from 'nice-grpc';
import { ADOPT } from '../../src/api/kind.ts';
import { wait } from '../../src/api/problem.ts';
import { superseded } from '../../src/api/run.ts';
import type { Ids, Managed, StatusPatch } from '../../src/api/zitadel/schema.ts';
import { hasCode, wasRefused } from '../../src/clients/zitadel/errors.ts';
import { shows } from '../../src/clients/zitadel/trailing.ts';
import { idsIn, within } from '../../src/plan/zitadel/ownership.ts';
import { ZITADEL_POLL_MS, combine, step, type Facts, type Plan } from '../../src/plan/zitadel/step.ts';
import { compare, ownsIt, requireNothingLost, stillAdded } from '../../src/plan/zitadel/takeover.ts';
import { noteFailure } from './attempt.ts';
import { record, type Handler } from './handler.ts';
import { Holding, isLeftOver, type Held } from './holding.ts';
import type { Found, Origin, Owned } from './owned-rules.ts';
import { projectMissing } from './projects.ts';
import { Removal } from './removal.ts';
import { freshId, isTrusted, notTrusted } from './tenancy.ts';

/** How a resource comes by its object. */
class Ownership<O extends Managed, F extends Found> extends Holding<O, F> {
  async observe(): Promise<Plan> {
    const { rules, session, object } = this;
    const title = `the ${rules.title(object)}`;
    const parent = await rules.parent(session, object);
    const fits = (found: F): boolean => rules.fits?.(found, object) ?? within(found.ids, parent);

    const held = await this.held(parent);
    const misplaced = held && !fits(held.found) ? held.found : undefined;
    const holds = (misplaced ? undefined : held) ?? (await this.adoptable(parent));
    const { found, origin = 'Created', settled } = holds ?? {};
    if (found && !settled) await this.requireNoRival(found.ids);
    if (!found && rules.identity) await this.requireNoRival(parent);
    if (rules.guarded && origin === 'Adopted' && !isTrusted(session, object))
      throw notTrusted(object, `${title} that Zitadel has`);
    // A grant or a membership is known by whom it is for, and so has no namesake.
    if (!held && object.status?.origin && !rules.identity && !ownsIt(object, origin)) {
      const message = `What this resource had in Zitadel is gone, and ${title} is now another. To take that one over, annotate this resource with ${ADOPT}=true.`;
      throw wait('Conflict', message, ZITADEL_POLL_MS);
    }

    const earlier =
      misplaced &&
      (await new Removal(rules, session, object).release(
        misplaced.ids,
        `the earlier ${rules.title(object)}`,
        held,
      ));
    const own = holds
      ? this.claim(holds)
      : { steps: [step(`create${rules.kind.kind}`, rules.title(object))] };
    const keepsFound = holds !== undefined && this.addedTo(holds) !== undefined;
    const rest = await rules.plan(session, object, { parent, found, origin, keepsFound });
    return combine(earlier ?? {}, own, rest, { ids: found?.ids ?? parent, message: `Zitadel has ${title}.` });
  }

  async recognises(): Promise<boolean> {
    const { rules, session, object } = this;
    const { status = {} } = object;
    if (status.origin) return (await rules.get(session, idsIn(status), object)) !== undefined;
    const parent = await rules.parent(session, object);
    const found = await this.inherited(parent);
    return found !== undefined && within(found.ids, { projectId: parent.projectId });
  }

  /** Undefined where the spec alone says what the object holds: it is the resource's own, or was overwritten when it was adopted. */
  private addedTo({ origin, settled }: Held<F>): string[] | undefined {
    if (ownsIt(this.object, origin)) return undefined;
    return settled ? this.object.status?.added : [];
  }

  /** Records the object, and what is about to be added to one that was found. Throws if that would lose anything. */
  private claim(holds: Held<F>): Partial<Plan> {
    const { rules, object } = this;
    const { found, origin, settled } = holds;
    const earlier = this.addedTo(holds);
    const wanted = (earlier && rules.settings?.wanted(object, found)) ?? {};
    const { losses, added } = compare(wanted, rules.settings?.seen(found) ?? {}, { added: earlier });
    requireNothingLost(`the ${rules.title(object)}`, losses);

    const adopt = step(`adopt${rules.kind.kind}`, rules.title(object), {
      item: origin,
      status: { added: earlier ? added : null },
    });
    return {
      steps: !settled || added.length > (earlier?.length ?? 0) ? [adopt] : [],
      status: settled ? { ...found.ids, pending: null } : {},
      afterwards: { added: earlier ? stillAdded(wanted, added) : null },
    };
  }

  /** The intent is recorded first, so that a lost reply leaves neither a duplicate nor an orphan. */
  async create(parent: Ids): Promise<Facts> {
    const { rules, session, object } = this;
    if (await this.pending()) throw superseded();
    const ids =
      rules.choosesId && rules.idField ? { ...parent, [rules.idField]: freshId(session, object) } : parent;
    await record(session, rules.kind, object, { pending: { ...ids, since: new Date().toISOString() } });
    try {
      const facts = await rules.create(session, object, ids);
      return {
        ...facts,
        status: { ...facts.status, ...facts.ids, origin: 'Created', added: null, pending: null },
      };
    } catch (error) {
      if (!wasRefused(error)) {
        await noteFailure(session, rules.kind, object, 'pending');
        throw error;
      }
      await record(session, rules.kind, object, { pending: null });
      if (hasCode(error, Status.ALREADY_EXISTS) && (await shows(() => rules.search(session, parent, object))))
        throw superseded();
      throw parent.projectId && (await session.isGone(parent)) ? projectMissing(parent.projectId) : error;
    }
  }

  /** Claims first and checks after, so that of two workers that adopt at once no more than one succeeds. */
  async adopt(ids: Ids, origin: Origin, more?: StatusPatch): Promise<void> {
    const { rules, session, object } = this;
    // Another resource has handed it over since the step was planned.
    const { status = {} } = object;
    if (origin === 'Adopted' && (status.origin ?? origin) !== origin && within(status, ids))
      throw superseded();
    const claim: StatusPatch = { ...ids, ...more, origin, pending: null };
    const before: Record<string, unknown> = { ...object.status };
    await record(session, rules.kind, object, claim);
    if (!(await this.rival(ids))?.status?.origin) return;
    const withdrawn = Object.fromEntries(Object.keys(claim).map((field) => [field, before[field] ?? null]));
    await record(session, rules.kind, object, { ...withdrawn, origin: null });
    throw superseded();
  }
}

export function owned<O extends Managed, F extends Found>(rules: Owned<O, F>): Handler<O> {
  const { kind } = rules;
  return {
    kind,
    observe: (session, object) => new Ownership(rules, session, object).observe(),
    recognises: (session, object) => new Ownership(rules, session, object).recognises(),
    holdsAnything: (object) =>
      Boolean(object.status?.origin || object.status?.pending) || isLeftOver(rules, object),
    remains: (session, object) => new Removal(rules, session, object).remains(),
    steps: {
      ...rules.steps,
      [`create${kind.kind}`]: (session, object, { ids }) => new Ownership(rules, session, object).create(ids),
      [`adopt${kind.kind}`]: (session, object, { ids, item, status }) =>
        new Ownership(rules, session, object).adopt(ids, item as Origin, status),
      [`delete${kind.kind}`]: (session, object, { ids }) => new Removal(rules, session, object).delete(ids),
      ...(rules.settings?.write && {
        [`revert${kind.kind}`]: (session, object, { ids }) => new Removal(rules, session, object).revert(ids),
      }),
      ...(rules.renamable && {
        [`pass${kind.kind}`]: (session, object, { item = '' }) =>
          new Removal(rules, session, object).pass(item),
      }),
    },
  };
}
