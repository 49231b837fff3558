import type { Kind } from '../../src/api/kind.ts';
import { wait } from '../../src/api/problem.ts';
import { describe } from '../../src/api/resource.ts';
import { superseded } from '../../src/api/run.ts';
import type { Ids, LockoutPolicy, Managed } from '../../src/api/zitadel/schema.ts';
import { unlessUnchanged } from '../../src/clients/zitadel/errors.ts';
import { shows } from '../../src/clients/zitadel/trailing.ts';
import { isOlder } from '../../src/plan/zitadel/ownership.ts';
import { differing, step, update, type Step } from '../../src/plan/zitadel/step.ts';
import { record, type Handler } from './handler.ts';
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

export function overruledBy(kind: Kind, winner: Managed): Error {
  return wait(
    'Conflict',
    `${describe(kind, winner.metadata)} is older and sets the same policy. Change or delete one of the two.`,
  );
}

type Scoped = Managed<Pick<LockoutPolicy['spec'], 'organizationId' | 'organizationRef'>>;

/** A policy that the instance has once and an organization may override. */
export interface Policy<O extends Scoped, Values extends object> {
  kind: Kind;
  noun: string;
  wanted(object: O): Partial<Values>;
  /** Without an organization, the instance's. `isDefault`: the organization has none of its own. */
  get(session: Session, orgId?: string): Promise<{ values: Values; isDefault: boolean }>;
  updateDefault(session: Session, values: Values): Promise<unknown>;
  addCustom(session: Session, values: Values, organization: Ids): Promise<unknown>;
  updateCustom(session: Session, values: Values, organization: Ids): Promise<unknown>;
  reset(session: Session, organization: Ids): Promise<unknown>;
}

export function policy<O extends Scoped, Values extends object>(rules: Policy<O, Values>): Handler<O> {
  const { kind, noun } = rules;
  const title = (orgId?: string): string =>
    orgId ? `the ${noun} of organization ${orgId}` : `the default ${noun}`;
  const scopeOf = async (session: Session, { spec }: O): Promise<Ids> => ({
    orgId: await organizationOf(session, spec.organizationId, spec.organizationRef),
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
  async function release(session: Session, object: O): Promise<Step[]> {
    const { orgId } = object.status ?? {};
    if (!orgId) return [];
    const heir = await heirOf(session, object, orgId);
    if (!heir) return [step(`reset${kind.kind}`, title(orgId), { ids: { orgId } })];
    const target = `${title(orgId)} to ${describe(kind, heir.metadata)}`;
    return heir.status?.orgId ? [] : [step(`pass${kind.kind}`, target, { ids: { orgId } })];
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
      if (winner) throw overruledBy(kind, winner);

      const { values, isDefault } = await rules.get(session, orgId);
      const own =
        orgId && isDefault
          ? [step(`add${kind.kind}`, title(orgId))]
          : update(`update${kind.kind}`, title(orgId), wanted, values);
      return {
        ids: { orgId },
        steps: [...(object.status?.orgId === orgId ? [] : await release(session, object)), ...own],
        afterwards: { orgId: orgId ?? null },
        message: `Zitadel has ${title(orgId)} as the spec asks.`,
      };
    },

    holdsAnything: ({ status }) => Boolean(status?.orgId),
    remains: async (session, object) => ({ steps: await release(session, object) }),

    steps: {
      [`add${kind.kind}`]: write,
      [`update${kind.kind}`]: write,
      // The heir must know what to reset even if it is deleted before its next pass.
      async [`pass${kind.kind}`](session, object, { ids: { orgId } }) {
        const heir = await heirOf(session, object, orgId);
        if (!heir) throw superseded();
        if (!heir.status?.orgId) await record(session, kind, heir, { orgId });
      },
      async [`reset${kind.kind}`](session, _object, { ids }) {
        await session.unlessGone(rules.reset(session, ids), ids);
      },
    },
  };

  /** Zitadel zeroes what an update leaves out, so the current values go along. */
  async function write(session: Session, object: O, { ids: { orgId } }: { ids: Ids }): Promise<void> {
    const wanted = rules.wanted(object);
    const { values, isDefault } = await rules.get(session, orgId);
    const merged = { ...values, ...wanted };
    if (orgId) await record(session, kind, object, { orgId });
    if (!orgId) await unlessUnchanged(rules.updateDefault(session, merged));
    else if (isDefault) await rules.addCustom(session, merged, { orgId });
    else await unlessUnchanged(rules.updateCustom(session, merged, { orgId }));
    await shows(async () => differing(wanted, (await rules.get(session, orgId)).values).length === 0);
  }
}
