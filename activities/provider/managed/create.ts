// The steps by which a resource comes to have a thing: record, act, verify.
import { randomInt } from 'node:crypto';
import { Status } from 'nice-grpc';
import { adopts, refOf } from '../../../src/api/kind.ts';
import type { StepResult } from '../../../src/api/plan.ts';
import { retry, tried, unlessProblem } from '../../../src/api/problem.ts';
import { fieldsWhere, valuesIn, type Values } from '../../../src/api/provider/fields.ts';
import type { ManagedObject, Pending } from '../../../src/api/provider/managed-kind.ts';
import type { Address, ManagedSteps } from '../../../src/api/provider/managed-steps.ts';
import { superseded } from '../../../src/api/run.ts';
import { conceal } from '../../../src/clients/secrecy.ts';
import { exclusively } from '../../../src/clients/step.ts';
import { hasCode, unlessGone, wasRefused } from '../../../src/clients/zitadel/errors.ts';
import type { Made } from '../../../src/clients/zitadel/objects/calls.ts';
import { trailing } from '../../../src/clients/zitadel/trailing.ts';
import { mergeFindings } from '../../../src/plan/plan.ts';
import { identityOf } from '../../../src/plan/provider/managed/address.ts';
import { differences, overlaid } from '../../../src/plan/provider/managed/compare.ts';
import { requireWritable } from '../../../src/plan/provider/managed/connection-secret.ts';
import { holderOf, isOver } from '../../../src/plan/provider/managed/creation.ts';
import {
  holding,
  namedAs,
  onlyObserves,
  shownValues,
  yielding,
} from '../../../src/plan/provider/managed/record.ts';
import { sentAs } from '../../../src/plan/provider/managed/update.ts';
import { wantedOf } from '../../../src/plan/provider/managed/wanted.ts';
import { mergeConditions } from '../../../src/plan/status.ts';
import { timestamp } from '../../core/events.ts';
import { crdOutdated, recordStatus, takeOwnership } from '../../core/ownership.ts';
import { readSecret, writeSecret } from './connection-secret.ts';
import { fingerprintsOf, readInputs } from './inputs.ts';
import { madeEarlier } from './locate.ts';
import { addressIn, look, peersOf, type Seen, type Session } from './session.ts';
import { deleteThing, updateThing } from './write.ts';

/** Never the same twice, and only digits, since Zitadel's login reads IDs so. */
const freshId = (): string => `1${Array.from({ length: 17 }, () => randomInt(10)).join('')}`;

async function pendingFor(session: Session, wanted: Values, old?: Seen): Promise<Pending> {
  const { kind, calls, zitadel } = session;
  const chosen = typeof calls.choosesId === 'string' ? wanted[calls.choosesId] : undefined;
  const { id } = addressIn(session, wanted, { id: calls.choosesId && (chosen ?? freshId()) });
  const known = id ? undefined : await calls.similar?.(zitadel, wanted);
  // The plan looked a moment ago, and some of Zitadel's calls overwrite what they find.
  if (
    kind.externalName
      ? await look(session, addressIn(session, wanted))
      : calls.unique && known?.some((one) => one !== old?.at.id)
  )
    throw superseded();
  return {
    at: new Date().toISOString(),
    values: { ...shownValues(kind, wanted), id: id || undefined },
    known,
    replaces: old?.at.id,
  };
}

async function make(session: Session, wanted: Values, old?: Seen): Promise<Made & { id: string }> {
  const { kube, kind, object, calls, zitadel, server } = session;
  const record = async (pending: Pending): Promise<void> => {
    if (!(await recordStatus(kube, kind, object, { pending, zitadel: server }))) throw crdOutdated(kind);
  };
  // What an earlier call made is to be replaced, and so goes on record before its note is written over.
  const noted = old && object.status?.pending && (await madeEarlier(session, object.status.pending));
  if (noted && noted.at.id === old.at.id)
    await recordStatus(kube, kind, object, holding(kind, old, server, { owned: true }).status ?? {});
  const earlier = object.status?.pending;
  const inFlight = earlier && !isOver(earlier, Date.now()) ? earlier : undefined;
  if (earlier && ((await madeEarlier(session, earlier)) ?? (inFlight && !inFlight.values.id)))
    throw superseded();
  const pending =
    inFlight && !kind.externalName
      ? { ...inFlight, at: new Date().toISOString() }
      : await pendingFor(session, wanted, old);
  const request = { ...wanted, id: String(pending.values.id ?? '') };
  const made = await takeOwnership({
    record: () => record(pending),
    withdraw: () =>
      recordStatus(kube, kind, object, {
        pending: null,
        ...(!object.status?.atProvider && { zitadel: null }),
      }),
    act: () => calls.create(zitadel, request, old),
    // The refusal may be of a second call, after the first went through. And a later write of this one may be refused.
    wasRefused: async (error) => {
      if (!wasRefused(error) || inFlight) return false;
      // What is at an address may be another's.
      if (kind.externalName && hasCode(error, Status.ALREADY_EXISTS)) return true;
      return !(await tried(() => madeEarlier(session, pending)));
    },
  });
  for (const value of Object.values(made?.details ?? {})) conceal(value);
  return { details: made?.details, id: made?.id ?? request.id };
}

/** When two writes overlap, Zitadel's read model can skip one for good. Such a thing keeps its name and never works. */
async function giveUp({ kube, kind, object, calls, zitadel }: Session, made: Address): Promise<never> {
  if (calls.delete) await unlessGone(calls.delete(zitadel, made));
  await recordStatus(kube, kind, object, { pending: null });
  throw retry(
    'ZitadelUnavailable',
    `Zitadel accepted the ${kind.noun} and then did not have it. It will be made again.`,
  );
}

export async function createThing(
  session: Session,
  { resolved, replaces }: ManagedSteps['create'],
): Promise<StepResult> {
  const { kind, object, calls, server } = session;
  const old = replaces && (await look(session, replaces));
  const wanted = {
    ...valuesIn(
      old?.values ?? {},
      fieldsWhere(kind.fields, ({ fixed }) => !fixed),
    ),
    ...wantedOf(kind, object, resolved),
    ...(await readInputs(session, kind.fields)),
  };
  requireWritable(object, await readSecret(session));
  // Things that only their place tells apart are made one at a time.
  const turn = calls.choosesId
    ? object.metadata.uid
    : JSON.stringify([server.instanceId, kind.noun, addressIn(session, wanted)]);
  const { id, details } = await exclusively(turn, () => make(session, wanted, old));

  const at = addressIn(session, wanted, { id });
  // What Zitadel shows once is stored although the read fails.
  const read = await tried(() => trailing(() => look(session, at)));
  const seen = unlessProblem(read);
  if (!read && calls.choosesId && !(typeof calls.choosesId === 'string' && wanted[calls.choosesId]))
    await giveUp(session, { ...wanted, ...at });
  const sources = {
    id: at.id,
    values: seen?.values ?? wanted,
    details: { ...seen?.details, ...details },
    inputs: wanted,
  };
  const stored = await writeSecret(session, sources);
  if (!seen) throw retry('ZitadelUnavailable', `Zitadel accepted the ${kind.noun} and does not show it yet.`);

  const undone = differences(kind.fields, wanted, { ...seen.at, ...seen.values }).map(({ field }) => field);
  const rest = undone.filter((field) => !kind.fields[field]?.fixed);
  const whole = overlaid(kind.fields, seen.values, wanted);
  const thing = rest.length > 0 ? await updateThing(session, seen, whole, rest) : seen;
  if (old) await deleteThing(session, old.at);
  const sent = sentAs(kind, await fingerprintsOf(session, wanted));
  // The next plan says why it cannot be used.
  if (thing.trouble) throw superseded();
  const record = holding(kind, thing, server, { owned: true });
  return { written: stored.written, now: mergeFindings(record, namedAs(thing.at), sent, stored.now) };
}

/** Of two resources that take one thing over at once, no more than one succeeds. */
export async function adoptThing(session: Session, at: Address): Promise<undefined> {
  const { kube, kind, object, server } = session;
  const thing = await look(session, at);
  if (!thing) throw superseded();
  const { status, conditions } = mergeFindings(
    holding(kind, thing, server, { owned: adopts(object) }),
    yielding(object),
  );
  const { generation } = refOf(object);
  // In one write, since an ID with no `Owned` beside it counts as made.
  const told = mergeConditions(object.status?.conditions ?? [], conditions, { generation, now: timestamp() });
  const others = async (): Promise<ManagedObject[]> => (onlyObserves(object) ? [] : peersOf(session));
  return exclusively(identityOf(kind, at), () =>
    takeOwnership({
      record: () => recordStatus(kube, kind, object, { ...status, conditions: told }),
      withdraw: () => recordStatus(kube, kind, object, { atProvider: null, zitadel: null }),
      verify: async () => !holderOf(kind, thing, await others(), server),
    }),
  );
}
