// Reads what it takes to plan for a resource that is deleted, or whose access must end.
import { deletionPolicyOf } from '../../../src/api/kind.ts';
import type { Plan } from '../../../src/api/plan.ts';
import { tried, unlessProblem } from '../../../src/api/problem.ts';
import type { Values } from '../../../src/api/provider/fields.ts';
import { CONFIGS, secretOf } from '../../../src/api/provider/kinds.ts';
import type { ManagedObject } from '../../../src/api/provider/managed-kind.ts';
import { WAITS_FOR } from '../../../src/api/provider/managed-steps.ts';
import { MANAGED_KINDS } from '../../../src/api/provider/objects/index.ts';
import type { ProviderConfig } from '../../../src/api/provider/schema.ts';
import { superseded } from '../../../src/api/run.ts';
import { untracked } from '../../../src/clients/kube/tracking.ts';
import { combine } from '../../../src/plan/plan.ts';
import { identityOf, titleOf } from '../../../src/plan/provider/managed/address.ts';
import { planRelease } from '../../../src/plan/provider/managed/connection-secret.ts';
import { requireOver } from '../../../src/plan/provider/managed/creation.ts';
import { isIn, onlyObserves } from '../../../src/plan/provider/managed/record.ts';
import * as plan from '../../../src/plan/provider/managed/removal.ts';
import { wantedOf } from '../../../src/plan/provider/managed/wanted.ts';
import { ownSecret } from './connection-secret.ts';
import { heldBy, replacedBy, rivalFor } from './locate.ts';
import { loginOf } from './logins.ts';
import { follow, resourcesOf, type Seen, type Session } from './session.ts';

/** Access ends whatever is wrong with the spec. */
export async function heldAnyway(session: Session): ReturnType<typeof heldBy> {
  const wanted = unlessProblem(tried((): Values => wantedOf(session.kind, session.object, {}))) ?? {};
  const held = await heldBy(session, wanted);
  return held && !(await rivalFor(session, held.thing)) ? held : undefined;
}

/** With the thing that it was about to replace. */
async function planDeletions(session: Session, thing: Seen): Promise<Plan> {
  const things = [(await replacedBy(session, thing)) ?? [], thing].flat();
  return combine(...things.map((one) => plan.planDeletion(session.kind, one, session.place)));
}

/** The resources whose status puts them in the thing. */
async function declaredIn(session: Session, { at }: Seen): Promise<ManagedObject[]> {
  const { kind, server } = session;
  const lists = MANAGED_KINDS.map(async (child) => {
    const fields = Object.entries(child.fields).filter(
      ([, { fixed, to }]) => fixed && to?.includes(kind.key),
    );
    const isInside = (one: ManagedObject): boolean =>
      fields.some(([name]) => one.status?.atProvider?.[name] === at.id);
    return fields.length > 0 ? (await resourcesOf(session, [child])).filter(isInside) : [];
  });
  const declared = (await Promise.all(lists)).flat().filter((one) => isIn(one, server) && !onlyObserves(one));
  // All must go, so it is enough to be woken by one.
  if (declared[0] && !(await follow(session, declared[0]))) throw superseded();
  return declared;
}

/** The ProviderConfigs that log in as the thing's user, with a credential that a resource in this namespace has issued. */
async function configsActingAs({ kube, kind, object }: Session, { at }: Seen): Promise<ProviderConfig[]> {
  const userId = kind.key === 'MachineUser.user' ? at.id : kind.access && at.userId;
  const { namespace } = object.metadata;
  if (!userId) return [];
  const actsAsUser = async (config: ProviderConfig): Promise<ProviderConfig[]> => {
    const login = secretOf(config)?.namespace === namespace ? await loginOf(kube, config) : undefined;
    return login !== 'gone' && login?.status?.atProvider?.userId === userId ? [config] : [];
  };
  return untracked(async () => {
    const configs = await Promise.all(CONFIGS.map((type) => kube.list<ProviderConfig>(type, { namespace })));
    return (await Promise.all(configs.flat().map(actsAsUser))).flat();
  });
}

async function planOwnRemoval(session: Session, thing: Seen): Promise<Plan> {
  const { kind, object, calls, zitadel } = session;
  const [title, whole, now] = [
    titleOf(kind, { ...thing.values, ...thing.at }),
    { ...thing.values, ...thing.at },
    Date.now(),
  ];
  const waiting = await resourcesOf(session, [kind], { labels: { [WAITS_FOR]: identityOf(kind, thing.at) } });
  const handOver = plan.planHandOver(kind, object, thing, waiting);
  if (handOver) return handOver;
  const why = await calls.indispensable?.(zitadel, whole);
  if (why) return plan.stays(title, why);
  if (calls.contents && deletionPolicyOf(object) !== 'delete') {
    const declared = await declaredIn(session, thing);
    plan.requireEmpty(title, object, { declared, contents: await calls.contents(zitadel, whole), now });
  }
  plan.requireCleanedUp(object, await configsActingAs(session, thing), now);
  return planDeletions(session, thing);
}

/** The credential of a thing that it found lives on. */
async function planLeaving(session: Session, thing: Seen): Promise<Plan> {
  const { kind, object, calls, place } = session;
  const secret = await ownSecret(session);
  const isOnlyCopy = calls.issues?.(thing.values).some((key) => secret?.details[key]);
  return combine(
    plan.planRestoring(kind, object, thing, place),
    isOnlyCopy && planRelease(kind, object, secret),
  );
}

export async function planRemoval(session: Session): Promise<Plan> {
  const { kind, object, calls } = session;
  if (!calls.delete) return {};
  const held = await heldAnyway(session);
  if (held) return held.owned ? planOwnRemoval(session, held.thing) : planLeaving(session, held.thing);
  if (object.status?.pending) requireOver(kind, object.status.pending, Date.now());
  return {};
}

/** Ends the access that the resource gave, once its namespace may no longer give any. */
export async function planWithdrawal(session: Session): Promise<Plan> {
  const { kind, object, calls, zitadel, place } = session;
  const held = await heldAnyway(session);
  if (!held) return object.status?.pending ? {} : plan.planForgetting(kind, object, { owned: true });
  const forget = plan.planForgetting(kind, object, held);
  if (!held.owned) return { steps: plan.planRestoring(kind, object, held.thing, place).steps, ...forget };
  const isNeeded = await calls.indispensable?.(zitadel, { ...held.thing.values, ...held.thing.at });
  return isNeeded ? {} : combine(await planDeletions(session, held.thing), forget);
}
