import pRetry from 'p-retry';
import type { KubeObject, Name, Resource } from '../../api/resource.ts';
import { hasReason } from './errors.ts';
import type { Kube } from './kube.ts';
import { untracked } from './tracking.ts';

const CONFLICT_RETRIES = 4;

/** Runs a read-then-write again when someone else wrote in between. */
export const retryOnConflict = <T>(work: () => Promise<T>): Promise<T> =>
  pRetry(work, {
    retries: CONFLICT_RETRIES,
    minTimeout: 0,
    shouldRetry: ({ error }) => hasReason(error, 'WriteConflict'),
  });

/** Patches metadata only if the object is still as it was read. */
export function patchMetadata(
  kube: Kube,
  type: Resource,
  object: KubeObject,
  changes: object,
): Promise<KubeObject> {
  const { resourceVersion } = object.metadata;
  return kube.patch(type, object.metadata, { metadata: { ...changes, resourceVersion } });
}

/** Adds or removes a finalizer. An object that is gone, or too far gone to take one, is left alone. */
export async function setFinalizer(
  kube: Kube,
  target: { type: Resource; name: Name },
  finalizer: string,
  held: boolean,
): Promise<void> {
  await retryOnConflict(async () => {
    const object = await untracked(() => kube.get(target.type, target.name));
    const current = object?.metadata.finalizers ?? [];
    if (!object || current.includes(finalizer) === held || (held && object.metadata.deletionTimestamp))
      return;
    const finalizers = held ? [...current, finalizer] : current.filter((name) => name !== finalizer);
    await patchMetadata(kube, target.type, object, { finalizers });
  });
}
