import { isRemoving } from '../../../src/api/kind.ts';
import type { Plan } from '../../../src/api/plan.ts';
import { Problem, tried, unlessProblem } from '../../../src/api/problem.ts';
import type { KubeObject } from '../../../src/api/resource.ts';
import { rotationsOf } from '../../../src/api/rotation.ts';
import { combine } from '../../../src/plan/plan.ts';
import * as plan from '../../../src/plan/rotation.ts';
import type { Planner } from '../module.ts';
import type { Credential } from './credential.ts';

async function see(object: KubeObject, credential: Credential): Promise<plan.SeenCredential> {
  const { name, noun, system, sole, mends, needsNoConsent } = credential;
  const read = await tried(() => credential.inUse(object));
  const { material: _secret, ...inUse } = read instanceof Problem || !read ? { material: {} } : read;
  const awaited = rotationsOf(object)[name]?.retiring?.length
    ? await tried(async () => credential.awaited?.(object))
    : undefined;
  const isReached = !awaited && rotationsOf(object)[name]?.retiring?.length;
  return {
    reachedAt: isReached ? unlessProblem(await tried(async () => credential.reachedAt?.(object))) : undefined,
    ...{ name, noun, system, sole, mends, needsNoConsent },
    inUse: read instanceof Problem ? read.facts : read && (inUse as plan.InUse),
    awaited:
      awaited instanceof Problem ? `its readers, which cannot be checked: ${awaited.message}` : awaited,
  };
}

/** A kind's own plan, with the rotation of its credentials and the end of those that they have replaced. */
export async function withRotations(
  { kind, credentials }: Planner,
  object: KubeObject,
  purpose: string,
  own: Plan,
): Promise<Plan> {
  if (
    !credentials ||
    !['apply', 'revoke', 'remove', 'orphan'].includes(purpose) ||
    !plan.concernsRotation(object)
  )
    return own;
  const occasion = { kind, object, now: Date.now() };
  if (isRemoving(kind, object)) {
    const ends = credentials.map((one) =>
      plan.planEndOfOverlaps(occasion, one, { mustSucceed: purpose === 'remove' && !one.outlives }),
    );
    // Which one the kind has to remove is settled first.
    const isSettled =
      !Object.values(rotationsOf(object)).some(({ next }) => next?.storing) || purpose !== 'remove';
    return combine(...ends, isSettled ? own : { again: true });
  }
  const whole = plan.withRotations(
    occasion,
    await Promise.all(credentials.map((one) => see(object, one))),
    own,
  );
  return purpose === 'apply'
    ? whole
    : { steps: whole.steps?.filter(({ revokes }) => revokes), problems: own.problems };
}
