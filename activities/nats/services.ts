import PQueue from 'p-queue';
import { labelOf } from '../../src/api/nats/kinds.ts';
import { Problem } from '../../src/api/problem.ts';
import { typeOf, type KubeObject, type Resource } from '../../src/api/resource.ts';
import { unlessUnserved, type Selection } from '../../src/clients/kube/kube.ts';
import type { TrackedKube } from '../../src/clients/kube/tracking.ts';
import { plansMany, sharedRead } from '../../src/clients/shared-reads.ts';
import { required } from '../../src/plan/nats/steps.ts';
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
  return (await mapSome(items, (item) => orProblem(() => work(item)))).map(required);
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

/** The objects whose label has an account's ID. A sweep lists them once for all accounts. */
export async function withAccountId<T extends KubeObject>(
  { kube, namespace: served }: Services,
  [type, label]: readonly [Resource, string],
  id: string,
  { namespace, labels }: Selection = {},
): Promise<T[]> {
  const list = async (query: Selection): Promise<T[]> =>
    (await unlessUnserved(kube.list<T>(type, query))) ?? [];
  if (!plansMany()) return list({ namespace, labels: { ...labels, [label]: id } });
  const all = { namespace: namespace && served, labels };
  const byId = await sharedRead(JSON.stringify([typeOf(type), label, all]), async () => {
    const groups = new Map<string | undefined, T[]>();
    for (const one of await list(all))
      if (!groups.get(labelOf(one, label))?.push(one)) groups.set(labelOf(one, label), [one]);
    return groups;
  });
  return byId.get(id)?.filter(({ metadata }) => !namespace || metadata.namespace === namespace) ?? [];
}

/** Reads something for each distinct key. */
export async function byKey<T>(
  keys: (string | undefined)[],
  read: (key: string) => Promise<T>,
): Promise<Map<string, T>> {
  const distinct = [...new Set(keys)].filter((key) => key !== undefined);
  return new Map(await mapSome(distinct, async (key) => [key, await read(key)] as const));
}
