// Asks the worker for a rotation and waits for it, for `rotate` and `pat renew`.
import { describe, type KubeObject } from '../../src/api/resource.ts';
import { ROTATE_AT } from '../../src/api/rotation.ts';
import type { Kube } from '../../src/clients/kube/kube.ts';
import { REQUEST_STAYS, answerTo, type Request } from '../../src/plan/rotation-answer.ts';
import { duration, oneLine } from '../output.ts';
import { followObject, reportedBy } from './objects.ts';
import type { Target } from './targets.ts';

const QUIET_MS = 20_000;

/** The options hold for this request alone. It is no apply, so a tool that syncs the manifest leaves the value be. */
export function requestRotation(
  kube: Kube,
  { kind, name }: Target,
  options: { overlap?: string; only?: string; days?: string },
): Promise<KubeObject> {
  const given = Object.entries(options).flatMap(([key, value]) => (value ? `${key}=${value}` : []));
  const annotations = { [ROTATE_AT]: [new Date().toISOString(), ...given].join(';') };
  return kube.patch(kind, name, { metadata: { annotations } });
}

export interface Awaited {
  /** As it was last seen. */
  object: KubeObject;
  /** The credentials that are new. A failure may follow some. */
  rotated: string[];
  failure?: string;
}

export async function awaitRotation(
  kube: Kube,
  target: Target,
  request: Request,
  { timeoutMs, since = Date.now() }: { timeoutMs: number; since?: number },
): Promise<Awaited> {
  const { kind, name } = target;
  const [named, began] = [describe(kind, name), Date.now()];
  const last = {
    object: request.asked,
    rotated: [] as string[],
    message: '',
    isHeard: false,
    isWarned: false,
  };

  const outcome = await followObject(kube, target, since + timeoutMs - began, (object) => {
    if (object?.metadata.uid !== request.asked.metadata.uid) return 'deleted';
    const reported = reportedBy({ kind, object });
    const { outcome, rotated, message } = answerTo(request, object, reported);
    Object.assign(last, { object, rotated, message: oneLine(message) });
    last.isHeard ||= reported.state !== 'Pending' || rotated.length > 0;
    if (!last.isHeard && !last.isWarned && Date.now() > began + QUIET_MS) {
      console.log(`No worker has answered for ${named} yet. Waiting for up to ${duration(timeoutMs)}.`);
      last.isWarned = true;
    }
    return outcome === 'waiting' ? undefined : outcome;
  });

  const { object, rotated, message, isHeard } = last;
  const late = isHeard
    ? `The rotation of ${named} is not done after ${duration(timeoutMs)}, and goes on. ${message}`.trimEnd()
    : `No worker has answered for ${named} in ${duration(timeoutMs)}. ${REQUEST_STAYS} Run: authloom doctor`;
  const failures = { done: undefined, failed: `${named}: ${message}`, deleted: `${named} has been deleted.` };
  return { object, rotated, failure: outcome ? failures[outcome] : late };
}
