import { describe, type Name, type Resource } from '../../src/api/resource.ts';
import { hasReason } from '../../src/clients/kube/errors.ts';
import { urlPath, type Kube } from '../../src/clients/kube/kube.ts';

/** Deletes without options. Succeeds if the object is already gone. */
export async function deleteObject(kube: Kube, type: Resource, name: Name): Promise<void> {
  try {
    const attempt = { verb: 'delete', type, target: describe(type, name) };
    await kube.send(attempt, { method: 'DELETE', path: urlPath(type, name) });
  } catch (error) {
    if (!hasReason(error, 'NotFound')) throw error;
  }
}
