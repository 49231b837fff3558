import type { KubeObject, Resource } from '../../src/api/resource.ts';
import { hasReason } from '../../src/clients/kube/errors.ts';
import { urlPath, type Kube } from '../../src/clients/kube/kube.ts';
import { linesOf } from '../../src/clients/kube/lines.ts';
import { sleep } from './tasks.ts';

const RETRY_MS = 500;

const lostConnection = (error: unknown): boolean =>
  hasReason(error, 'KubernetesUnavailable') || (error as { code?: unknown }).code === 'ECONNRESET';

export interface Watcher<T> {
  changed(object: T): void;
  gone(object: T): void;
  metadataOnly?: boolean;
}

/** Follows a kind for as long as the process lives. Resolves once the objects that exist have been seen. */
export function watch<T extends KubeObject>(kube: Kube, type: Resource, watcher: Watcher<T>): Promise<void> {
  let known = new Map<string, T>();
  const accept = (kind: string): string =>
    watcher.metadataOnly ? `application/json;as=${kind};g=meta.k8s.io;v=v1` : 'application/json';

  /** Gives no version where the kind is not served, which is the same as having no objects. */
  async function list(): Promise<string | undefined> {
    const current = new Map<string, T>();
    let version: string | undefined;
    try {
      for await (const page of kube.pages<T>(type, {}, accept('PartialObjectMetadataList'))) {
        for (const item of page.items) current.set(item.metadata.uid, item);
        version = page.metadata.resourceVersion;
      }
    } catch (error) {
      if (!hasReason(error, 'CrdMissing')) throw error;
    }
    for (const [uid, object] of known) if (!current.has(uid)) watcher.gone(object);
    known = current;
    for (const object of current.values()) watcher.changed(object);
    return version;
  }

  async function follow(resourceVersion: string): Promise<void> {
    const response = await kube.transport.open({
      method: 'GET',
      path: urlPath(type),
      query: { watch: 'true', resourceVersion },
      headers: { accept: accept('PartialObjectMetadata') },
    });
    try {
      for await (const line of linesOf(response)) {
        const { type: change, object } = JSON.parse(line) as { type?: string; object: T };
        if (change === 'DELETED') {
          known.delete(object.metadata.uid);
          watcher.gone(object);
        } else if (change === 'ADDED' || change === 'MODIFIED') {
          known.set(object.metadata.uid, object);
          watcher.changed(object);
        } else return;
      }
    } finally {
      response.destroy();
    }
  }

  return new Promise((listed) => {
    void (async () => {
      for (;;) {
        try {
          const version = await list();
          listed();
          if (version) await follow(version);
        } catch (error) {
          if (!lostConnection(error)) console.error(`Watch of ${type.plural}: ${String(error)}`);
        }
        await sleep(RETRY_MS);
      }
    })();
  });
}
