import PQueue from 'p-queue';
import type { Kind, Ref } from '../../src/api/kind.ts';
import { labelOf } from '../../src/api/nats/kinds.ts';
import { required, tried } from '../../src/api/problem.ts';
import { typeOf, type KubeObject, type Resource } from '../../src/api/resource.ts';
import { unlessUnserved, type Kube, type Selection } from '../../src/clients/kube/kube.ts';
import type { TrackedKube } from '../../src/clients/kube/tracking.ts';
import { retryOnConflict } from '../../src/clients/kube/update.ts';
import { plansMany, sharedRead } from '../../src/clients/shared-reads.ts';
import type { Runs } from '../../src/clients/temporal/runs.ts';
import { load, type Activities } from '../core/module.ts';
import type { Legacy } from './factories.ts';
import type { NodeWatcher } from './node-watch.ts';
import type { Resolver } from './resolver.ts';

const AT_ONCE = 8;

/** What this module's activities work with. */
export interface Services {
  kube: TrackedKube;
  runs: Runs;
  resolver: Resolver;
  legacy: Legacy;
  nodes: NodeWatcher;
  operatorVersion?: string;
  /** The one namespace that the worker serves, if it has been limited to one. */
  namespace?: string;
}

/** Each step gets its object as it is now, and starts over if someone else writes first. */
export function effectsOn<T extends KubeObject, Steps>(
  kube: Kube,
  kind: Kind,
  steps: { [Name in keyof Steps]: (object: T, args: Steps[Name]) => Promise<unknown> },
): Activities {
  const effect = (name: keyof Steps) => (ref: Ref, args: never) =>
    retryOnConflict(async () => steps[name](await load<T>(kube, kind, ref), args));
  return Object.fromEntries(Object.keys(steps).map((name) => [name, effect(name as keyof Steps)]));
}

/** A few at a time. After a failure none is begun, and it is thrown once those under way have ended. */
export function mapSome<T, R>(items: T[], work: (item: T) => Promise<R>): Promise<R[]> {
  const queue = new PQueue({ concurrency: AT_ONCE });
  queue.on('error', () => queue.clear());
  const tasks = items.map((item) => () => work(item));
  return queue.addAll(tasks, { throwOnTimeout: true }).finally(() => queue.onIdle());
}

/** Like mapSome, but one item's Problem does not keep the others from their turn. */
export async function mapAll<T, R>(items: T[], work: (item: T) => Promise<R>): Promise<R[]> {
  return (await mapSome(items, (item) => tried(() => work(item)))).map(required);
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
