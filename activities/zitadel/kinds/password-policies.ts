import type { Plan } from '../../../src/api/plan.ts';
import { superseded } from '../../../src/api/run.ts';
import type { Managed } from '../../../src/api/zitadel/schema.ts';
import { addPolicy, resetPolicy, updatePolicy } from '../../../src/clients/zitadel/objects/policy.ts';
import { shows } from '../../../src/clients/zitadel/trailing.ts';
import { isOlder } from '../../../src/plan/ownership.ts';
import { changesOf, combine } from '../../../src/plan/plan.ts';
import * as plan from '../../../src/plan/zitadel/policy.ts';
import { isUnresolved } from '../../../src/plan/zitadel/references.ts';
import { ownsIt, reverted } from '../../../src/plan/zitadel/takeover.ts';
import type { Effect, Handler } from '../handler.ts';
import { idsNamedBy, unlessMissing } from '../names.ts';
import { record } from '../record.ts';
import { present, type Matter, type Session } from '../session.ts';

/** Zitadel's calls for the two differ only in this name. */
function policy(name: 'PasswordComplexityPolicy' | 'LockoutPolicy', rules: plan.PolicyKind): Handler {
  /** Without an organization, the instance's. */
  async function get({ admin, management }: Session, orgId?: string): Promise<plan.SeenPolicy> {
    const reply = await (orgId ? management : admin)[`get${name}`]({}, { orgId });
    const { isDefault, details: _details, ...settings } = present(reply.policy);
    const values = Object.entries(settings).map(([field, value]) => [
      field,
      typeof value === 'boolean' ? value : value.toNumber(),
    ]);
    return { isDefault, values: Object.fromEntries(values) };
  }

  /** The oldest of the resources that `matter` which sets the same policy. */
  async function firstFor(session: Session, matter: Matter, orgId?: string): Promise<Managed | undefined> {
    for (const peer of await session.peers(rules.kind, matter)) {
      const scope = await unlessMissing(idsNamedBy(session, peer), isUnresolved);
      if (scope && scope.orgId === orgId) return peer;
    }
    return undefined;
  }

  const successorOf = (session: Session, { metadata, status }: Managed): Promise<Managed | undefined> =>
    firstFor(session, (peer) => peer.metadata.name !== metadata.name, status?.orgId);

  async function release(session: Session, object: Managed): Promise<Plan> {
    const { orgId, origin } = object.status ?? {};
    if (!orgId) return {};
    const seen = ownsIt(object, origin)
      ? undefined
      : await session.unlessGone(get(session, orgId), { orgId });
    return plan.planPolicyRelease(rules, object, await successorOf(session, object), seen);
  }

  /** Zitadel zeroes what an update leaves out, so the current values go along. */
  const write: Effect<Managed> = async (session, object, { ids: { orgId }, status }) => {
    const wanted = rules.wanted(object);
    const { values, isDefault } = await get(session, orgId);
    const merged = { ...values, ...wanted };
    if (orgId) await record(session, object, { ...status, orgId });
    await (orgId && isDefault ? addPolicy : updatePolicy)(session.zitadel, name, merged, orgId);
    await shows(async () => changesOf(wanted, (await get(session, orgId)).values).length === 0);
  };

  // The successor must know what to reset even if it is deleted before its next pass.
  const pass: Effect<Managed> = async (session, object) => {
    const successor = await successorOf(session, object);
    if (!successor) throw superseded();
    const { orgId, origin = null, added = null } = object.status ?? {};
    if (!successor.status?.orgId) await record(session, successor, { orgId, origin, added });
  };

  const reset: Effect<Managed> = async (session, _object, { ids }) => {
    await session.unlessGone(resetPolicy(session.zitadel, name, ids.orgId), ids);
  };

  const revert: Effect<Managed> = async (session, { status }, { ids }) => {
    const { values } = await get(session, ids.orgId);
    const kept = { ...values, ...reverted(values, status?.added) };
    await updatePolicy(session.zitadel, name, kept, ids.orgId);
  };

  const steps = Object.entries({ add: write, update: write, pass, reset, revert });
  return {
    kind: rules.kind,
    async observe(session, object) {
      const { orgId } = await idsNamedBy(session, object);
      const winner = await firstFor(session, (peer) => isOlder(peer, object), orgId);
      if (winner) return plan.overruledBy(object, winner, orgId);
      const own = plan.planPolicy(rules, object, await get(session, orgId), orgId);
      return combine(object.status?.orgId !== orgId && (await release(session, object)), own);
    },
    recognises: async (session, object) =>
      (await idsNamedBy(session, object)).orgId !== undefined ||
      changesOf(rules.wanted(object), (await get(session)).values).length === 0,
    holdsAnything: ({ status }) => Boolean(status?.orgId),
    remains: release,
    steps: Object.fromEntries(steps.map(([verb, effect]) => [verb + name, effect])),
  };
}

export const passwordComplexityPolicy = policy('PasswordComplexityPolicy', plan.COMPLEXITY);
export const lockoutPolicy = policy('LockoutPolicy', plan.LOCKOUT);
