// Finds the thing that a resource stands for, or would stand for.
import { adopts } from '../../../src/api/kind.ts';
import type { Values } from '../../../src/api/provider/fields.ts';
import { EXTERNAL_NAME } from '../../../src/api/provider/kinds.ts';
import type { ManagedObject, Pending } from '../../../src/api/provider/managed-kind.ts';
import type { Address } from '../../../src/api/provider/managed-steps.ts';
import type { KubeObject } from '../../../src/api/resource.ts';
import { holdersAmong } from '../../../src/plan/provider/export-holders.ts';
import { valuesInName } from '../../../src/plan/provider/managed/address.ts';
import { holderOf, madeBy } from '../../../src/plan/provider/managed/creation.ts';
import { ownsHeld, recordedAddress, yields } from '../../../src/plan/provider/managed/record.ts';
import { olderKindsFor } from '../../../src/plan/provider/older-kinds.ts';
import { ofOtherModule } from '../../core/ownership.ts';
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

/** The thing that it was replacing when it was stopped, if Zitadel has both. */
export async function replacedBy(session: Session, { at }: Seen): Promise<Seen | undefined> {
  const id = session.object.status?.pending?.replaces;
  return id && id !== at.id ? look(session, { ...at, id }) : undefined;
}

/** The other resource, of either module, that has the thing or is making it. */
export async function otherHolder(session: Session, at: Address): Promise<KubeObject | undefined> {
  const { kube, kind, server, inUse } = session;
  const peer = holderOf(kind, { at }, await peersOf(session), server);
  if (peer) return peer;
  const lists = olderKindsFor(kind)
    .filter(inUse)
    .map(async (type) => (await ofOtherModule(kube, type)).map((object) => ({ kind: type, object })));
  return holdersAmong((await Promise.all(lists)).flat(), server)({ kind, at })?.object;
}

/** Who else has the thing on its record. Only one that yielded it, or saw it through another ProviderConfig, need ask. */
export async function rivalFor(session: Session, { at }: Seen): Promise<KubeObject | undefined> {
  const { object, server } = session;
  const { providerConfig = server.providerConfig } = object.status?.zitadel ?? {};
  return yields(object) || providerConfig !== server.providerConfig ? otherHolder(session, at) : undefined;
}

/** Whether the spec names an organization in any way. */
export const namesOrganization = ({ spec }: ManagedObject): boolean =>
  Object.keys({ ...spec.forProvider, ...spec.initProvider }).some((field) => field.startsWith('orgId'));

/** Where the external name points, if it has one. An organization that the spec gives wins. */
export function namedAddress(session: Session, wanted: Values): Address | undefined {
  const { kind, object } = session;
  const name = object.metadata.annotations?.[EXTERNAL_NAME]?.trim();
  if (!name) return undefined;
  const { orgId, ...rest } = valuesInName(kind, name);
  return addressIn(session, rest, wanted, namesOrganization(object) ? {} : { orgId });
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
