import { messageOf } from '../../../src/api/problem.ts';
import { pathOf, type KubeObject, type Resource } from '../../../src/api/resource.ts';
import type { Kube } from '../../../src/clients/kube/kube.ts';
import { Reflector, type WatchListener } from '../../../src/clients/kube/reflector.ts';

const WATCH_TIMEOUT_MS = 20_000;

/** A map, by namespace and name, that a watch keeps current. Of a Secret it holds only the metadata. */
export function mirror<T extends KubeObject>(
  kube: Kube,
  type: Resource,
  onChange?: (object: T) => Promise<void>,
): Map<string, T> {
  const objects = new Map<string, T>();
  const listener: WatchListener = {
    changed(object) {
      objects.set(pathOf(object.metadata), object as T);
      onChange?.(object as T).catch((error: unknown) => console.error(`${type.kind}: ${messageOf(error)}`));
    },
    deleted: ({ metadata }) => void objects.delete(pathOf(metadata)),
    listing() {
      objects.clear();
      return { finish: () => undefined };
    },
  };
  void new Reflector(kube, type, listener, WATCH_TIMEOUT_MS).run(new AbortController().signal);
  return objects;
}
