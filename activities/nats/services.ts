import PQueue from 'p-queue';
import { Problem } from '../../src/api/problem.ts';
import type { TrackedKube } from '../../src/clients/kube/tracking.ts';
import type { ServerFactories } from './factories.ts';
import type { Resolver } from './resolver.ts';

const AT_ONCE = 8;

/** What this module's activities work with. */
export interface Services {
  kube: TrackedKube;
  resolver: Resolver;
  servers: ServerFactories;
  operatorVersion?: string;
  /** The one namespace that the worker serves, if it has been limited to one. */
  namespace?: string;
}

/** Gives a Problem as a value, for work that can go on without this part. */
export async function orProblem<T>(work: () => Promise<T>): Promise<T | Problem> {
  try {
    return await work();
  } catch (error) {
    if (error instanceof Problem) return error;
    throw error;
  }
}

/** A few at a time. After a failure none is begun, and it is thrown once those under way have ended. */
export async function mapSome<T, R>(items: T[], work: (item: T) => Promise<R>): Promise<R[]> {
  const queue = new PQueue({ concurrency: AT_ONCE });
  const results: R[] = [];
  const failures: unknown[] = [];
  const run = async (item: T, at: number): Promise<void> => {
    try {
      if (failures.length === 0) results[at] = await work(item);
    } catch (error) {
      failures.push(error);
    }
  };
  await queue.addAll(items.map((item, at) => () => run(item, at)));
  if (failures.length > 0) throw failures[0];
  return results;
}

/** Like mapSome, but one item's Problem does not keep the others from their turn. */
export async function mapAll<T, R>(items: T[], work: (item: T) => Promise<R>): Promise<R[]> {
  const results = await mapSome(items, (item) => orProblem(() => work(item)));
  return results.map((result) => {
    if (result instanceof Problem) throw result;
    return result;
  });
}

/** Does the work once for each key. */
export function once<T>(work: (key: string) => Promise<T>): (key: string) => Promise<T> {
  const known = new Map<string, Promise<T>>();
  return (key) => {
    const result = known.get(key) ?? work(key);
    known.set(key, result);
    return result;
  };
}
