import { Status } from 'nice-grpc';
import { SECRET } from '../../../src/api/builtin.ts';
import type { Ref } from '../../../src/api/kind.ts';
import type { StepResult } from '../../../src/api/plan.ts';
import { valuesIn, type Values } from '../../../src/api/provider/fields.ts';
import { OWNED } from '../../../src/api/provider/kinds.ts';
import type { ManagedKind, ManagedObject } from '../../../src/api/provider/managed-kind.ts';
import type { Address, ManagedSteps, Place } from '../../../src/api/provider/managed-steps.ts';
import { MANAGED_KINDS } from '../../../src/api/provider/objects/index.ts';
import { unreadOf } from '../../../src/api/provider/values.ts';
import { superseded } from '../../../src/api/run.ts';
import { patchMetadata, retryOnConflict } from '../../../src/clients/kube/update.ts';
import { conceal } from '../../../src/clients/secrecy.ts';
import { hasCode } from '../../../src/clients/zitadel/errors.ts';
import { mergeFindings } from '../../../src/plan/plan.ts';
import {
  changedAfter,
  differences,
  narrowed,
  overlaid,
  restored,
} from '../../../src/plan/provider/managed/compare.ts';
import { requireWritable } from '../../../src/plan/provider/managed/connection-secret.ts';
import { holding, ownsHeld } from '../../../src/plan/provider/managed/record.ts';
import { planNarrowing } from '../../../src/plan/provider/managed/update.ts';
import { lastingFields, restorableFields, wantedOf } from '../../../src/plan/provider/managed/wanted.ts';
import { load, type Activities, type Effects } from '../../core/module.ts';
import { crdOutdated, recordStatus } from '../../core/ownership.ts';
import type { Services } from '../connection.ts';
import { ownSecret, readSecret, writeSecret } from './connection-secret.ts';
import { adoptThing, createThing } from './create.ts';
import { readInputs } from './inputs.ts';
import { look, openSession, type Seen, type Session } from './session.ts';
import { deleteThing, updateThing } from './write.ts';

/** For a change that takes something back, after which the thing may be gone, as an empty list of Actions is. */
async function takeBack(
  session: Session,
  at: Address,
  valuesFor: (found: Values) => Values,
): Promise<undefined> {
  const { fields } = session.kind;
  const found = await look(session, at);
  const values = found ? valuesFor(found.values) : {};
  const changed = differences(fields, values, found?.values ?? {}).map(({ field }) => field);
  if (found && changed.length > 0)
    await updateThing(session, found, overlaid(fields, found.values, values), changed);
}

function narrow(session: Session, at: Address): Promise<undefined> {
  const { kind, object } = session;
  const changed = ownsHeld(object) ? undefined : (object.status?.changed ?? {});
  return takeBack(session, at, (found) => narrowed(kind.fields, object.spec.forProvider, found, changed));
}

/** Zitadel refuses an update whole, as for a mistyped role. The access that it would have taken away ends all the same. */
async function afterFailure(session: Session, found: Seen, error: unknown): Promise<never> {
  const { kind, object, place } = session;
  const [step] = planNarrowing(kind, object, found, place, { owned: ownsHeld(object) }).steps ?? [];
  if (step && hasCode(error, Status.INVALID_ARGUMENT))
    await (step.verb === 'delete' ? deleteThing(session, found.at) : narrow(session, found.at));
  throw error;
}

function effectsOf(services: Services, kind: ManagedKind): Effects<ManagedSteps> {
  const { kube } = services;
  const read = (ref: Ref): Promise<ManagedObject> => load(kube, kind, ref);

  async function open(ref: Ref, { via, instanceId }: Place): Promise<Session> {
    const session = await openSession(services, kind, await read(ref), via);
    if (session.account.instanceId !== instanceId) throw superseded();
    return session;
  }

  async function openAt(ref: Ref, args: Place & { at: Address }): Promise<[Session, Seen]> {
    const session = await open(ref, args);
    const thing = await look(session, args.at);
    if (!thing) throw superseded();
    return [session, thing];
  }

  async function store(session: Session, { at, values, details }: Seen): Promise<StepResult> {
    const inputs = await readInputs(session, lastingFields(kind, session.object));
    return writeSecret(session, { id: at.id, values, details, inputs });
  }

  /** So that the thing's clients keep their credential. Gives the Secret's name. */
  async function passSecret(object: ManagedObject, successor: ManagedObject): Promise<string | undefined> {
    const { name, namespace, uid } = successor.metadata;
    if (namespace !== object.metadata.namespace) return undefined;
    const secret = await ownSecret({ ...services, kind, object });
    const ownerReferences = secret?.metadata.ownerReferences?.map((one) =>
      one.uid === object.metadata.uid ? { ...one, name, uid } : one,
    );
    if (secret) await kube.patch(SECRET, secret.metadata, { metadata: { ownerReferences } });
    return secret?.metadata.name ?? object.status?.connectionSecret;
  }

  return {
    create: async (ref, args) => createThing(await open(ref, args), args),
    adopt: async (ref, args) => adoptThing(await open(ref, args), args.at),

    async update(ref, args) {
      const [session, found] = await openAt(ref, args);
      const { object, server } = session;
      const fields = lastingFields(kind, object);
      const wanted = {
        ...valuesIn(wantedOf(kind, object, args.resolved), fields),
        ...(await readInputs(session, fields)),
      };
      const changes = differences(fields, wanted, found.values).filter(({ field }) =>
        args.fields.includes(field),
      );
      const owned = ownsHeld(object) || !!object.status?.pending;
      if (
        !owned &&
        !(await recordStatus(kube, kind, object, {
          changed: changedAfter(kind, changes, object.status?.changed),
        }))
      )
        throw crdOutdated(kind);
      const changed = [
        ...changes.map(({ field }) => field),
        ...args.fields.filter((name) => fields[name] && unreadOf(fields[name], wanted[name]) !== undefined),
      ];
      const thing =
        changed.length > 0
          ? await updateThing(session, found, overlaid(kind.fields, found.values, wanted), changed).catch(
              (error: unknown) => afterFailure(session, found, error),
            )
          : found;
      const hasIssued = session.calls.issues?.(thing.values).some((key) => thing.details?.[key]);
      const stored = hasIssued ? await store(session, thing) : {};
      return { ...stored, now: mergeFindings(holding(kind, thing, server, { owned }), stored.now) };
    },

    narrow: async (ref, args) => narrow(await open(ref, args), args.at),

    async restore(ref, args) {
      const session = await open(ref, args);
      const { object } = session;
      return takeBack(session, args.at, (found) =>
        restored(kind, restorableFields(kind, object), found, object.status?.changed),
      );
    },

    async reissue(ref, args) {
      const [session, thing] = await openAt(ref, args);
      requireWritable(session.object, await readSecret(session), thing.at.id);
      const issued = (await session.calls.reissue?.(session.zitadel, { ...thing.values, ...thing.at })) ?? {};
      for (const value of Object.values(issued)) conceal(value);
      return store(session, { ...thing, details: { ...thing.details, ...issued } });
    },

    writeSecretOf: async (ref, args) => store(...(await openAt(ref, args))),

    delete: async (ref, args) => deleteThing(await open(ref, args), args.at),

    async handOver(ref, { next }) {
      const [object, successor] = [await read(ref), await read(next)];
      if (successor.metadata.deletionTimestamp) throw superseded();
      // First, so that a later pass asks who has the thing before it deletes it.
      if (!(await recordStatus(kube, kind, object, { yields: true }))) throw crdOutdated(kind);
      const { atProvider, zitadel } = object.status ?? {};
      const conditions = successor.status?.conditions?.filter(({ type }) => type !== OWNED);
      const connectionSecret = await passSecret(object, successor);
      await recordStatus(kube, kind, successor, {
        atProvider,
        zitadel,
        conditions,
        connectionSecret,
        yields: null,
      });
    },

    releaseSecretOf: (ref, { name }) =>
      retryOnConflict(async () => {
        const secret = await kube.get(SECRET, { name, namespace: ref.namespace });
        const ownerReferences = secret?.metadata.ownerReferences?.filter(({ uid }) => uid !== ref.uid);
        if (secret) await patchMetadata(kube, SECRET, secret, { ownerReferences });
      }),
  };
}

export const managedEffects = (services: Services): Activities =>
  Object.fromEntries(
    MANAGED_KINDS.flatMap((kind) =>
      Object.entries(effectsOf(services, kind)).map(([verb, effect]) => [verb + kind.key, effect]),
    ),
  );
