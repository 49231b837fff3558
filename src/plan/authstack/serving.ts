// What the Jobs, pods and Deployments of a release are doing.
import { DEPLOYMENT, JOB, POD, SECRET, SERVICE } from '../../api/builtin.ts';
import { objectKey } from '../../api/fingerprint.ts';
import type { Plan } from '../../api/plan.ts';
import { waitFor, type Problem } from '../../api/problem.ts';
import { describe, type KubeObject, type Manifest } from '../../api/resource.ts';
import { condition } from '../conditions.ts';
import { throughService } from './access.ts';
import { logCauseOf } from './job-log.ts';
import { ofRelease, secretNamed, type Observation } from './observation.ts';
import { RELEASE_READY } from './present.ts';
import { isRestarting } from './restarts.ts';
import { lastGood } from './revisions.ts';
import { settingOf } from './settings.ts';
import type { Stack } from './stack.ts';
import { valueAt } from './values.ts';
import {
  hasStalled,
  isAtWork,
  isOfJob,
  isRolledOut,
  jobTrouble,
  podTrouble,
  type Deployment,
  type Pod,
} from './workloads.ts';

export const POD_POLL_MS = 5000;
const HOOK_POLL_MS = 2000;

/** The newest pod's, since a Job leaves one behind for each attempt. */
function troubleAmong(seen: Observation, pods: Pod[]): string | undefined {
  const age = ({ metadata }: Pod): number => Date.parse(metadata.creationTimestamp);
  for (const pod of pods.toSorted((a, b) => age(b) - age(a))) {
    const trouble = podTrouble(pod, isOfJob(pod) ? logCauseOf(seen, pod) : undefined);
    if (trouble) return trouble;
  }
  return undefined;
}

export const workloadUids = (seen: Observation): string[] =>
  [JOB, POD].flatMap((type) => ofRelease(seen, type)).map(({ metadata }) => metadata.uid);

/** What is stuck among the Jobs and pods that are not among the `earlier` ones. */
export function troubleSince(seen: Observation, earlier: string[]): string | undefined {
  const isNew = ({ metadata }: KubeObject): boolean => !earlier.includes(metadata.uid);
  const [jobs, pods] = [ofRelease(seen, JOB), ofRelease<Pod>(seen, POD)];
  const troubles = [
    troubleAmong(seen, pods.filter(isNew)),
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
  const cause = troubleAmong(seen, pods) ?? '';
  const message = `${describe(JOB, busy.metadata)} is still running. Waiting for it to end. ${cause}`.trim();
  throw waitFor(objectKey(JOB, busy.metadata), 'HookRunning', message, HOOK_POLL_MS);
}

/** A pod that lacks a mounted Secret only says that it is being created. */
function missingMount(seen: Observation, { spec }: Deployment): string | undefined {
  const name = (spec.template?.spec?.volumes ?? [])
    .map(({ secret }) => (secret?.optional ? undefined : secret?.secretName))
    .find((mounted) => mounted && !secretNamed(seen, mounted));
  const content =
    name === seen.stack.loginSecret ? ', with a PAT of an IAM_LOGIN_CLIENT under the key "pat"' : '';
  const { namespace } = seen.stack;
  return (
    name && `It mounts ${describe(SECRET, { name, namespace })}, which does not exist. Create it${content}.`
  );
}

/** Undefined for one that serves, or that the values switch off. Zitadel itself is never optional. */
function doubtAbout(seen: Observation, deployment: Deployment, rendered: Manifest): string | undefined {
  const isZitadel = rendered.metadata.labels?.['app.kubernetes.io/component'] === 'start';
  if (isRolledOut(deployment) || (valueAt(rendered, 'spec.replicas') === 0 && !isZitadel)) return undefined;
  if (deployment.status?.availableReplicas && isRestarting(seen, deployment)) return undefined;
  if (deployment.spec.replicas === 0) return 'It is scaled to zero. Give it a replica.';
  const pods = ofRelease<Pod>(seen, POD).filter((pod) => !isOfJob(pod));
  const stalled = hasStalled(deployment) ? 'Its rollout has passed its deadline; see its Events. ' : '';
  return stalled + (missingMount(seen, deployment) ?? troubleAmong(seen, pods) ?? '');
}

/** Waits until each of the release's Deployments serves, and each of its Services exists. */
export function checkServes(seen: Observation): Plan {
  const { release, namespace } = seen.stack;
  const notReady = (name: string, message: string): Problem =>
    waitFor(objectKey(DEPLOYMENT, { name, namespace }), 'ReleaseNotReady', message, POD_POLL_MS);
  const good = lastGood(seen.revisions());
  if (!good) throw notReady(release, `The Helm release ${namespace}/${release} is not installed.`);
  for (const rendered of seen.objectsOf(good)) {
    const type = [DEPLOYMENT, SERVICE].find(({ kind }) => kind === rendered.kind);
    if (!type) continue;
    const { name, namespace: own } = rendered.metadata;
    const where = { type, name, namespace: own || namespace, onTarget: true, quiet: type === SERVICE };
    const found = seen.get<Deployment>(where);
    const deleted =
      "It was deleted. It comes back once Helm's last run is a good one, if spec.managementPolicies has Update.";
    const doubt = !found ? deleted : type === DEPLOYMENT ? doubtAbout(seen, found, rendered) : undefined;
    if (doubt !== undefined) throw notReady(name, `Waiting for ${describe(type, where)}. ${doubt}`.trim());
  }
  return { now: { conditions: { [RELEASE_READY]: condition(true, 'Available', 'Zitadel serves.') } } };
}

/** The stack, with the address at which the worker calls its Zitadel. */
export function reachableStack(seen: Observation): Stack {
  const good = lastGood(seen.revisions());
  if (!good) return seen.stack;
  const domain = settingOf(seen, 'ExternalDomain', good.values) ?? seen.stack.spec.domain;
  const stack = { ...seen.stack, spec: { ...seen.stack.spec, domain } };
  const tls = settingOf(seen, 'TLS.Enabled', good.values)?.toLowerCase() === 'true';
  return seen.remote ? stack : throughService(stack, seen.objectsOf(good), { tls });
}
