import { EVENT } from '../../src/api/builtin.ts';
import { messageOf } from '../../src/api/problem.ts';
import { apiVersionOf, manifest, type KubeObject, type Resource } from '../../src/api/resource.ts';
import type { RunEvent } from '../../src/api/run.ts';
import type { Kube } from '../../src/clients/kube/kube.ts';
import { log } from '../../src/clients/log.ts';

const MESSAGE_LIMIT = 1024;

export const timestamp = (): string => new Date().toISOString().replace(/\.\d+Z$/, 'Z');

/** An Event that cannot be written, as in a namespace being deleted, never holds up the work. */
export async function emit(kube: Kube, type: Resource, object: KubeObject, event: RunEvent): Promise<void> {
  const { name, namespace, uid } = object.metadata;
  const now = timestamp();
  const metadata = {
    name: `${name.slice(0, 200)}.${crypto.randomUUID()}`,
    namespace: namespace ?? 'default',
  };
  const fields = {
    ...event,
    message: event.message.slice(0, MESSAGE_LIMIT),
    involvedObject: { apiVersion: apiVersionOf(type), kind: type.kind, name, namespace, uid },
    source: { component: 'authloom' },
    firstTimestamp: now,
    lastTimestamp: now,
    count: 1,
  };
  await kube
    .create(EVENT, manifest(EVENT, metadata, fields))
    .catch((error: unknown) => log.debug(`An Event was not written: ${messageOf(error)}`));
}
