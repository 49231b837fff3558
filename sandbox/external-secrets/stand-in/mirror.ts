import { setTimeout as delay } from 'node:timers/promises';
import { messageOf } from '../../../src/api/problem.ts';
import { pathOf, type KubeObject, type Resource } from '../../../src/api/resource.ts';
import { urlPath, type Kube } from '../../../src/clients/kube/kube.ts';
import { linesOf } from '../../../src/clients/kube/lines.ts';

const RECONNECT_MS = 500;

interface MirrorOptions<T> {
  labelSelector?: string;
  onChange?: (object: T) => Promise<void>;
}

/** A map, by namespace and name, that a watch keeps current. */
export function mirror<T extends KubeObject>(
  kube: Kube,
  type: Resource,
  { labelSelector, onChange }: MirrorOptions<T> = {},
): Map<string, T> {
  const objects = new Map<string, T>();

  async function watch(): Promise<void> {
    // With no version given, a watch begins with everything that exists.
    const query = { watch: 'true', labelSelector };
    const response = await kube.transport.open({ method: 'GET', path: urlPath(type), query });
    objects.clear();
    for await (const line of linesOf(response)) {
      const event = JSON.parse(line) as { type?: string; object: T };
      if (event.type === 'DELETED') objects.delete(pathOf(event.object.metadata));
      if (event.type !== 'ADDED' && event.type !== 'MODIFIED') continue;
      objects.set(pathOf(event.object.metadata), event.object);
      await onChange?.(event.object);
    }
  }

  void (async () => {
    for (;;) {
      await watch().catch((error: unknown) => console.error(`Watching ${type.plural}: ${messageOf(error)}`));
      await delay(RECONNECT_MS);
    }
  })();
  return objects;
}
