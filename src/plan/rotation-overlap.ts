// When a credential that has been replaced is revoked.
import type { Plan, Step } from '../api/plan.ts';
import type { KubeObject } from '../api/resource.ts';
import * as api from '../api/rotation.ts';
import { leftBehind } from './ownership.ts';
import { combine } from './plan.ts';
import {
  besideReady,
  notRotated,
  partOf,
  revocation,
  timeOf,
  whichOf,
  type CredentialTraits,
  type Occasion,
  type SeenCredential,
} from './rotation-steps.ts';

const { ROTATED, ROTATE_OVERLAP } = api;

/** For how long readers that lack the new credential can keep a leaked one alive. */
const LONGEST_HOLD_AFTER_LEAK_MS = 120_000;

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
  const rest = (id?: string): Partial<Step> => {
    const warning = `The ${credential.noun} ${id ?? 'that a rotation has issued'} could not be revoked, and may still work. Remove it in ${credential.system}.`;
    return {
      part: partOf(credential),
      ...(!mustSucceed && { failureCondition: ROTATED, onFailure: leftBehind(warning) }),
    };
  };
  const withdrawal: Step = {
    activity: 'withdrawCredential',
    args: { ...whichOf(occasion.kind, credential), forGood: true },
    verb: 'delete',
    system: credential.system,
    target: `the ${credential.noun} that a rotation has left over`,
    revokes: true,
    ...rest(next?.id),
  };
  return {
    steps: [
      ...retiring.map((old) => revocation(occasion, credential, old, rest(old.id))),
      ...(next ? [withdrawal] : []),
    ],
  };
}

/** An overlap counts from when the last reader got the new credential. */
export function retiringOf(
  object: KubeObject,
  { name, reachedAt = '' }: SeenCredential,
): api.Retiring[] | undefined {
  return api.rotationsOf(object)[name]?.retiring?.map((old) => {
    const lateMs = Date.parse(reachedAt) - Date.parse(old.since);
    return lateMs > 0 ? { ...old, since: reachedAt, until: timeOf(Date.parse(old.until) + lateMs) } : old;
  });
}

/** `afterLeak`: a rotation with no overlap waits for these to end. */
export function planRetiring(
  occasion: Occasion,
  seen: SeenCredential,
  { allDue = false, afterLeak = false },
): Plan {
  const { object, now } = occasion;
  const plans = (retiringOf(object, seen) ?? []).map((old): Plan => {
    const end = allDue || old.ending ? now : endOf(object, old);
    if (end > now) return { nextCheckAt: timeOf(end) };
    const isLeak = afterLeak || endOf(object, old) <= Date.parse(old.since);
    const isHeld =
      seen.awaited && !old.ending && !(isLeak && now > Date.parse(old.since) + LONGEST_HOLD_AFTER_LEAK_MS);
    if (!isHeld)
      return {
        steps: [revocation(occasion, seen, old, besideReady(occasion, seen, { revokes: true }))],
        again: true,
      };
    const message = `The old ${seen.noun} ${old.id} goes on working until the new one has reached ${seen.awaited}.`;
    const waitMs = Math.min(Math.max((now - Date.parse(old.since)) / 10, 1000), isLeak ? 5000 : 60_000);
    return {
      now: notRotated({ handling: 'wait', reason: 'ReadersBehind', message }),
      nextCheckAt: timeOf(now + waitMs),
    };
  });
  return combine(...plans);
}
