import type { Kind } from '../../src/api/kind.ts';
import { describe } from '../../src/api/resource.ts';
import { superseded } from '../../src/api/run.ts';
import type { Ids, LockoutPolicy, Managed } from '../../src/api/zitadel/schema.ts';
import { unlessUnchanged } from '../../src/clients/zitadel/errors.ts';
import { shows } from '../../src/clients/zitadel/trailing.ts';
import { isOlder } from '../../src/plan/zitadel/ownership.ts';
import { claimPolicy, overruledBy, type SeenPolicy } from '../../src/plan/zitadel/policy.ts';
import { combine, differing, step, update, type Plan } from '../../src/plan/zitadel/step.ts';
import { foundStays, ownsIt, reverted, type Values } from '../../src/plan/zitadel/takeover.ts';
import { record, type Handler, type Request } from './handler.ts';
import { organizationOf, unlessMissing } from './references.ts';
import type { Session } from './session.ts';

/** The other resources of a kind that are not being deleted, oldest first. Only those that `matter` wake the reader. */
export async function peersOf<O extends Managed>(
  session: Session,
  kind: Kind,
  matter: (peer: O) => boolean = () => true,
): Promise<O[]> {
  const listed = (
    await session.once(`all ${kind.kind}`, () => session.kube.list<O>(kind, { membersOnly: true }))
  ).filter(matter);
  const current = await Promise.all(
    listed.map(({ metadata }) =>
      session.once(describe(kind, metadata), () => session.kube.get<O>(kind, metadata)),
    ),
  );
  return current
    .flatMap((peer) => (peer && !peer.metadata.deletionTimestamp ? [peer] : []))
    .sort((a, b) => (isOlder(a, b) ? -1 : 1));
}

type Scoped = Managed<Pick<LockoutPolicy['spec'], 'organizationId' | 'organizationRef'>>;

/** A policy that the instance has once and an organization may override. */
export interface Policy<O extends Scoped, V extends Values> {
  kind: Kind;
  noun: string;
  wanted(object: O): Partial<V>;
  /** The instance's policy as Zitadel starts. */
  preset: V;
  /** Without an organization, the instance's. */
  get(session: Session, orgId?: string): Promise<SeenPolicy<V>>;
  updateDefault(session: Session, values: V): Promise<unknown>;
  addCustom(session: Session, values: V, organization: Ids): Promise<unknown>;
  updateCustom(session: Session, values: V, organization: Ids): Promise<unknown>;
  reset(session: Session, organization: Ids): Promise<unknown>;
}

export function policy<O extends Scoped, V extends Values>(rules: Policy<O, V>): Handler<O> {
  const { kind, noun } = rules;
  const title = (orgId?: string): string =>
    orgId ? `the ${noun} of organization ${orgId}` : `the default ${noun}`;
  const scopeOf = async (session: Session, object: O): Promise<Ids> => ({
    orgId: await organizationOf(session, object, object.spec.organizationId, object.spec.organizationRef),
  });

  async function firstFor(session: Session, peers: O[], orgId?: string): Promise<O | undefined> {
    for (const peer of peers) {
      const scope = await unlessMissing(scopeOf(session, peer));
      if (scope && scope.orgId === orgId) return peer;
    }
    return undefined;
  }

  async function heirOf(session: Session, { metadata }: O, orgId?: string): Promise<O | undefined> {
    const others = await peersOf<O>(session, kind, (peer) => peer.metadata.name !== metadata.name);
    return firstFor(session, others, orgId);
  }

  /** An organization that another resource is waiting for passes to it with no gap. */
  async function release(session: Session, object: O): Promise<Plan> {
    const { orgId, origin, added } = object.status ?? {};
    if (!orgId) return { steps: [] };
    const ids = { orgId };
    const heir = await heirOf(session, object, orgId);
    if (heir) {
      const target = `${title(orgId)} to ${describe(kind, heir.metadata)}`;
      return { steps: heir.status?.orgId ? [] : [step(`pass${kind.kind}`, target, { ids })] };
    }
    if (ownsIt(object, origin)) return { steps: [step(`reset${kind.kind}`, title(orgId), { ids })] };
    const seen = await session.unlessGone(rules.get(session, orgId), ids);
    if (!seen || seen.isDefault) return { steps: [] };
    const fields = Object.keys(reverted(seen.values, added));
    const steps = fields.length > 0 ? [step(`revert${kind.kind}`, title(orgId), { ids, fields })] : [];
    return { steps, leftBehind: foundStays(title(orgId)) };
  }

  return {
    kind,

    async observe(session, object) {
      const wanted = rules.wanted(object);
      const { orgId } = await scopeOf(session, object);
      const winner = await firstFor(
        session,
        await peersOf<O>(session, kind, (peer) => isOlder(peer, object)),
        orgId,
      );
      if (winner) return overruledBy(kind, object, winner, orgId);

      const seen = await rules.get(session, orgId);
      const status = claimPolicy(object, { title: title(orgId), orgId, wanted, preset: rules.preset }, seen);
      const own =
        orgId && seen.isDefault
          ? [step(`add${kind.kind}`, title(orgId))]
          : update(`update${kind.kind}`, title(orgId), wanted, seen.values);
      return combine(object.status?.orgId === orgId ? {} : await release(session, object), {
        ids: { orgId },
        steps: own.map((planned) => ({ ...planned, status })),
        afterwards: { ...status, orgId: orgId ?? null },
        message: `Zitadel has ${title(orgId)} as the spec asks.`,
      });
    },

    recognises: async (session, object) =>
      (await scopeOf(session, object)).orgId !== undefined ||
      differing(rules.wanted(object), (await rules.get(session)).values).length === 0,

    holdsAnything: ({ status }) => Boolean(status?.orgId),
    remains: release,

    steps: {
      [`add${kind.kind}`]: write,
      [`update${kind.kind}`]: write,
      // The heir must know what to reset even if it is deleted before its next pass.
      async [`pass${kind.kind}`](session, object, { ids: { orgId } }) {
        const heir = await heirOf(session, object, orgId);
        if (!heir) throw superseded();
        const { origin = null, added = null } = object.status ?? {};
        if (!heir.status?.orgId) await record(session, kind, heir, { orgId, origin, added });
      },
      async [`reset${kind.kind}`](session, _object, { ids }) {
        await session.unlessGone(rules.reset(session, ids), ids);
      },
      async [`revert${kind.kind}`](session, { status }, { ids }) {
        const { values } = await rules.get(session, ids.orgId);
        await unlessUnchanged(
          rules.updateCustom(session, { ...values, ...reverted(values, status?.added) }, ids),
        );
      },
    },
  };

  /** Zitadel zeroes what an update leaves out, so the current values go along. */
  async function write(session: Session, object: O, { ids: { orgId }, status }: Request): Promise<void> {
    const wanted = rules.wanted(object);
    const { values, isDefault } = await rules.get(session, orgId);
    const merged = { ...values, ...wanted };
    if (orgId) await record(session, kind, object, { ...status, orgId });
    if (!orgId) await unlessUnchanged(rules.updateDefault(session, merged));
    else if (isDefault) await rules.addCustom(session, merged, { orgId });
    else await unlessUnchanged(rules.updateCustom(session, merged, { orgId }));
    await shows(async () => differing(wanted, (await rules.get(session, orgId)).values).length === 0);
  }
}
