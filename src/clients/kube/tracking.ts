import { AsyncLocalStorage } from 'node:async_hooks';
import {
  ABSENT,
  FORBIDDEN,
  UNSERVED,
  objectKey,
  queryKey,
  traceOf,
  versionOf,
  versionOfList,
  type Query,
} from '../../api/fingerprint.ts';
import { matchesLabels, type KubeObject, type Name, type Resource } from '../../api/resource.ts';
import type { Inputs } from '../../api/run.ts';
import { sharedRead } from '../shared-reads.ts';
import { hasReason } from './errors.ts';
import { Kube } from './kube.ts';

const inputsRead = new AsyncLocalStorage<Inputs | undefined>();

/** Notes in `inputs` whatever `work` reads through a TrackedKube, found or not. */
export const withInputs = <T>(inputs: Inputs, work: () => Promise<T>): Promise<T> =>
  inputsRead.run(inputs, work);

/** For a read whose changes should not wake the reader. */
export const untracked = <T>(work: () => Promise<T>): Promise<T> => inputsRead.run(undefined, work);

/** For what a pass relies on beside the objects that it reads. */
export function noteInput(key: string, value: string): void {
  const inputs = inputsRead.getStore();
  if (inputs) inputs[key] ??= value;
}

async function track<T>(key: string, read: Promise<T>, version: (result: T) => string): Promise<T> {
  const inputs = inputsRead.getStore();
  if (!inputs) return read;
  try {
    const result = await read;
    inputs[key] ??= version(result);
    return result;
  } catch (error) {
    if (hasReason(error, 'CrdMissing')) inputs[key] ??= UNSERVED;
    if (hasReason(error, 'Forbidden')) inputs[key] ??= FORBIDDEN;
    throw error;
  }
}

/** The worker's own cluster. Reading an object is all it takes to be woken when that object changes. */
export class TrackedKube extends Kube {
  override get<T extends KubeObject = KubeObject>(type: Resource, name: Name): Promise<T | undefined> {
    const key = objectKey(type, name);
    const read = sharedRead(key, () => super.get<T>(type, name));
    return track(key, read, (found) => (found ? versionOf(found, type) : ABSENT));
  }

  override list<T extends KubeObject = KubeObject>(type: Resource, query: Query = {}): Promise<T[]> {
    const { namespace, labels, where } = query;
    const all = sharedRead(queryKey(type, { namespace, labels }), () => super.list<T>(type, query));
    const found = all.then((items) =>
      items.filter((item) => !where || matchesLabels(type.indexes?.(item), where)),
    );
    const version = (items: T[]): string =>
      versionOfList(
        items.map((item) => traceOf(type, item)),
        query,
      );
    return track(queryKey(type, query), found, version);
  }
}
