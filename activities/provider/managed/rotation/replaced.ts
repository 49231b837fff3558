// A key or a token: a second thing is made beside it, and the resource moves to that one.
import { retry } from '../../../../src/api/problem.ts';
import { valuesIn, type Values } from '../../../../src/api/provider/fields.ts';
import { EXTERNAL_NAME } from '../../../../src/api/provider/kinds.ts';
import type { ManagedObject } from '../../../../src/api/provider/managed-kind.ts';
import { ISSUED_FOR } from '../../../../src/api/provider/managed-steps.ts';
import { NEVER } from '../../../../src/api/provider/objects/keys.ts';
import { rotationsOf, type Holder } from '../../../../src/api/rotation.ts';
import { superseded } from '../../../../src/api/run.ts';
import { unlessGone } from '../../../../src/clients/zitadel/errors.ts';
import { trailing } from '../../../../src/clients/zitadel/trailing.ts';
import { isReissued, keptFor } from '../../../../src/plan/provider/managed/connection-secret.ts';
import { madeBy, pendingIn } from '../../../../src/plan/provider/managed/creation.ts';
import { holding, recordedAddress } from '../../../../src/plan/provider/managed/record.ts';
import { isExpiryFixed, nextExpiryOf, parentsOf } from '../../../../src/plan/provider/managed/rotation.ts';
import { recordStatus } from '../../../core/ownership.ts';
import type { Credential } from '../../../core/rotation/credential.ts';
import { writeSecret } from '../connection-secret.ts';
import { accountValues, look, peersOf, type Seen, type Session } from '../session.ts';
import { deleteThing } from '../write.ts';
import { openFor, openToEnd, openToIssue, standingOf, storedFor, worksOn, type Rotating } from './common.ts';

const expiryIn = ({ expirationDate }: Values): string | undefined =>
  typeof expirationDate === 'string' && expirationDate !== NEVER ? expirationDate : undefined;

async function heldIn(session: Session): Promise<Seen | undefined> {
  const at = recordedAddress(session.kind, session.object, accountValues(session));
  return at && look(session, at);
}

export function replacedCredential(rotating: Rotating): Credential<ManagedObject> {
  const { kind, kube } = rotating;
  const { name, noun, detail } = kind.rotates;
  const find = (
    session: Session,
    { id, holder }: { id: string; holder: Holder },
  ): Promise<Seen | undefined> => look(session, { ...holder, id });

  return {
    // One that has expired is unusable. Any other cause of that is met by the kind's `check`.
    ...{ name, noun, system: 'Zitadel', mends: ['CredentialRefused', 'Unusable'] },

    async inUse(object) {
      if (!object.status?.atProvider?.id) return undefined;
      const session = await openFor(rotating, object);
      const secret = detail ? await storedFor(session) : undefined;
      const { next } = rotationsOf(object)[name] ?? {};
      // A store writes the Secret first, and then status.
      const marks = [secret?.metadata.annotations?.[ISSUED_FOR], object.status.atProvider.id];
      const moved = next?.id && marks.includes(next.id) && { id: next.id, holder: next.holder };
      const thing = await (moved ? find(session, moved) : heldIn(session));
      if (!thing) return undefined;
      const value = detail && keptFor(thing.at.id, secret)[detail];
      const standing = standingOf(session);
      const isLost = detail && !value && !moved && !standing.obstacle;
      if (isLost && isReissued(object, secret, { canReissue: false })) return undefined;
      return {
        ...standing,
        id: thing.at.id,
        holder: parentsOf(kind, thing.at),
        issuedAt: thing.createdAt,
        expiresAt: expiryIn(thing.values),
        expiryFixed: isExpiryFixed(object),
        material: value ? { [detail]: value } : {},
      };
    },

    async note(object, _holder, { days }) {
      const session = await openToIssue(rotating, object);
      const { calls, zitadel } = session;
      const old = await heldIn(session);
      if (!old) throw superseded();
      const present = { expiresAt: expiryIn(old.values), issuedAt: old.createdAt };
      const expirationDate = nextExpiryOf(object, present, { days, now: Date.now() });
      const values = valuesIn({ ...old.values, ...old.at, expirationDate }, kind.fields);
      await calls.check?.(zitadel, values);
      // Nothing is issued where it could not be tried, as behind a gateway that carries only gRPC.
      await worksOn(session, old, keptFor(old.at.id, await storedFor(session)));
      return JSON.stringify({ values, known: await calls.similar?.(zitadel, values) });
    },

    async noted(object, _holder, note) {
      const session = await openToEnd(rotating, object);
      if (!session) return [];
      const pending = pendingIn({ note, since: rotationsOf(object)[name]?.next?.since ?? '' });
      // A user or an app that has gone took its keys with it.
      const similar = await unlessGone(
        (async () => session.calls.similar?.(session.zitadel, pending.values))(),
      );
      const id = madeBy(kind, pending, similar ?? [], await peersOf(session));
      return id && id !== object.status?.atProvider?.id ? [id] : [];
    },

    async issue(object, _holder, note = '') {
      const { calls, zitadel } = await openFor(rotating, object);
      const { values } = pendingIn({ note, since: '' });
      const made = await calls.create(zitadel, { ...values, id: '' });
      return { id: made?.id ?? '', material: made?.details ?? {}, expiresAt: expiryIn(values) };
    },

    works: async (object, { id, holder, material }) =>
      worksOn(await openFor(rotating, object), { values: {}, at: { ...holder, id } }, material),

    async store(object, issued) {
      const session = await openFor(rotating, object);
      const thing = await trailing(() => find(session, issued));
      if (!thing) throw retry('ZitadelUnavailable', `Zitadel does not show the new ${noun} ${issued.id}.`);
      if (detail)
        await writeSecret(session, {
          id: issued.id,
          values: thing.values,
          details: issued.material,
          inputs: {},
        });
      const { atProvider } = holding(kind, thing, session.server, { owned: true }).status ?? {};
      await recordStatus(kube, kind, object, { atProvider }, { anyGeneration: true });
      const annotations = { [EXTERNAL_NAME]: issued.id };
      await kube.patch(kind, object.metadata, { metadata: { annotations } });
    },

    async revoke(object, { id, holder }) {
      const session = await openToEnd(rotating, object);
      if (session) await deleteThing(session, { ...holder, id });
    },

    async isRefused(object, { id, holder, material }) {
      const session = await openToEnd(rotating, object);
      return !session || !(await worksOn(session, { values: {}, at: { ...holder, id } }, material));
    },
  };
}
