import { CancelledFailure } from '@temporalio/common';
import { isRemoving } from '../../../src/api/kind.ts';
import type { Plan } from '../../../src/api/plan.ts';
import { Problem, messageOf, retry, unlessProblem } from '../../../src/api/problem.ts';
import type { KubeObject } from '../../../src/api/resource.ts';
import { rotationsOf } from '../../../src/api/rotation.ts';
import * as plan from '../../../src/plan/rotation.ts';
import type { Planner } from '../module.ts';
import type { Credential } from './credential.ts';

/** A fault of ours in reading one credential must not keep any from being revoked. */
const orProblem = <T>(read: () => Promise<T>): Promise<T | Problem> =>
  read().catch((error: unknown) => {
    if (error instanceof CancelledFailure) throw error;
    return error instanceof Problem ? error : retry('InternalError', messageOf(error));
  });

async function see(object: KubeObject, credential: Credential): Promise<plan.SeenCredential> {
  const { name, noun, system, sole, mends, needsNoConsent } = credential;
  const read = await orProblem(async () => credential.inUse(object));
  const { material: _secret, ...inUse } = read instanceof Problem || !read ? { material: {} } : read;
  const awaited = rotationsOf(object)[name]?.retiring?.length
    ? await orProblem(async () => credential.awaited?.(object))
    : undefined;
  const isReached = !awaited && rotationsOf(object)[name]?.retiring?.length;
  return {
    reachedAt: isReached
      ? unlessProblem(await orProblem(async () => credential.reachedAt?.(object)))
      : undefined,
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
  if (isRemoving(kind, object)) return plan.withEndOfOverlaps(occasion, credentials, purpose, own);
  const whole = plan.withRotations(
    occasion,
    await Promise.all(credentials.map((one) => see(object, one))),
    own,
  );
  return purpose === 'apply' ? whole : { ...own, steps: whole.steps?.filter(({ revokes }) => revokes) };
}
