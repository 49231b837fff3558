import type { Plan, StepResult } from '../../src/api/plan.ts';
import { superseded } from '../../src/api/run.ts';
import type { Ids, Managed } from '../../src/api/zitadel/schema.ts';
import { idsIn, otherOwnerOf } from '../../src/plan/zitadel/ids.ts';
import {
  identityOf,
  isLeftOver,
  type Found,
  type Held,
  type OwnedKind,
  type Seen,
} from '../../src/plan/zitadel/owned.ts';
import type { Steps } from './handler.ts';
import { idsNamedBy } from './names.ts';
import { requireOver } from './record.ts';
import type { Session } from './session.ts';

/** The calls by which a resource's one object in Zitadel is found, adopted, created and deleted. */
export interface Owned<O extends Managed = Managed, F extends Found = Found> extends OwnedKind<O, F> {
  /** Whether Zitadel lets the caller choose its ID. */
  choosesId?: boolean;
  /** What it belongs to, if that is not just what the spec names. */
  parent?(session: Session, named: Ids): Promise<Ids>;
  get(session: Session, ids: Ids): Promise<F | undefined>;
  /** The one that would be adopted. The list may trail. */
  search(session: Session, parent: Ids, object: O): Promise<Ids | undefined>;
  /** The object that the replaced operator left in status. By default, the one with that ID. */
  inherited?(session: Session, parent: Ids, object: O): Promise<F | undefined>;
  /** All but the creation itself, and a change of `nameField`. */
  plan(session: Session, object: O, seen: Seen<F>): Promise<Plan>;
  /** For a kind that is access to a project: takes away the roles that the spec has dropped. */
  droppedRoles?(session: Session, object: O, held: Held<F>): Promise<Plan>;
  /** Changes some of its values. */
  write?(session: Session, found: F, changes: Partial<F['values']>): Promise<unknown>;
  /** Takes away what else the resource has added to an object that it found. */
  additions?(session: Session, object: O, found: F): Promise<Plan>;
  /** Throws while others need what would go: all of it or, of an object that stays, what `changes` takes. */
  requireUnused?(session: Session, object: O, found: F, changes?: Partial<F['values']>): Promise<void>;
  create(session: Session, object: O, ids: Ids): Promise<StepResult & { ids: Ids }>;
  delete(session: Session, ids: Ids): Promise<unknown>;
  /** Why it must outlive its resource, if it must. */
  indispensable?(session: Session, ids: Ids): Promise<string | undefined>;
  steps: Steps<O>;
}

/** Reads which object in Zitadel a resource has, and which other resource has it too. */
export class Holding {
  constructor(
    protected readonly rules: Owned,
    protected readonly session: Session,
    protected readonly object: Managed,
  ) {}

  protected get(ids: Ids): Promise<Found | undefined> {
    return this.rules.get(this.session, ids);
  }

  protected search(parent: Ids, object = this.object): Promise<Ids | undefined> {
    return this.rules.search(this.session, parent, object);
  }

  protected async parent(object = this.object): Promise<Ids> {
    const named = await idsNamedBy(this.session, object);
    return this.rules.parent?.(this.session, named) ?? named;
  }

  /** The object that the status points to, if Zitadel still has it. */
  protected async held(): Promise<Held<Found> | undefined> {
    const { status = {} } = this.object;
    const recorded = status.origin && (await this.get(idsIn(status)));
    if (status.origin && recorded) return { found: recorded, origin: status.origin, settled: true };
    const created = await this.pending();
    const found = created ?? (await this.inherited());
    return found && { found, origin: created ? 'Created' : 'Inherited' };
  }

  /** What came of a creation whose reply was lost. */
  protected async pending(): Promise<Found | undefined> {
    const { pending } = this.object.status ?? {};
    if (!pending) return undefined;
    const ids = this.rules.choosesId ? idsIn(pending) : await this.search(idsIn(pending));
    const found = ids && (await this.get(ids));
    if (!found) requireOver(pending, `the ${this.rules.title(this.object)}`);
    return found;
  }

  /** What the replaced operator left. Its status does not say where that is, so the spec has to. */
  protected async inherited(): Promise<Found | undefined> {
    const { rules, session, object } = this;
    if (object.status?.origin || !isLeftOver(rules, object)) return undefined;
    const parent = await this.parent();
    return rules.inherited?.(session, parent, object) ?? this.get({ ...parent, ...idsIn(object.status) });
  }

  /** The other resource that has, or is making, this object. Its change or deletion wakes the reader. */
  protected async owner(ids: Ids): Promise<Managed | undefined> {
    const { rules, session, object } = this;
    const owner = otherOwnerOf(object, await session.all(rules.kind), identityOf(rules, ids));
    const current = owner && (await session.kube.get(rules.kind, owner.metadata));
    if (current?.metadata.resourceVersion !== owner?.metadata.resourceVersion) throw superseded();
    return owner;
  }

  /** The object that the spec describes. It is read last, so one that its owner has just given up is seen to be gone. */
  protected async namesake(parent: Ids): Promise<{ namesake?: Found; owner?: Managed }> {
    const listed = await this.search(parent);
    const owner = listed || this.rules.identity ? await this.owner(listed ?? parent) : undefined;
    const namesake = listed && (await this.get(listed));
    return { namesake, owner: namesake || this.rules.identity ? owner : undefined };
  }
}
