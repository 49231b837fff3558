import { conditionOf, describe, type KubeObject } from '../../src/api/resource.ts';
import { ROTATED, ROTATE_AT, rotationsOf } from '../../src/api/rotation.ts';
import type { Kube } from '../../src/clients/kube/kube.ts';
import { requestKeyOf } from '../../src/plan/rotation.ts';
import { UsageError } from '../../worker/settings.ts';
import { duration, oneLine } from '../output.ts';
import { followObject, reportedBy } from './objects.ts';
import type { Target } from './targets.ts';

const QUIET_MS = 20_000;
/** These pass by themselves. */
const UNDER_WAY = ['Rotating', 'ReadersBehind'];

export interface Awaited {
  /** As the request's own write has returned it. */
  asked: KubeObject;
  credential: string;
  timeoutMs: number;
}

/** Gives the object once the new credential is stored and the pass has ended. Otherwise it throws why not. */
export async function awaitRotation(
  kube: Kube,
  target: Target,
  { asked, credential, timeoutMs }: Awaited,
): Promise<KubeObject> {
  const { kind, name } = target;
  const [named, request, since] = [describe(kind, name), requestKeyOf(asked), Date.now()];
  const stays = `The request stays in the annotation ${ROTATE_AT}, and is carried out when it can be.`;
  const last = { isHeard: false, isWarned: false, message: '' };

  const done = await followObject(kube, target, timeoutMs, (object) => {
    if (!object) throw new UsageError(`${named} has been deleted.`);
    const [record, reported] = [rotationsOf(object)[credential], reportedBy({ kind, object })];
    const isAnswered = record?.request === request;
    last.isHeard ||= reported.state !== 'Pending' || isAnswered || !!record?.next;
    if (!last.isHeard && !last.isWarned && Date.now() > since + QUIET_MS) {
      console.log(`No worker has answered for ${named} yet. Waiting for up to ${duration(timeoutMs)}.`);
      last.isWarned = true;
    }
    if (!isAnswered && requestKeyOf(object) !== request)
      throw new UsageError(`Someone has changed the annotation ${ROTATE_AT} of ${named} meanwhile.`);
    if (reported.state === 'Pending') return undefined;
    if (isAnswered && record?.id === rotationsOf(asked)[credential]?.id)
      throw new UsageError(`${named} has no such credential. ${oneLine(reported.message)}`);
    if (isAnswered) return object;
    const rotated = conditionOf(object, ROTATED);
    const failing = rotated?.status === 'False' ? rotated : undefined;
    last.message = oneLine((failing ?? reported).message ?? '');
    if (failing ? !UNDER_WAY.includes(failing.reason) : ['Stalled', 'Paused'].includes(reported.state))
      throw new UsageError(`${named}: ${last.message} ${stays}`);
    return undefined;
  });
  if (done) return done;
  throw new UsageError(
    last.isHeard
      ? `${named} has no new credential after ${duration(timeoutMs)}. ${last.message} ${stays}`
      : `No worker has answered for ${named} in ${duration(timeoutMs)}. ${stays} Run: authloom doctor`,
  );
}
