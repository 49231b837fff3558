// What a rotation adds to an object's plan, for every kind of credential.
import { digest } from '../api/fingerprint.ts';
import { ADOPT, isPaused, type Kind } from '../api/kind.ts';
import type { Action, Findings, Plan, Step, System } from '../api/plan.ts';
import { stall, type ProblemFacts } from '../api/problem.ts';
import { conditionOf, typeOf, type KubeObject } from '../api/resource.ts';
import * as api from '../api/rotation.ts';
import { NEXT_CHECK_AT } from '../api/run.ts';
import { condition } from './conditions.ts';
import { combine, mergeFindings } from './plan.ts';
import { nextRotationOf } from './rotation-schedule.ts';

const { ROTATED, ROTATE_AT, ROTATE_OVERLAP } = api;

const RETRY_MS = { least: 3000, most: 600_000 };
/** For how long readers that lack the new credential can keep a leaked one alive. */
const LONGEST_HOLD_AFTER_LEAK_MS = 120_000;

/** What holds for every credential of one type. */
export interface CredentialTraits {
  /** Its key in `status.credentials`, such as `adminPat`. */
  name: string;
  /** As it appears in a sentence. */
  noun: string;
  system: System;
  /** A new one ends the old, so there is neither an overlap nor an undo. */
  sole?: boolean;
  /** It stays when its object is deleted, so a server that has gone must not hold the deletion up. */
  outlives?: boolean;
  /** The reasons of the object's problems that a rotation mends. Any other problem holds it up. */
  mends?: string[];
  /** Its object's uses of other namespaces have no bearing on it, so their end cuts no overlap short. */
  needsNoConsent?: boolean;
}

/** The credential that is in use. */
export interface InUse {
  id: string;
  holder: api.Holder;
  /** `NAMESPACE/NAME` of the Secret that has it. */
  secret?: string;
  issuedAt?: string;
  expiresAt?: string;
  /** The spec sets its expiry, so a new one would expire no later. */
  expiryFixed?: boolean;
  /** The object found it and did not make it. */
  found?: boolean;
  /** Unless the overlap is 0, it lasts at least this long. */
  leastOverlapMs?: number;
  /** Why it cannot be rotated for now. With `pollMs`, a rotation that is due is tried again then. */
  obstacle?: ProblemFacts;
}

export interface SeenCredential extends CredentialTraits {
  /** Undefined if there is none, and a problem if it cannot be read. */
  inUse?: InUse | ProblemFacts;
  /** Who does not have the one in use yet, so that the one before cannot end. */
  awaited?: string;
  reachedAt?: string;
}

export interface Occasion {
  kind: Kind;
  object: KubeObject;
  now: number;
}

const isProblem = (value?: InUse | ProblemFacts): value is ProblemFacts => !!value && 'handling' in value;
const timeOf = (time: number): string => new Date(time).toISOString();
const notRotated = ({ reason, message }: ProblemFacts): Findings => ({
  conditions: { [ROTATED]: condition(false, reason, message) },
});

/** The Secret may be half way to the new credential, which the kind's own planner would take for someone else's doing. */
export const isUnderWay = ({ sole }: CredentialTraits, next?: api.Next): boolean =>
  !!next && !!(sole || next.storing);

export const requestKeyOf = ({ metadata }: KubeObject): string | undefined =>
  metadata.annotations?.[ROTATE_AT] ? digest(metadata.annotations[ROTATE_AT]) : undefined;

/** An object that has never been asked to rotate costs no further read. */
export const concernsRotation = (object: KubeObject): boolean =>
  [ROTATE_AT, api.ROTATE_EVERY].some((name) => object.metadata.annotations?.[name] !== undefined) ||
  Object.keys(api.rotationsOf(object)).length > 0 ||
  conditionOf(object, ROTATED) !== undefined;

const whichOf = (kind: Kind, { name, noun }: CredentialTraits): api.Which => ({
  type: typeOf(kind),
  module: kind.module,
  credential: name,
  noun,
});

/** The old credential still works, so a failure leaves Ready alone. It is tried again, later the longer it has lasted. */
function besideReady({ object, now }: Occasion, part: string): Partial<Step> {
  const failing = conditionOf(object, ROTATED);
  const lastedMs = failing?.status === 'False' ? now - Date.parse(failing.lastTransitionTime ?? '') || 0 : 0;
  const retryAt = timeOf(now + Math.min(Math.max(lastedMs / 2, RETRY_MS.least), RETRY_MS.most));
  return { part, failureCondition: ROTATED, onFailure: { annotations: { [NEXT_CHECK_AT]: retryAt } } };
}

function revocation(
  { kind }: Occasion,
  credential: CredentialTraits,
  { id }: api.Retiring,
  rest?: Partial<Step>,
): Step {
  const [target, args] = [`${credential.noun} ${id}`, { ...whichOf(kind, credential), id }];
  const summary = `Revoke ${target}, and see that it is refused`;
  return {
    activity: 'revokeCredential',
    args,
    verb: 'delete',
    system: credential.system,
    target,
    summary,
    revokes: true,
    ...rest,
  };
}

/** The annotation can cut an overlap short, and never prolongs one. */
export function endOf(object: KubeObject, { since, until, overlapAsked }: api.Retiring): number {
  const isSet = !overlapAsked && object.metadata.annotations?.[ROTATE_OVERLAP] !== undefined;
  return Math.min(
    Date.parse(until),
    isSet && api.overlapOf(object).overlapMs === 0 ? Date.parse(since) : Infinity,
  );
}

/** Ends every credential but the one in use. Where that one goes too, so does the one that it was about to replace. */
export function planEndOfOverlaps(
  occasion: Occasion,
  credential: CredentialTraits,
  { mustSucceed }: { mustSucceed: boolean },
): Plan {
  const { next, retiring = [] } = api.rotationsOf(occasion.object)[credential.name] ?? {};
  const rest = mustSucceed ? { part: ROTATED } : { part: ROTATED, failureCondition: ROTATED };
  const withdrawal: Step = {
    activity: 'withdrawCredential',
    args: { ...whichOf(occasion.kind, credential), forGood: true },
    verb: 'delete',
    system: credential.system,
    target: `the ${credential.noun} that a rotation has left over`,
    revokes: true,
    ...rest,
  };
  return {
    steps: [
      ...retiring.map((old) => revocation(occasion, credential, old, rest)),
      ...(next ? [withdrawal] : []),
    ],
  };
}

/** An overlap counts from when the last reader got the new credential. */
function retiringOf(
  object: KubeObject,
  { name, reachedAt = '' }: SeenCredential,
): api.Retiring[] | undefined {
  return api.rotationsOf(object)[name]?.retiring?.map((old) => {
    const lateMs = Date.parse(reachedAt) - Date.parse(old.since);
    return lateMs > 0 ? { ...old, since: reachedAt, until: timeOf(Date.parse(old.until) + lateMs) } : old;
  });
}

/** `afterLeak`: a rotation with no overlap waits for these to end. */
function planRetiring(occasion: Occasion, seen: SeenCredential, { allDue = false, afterLeak = false }): Plan {
  const { object, now } = occasion;
  const plans = (retiringOf(object, seen) ?? []).map((old): Plan => {
    const end = allDue || old.ending ? now : endOf(object, old);
    if (end > now) return { nextCheckAt: timeOf(end) };
    const isLeak = afterLeak || endOf(object, old) <= Date.parse(old.since);
    const isHeld =
      seen.awaited && !old.ending && !(isLeak && now > Date.parse(old.since) + LONGEST_HOLD_AFTER_LEAK_MS);
    if (!isHeld)
      return { steps: [revocation(occasion, seen, old, besideReady(occasion, ROTATED))], again: true };
    const message = `The old ${seen.noun} ${old.id} goes on working until the new one has reached ${seen.awaited}.`;
    const waitMs = Math.min(Math.max((now - Date.parse(old.since)) / 10, 1000), isLeak ? 5000 : 60_000);
    return {
      now: notRotated({ handling: 'wait', reason: 'ReadersBehind', message }),
      nextCheckAt: timeOf(now + waitMs),
    };
  });
  return combine(...plans);
}

function job(
  occasion: Occasion,
  { noun, system, ...traits }: CredentialTraits,
  args: Omit<api.Rotation, keyof api.Which>,
): Step {
  const action = (verb: Action['verb'], target: string): Action => ({ verb, system, target });
  return {
    activity: 'rotateCredential',
    args: { ...whichOf(occasion.kind, { noun, system, ...traits }), ...args },
    ...action('rotate', `${noun} ${args.replaces}`),
    job: [
      action('create', `a new ${noun}, which is then tried`),
      { ...action('update', `the Secret with the ${noun}`), system: 'Kubernetes' },
    ],
    // What the kind has found is written first: readers of the Secret may go by it.
    before: {},
    ...besideReady(occasion, ROTATED),
  };
}

/** Why a rotation that is due cannot be made. */
function obstacleTo(
  seen: SeenCredential,
  inUse: InUse,
  overlapMs: number,
  own: Plan,
): ProblemFacts | undefined {
  const { noun, sole, mends = [] } = seen;
  const problem = own.problems?.find(({ reason }) => !mends.includes(reason));
  if (problem)
    return { ...problem, message: `The ${noun} is rotated once this is mended: ${problem.message}` };
  if (inUse.obstacle) return inUse.obstacle;
  if (inUse.found)
    return stall(
      'AdoptionRequired',
      `This resource found the ${noun} and did not make it. To have it rotated, set ${ADOPT}=true.`,
    ).facts;
  const message = `Zitadel keeps one ${noun}, and a new one ends the old at once. To accept that, set ${ROTATE_OVERLAP}="0", or run authloom rotate with --overlap 0.`;
  return sole && overlapMs > 0 ? stall('OverlapImpossible', message).facts : undefined;
}

/** The plan for one credential, and its record as far as no step writes it. */
function planOne(
  occasion: Occasion,
  seen: SeenCredential,
  own: Plan,
): { plan: Plan; record: api.RotationRecord } {
  const { object, now } = occasion;
  const { inUse, name } = seen;
  const stored = api.rotationsOf(object)[name] ?? {};
  const [request, requestKey, { everyMs }] = [
    api.parseRequest(object),
    requestKeyOf(object),
    api.periodOf(object),
  ];
  const record = {
    ...stored,
    retiring: retiringOf(object, seen),
    scheduledAt: everyMs ? (stored.scheduledAt ?? timeOf(now)) : undefined,
    nextRotationAt: undefined,
  };
  const retiring = (allDue: boolean): Plan => planRetiring(occasion, seen, { allDue });

  const { next } = stored;
  if (next) {
    if (Date.parse(next.notBefore ?? '') > now)
      return { plan: combine(retiring(true), { nextCheckAt: next.notBefore }), record };
    const { replaces, overlapMs, overlapAsked } = next;
    const resumed = {
      steps: [job(occasion, seen, { replaces, overlapMs, overlapAsked, request: next.request })],
      again: true,
    };
    return {
      plan: combine(retiring(true), own.steps?.length && !isUnderWay(seen, next) ? { again: true } : resumed),
      record,
    };
  }
  if (isProblem(inUse))
    return {
      plan: combine(retiring(false), requestKey !== stored.request && { now: notRotated(inUse) }),
      record: stored,
    };
  // The one that is about to be issued answers the request, and a Secret that was deleted ends all that it has had.
  if (!inUse)
    return {
      plan: combine(retiring(true), { again: !!everyMs && !!own.steps?.length }),
      record: { ...record, request: requestKey },
    };

  const isMeant = (request.only ?? name) === name;
  const isRequested = !!requestKey && requestKey !== stored.request && isMeant && !request.problem;
  const asked = isRequested ? request.overlapMs : undefined;
  const given = asked ?? Math.min(api.overlapOf(object).overlapMs, (everyMs ?? Infinity) / 2);
  const overlapMs = given && Math.max(given, inUse.leastOverlapMs ?? 0);
  const issuedAt = Date.parse(
    (stored.id === inUse.id ? stored.issuedAt : inUse.issuedAt) ?? object.metadata.creationTimestamp,
  );
  const expiresAt = inUse.expiresAt && !inUse.expiryFixed ? Date.parse(inUse.expiresAt) : undefined;
  const key = `${object.metadata.uid}/${name}`;
  const dueAt =
    everyMs &&
    nextRotationOf({
      key,
      everyMs,
      overlapMs,
      issuedAt,
      expiresAt,
      scheduledAt: Date.parse(record.scheduledAt ?? ''),
    });
  const scheduled = { ...record, nextRotationAt: dueAt ? timeOf(dueAt) : undefined };
  // A schedule never cuts an overlap short, which one with a least length could outlast.
  const isDue = !!dueAt && dueAt <= now && !stored.retiring?.length;
  if (!isRequested && !isDue)
    return {
      plan: combine(retiring(false), !!dueAt && dueAt > now && { nextCheckAt: timeOf(dueAt) }),
      record: scheduled,
    };

  const obstacle = obstacleTo(seen, inUse, overlapMs, own);
  if (obstacle) {
    const pollMs = obstacle === inUse.obstacle && obstacle.pollMs;
    const held = { now: notRotated(obstacle), nextCheckAt: pollMs ? timeOf(now + pollMs) : undefined };
    return { plan: combine(retiring(overlapMs === 0), held), record: scheduled };
  }
  // There are never three: the oldest goes before a new one is issued.
  if (own.steps?.length || stored.retiring?.length) {
    const ends = planRetiring(occasion, seen, { allDue: true, afterLeak: overlapMs === 0 });
    return { plan: combine(ends, { again: true }), record: scheduled };
  }
  const args = {
    replaces: inUse.id,
    overlapMs,
    overlapAsked: asked !== undefined,
    request: requestKey,
    days: isRequested ? request.days : undefined,
  };
  return { plan: { steps: [job(occasion, seen, args)], again: true }, record: scheduled };
}

function toldOf(object: KubeObject, records: api.RotationRecord[]): Findings {
  const problem =
    api.periodOf(object).problem ?? api.parseRequest(object).problem ?? api.overlapOf(object).problem;
  if (problem) return notRotated(problem.facts);
  if (records.some(({ next }) => next))
    return {
      conditions: {
        [ROTATED]: condition(false, 'Rotating', 'A new credential has been issued, and is not in use yet.'),
      },
    };
  const ends = records.flatMap(({ retiring = [] }) => retiring.map((old) => endOf(object, old)));
  const overlap =
    ends.length > 0 &&
    condition(true, 'Overlapping', `The old credential works until ${timeOf(Math.max(...ends))}.`);
  const done = records.some(({ id }) => id)
    ? condition(true, 'Rotated', 'The old credential is refused.')
    : null;
  return { conditions: { [ROTATED]: overlap || done } };
}

/** `own` is what the kind's planner says. */
export function withRotations(occasion: Occasion, credentials: SeenCredential[], own: Plan): Plan {
  const { kind, object } = occasion;
  const isWithdrawn =
    own.problems?.some(({ reason }) => reason === 'NamespaceNotAllowed') ||
    (isPaused(object, kind) && !!own.steps?.length);
  if (isWithdrawn && !credentials.every(({ needsNoConsent }) => needsNoConsent))
    return combine(...credentials.map((one) => planEndOfOverlaps(occasion, one, { mustSucceed: true })), own);
  if (isPaused(object, kind)) return own;

  const planned = credentials.map((seen) => ({ name: seen.name, ...planOne(occasion, seen, own) }));
  const plan = combine(...planned.map((one) => one.plan));
  const records = planned.map(
    ({ name, record }) => [name, JSON.parse(JSON.stringify(record)) as api.RotationRecord] as const,
  );
  const kept = records.filter(([, record]) => Object.keys(record).length > 0);
  // Steps write the record themselves, and a later round says the rest.
  const told =
    plan.steps.length === 0 &&
    combine(
      { now: { status: { credentials: kept.length > 0 ? Object.fromEntries(kept) : null } } },
      {
        now: toldOf(
          object,
          kept.map(([, record]) => record),
        ),
      },
    );
  const isChanging = credentials.some((one) => isUnderWay(one, api.rotationsOf(object)[one.name]?.next));
  // Written after the job, what the kind says of the old credential would undo the store.
  const isRotating = plan.steps.some((step) => step.job);
  const first = isRotating && { ...own, now: mergeFindings(own.now, own.afterwards), afterwards: undefined };
  return combine(!isChanging && (first || own), told, plan);
}
