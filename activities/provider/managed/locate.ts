// Finds the thing that a resource stands for, or would stand for.
import { adopts } from '../../../src/api/kind.ts';
import type { Values } from '../../../src/api/provider/fields.ts';
import { EXTERNAL_NAME } from '../../../src/api/provider/kinds.ts';
import type { Pending } from '../../../src/api/provider/managed-kind.ts';
import type { Address } from '../../../src/api/provider/managed-steps.ts';
import { valuesInName } from '../../../src/plan/provider/managed/address.ts';
import { madeBy } from '../../../src/plan/provider/managed/creation.ts';
import { ownsHeld, recordedAddress } from '../../../src/plan/provider/managed/record.ts';
import { accountValues, addressIn, look, peersOf, type Seen, type Session } from './session.ts';

/** What came of a creation whose reply was lost. */
export async function madeEarlier(session: Session, pending: Pending): Promise<Seen | undefined> {
  const { kind, calls, zitadel } = session;
  const similar = async (): Promise<string | undefined> =>
    madeBy(kind, pending, (await calls.similar?.(zitadel, pending.values)) ?? [], await peersOf(session));
  const id = pending.values.id ?? (await similar());
  return id ? look(session, addressIn(session, pending.values, { id })) : undefined;
}

/** The thing that its status points to, if Zitadel still has it. `wanted` has what an inherited status may lack. */
export async function heldBy(
  session: Session,
  wanted: Values,
): Promise<{ thing: Seen; owned: boolean } | undefined> {
  const { kind, object } = session;
  const made = object.status?.pending && (await madeEarlier(session, object.status.pending));
  if (made) return { thing: made, owned: true };
  const at = recordedAddress(kind, object, { ...accountValues(session), ...wanted });
  const thing = at && (await look(session, at));
  return thing && { thing, owned: ownsHeld(object) };
}

/** Where the external name points, if it has one. An organization that the spec gives wins. */
export function namedAddress(session: Session, wanted: Values): Address | undefined {
  const { kind, object } = session;
  const name = object.metadata.annotations?.[EXTERNAL_NAME]?.trim();
  if (!name) return undefined;
  const { forProvider, initProvider } = object.spec;
  const isDefault = !Object.keys({ ...forProvider, ...initProvider }).some((field) =>
    field.startsWith('orgId'),
  );
  const { orgId, ...rest } = valuesInName(kind, name);
  return addressIn(session, rest, wanted, isDefault ? { orgId } : {});
}

/** A thing that it did not make. Unless it is `asked` for, it is only a namesake. */
export async function alreadyThere(
  session: Session,
  wanted: Values,
): Promise<{ thing: Seen; asked: boolean } | undefined> {
  const { kind, object, calls, zitadel } = session;
  // The external name of a thing that it had is its own doing, and asks for nothing.
  const isOwnName = object.metadata.annotations?.[EXTERNAL_NAME] === object.status?.atProvider?.id;
  const named = isOwnName && ownsHeld(object) ? undefined : namedAddress(session, wanted);
  const byName = named && (await look(session, named));
  if (byName) return { thing: byName, asked: true };

  const chosen = typeof calls.choosesId === 'string' ? wanted[calls.choosesId] : undefined;
  const similar = async (): Promise<string[]> =>
    (calls.unique && (await calls.similar?.(zitadel, wanted))) || [];
  const candidates = kind.externalName
    ? [{}]
    : [...(chosen ? [chosen] : []), ...(await similar())].map((id) => ({ id }));
  for (const candidate of candidates) {
    const thing = await look(session, addressIn(session, wanted, candidate));
    if (thing) return { thing, asked: !!kind.setting || adopts(object) };
  }
  return undefined;
}
