// Reads what it takes to plan for a resource that is to exist.
import { adopts } from '../../../src/api/kind.ts';
import type { Plan } from '../../../src/api/plan.ts';
import { Problem, tried } from '../../../src/api/problem.ts';
import { fieldsWhere, valuesIn, type Values } from '../../../src/api/provider/fields.ts';
import { EXTERNAL_NAME, allows } from '../../../src/api/provider/kinds.ts';
import { SENT } from '../../../src/api/provider/managed-steps.ts';
import { kindsWith } from '../../../src/api/provider/objects/index.ts';
import type { KubeObject } from '../../../src/api/resource.ts';
import { superseded } from '../../../src/api/run.ts';
import { unlessUnserved } from '../../../src/clients/kube/kube.ts';
import { blockedBy, combine, mergeFindings } from '../../../src/plan/plan.ts';
import { titleOf } from '../../../src/plan/provider/managed/address.ts';
import { overlaid } from '../../../src/plan/provider/managed/compare.ts';
import {
  planSecret,
  requireWritable,
  secretNameOf,
} from '../../../src/plan/provider/managed/connection-secret.ts';
import * as creation from '../../../src/plan/provider/managed/creation.ts';
import {
  holding,
  isInherited,
  isRetiring,
  namedAs,
  onlyObserves,
  step,
  yielding,
  type Thing,
} from '../../../src/plan/provider/managed/record.ts';
import { planDeletion } from '../../../src/plan/provider/managed/removal.ts';
import * as update from '../../../src/plan/provider/managed/update.ts';
import { lastingFields, requireComplete, wantedOf } from '../../../src/plan/provider/managed/wanted.ts';
import { readyWith } from '../../../src/plan/provider/present.ts';
import { issuerFor, observeSecret, readSecret } from './connection-secret.ts';
import { fingerprintsOf, readInputs } from './inputs.ts';
import {
  alreadyThere,
  heldBy,
  namedAddress,
  namesOrganization,
  otherHolder,
  replacedBy,
  rivalFor,
} from './locate.ts';
import { resolveAll, type References } from './references.ts';
import { addressIn, follow, look, type Seen, type Session } from './session.ts';

type Spec = References & { wanted: Values };

/** Asks the kind whether a write can work. While it waits for something, the resources that could bring that wake it. */
async function check(
  { kind, object, calls, zitadel, kube }: Session,
  wanted: Values,
  found?: Seen,
): Promise<void> {
  const problem = await tried(async () => calls.check?.(zitadel, wanted, found, object.metadata.annotations));
  if (!(problem instanceof Problem)) return;
  if (!kind.awaits) throw problem;
  const { namespace } = object.metadata;
  await Promise.all(kindsWith(kind.awaits).map((type) => unlessUnserved(kube.list(type, { namespace }))));
  // One may have come between the first look and the lists.
  await calls.check?.(zitadel, wanted, found, object.metadata.annotations);
}

async function planCreation(
  session: Session,
  { wanted, resolved, notForCreation }: Spec,
  old?: Seen,
): Promise<Plan> {
  const { kind, object, place } = session;
  if (notForCreation) throw notForCreation;
  const complete = { ...wanted, ...(await readInputs(session, kind.fields)) };
  requireComplete(kind, complete);
  if (secretNameOf(object)) {
    requireWritable(object, await readSecret(session));
    await issuerFor(session);
  }
  await check(session, complete);
  return creation.planCreation(kind, object, wanted, { ...place, resolved, replaces: old?.at });
}

/** `takeover` is set for a thing that is not on its record yet. */
async function planFor(
  session: Session,
  spec: Spec,
  { thing, owned, takeover }: { thing: Seen; owned: boolean; takeover?: boolean },
): Promise<Plan> {
  const { kind, object, calls, place, server } = session;
  const fields = lastingFields(kind, object);
  const wanted = { ...valuesIn(spec.wanted, fields), ...(await readInputs(session, fields)) };
  const trusted = takeover ? !owned && !kind.setting : isInherited(object);
  const trouble = thing.trouble ?? calls.unmet?.(wanted, thing);
  const held = {
    thing: { ...thing, trouble },
    owned,
    wanted,
    trusted,
    fingerprints: await fingerprintsOf(session, wanted),
  };
  const changes = update.changesFor(kind, object, held);
  const name =
    object.metadata.annotations?.[EXTERNAL_NAME] && !object.status?.pending ? {} : namedAs(thing.at);
  // What is trusted is noted with the record, after which it would count as unsent.
  const sent = trusted && !object.metadata.annotations?.[SENT] ? update.sentAs(kind, held.fingerprints) : {};
  const record = mergeFindings(holding(kind, thing, server, { owned }), name, sent, yielding(object));
  const refusal = update.refusalOfChanges(kind, object, held, changes);
  if (refusal && takeover) return refusal;
  if (refusal)
    return combine(
      { now: record },
      !owned && update.planNarrowing(kind, object, thing, place, held),
      refusal,
    );

  const writes = changes.length > 0 && allows(object.spec.managementPolicies, 'Update');
  const afterwards = overlaid(kind.fields, thing.values, writes ? wanted : {});
  if (writes && spec.gone) throw spec.gone;
  if (writes) await check(session, { ...thing.at, ...afterwards }, thing);
  // What Zitadel never shows, such as a public key of your own, decides what was issued although only initProvider has it.
  const unseen = valuesIn(
    spec.wanted,
    fieldsWhere(kind.fields, ({ fixed, unread }) => fixed && unread),
  );
  const facts = await observeSecret(session, thing, { ...unseen, ...wanted, ...afterwards });
  const secret = facts ? planSecret(kind, object, { thing, owned, place }, facts) : {};
  const target = titleOf(kind, { ...thing.values, ...thing.at });
  const work = secret.replace
    ? await planCreation(session, spec, thing)
    : update.planUpdate(kind, object, held, { ...place, resolved: spec.resolved, changes }, calls);
  // A replacement notes its own creation, and that note must outlast a pass that fails.
  if (work.steps?.some(({ activity }) => activity === `create${kind.key}`)) delete record.status.pending;
  const adoption = step(
    kind,
    'adopt',
    { ...place, at: thing.at },
    { verb: 'adopt', target, afterwards: record },
  );
  return combine(
    takeover ? { steps: [adoption] } : { now: record },
    { afterwards: { status: { references: spec.bindings.length > 0 ? spec.bindings : null } } },
    secret.before,
    work,
    secret.after,
    // An update may take a key out of the Secret.
    { again: writes && !!facts },
  );
}

/** Pointing a resource at another thing is a change of what is fixed. A name that has outlived its thing, or a rotation, is none. */
async function planRenamed(
  session: Session,
  wanted: Values,
  { at, values }: Seen,
): Promise<Plan | undefined> {
  const named = session.kind.externalName
    ? undefined
    : namedAddress(session, { ...wanted, ...at, id: undefined });
  if (!named || named.id === at.id || isRetiring(session.object, named.id) || !(await look(session, named)))
    return undefined;
  return blockedBy(update.fixedFieldChanged(titleOf(session.kind, { ...values, ...at }), [EXTERNAL_NAME]));
}

async function planBehind(session: Session, thing: Thing, holder: KubeObject): Promise<Plan> {
  if (!(await follow(session, holder))) throw superseded();
  return creation.planNamesake(session.kind, thing, holder);
}

async function planFound(
  session: Session,
  spec: Spec,
  { thing, asked }: { thing: Seen; asked: boolean },
): Promise<Plan> {
  const { kind, object } = session;
  const holder = onlyObserves(object) ? undefined : await otherHolder(session, thing.at);
  if (holder) return planBehind(session, thing, holder);
  if (!asked) return creation.planNamesake(kind, thing);
  // An import ID may name another organization than the account's.
  const wanted = namesOrganization(object) ? spec.wanted : { ...spec.wanted, orgId: thing.at.orgId };
  return planFor(session, { ...spec, wanted }, { thing, owned: adopts(object), takeover: true });
}

export async function planApply(session: Session): Promise<Plan> {
  const { kind, object, calls, server } = session;
  const references = await resolveAll(session);
  const spec = { ...references, wanted: wantedOf(kind, object, references.resolved) };
  const ready = readyWith(`Zitadel at ${server.url} has the ${kind.noun} as the spec asks.`);

  const held = await heldBy(session, spec.wanted);
  const { pending } = object.status ?? {};
  const old = held && (await replacedBy(session, held.thing));
  if (old) return { ...planDeletion(kind, old, session.place), again: true };
  const rival = held && !onlyObserves(object) && (await rivalFor(session, held.thing));
  if (rival)
    return combine({ now: { status: { atProvider: null } } }, await planBehind(session, held.thing, rival));
  // Its replacement may be on the way.
  if (held && pending?.replaces === held.thing.at.id) creation.requireOver(kind, pending, Date.now());
  if (held)
    return (
      (await planRenamed(session, spec.wanted, held.thing)) ??
      combine(ready, await planFor(session, spec, held))
    );
  if (spec.gone) throw spec.gone;
  // Where the ID is ours, or the fields are the address, a second call cannot make a second thing.
  if (pending && !calls.choosesId && !kind.externalName) creation.requireOver(kind, pending, Date.now());
  const there = await alreadyThere(session, spec.wanted);
  if (there) return combine(ready, await planFound(session, spec, there));
  if (!allows(object.spec.managementPolicies, 'Create')) return creation.notInZitadel(kind, spec.wanted);
  // The resource that it waited for will make a thing again that was deleted by hand.
  const at = kind.externalName && object.status?.waitsFor ? addressIn(session, spec.wanted) : undefined;
  const holder = at && (await otherHolder(session, at));
  if (holder) return planBehind(session, { at, values: {} }, holder);

  const bound = { status: { references: spec.bindings.length > 0 ? spec.bindings : null } };
  return combine(ready, { afterwards: bound }, await planCreation(session, spec));
}
