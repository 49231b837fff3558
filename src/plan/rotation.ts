// What a rotation adds to an object's plan, for every kind of credential.
import { digest } from '../api/fingerprint.ts';
import { ADOPT, isPaused } from '../api/kind.ts';
import type { Findings, Plan, Step } from '../api/plan.ts';
import { stall, type ProblemFacts } from '../api/problem.ts';
import { conditionOf, describe, type KubeObject } from '../api/resource.ts';
import * as api from '../api/rotation.ts';
import { NEXT_CHECK_AT } from '../api/run.ts';
import { condition } from './conditions.ts';
import { combine, mergeFindings } from './plan.ts';
import { endOf, planEndOfOverlaps, planRetiring, retiringOf } from './rotation-overlap.ts';
import { nextRotationOf } from './rotation-schedule.ts';
import {
  job,
  notRotated,
  retryAtOf,
  timeOf,
  type CredentialTraits,
  type InUse,
  type Occasion,
  type SeenCredential,
} from './rotation-steps.ts';

export { endOf } from './rotation-overlap.ts';
export type { CredentialTraits, InUse, SeenCredential } from './rotation-steps.ts';

const { ROTATED, ROTATE_AT, ROTATE_OVERLAP } = api;

const isProblem = (value?: InUse | ProblemFacts): value is ProblemFacts => !!value && 'handling' in value;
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
  const isMeant = (request.only ?? name) === name;
  const isRequested = !!requestKey && requestKey !== stored.request && isMeant && !request.problem;

  const { next } = stored;
  if (next) {
    if (Date.parse(next.notBefore ?? '') > now)
      return { plan: combine(retiring(true), { nextCheckAt: next.notBefore }), record };
    const { replaces, overlapMs, overlapAsked } = next;
    const days = next.request === requestKey && isRequested ? request.days : undefined;
    const resumed = {
      steps: [job(occasion, seen, { replaces, overlapMs, overlapAsked, request: next.request, days })],
      again: true,
    };
    return {
      plan: combine(retiring(true), own.steps?.length && !isUnderWay(seen, next) ? { again: true } : resumed),
      record,
    };
  }
  if (isProblem(inUse)) {
    const isWanted = isRequested || (!!everyMs && !(Date.parse(stored.nextRotationAt ?? '') > now));
    // The object may be Ready all the same, and then nothing else would wake it.
    const held = {
      now: notRotated(inUse),
      nextCheckAt: inUse.handling === 'stall' || own.problems?.length ? undefined : retryAtOf(occasion),
    };
    const due = { nextCheckAt: everyMs ? stored.nextRotationAt : undefined };
    return { plan: combine(retiring(false), isWanted ? held : due), record: stored };
  }
  // The one that is about to be issued answers the request, and a Secret that was deleted ends all that it has had.
  if (!inUse)
    return {
      plan: combine(retiring(true), { again: !!everyMs && !!own.steps?.length }),
      record: { ...record, request: requestKey, scheduledAt: undefined },
    };

  const asked = isRequested ? request.overlapMs : undefined;
  const given = asked ?? Math.min(api.overlapOf(object).overlapMs, (everyMs ?? Infinity) / 2);
  const overlapMs = given && Math.max(given, inUse.leastOverlapMs ?? 0);
  const scheduledAt = Date.parse(record.scheduledAt ?? '');
  // A kind may issue the same credential anew, as NATS does on every edit, and that must not put a rotation off for ever.
  const issuedAt = stored.issuedAt
    ? Date.parse(stored.issuedAt)
    : Math.min(Date.parse(inUse.issuedAt ?? object.metadata.creationTimestamp), scheduledAt);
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
      scheduledAt,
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
    const ends = planRetiring(occasion, seen, { allDue: overlapMs === 0, afterLeak: overlapMs === 0 });
    return { plan: combine(ends, held), record: scheduled };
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

/** What is wrong with the annotations. */
function slipIn(object: KubeObject, names: string[]): ProblemFacts | undefined {
  const { only, problem } = api.parseRequest(object);
  const slip = api.periodOf(object).problem ?? problem ?? api.overlapOf(object).problem;
  if (slip || only === undefined || names.includes(only)) return slip?.facts;
  const message = `The annotation ${ROTATE_AT} of ${describe(object, object.metadata)} asks for a credential that it does not have. Correct only= to one of: ${names.join(', ')}.`;
  return stall('InvalidAnnotation', message).facts;
}

function toldOf(object: KubeObject, names: string[], records: api.RotationRecord[]): Findings {
  const slip = slipIn(object, names);
  if (slip) return notRotated(slip);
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
  const fate = records.some(({ unaccounted }) => unaccounted)
    ? 'had been lost and was not revoked, so it may still work. Remove it by hand'
    : 'is refused';
  const done = records.some(({ id }) => id)
    ? condition(true, 'Rotated', `The old credential ${fate}.`)
    : null;
  return { conditions: { [ROTATED]: overlap || done } };
}

function retriedBy(step: Step, latest: string): Step {
  const retryAt = step.onFailure?.annotations?.[NEXT_CHECK_AT];
  if (!retryAt || retryAt <= latest) return step;
  return { ...step, onFailure: mergeFindings(step.onFailure, { annotations: { [NEXT_CHECK_AT]: latest } }) };
}

/** An object that is going ends all its overlaps. `own` is its kind's plan for `purpose`. */
export function withEndOfOverlaps(
  occasion: Occasion,
  credentials: CredentialTraits[],
  purpose: string,
  own: Plan,
): Plan {
  const mustSucceed = ({ outlives }: CredentialTraits): boolean => purpose === 'remove' && !outlives;
  const ends = credentials.map((one) => planEndOfOverlaps(occasion, one, { mustSucceed: mustSucceed(one) }));
  // Which one the kind has to remove is settled first. A step that may fail cannot stand in for the kind's own, though.
  const isUnsettled = credentials.some(
    (one) => mustSucceed(one) && api.rotationsOf(occasion.object)[one.name]?.next?.storing,
  );
  return combine(...ends, isUnsettled ? { again: true } : own);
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
          credentials.map(({ name }) => name),
          kept.map(([, record]) => record),
        ),
      },
    );
  const isChanging = credentials.some((one) => isUnderWay(one, api.rotationsOf(object)[one.name]?.next));
  // Written after the job, what the kind says of the old credential would undo the store.
  const isRotating = plan.steps.some((step) => step.job);
  // Nor may a revocation that keeps failing keep it from being written.
  const isKnown = isRotating || (plan.steps.length > 0 && !own.steps?.length);
  const first = isKnown && { ...own, now: mergeFindings(own.now, own.afterwards), afterwards: undefined };
  const whole = combine(!isChanging && (first || own), told, plan);
  const { nextCheckAt } = whole;
  if (!nextCheckAt) return whole;
  // A step that fails must not lose the time at which an overlap ends.
  if (told)
    return combine(whole, !!plan.nextCheckAt && { now: { annotations: { [NEXT_CHECK_AT]: nextCheckAt } } });
  return { ...whole, steps: whole.steps.map((step) => retriedBy(step, nextCheckAt)) };
}
