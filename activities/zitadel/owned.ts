// The reads and writes by which a resource comes by its object.
import { Status } from 'nice-grpc';
import type { Plan, StepResult } from '../../src/api/plan.ts';
import { superseded } from '../../src/api/run.ts';
import type { Managed } from '../../src/api/zitadel/schema.ts';
import { hasCode, wasRefused } from '../../src/clients/zitadel/errors.ts';
import { shows } from '../../src/clients/zitadel/trailing.ts';
import { combine, mergeFindings } from '../../src/plan/plan.ts';
import { isTrusted } from '../../src/plan/zitadel/consent.ts';
import { idsIn, otherOwnerOf, within } from '../../src/plan/zitadel/ids.ts';
import * as plan from '../../src/plan/zitadel/owned.ts';
import { projectMissing } from '../../src/plan/zitadel/project-names.ts';
import { withinLimit } from '../../src/plan/zitadel/references.ts';
import { isRenamable } from '../../src/plan/zitadel/removal.ts';
import { nameIn, planRename } from '../../src/plan/zitadel/rename.ts';
import { takeOwnership } from '../core/ownership.ts';
import type { Effect, Handler, Request } from './handler.ts';
import {
  heldBy,
  inheritedBy,
  namesakeIn,
  ownerOf,
  parentOf,
  pendingOf,
  requireUnmanaged,
} from './holding.ts';
import type { Owned, Scope } from './holding.ts';
import { attempt, record } from './record.ts';
import { pass, release, remains, remove, takeAway } from './removal.ts';
import { freshId, madeBy } from './tenancy.ts';

async function observe(scope: Scope): Promise<Plan> {
  const { rules, session, object } = scope;
  if (rules.nameField) withinLimit(nameIn(object, rules.nameField));
  const parent = await parentOf(scope);
  const held = await heldBy(scope);
  const kept = held && plan.fits(rules, object, held.found, parent) ? held : undefined;
  const { namesake, owner } = kept
    ? { owner: kept.settled ? undefined : await ownerOf(scope, kept.found.ids) }
    : await namesakeIn(scope, parent);
  if (namesake && !owner) await requireUnmanaged(scope, namesake.ids);
  const isOurs = rules.kind.idField && madeBy(session, object, namesake?.ids[rules.kind.idField]);
  const wanted: plan.Held | undefined =
    kept ?? (namesake && { found: namesake, origin: isOurs ? 'Created' : 'Adopted' });
  const trusted = isTrusted(session.settings, object);
  const own = plan.planOwnership(rules, object, { parent, held, wanted, owner, trusted });
  const keepsFound = wanted && plan.addedTo(object, wanted) !== undefined;
  return combine(
    held && !kept && (await release(scope, held.found.ids, held.settled ? held.origin : undefined)),
    own,
    wanted && (await rename(scope, wanted.found)),
    await rules.plan(session, object, { parent, ...wanted, isHeld: !!kept, keepsFound }),
  );
}

async function rename(scope: Scope, found: plan.Found): Promise<Plan> {
  const { rules, session, object } = scope;
  const { kind, nameField: field } = rules;
  if (!field || found.values[field] === nameIn(object, field)) return {};
  const taken = await namesakeIn(scope, found.ids);
  return planRename(rules, object, { field, found, ...taken, peers: await session.all(kind) });
}

async function recognises(scope: Scope): Promise<boolean> {
  const { rules, session, object } = scope;
  if (object.status?.origin) return !!(await rules.get(session, idsIn(object.status)));
  const found = await inheritedBy(scope);
  return !!found && within(found.ids, idsIn(await parentOf(scope), ['projectId']));
}

async function create(scope: Scope, { ids: parent }: Request): Promise<StepResult> {
  const { rules, session, object } = scope;
  // An earlier try of this very step got as far as Zitadel.
  if (await pendingOf(scope)) throw superseded();
  const { idField } = rules.kind;
  const ids = rules.choosesId && idField ? { ...parent, [idField]: freshId(session, object) } : parent;
  const pending = { ...ids, since: new Date().toISOString() };
  try {
    const made = await attempt(session, object, { pending }, () => rules.create(session, object, ids));
    const status = { ...made.ids, origin: 'Created', added: null, pending: null };
    return { ...made, now: mergeFindings(made.now, { status }) };
  } catch (error) {
    if (hasCode(error, Status.ALREADY_EXISTS) && (await shows(() => rules.search(session, parent, object))))
      throw superseded();
    const lostProject = wasRefused(error) && parent.projectId && (await session.isGone(parent));
    throw lostProject ? projectMissing(parent.projectId) : error;
  }
}

async function adopt({ rules, session, object }: Scope, { ids, status }: Request): Promise<void> {
  const before = object.status ?? {};
  // Another resource has handed it over since the step was planned.
  if (status?.origin === 'Adopted' && (before.origin ?? 'Adopted') !== 'Adopted' && within(before, ids))
    throw superseded();
  const claim = { ...ids, ...status, pending: null };
  const earlier = Object.keys(claim).map((field) => [field, before[field as keyof typeof claim] ?? null]);
  const identity = plan.identityOf(rules, ids);
  await takeOwnership({
    record: () => record(session, object, claim),
    verify: async () => !otherOwnerOf(object, await session.all(rules.kind), identity)?.status?.origin,
    withdraw: () => record(session, object, { ...Object.fromEntries(earlier), origin: null }),
  });
}

/** A kind whose resource has one object in Zitadel. */
export function owned<O extends Managed, F extends plan.Found>(typed: Owned<O, F>): Handler {
  const rules = typed as unknown as Owned;
  const { kind } = rules.kind;
  const effect = (act: (scope: Scope, request: Request) => ReturnType<Effect<O>>): Effect<Managed> => {
    return (session, object, request) => act({ rules, session, object }, request);
  };
  return {
    ...rules,
    observe: (session, object) => observe({ rules, session, object }),
    recognises: (session, object) => recognises({ rules, session, object }),
    holdsAnything: (object) =>
      !!(object.status?.origin || object.status?.pending) || plan.isLeftOver(rules, object),
    remains: (session, object) => remains({ rules, session, object }),
    steps: {
      ...rules.steps,
      [`create${kind}`]: effect(create),
      [`adopt${kind}`]: effect(adopt),
      [`delete${kind}`]: effect(remove),
      ...(rules.write && { [`revert${kind}`]: effect(takeAway) }),
      ...(rules.identity && { [`revoke${kind}Roles`]: effect(takeAway) }),
      ...(isRenamable(rules) && { [`pass${kind}`]: effect(pass) }),
    },
  };
}
