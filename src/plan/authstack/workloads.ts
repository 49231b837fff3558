import { conditionOf, type KubeObject } from '../../api/resource.ts';

interface ContainerStatus {
  name: string;
  state?: {
    running?: { startedAt?: string };
    waiting?: { reason?: string; message?: string };
    terminated?: { exitCode: number; reason?: string };
  };
}

export type Pod = KubeObject<
  { initContainers?: { name: string; restartPolicy?: string }[] } | undefined,
  { phase?: string; containerStatuses?: ContainerStatus[]; initContainerStatuses?: ContainerStatus[] }
>;
export type Deployment = KubeObject<
  {
    replicas?: number;
    template?: { spec?: { volumes?: { secret?: { secretName?: string; optional?: boolean } }[] } };
  },
  { updatedReplicas?: number; availableReplicas?: number }
>;

const STARTING = ['ContainerCreating', 'PodInitializing'];
// A volume that cannot be mounted, or a pod that is refused, shows in Events alone.
const SLOW_MS = 120_000;

const isOverdue = ({ metadata }: KubeObject): boolean =>
  Date.parse(metadata.creationTimestamp) + SLOW_MS < Date.now();

const containersOf = ({ status }: Pod): ContainerStatus[] => [
  ...(status?.initContainerStatuses ?? []),
  ...(status?.containerStatuses ?? []),
];

export const isOfJob = ({ metadata }: Pod): boolean => metadata.ownerReferences?.[0]?.kind === 'Job';

/** When its oldest running container started. Infinity if none runs, or if the pod is going. */
export function runsSince({ metadata, status }: Pod): number {
  const starts = (status?.containerStatuses ?? []).flatMap(({ state }) => state?.running?.startedAt ?? []);
  return metadata.deletionTimestamp ? Infinity : Math.min(...starts.map(Date.parse));
}

/** A native sidecar is stopped by a signal once the pod's work is done. */
export function hasFailed({ spec }: Pod, { name, state }: ContainerStatus): boolean {
  const isSidecar = spec?.initContainers?.some((one) => one.name === name && one.restartPolicy === 'Always');
  return state?.waiting?.reason === 'CrashLoopBackOff' || (!isSidecar && !!state?.terminated?.exitCode);
}

function containerTrouble(pod: Pod, container: ContainerStatus): string | undefined {
  const { waiting, terminated } = container.state ?? {};
  if (waiting?.reason && !STARTING.includes(waiting.reason))
    return `${waiting.reason}${waiting.message ? ` (${waiting.message})` : ''}`;
  return hasFailed(pod, container)
    ? `${container.name} ended with exit code ${terminated?.exitCode}`
    : undefined;
}

/** Why a pod is not getting anywhere, if it is not. `logCause` is what its log adds. */
export function podTrouble(pod: Pod, logCause?: string): string | undefined {
  const scheduled = conditionOf(pod, 'PodScheduled');
  const slow =
    pod.status?.phase === 'Pending' && isOverdue(pod)
      ? 'it has not started in two minutes; see its Events'
      : undefined;
  const trouble =
    scheduled?.status === 'False'
      ? `${scheduled.reason} (${scheduled.message})`
      : (containersOf(pod)
          .map((one) => containerTrouble(pod, one))
          .find(Boolean) ?? slow);
  const { name, namespace, deletionTimestamp, ownerReferences: [owner] = [] } = pod.metadata;
  if (!(trouble ?? logCause) || deletionTimestamp || pod.status?.phase === 'Succeeded') return undefined;
  const subject = `Pod ${namespace}/${name}${owner?.kind === 'Job' ? ` of Job ${owner.name}` : ''}`;
  return `${subject} is stuck${trouble ? `: ${trouble}` : ''}. ${logCause ?? ''}`.trim();
}

const isOwnedBy = (pod: Pod, owner: KubeObject): boolean =>
  pod.metadata.ownerReferences?.some(({ uid }) => uid === owner.metadata.uid) ?? false;

const hasEnded = (job: KubeObject): boolean =>
  job.metadata.deletionTimestamp !== undefined ||
  ['Complete', 'Failed'].some((type) => conditionOf(job, type)?.status === 'True');

export function jobTrouble(job: KubeObject, pods: Pod[]): string | undefined {
  if (hasEnded(job) || !isOverdue(job) || pods.some((pod) => isOwnedBy(pod, job))) return undefined;
  return `Job ${job.metadata.namespace}/${job.metadata.name} is stuck: it has no pod after two minutes; see its Events.`;
}

/** The setup has made the credentials, and the containers that are to store them have not run yet. */
function holdsCredentials({ status }: Pod): boolean {
  const states = (status?.containerStatuses ?? []).map(({ state }) => state);
  return states.some((state) => state?.terminated?.exitCode === 0) && states.some((state) => state?.waiting);
}

/** Helm replaces a hook Job even while it runs, and a setup that is cut short can lose the only PAT. */
export function isAtWork(job: KubeObject, pods: Pod[]): boolean {
  if (hasEnded(job)) return false;
  const own = pods.filter((pod) => isOwnedBy(pod, job));
  const progresses = (pod: Pod): boolean =>
    !podTrouble(pod) || holdsCredentials(pod) || containersOf(pod).some(({ state }) => state?.running);
  return own.length === 0 ? !isOverdue(job) : own.some(progresses);
}

export const hasStalled = (deployment: Deployment): boolean =>
  conditionOf(deployment, 'Progressing')?.reason === 'ProgressDeadlineExceeded';

/** Whether it serves, and its pods are not stuck half-way to a new template. */
export function isRolledOut(deployment: Deployment): boolean {
  const { observedGeneration = 0, updatedReplicas = 0, availableReplicas = 0 } = deployment.status ?? {};
  const isCurrent = observedGeneration >= (deployment.metadata.generation ?? 0) && !hasStalled(deployment);
  return isCurrent && Math.min(updatedReplicas, availableReplicas, deployment.spec.replicas ?? 1) > 0;
}
