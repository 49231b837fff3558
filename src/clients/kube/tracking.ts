import { AsyncLocalStorage } from 'node:async_hooks';
import {
  ABSENT,
  FORBIDDEN,
  UNSERVED,
  matches,
  objectKey,
  queryKey,
  traceOf,
  versionOf,
  versionOfList,
  type Query,
} from '../../api/fingerprint.ts';
import type { KubeObject, Name, Resource } from '../../api/resource.ts';
import type { Inputs } from '../../api/run.ts';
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
    return track(objectKey(type, name), super.get<T>(type, name), (found) =>
      found ? versionOf(found, type) : ABSENT,
    );
  }

  override list<T extends KubeObject = KubeObject>(type: Resource, query: Query = {}): Promise<T[]> {
    const traces = (items: T[]): ReturnType<typeof traceOf>[] => items.map((item) => traceOf(type, item));
    const found = super
      .list<T>(type, query)
      .then((items) => (query.where ? items.filter((item) => matches(traceOf(type, item), query)) : items));
    return track(queryKey(type, query), found, (items) => versionOfList(traces(items), query));
  }
}
