import { Status } from 'nice-grpc';
import type { Kind } from '../../src/api/kind.ts';
import { wait } from '../../src/api/problem.ts';
import { describe, pathOf } from '../../src/api/resource.ts';
import { superseded } from '../../src/api/run.ts';
import type { Ids, Managed, StatusPatch } from '../../src/api/zitadel/schema.ts';
import { untracked } from '../../src/clients/kube/tracking.ts';
import { hasCode, wasRefused } from '../../src/clients/zitadel/errors.ts';
import { shows } from '../../src/clients/zitadel/trailing.ts';
import { idsIn, rivalFor, within } from '../../src/plan/zitadel/ownership.ts';
import { combine, step, type Facts, type Plan, type Step } from '../../src/plan/zitadel/step.ts';
import { noteFailure, requireOver } from './attempt.ts';
import { record, type Effect, type Handler } from './handler.ts';
import { projectMissing, unlessMissing } from './references.ts';
import type { Session } from './session.ts';
import { freshId, isTrusted, madeBy, notTrusted } from './tenancy.ts';

export interface Found {
  ids: Ids;
}

/** A kind whose resource owns one object in Zitadel. Finding, adopting, creating and deleting it are written here. */
export interface Owned<O extends Managed, F extends Found> {
  kind: Kind;
  /** Its own ID. A member has none. */
  idField?: keyof Ids;
  /** Whether Zitadel lets the caller choose that ID. */
  choosesId?: boolean;
  /** What tells it from all others, if not its own ID. */
  identity?: (keyof Ids)[];
  /** Its credentials come with it, so a namespace may adopt only what it made. */
  guarded?: boolean;
  /** `app web` */
  title(object: O): string;
  /** What the spec says it belongs to. Throws a wait for what is not there yet. */
  parent(session: Session, object: O): Promise<Ids>;
  get(session: Session, ids: Ids, object: O): Promise<F | undefined>;
  /** The one that would be adopted. The list may trail. */
  search(session: Session, parent: Ids, object: O): Promise<F | undefined>;
  /** False if it must be replaced. By default, when it has another parent. */
  fits?(found: F, object: O): boolean;
  /** The object that the replaced operator left in status. By default, the one with that ID. */
  inherited?(session: Session, parent: Ids, object: O): Promise<F | undefined>;
  /** All but the creation itself. Without `found`, what must follow that. */
  plan(session: Session, object: O, seen: { parent: Ids; found?: F; origin: string }): Promise<Partial<Plan>>;
  create(session: Session, object: O, ids: Ids): Promise<Facts & { ids: Ids }>;
  delete(session: Session, ids: Ids): Promise<unknown>;
  /** Why it must outlive its resource, if it must. */
  indispensable?(session: Session, ids: Ids): Promise<string | undefined>;
  steps?: Record<string, Effect<O>>;
}

type Origin = NonNullable<StatusPatch['origin']>;

class Ownership<O extends Managed, F extends Found> {
  constructor(
    private readonly rules: Owned<O, F>,
    private readonly session: Session,
    private readonly object: O,
  ) {}

  async observe(): Promise<Plan> {
    const { rules, session, object } = this;
    const parent = await rules.parent(session, object);
    const fits = (found: F): boolean => rules.fits?.(found, object) ?? within(found.ids, parent);

    const held = await this.held(parent);
    const misplaced = held && !fits(held.found) ? held.found : undefined;
    const {
      found,
      origin = 'Created',
      settled,
    } = (misplaced ? undefined : held) ?? (await this.adoptable(parent)) ?? {};
    if (found && !settled) await this.requireNoRival(found.ids);
    if (!found && rules.identity) await this.requireNoRival(parent);
    if (rules.guarded && origin === 'Adopted' && !isTrusted(session, object))
      throw notTrusted(object, `the ${rules.title(object)} that Zitadel has`);

    const earlier =
      misplaced && (await this.release(misplaced.ids, `the earlier ${rules.title(object)}`, held));
    const steps: Step[] = [];
    if (!found) steps.push(step(`create${rules.kind.kind}`, rules.title(object)));
    else if (!settled) steps.push(step(`adopt${rules.kind.kind}`, rules.title(object), { item: origin }));

    const own = { steps, ids: found?.ids ?? parent, status: settled ? { ...found?.ids, pending: null } : {} };
    const rest = await rules.plan(session, object, { parent, found, origin });
    return combine(earlier ?? {}, own, rest, { message: `Zitadel has the ${rules.title(object)}.` });
  }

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
    return combine(
      origin ? await this.release(idsIn(status), title, { origin, settled: true }) : {},
      unsettled ? await this.release(unsettled.ids, title) : {},
    );
  }

  /** Deletes an object that this resource is done with, unless another resource or the worker still needs it. */
  private async release(
    ids: Ids,
    title: string,
    { origin, settled }: { origin?: Origin; settled?: boolean } = {},
  ): Promise<Partial<Plan>> {
    const { rules, session } = this;
    const isOursAlone = settled && origin !== 'Inherited';
    if (!isOursAlone && (await this.rival(ids, { leaving: true }))) return {};
    const reason = await rules.indispensable?.(session, ids);
    if (reason) return { leftBehind: `Zitadel keeps ${title}: ${reason}.` };
    return { steps: [step(`delete${rules.kind.kind}`, title, { ids })] };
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
      return { ...facts, status: { ...facts.status, ...facts.ids, origin: 'Created', pending: null } };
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
  async adopt(ids: Ids, origin: Origin): Promise<void> {
    const { rules, session, object } = this;
    const claim: StatusPatch = { ...ids, origin, pending: null };
    const before: Record<string, unknown> = { ...object.status };
    await record(session, rules.kind, object, claim);
    if (!(await this.rival(ids))?.status?.origin) return;
    const withdrawn = Object.fromEntries(Object.keys(claim).map((field) => [field, before[field] ?? null]));
    await record(session, rules.kind, object, { ...withdrawn, origin: null });
    throw superseded();
  }

  /** The object that the status points to, if Zitadel still has it. */
  private async held(parent: Ids): Promise<{ found: F; origin: Origin; settled?: boolean } | undefined> {
    const { rules, session, object } = this;
    const { origin } = object.status ?? {};
    const owned = origin && (await rules.get(session, idsIn(object.status), object));
    if (owned) return { found: owned, origin, settled: true };
    const created = await this.pending();
    if (created) return { found: created, origin: 'Created' };
    const inherited = origin ? undefined : await this.inherited(parent);
    return inherited && { found: inherited, origin: 'Inherited' };
  }

  private async pending(): Promise<F | undefined> {
    const { rules, session, object } = this;
    const { pending } = object.status ?? {};
    if (!pending) return undefined;
    const found = await rules[rules.choosesId ? 'get' : 'search'](session, idsIn(pending), object);
    if (!found) requireOver(pending, `the ${rules.title(object)}`);
    return found;
  }

  private async inherited(parent: Ids): Promise<F | undefined> {
    const { rules, session, object } = this;
    if (!isLeftOver(rules, object)) return undefined;
    if (rules.inherited) return rules.inherited(session, parent, object);
    return rules.get(session, { ...parent, ...idsIn(object.status) }, object);
  }

  private async adoptable(parent: Ids): Promise<{ found: F; origin: Origin; settled?: boolean } | undefined> {
    const { rules, session, object } = this;
    const listed = await rules.search(session, parent, object);
    const found = listed && (await rules.get(session, listed.ids, object));
    const ours = rules.idField && madeBy(session, object, found?.ids[rules.idField]);
    return found && { found, origin: ours ? 'Created' : 'Adopted' };
  }

  private async rival(ids: Ids, { leaving = false } = {}): Promise<Managed | undefined> {
    const { rules, session, object } = this;
    const fields = rules.identity ?? (rules.idField ? [rules.idField] : []);
    const identity = Object.fromEntries(fields.map((field) => [field, ids[field]]));
    const all = await untracked(() => session.kube.list<Managed>(rules.kind));
    // The replaced operator let several resources share an object. It goes with the last of them.
    const own = rules.idField ? { [rules.idField]: ids[rules.idField] } : identity;
    const shares = ({ metadata, status = {} }: Managed): boolean =>
      !metadata.deletionTimestamp &&
      pathOf(metadata) !== pathOf(object.metadata) &&
      (status.clientId ? status.clientId === object.status?.clientId : within(status, own));
    return rivalFor(object, all, identity) ?? (leaving ? all.find(shares) : undefined);
  }

  private async requireNoRival(ids: Ids): Promise<void> {
    const { rules, session, object } = this;
    const rival = await this.rival(ids);
    if (!rival) return;
    // Read once more, so that its change or deletion wakes this one.
    const current = await session.kube.get(rules.kind, rival.metadata);
    if (current?.metadata.resourceVersion !== rival.metadata.resourceVersion) throw superseded();
    throw wait(
      'Conflict',
      `${describe(rules.kind, rival.metadata)} owns the ${rules.title(object)}. Change or delete one of the two.`,
    );
  }
}

/** Whether the replaced operator has served this resource. For a member it left nothing but `ready`. */
function isLeftOver({ idField }: Pick<Owned<Managed, Found>, 'idField'>, { status }: Managed): boolean {
  return Boolean(idField ? status?.[idField] || status?.clientId : status?.ready);
}

export function owned<O extends Managed, F extends Found>(rules: Owned<O, F>): Handler<O> {
  const { kind } = rules;
  return {
    kind,
    observe: (session, object) => new Ownership(rules, session, object).observe(),
    holdsAnything: (object) =>
      Boolean(object.status?.origin || object.status?.pending) || isLeftOver(rules, object),
    remains: (session, object) => new Ownership(rules, session, object).remains(),
    steps: {
      ...rules.steps,
      [`create${kind.kind}`]: (session, object, { ids }) => new Ownership(rules, session, object).create(ids),
      [`adopt${kind.kind}`]: (session, object, { ids, item }) =>
        new Ownership(rules, session, object).adopt(ids, item as Origin),
      [`delete${kind.kind}`]: async (session, _object, { ids }) => {
        await session.unlessGone(rules.delete(session, ids), ids);
      },
    },
  };
}
