// What the Jobs, pods and Deployments of a release are doing.
import { RELEASE_LABEL } from '../../api/authstack/kinds.ts';
import { DEPLOYMENT, JOB, POD, SECRET } from '../../api/builtin.ts';
import { objectKey } from '../../api/fingerprint.ts';
import type { Plan } from '../../api/plan.ts';
import { waitFor, type Problem } from '../../api/problem.ts';
import { describe, type KubeObject, type Resource } from '../../api/resource.ts';
import { condition } from '../conditions.ts';
import { throughService } from './access.ts';
import { onTarget, secretNamed, type Observation } from './observation.ts';
import { RELEASE_READY } from './present.ts';
import { lastGood } from './revisions.ts';
import { LOGIN_SECRET, type Stack } from './stack.ts';
import { isAtWork, isRolledOut, jobTrouble, podTrouble, type Deployment, type Pod } from './workloads.ts';

export const POD_POLL_MS = 5000;
const HOOK_POLL_MS = 2000;

function ofRelease<T extends KubeObject>(seen: Observation, type: Resource): T[] {
  const labels = { [RELEASE_LABEL]: seen.stack.release };
  return seen.list<T>({ type, ...onTarget(seen.stack), labels, quiet: true });
}

export const workloadUids = (seen: Observation): string[] =>
  [JOB, POD].flatMap((type) => ofRelease(seen, type)).map(({ metadata }) => metadata.uid);

/** What is stuck among the Jobs and pods that are not among the `earlier` ones. */
export function troubleSince(seen: Observation, earlier: string[]): string | undefined {
  const isNew = ({ metadata }: KubeObject): boolean => !earlier.includes(metadata.uid);
  const [jobs, pods] = [ofRelease(seen, JOB), ofRelease<Pod>(seen, POD)];
  const troubles = [
    ...pods.filter(isNew).map(podTrouble),
    ...jobs.filter(isNew).map((job) => jobTrouble(job, pods)),
  ];
  return troubles.find(Boolean);
}

/** An edit waits until Helm has ended, unless Helm is getting nowhere and the edit may be the cure. */
export const stopsHelm = (begun: KubeObject, current: KubeObject | undefined, stuck: boolean): boolean =>
  !current ||
  current.metadata.deletionTimestamp !== undefined ||
  (stuck && current.metadata.generation !== begun.metadata.generation);

export function requireIdleHooks(seen: Observation, suffix = ''): void {
  const pods = ofRelease<Pod>(seen, POD);
  const busy = ofRelease(seen, JOB).find((job) => job.metadata.name.endsWith(suffix) && isAtWork(job, pods));
  if (!busy) return;
  const cause = pods.map(podTrouble).find(Boolean) ?? '';
  const message = `${describe(JOB, busy.metadata)} is still running. Waiting for it to end. ${cause}`.trim();
  throw waitFor(objectKey(JOB, busy.metadata), 'HookRunning', message, HOOK_POLL_MS);
}

/** A pod that lacks a mounted Secret only says that it is being created. */
function missingMount(seen: Observation, { spec }: Deployment): string | undefined {
  const name = (spec.template?.spec?.volumes ?? [])
    .map(({ secret }) => (secret?.optional ? undefined : secret?.secretName))
    .find((mounted) => mounted && !secretNamed(seen, mounted));
  const content = name?.endsWith(LOGIN_SECRET)
    ? ', with a PAT of an IAM_LOGIN_CLIENT under the key "pat"'
    : '';
  const { namespace } = seen.stack;
  return (
    name && `It mounts ${describe(SECRET, { name, namespace })}, which does not exist. Create it${content}.`
  );
}

/** Waits until each of the release's Deployments serves. */
export function checkServes(seen: Observation): Plan {
  const { release, namespace } = seen.stack;
  const notReady = (name: string, message: string): Problem =>
    waitFor(objectKey(DEPLOYMENT, { name, namespace }), 'ReleaseNotReady', message, POD_POLL_MS);
  const good = lastGood(seen.revisions());
  if (!good) throw notReady(release, `The Helm release ${namespace}/${release} is not installed.`);
  for (const { metadata } of seen.objectsOf(good).filter(({ kind }) => kind === DEPLOYMENT.kind)) {
    const where = { type: DEPLOYMENT, name: metadata.name, ...onTarget(seen.stack) };
    const deployment = seen.get<Deployment>(where);
    if (deployment && isRolledOut(deployment)) continue;
    const pods = ofRelease<Pod>(seen, POD).filter(
      (pod) => pod.metadata.ownerReferences?.[0]?.kind !== JOB.kind,
    );
    const cause = deployment
      ? (missingMount(seen, deployment) ?? pods.map(podTrouble).find(Boolean) ?? '')
      : `It was deleted. Restore it with "helm -n ${namespace} rollback ${release} ${good.number}".`;
    throw notReady(where.name, `Waiting for ${describe(DEPLOYMENT, where)}. ${cause}`.trim());
  }
  return { now: { conditions: { [RELEASE_READY]: condition(true, 'Available', 'Zitadel serves.') } } };
}

/** The stack, with the address at which the worker calls its Zitadel. */
export function reachableStack(seen: Observation): Stack {
  const good = !seen.remote && lastGood(seen.revisions());
  return good ? throughService(seen.stack, seen.objectsOf(good)) : seen.stack;
}
