// A client secret or a signing key: its thing stays, and a new one ends the old.
import type { ManagedObject } from '../../../../src/api/provider/managed-kind.ts';
import type { Address } from '../../../../src/api/provider/managed-steps.ts';
import type { Holder } from '../../../../src/api/rotation.ts';
import { superseded } from '../../../../src/api/run.ts';
import { isReissued, keptFor } from '../../../../src/plan/provider/managed/connection-secret.ts';
import { recordedAddress } from '../../../../src/plan/provider/managed/record.ts';
import { parentsOf } from '../../../../src/plan/provider/managed/rotation.ts';
import { lastingFields } from '../../../../src/plan/provider/managed/wanted.ts';
import { idOfSecret, type Credential } from '../../../core/rotation/credential.ts';
import { writeSecret } from '../connection-secret.ts';
import { readInputs } from '../inputs.ts';
import { accountValues, look, type Seen, type Session } from '../session.ts';
import { openFor, openToEnd, openToIssue, standingOf, storedFor, worksOn, type Rotating } from './common.ts';

async function thingAt(session: Session, holder: Holder): Promise<Seen> {
  const thing = await look(session, holder as Address);
  if (!thing) throw superseded();
  return thing;
}

export function soleCredential(rotating: Rotating): Credential<ManagedObject> {
  const { kind } = rotating;
  const { name, noun, detail = '' } = kind.rotates;
  /** A public app has none. */
  const hasOne = ({ calls }: Session, { values }: Seen): boolean =>
    calls.issues?.(values).includes(detail) ?? true;

  return {
    ...{ name, noun, system: 'Zitadel', sole: true, mends: ['CredentialRefused'] },

    async inUse(object) {
      if (!object.status?.atProvider?.id) return undefined;
      const session = await openFor(rotating, object);
      const at = recordedAddress(kind, object, accountValues(session));
      const thing = at && (await look(session, at));
      if (!thing || !hasOne(session, thing)) return undefined;
      const secret = await storedFor(session);
      const known = { ...thing.details, ...keptFor(thing.at.id, secret) };
      const value = known[detail];
      if (!value && isReissued(object, secret, { canReissue: true })) return undefined;
      const keys = [...Object.keys(thing.details ?? {}), 'client_id', detail];
      return {
        ...standingOf(session),
        id: idOfSecret(value ?? thing.at.id),
        holder: { ...parentsOf(kind, thing.at), id: thing.at.id },
        material: Object.fromEntries(Object.entries(known).filter(([key]) => keys.includes(key))),
      };
    },

    async issue(object, holder) {
      const session = await openToIssue(rotating, object);
      const { at, values, details } = await thingAt(session, holder);
      const material = {
        ...details,
        ...(await session.calls.reissue?.(session.zitadel, { ...values, ...at })),
      };
      return { id: idOfSecret(material[detail] ?? ''), material };
    },

    async works(object, { holder, material }) {
      const session = await openFor(rotating, object);
      return worksOn(session, await thingAt(session, holder), material);
    },

    async store(object, { holder, material: details }) {
      const session = await openFor(rotating, object);
      const { at, values } = await thingAt(session, holder);
      const inputs = await readInputs(session, lastingFields(kind, object));
      await writeSecret(session, { id: at.id, values, details, inputs });
    },

    async isRefused(object, { holder, material }) {
      const session = await openToEnd(rotating, object);
      const thing = session && (await look(session, holder as Address));
      // Of a client that is switched off, Zitadel does not say whether the secret was right.
      if (!thing || thing.trouble || !hasOne(session, thing) || !material[detail]) return true;
      return !(await worksOn(session, thing, material));
    },
  };
}
