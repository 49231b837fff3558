import { conditionOf, type KubeObject } from '../../api/resource.ts';

interface ContainerStatus {
  name: string;
  state?: {
    running?: object;
    waiting?: { reason?: string; message?: string };
    terminated?: { exitCode: number; reason?: string };
  };
}

export type Pod = KubeObject<
  unknown,
  { containerStatuses?: ContainerStatus[]; initContainerStatuses?: ContainerStatus[] }
>;
export type Deployment = KubeObject<
  { replicas?: number },
  { updatedReplicas?: number; availableReplicas?: number }
>;

const STARTING = ['ContainerCreating', 'PodInitializing'];

const containersOf = ({ status }: Pod): ContainerStatus[] => [
  ...(status?.initContainerStatuses ?? []),
  ...(status?.containerStatuses ?? []),
];

function containerTrouble({
  name,
  state: { waiting, terminated } = {},
}: ContainerStatus): string | undefined {
  if (waiting?.reason && !STARTING.includes(waiting.reason))
    return `${waiting.reason}${waiting.message ? ` (${waiting.message})` : ''}`;
  return terminated?.exitCode ? `${name} ended with exit code ${terminated.exitCode}` : undefined;
}

/** Why a pod is not getting anywhere, if it is not. */
export function podTrouble(pod: Pod): string | undefined {
  const scheduled = conditionOf(pod, 'PodScheduled');
  const trouble =
    scheduled?.status === 'False'
      ? `${scheduled.reason} (${scheduled.message})`
      : containersOf(pod).map(containerTrouble).find(Boolean);
  const { name, namespace, deletionTimestamp, ownerReferences: [owner] = [] } = pod.metadata;
  if (!trouble || deletionTimestamp) return undefined;
  return `Pod ${namespace}/${name}${owner?.kind === 'Job' ? ` of Job ${owner.name}` : ''} is stuck: ${trouble}.`;
}

export const isOwnedBy = (pod: Pod, owner: KubeObject): boolean =>
  pod.metadata.ownerReferences?.some(({ uid }) => uid === owner.metadata.uid) ?? false;

/** Helm replaces a hook Job even while it runs, and a setup that is cut short can lose the only PAT. */
export function isAtWork(job: KubeObject, pods: Pod[]): boolean {
  const ended = ['Complete', 'Failed'].some((type) => conditionOf(job, type)?.status === 'True');
  if (ended || job.metadata.deletionTimestamp) return false;
  const own = pods.filter((pod) => isOwnedBy(pod, job));
  const progresses = (pod: Pod): boolean =>
    !podTrouble(pod) || containersOf(pod).some(({ state }) => state?.running);
  return own.length === 0 || own.some(progresses);
}

export function isRolledOut({ metadata, spec, status }: Deployment): boolean {
  const { observedGeneration = 0, updatedReplicas = 0, availableReplicas = 0 } = status ?? {};
  const replicas = spec.replicas ?? 1;
  return (
    observedGeneration >= (metadata.generation ?? 0) &&
    Math.min(updatedReplicas, availableReplicas) >= Math.min(replicas, 1)
  );
}
