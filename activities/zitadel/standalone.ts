import type { Kind } from '../../src/api/kind.ts';
import type { Ids, Managed } from '../../src/api/zitadel/schema.ts';
import { combine } from '../../src/plan/plan.ts';
import { isMadeByAny, isTrusted, notTrusted } from '../../src/plan/zitadel/consent.ts';
import { holderIn, within } from '../../src/plan/zitadel/ids.ts';
import { layoutOf } from '../../src/plan/zitadel/layout.ts';
import { synced } from '../../src/plan/zitadel/steps.ts';
import { planParentState } from '../../src/plan/zitadel/working.ts';
import { Credentials, type Issuer } from './credentials.ts';
import type { Handler } from './handler.ts';
import { unlessMissing } from './names.ts';
import { observeProject } from './parents.ts';
import type { Session } from './session.ts';
import { madeBy } from './tenancy.ts';

export interface Standalone<O extends Managed> extends Issuer<O> {
  kind: Kind;
  /** The kind that makes its holders. */
  maker: { kind: Kind; noun: string };
  /** The user or app that the spec names. `unfit` is why it cannot have such a credential. */
  holder(session: Session, object: O): Promise<{ ids: Ids; state: number; unfit?: Error }>;
}

/** A kind whose resource is one credential of a user or app that something else made. */
export function standalone<O extends Managed>(rules: Standalone<O>): Handler<O> {
  const { kind, idField, maker } = rules;
  const credentials = new Credentials(rules);

  /** A credential that the replaced operator issued for this holder shows that the namespace had it already. */
  async function isInherited(session: Session, { status = {} }: O, holder: Ids): Promise<boolean> {
    if (status.origin) return status.origin === 'Inherited' && within(status, holder);
    const id = status[idField];
    return id !== undefined && (await credentials.get(session, holder, id)) !== undefined;
  }

  const mayUse = async (session: Session, object: O, id?: string): Promise<boolean> =>
    isTrusted(session.settings, object) ||
    madeBy(session, object, id) ||
    isMadeByAny(await session.kube.list(maker.kind, { namespace: object.metadata.namespace }), id);

  return {
    kind,
    steps: credentials.steps,
    credential: credentials.rotatable(),

    async observe(session, object) {
      const { ids, state, unfit } = await rules.holder(session, object);
      const [id, inherited] = [holderIn(ids), await isInherited(session, object, ids)];
      if (!inherited && !(await mayUse(session, object, id))) throw notTrusted(object, `${maker.noun} ${id}`);
      if (unfit) throw unfit;
      const inactive = combine(
        planParentState(`${maker.noun} ${id}`, state),
        !!ids.projectId && (await observeProject(session, object, ids)),
      );
      return combine(await credentials.observe(session, object, ids), inactive, {
        ids,
        afterwards: { status: { origin: inherited ? 'Inherited' : 'Created' } },
        ready: synced(`Secret ${layoutOf(object).name} holds a ${rules.noun} of ${maker.noun} ${id}.`),
      });
    },

    revocations: (session, object) => credentials.revocations(session, object),
    recognises: async (session, object) =>
      isInherited(session, object, (await rules.holder(session, object)).ids),

    holdsAnything: ({ status }) => Boolean(status?.[idField] || status?.issuing),

    async remains(session, object) {
      const isLeftOver = !object.status?.orgId && object.status?.[idField];
      const holder = isLeftOver ? await unlessMissing(rules.holder(session, object)) : undefined;
      return credentials.remains(session, object, holder?.ids);
    },
  };
}
