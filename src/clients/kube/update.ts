import pRetry from 'p-retry';
import type { KubeObject, Resource } from '../../api/resource.ts';
import { hasReason } from './errors.ts';
import type { Kube } from './kube.ts';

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
