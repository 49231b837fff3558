import { setTimeout } from 'node:timers/promises';
import { messageOf } from '../../src/api/problem.ts';
import { hasReason } from '../../src/clients/kube/errors.ts';

export const sleep = (ms: number, signal?: AbortSignal): Promise<void> =>
  setTimeout(ms, undefined, { signal });

/** Work that was stopped, or whose object is gone, ends without a word. */
export function inBackground(work: Promise<unknown>): void {
  work.catch((error: unknown) => {
    if ((error as Error).name !== 'AbortError' && !hasReason(error, 'NotFound'))
      console.error(messageOf(error));
  });
}

/** Outlasts a restart of the API server. */
export async function persistently<T>(request: () => Promise<T>, signal?: AbortSignal): Promise<T> {
  for (;;) {
    signal?.throwIfAborted();
    try {
      return await request();
    } catch (error) {
      // A server that has just started refuses everyone until it has read its roles.
      if (!hasReason(error, 'KubernetesUnavailable') && !hasReason(error, 'Forbidden')) throw error;
      await sleep(500, signal);
    }
  }
}

/** Kubernetes keeps whole seconds. */
export const now = (): string => new Date().toISOString().replace(/\.\d+/, '');
