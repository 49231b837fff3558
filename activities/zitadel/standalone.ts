import type { Kind } from '../../src/api/kind.ts';
import type { Ids, Managed } from '../../src/api/zitadel/schema.ts';
import { within } from '../../src/plan/zitadel/ownership.ts';
import { combine } from '../../src/plan/zitadel/step.ts';
import { Credentials, type Issuer } from './credentials.ts';
import type { Handler } from './handler.ts';
import { unlessMissing } from './references.ts';
import type { Session } from './session.ts';
import { requireOwn } from './tenancy.ts';

export interface Standalone<O extends Managed> extends Issuer<O> {
  /** The kind that makes its holders, and where that keeps their ID. */
  maker: { kind: Kind; idField: keyof Ids; noun: string };
  /** The user or app that the spec names. `unfit` is why it cannot have such a credential. */
  holder(session: Session, object: O): Promise<{ ids: Ids; unfit?: Error }>;
}

/** A kind whose resource is one credential of a user or app that something else made. */
export function standalone<O extends Managed>(
  rules: Standalone<O>,
): Handler<O> & { credentials: Credentials<O> } {
  const { kind, idField, maker } = rules;
  const credentials = new Credentials(rules);

  /** A credential that the replaced operator issued for this holder shows that the namespace had it already. */
  async function isInherited(session: Session, { status = {} }: O, holder: Ids): Promise<boolean> {
    if (status.origin) return status.origin === 'Inherited' && within(status, holder);
    const id = status[idField];
    return id !== undefined && (await rules.get(session, holder, id)) !== undefined;
  }

  return {
    kind,
    credentials,
    steps: credentials.steps,

    async observe(session, object) {
      const { ids, unfit } = await rules.holder(session, object);
      const id = ids[maker.idField];
      const inherited = await isInherited(session, object, ids);
      if (!inherited)
        await requireOwn(session, object, {
          maker: maker.kind,
          idField: maker.idField,
          id,
          what: `${maker.noun} ${id}`,
        });
      if (unfit) throw unfit;
      return combine(await credentials.plan(session, object, ids), {
        ids,
        afterwards: { origin: inherited ? 'Inherited' : 'Created' },
        message: `Secret ${rules.layout(object).name} holds a ${rules.noun} of ${maker.noun} ${id}.`,
      });
    },

    recognises: async (session, object) =>
      isInherited(session, object, (await rules.holder(session, object)).ids),

    holdsAnything: ({ status }) => Boolean(status?.[idField] || status?.issuing),

    async remains(session, object) {
      const holder =
        object.status?.orgId || !object.status?.[idField]
          ? undefined
          : await unlessMissing(rules.holder(session, object));
      return credentials.revocations(session, object, holder?.ids);
    },
  };
}
