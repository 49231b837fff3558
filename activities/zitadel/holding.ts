// Reads which object in Zitadel a resource has, and which other resource has it too.
import type { Plan, StepResult } from '../../src/api/plan.ts';
import type { ManagedObject } from '../../src/api/provider/managed-kind.ts';
import { describe } from '../../src/api/resource.ts';
import { superseded } from '../../src/api/run.ts';
import type { Ids, Managed } from '../../src/api/zitadel/schema.ts';
import { waitInZitadel } from '../../src/api/zitadel/waits.ts';
import { hasOlders, managedKindsFor } from '../../src/plan/provider/older-kinds.ts';
import { idsIn, otherOwnerOf } from '../../src/plan/zitadel/ids.ts';
import * as plan from '../../src/plan/zitadel/owned.ts';
import { ofOtherModule } from '../core/ownership.ts';
import type { Handler } from './handler.ts';
import { idsNamedBy } from './names.ts';
import { requireOver } from './record.ts';
import type { Session } from './session.ts';

export type Made = StepResult & { ids: Ids };

/** The calls by which a resource's one object in Zitadel is found, adopted, created and deleted. */
export interface Owned<O extends Managed = Managed, F extends plan.Found = plan.Found>
  extends plan.OwnedKind<O, F>, Pick<Handler<O>, 'steps' | 'credential' | 'revocations' | 'leaveProject'> {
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
  plan(session: Session, object: O, seen: plan.Seen<F>): Promise<Plan>;
  /** Changes some of its values. */
  write?(session: Session, found: F, changes: Partial<F['values']>): Promise<unknown>;
  /** Takes away what else the resource has added to an object that it found. */
  additions?(session: Session, object: O, found: F): Promise<Plan>;
  /** Throws while others need what would go: all of it or, of an object that stays, what `changes` takes. */
  requireUnused?(session: Session, object: O, found: F, changes?: Partial<F['values']>): Promise<void>;
  create(session: Session, object: O, ids: Ids): Promise<Made>;
  delete(session: Session, ids: Ids): Promise<unknown>;
  /** Why it must outlive its resource, if it must. */
  indispensable?(session: Session, ids: Ids): Promise<string | undefined>;
}

/** One resource of such a kind, for the length of one activity. */
export type Scope = { rules: Owned; session: Session; object: Managed };

export async function parentOf({ rules, session, object }: Scope): Promise<Ids> {
  const named = await idsNamedBy(session, object);
  return rules.parent?.(session, named) ?? named;
}

/** What came of a creation whose reply was lost. */
export async function pendingOf({ rules, session, object }: Scope): Promise<plan.Found | undefined> {
  const { pending } = object.status ?? {};
  if (!pending) return undefined;
  const ids = rules.choosesId ? idsIn(pending) : await rules.search(session, idsIn(pending), object);
  const found = ids && (await rules.get(session, ids));
  if (!found) requireOver(pending, `the ${rules.title(object)}`);
  return found;
}

/** What the replaced operator left. Its status does not say where that is, so the spec has to. */
export async function inheritedBy({ rules, session, object }: Scope): Promise<plan.Found | undefined> {
  if (object.status?.origin || !plan.isLeftOver(rules, object)) return undefined;
  const parent = await parentOf({ rules, session, object });
  if (rules.inherited) return rules.inherited(session, parent, object);
  return rules.get(session, { ...parent, ...idsIn(object.status) });
}

/** The object that the status points to, if Zitadel still has it. */
export async function heldBy(scope: Scope): Promise<plan.Held | undefined> {
  const { status = {} } = scope.object;
  const recorded = status.origin && (await scope.rules.get(scope.session, idsIn(status)));
  if (status.origin && recorded) return { found: recorded, origin: status.origin, settled: true };
  const created = await pendingOf(scope);
  const found = created ?? (await inheritedBy(scope));
  return found && { found, origin: created ? 'Created' : 'Inherited' };
}

/** The other resource that has, or is making, this object. Its change or deletion wakes the reader. */
export async function ownerOf({ rules, session, object }: Scope, ids: Ids): Promise<Managed | undefined> {
  const owner = otherOwnerOf(object, await session.all(rules.kind), plan.identityOf(rules, ids));
  const current = owner && (await session.kube.get(rules.kind, owner.metadata));
  if (current?.metadata.resourceVersion !== owner?.metadata.resourceVersion) throw superseded();
  return owner;
}

/** Throws if a resource of the provider module has what this one would adopt. */
export async function requireUnmanaged({ rules, session, object }: Scope, ids: Ids): Promise<void> {
  const { kube, zitadel, instanceId = '' } = session;
  const server = { url: zitadel.endpoint.url, instanceId, providerConfig: '' };
  const lists = managedKindsFor(rules.kind).map((kind) => ofOtherModule<ManagedObject>(kube, kind));
  const holder = (await Promise.all(lists)).flat().find((one) => hasOlders(one, rules.kind, ids, server));
  if (!holder) return;
  const message = `${describe(holder, holder.metadata)} of ${holder.apiVersion} owns the ${rules.title(object)}. Change or delete one of the two.`;
  throw waitInZitadel('Conflict', message);
}

/** The object that the spec describes. It is read last, so one that its owner has just given up is seen to be gone. */
export async function namesakeIn(
  scope: Scope,
  parent: Ids,
): Promise<{ namesake?: plan.Found; owner?: Managed }> {
  const { rules, session, object } = scope;
  const listed = await rules.search(session, parent, object);
  const owner = listed || rules.identity ? await ownerOf(scope, listed ?? parent) : undefined;
  const namesake = listed && (await rules.get(session, listed));
  return { namesake, owner: namesake || rules.identity ? owner : undefined };
}
