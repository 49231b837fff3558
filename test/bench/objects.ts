import { EventEmitter } from 'node:events';
import PQueue from 'p-queue';
import { until } from '../../sandbox/wait.ts';
import { EVENT, NAMESPACE, SECRET } from '../../src/api/builtin.ts';
import { conditionOf, describe, manifest, type KubeObject, type Resource } from '../../src/api/resource.ts';
import { urlPath, type Kube } from '../../src/clients/kube/kube.ts';
import { Reflector } from '../../src/clients/kube/reflector.ts';
import { add, type Counts } from './counts.ts';

const AT_ONCE = 8;
const STALL_MS = 90_000;
const WATCH_MS = 600_000;

export interface Wanted {
  kind: Resource;
  name: string;
  spec: object;
}

const isReady = (object: any) => conditionOf(object, 'Ready')?.status === 'True' || object.status?.ready;

const inParallel = <T>(items: T[], work: (item: T) => Promise<unknown>) =>
  new PQueue({ concurrency: AT_ONCE }).addAll(items.map((item) => () => work(item)));

/** One namespace's objects, as a user makes them and sees them turn Ready. */
export class Objects {
  /** The benchmark's own requests, to be taken out of the API server's counts. */
  readonly requests: Counts = {};
  private readonly made: Wanted[] = [];
  private readonly seen = new EventEmitter<{ changed: [Resource, KubeObject] }>();
  private readonly closing = new AbortController();

  constructor(
    private readonly kube: Kube,
    readonly namespace: string,
  ) {}

  count(kind: Resource) {
    return this.made.filter((wanted) => wanted.kind === kind).length;
  }

  async open(kinds: Resource[]) {
    await this.kube.create(NAMESPACE, manifest(NAMESPACE, { name: this.namespace }));
    for (const kind of kinds) await this.watch(kind, this.closing.signal);
  }

  async watch(kind: Resource, stop: AbortSignal) {
    const listener = {
      changed: (object: KubeObject) => void this.seen.emit('changed', kind, object),
      deleted: () => undefined,
      listing: () => ({ finish: () => undefined }),
    };
    const reflector = new Reflector(this.kube, kind, listener, WATCH_MS);
    void reflector.run(stop);
    await until(`the watch of ${kind.plural}`, () => reflector.state === 'synced');
  }

  /** Resolves when a watch has shown each of these in a state that passes the test. */
  shown(awaited: Omit<Wanted, 'spec'>[], test: (object: KubeObject) => unknown = isReady) {
    const left = new Map(awaited.map((one) => [describe(one.kind, one), 'It was never seen.']));
    return new Promise<void>((resolve, reject) => {
      const stalled = setTimeout(() => {
        const [name, state] = [...left][0]!;
        end();
        reject(new Error(`No progress for ${STALL_MS / 1000} s, with ${left.size} left. ${name}: ${state}`));
      }, STALL_MS);
      const look = (kind: Resource, object: KubeObject) => {
        const { name, namespace = this.namespace } = object.metadata;
        const key = describe(kind, { name });
        if (namespace !== this.namespace || !left.has(key)) return;
        if (!test(object))
          return void left.set(key, conditionOf(object, 'Ready')?.message ?? 'It has no status.');
        left.delete(key);
        stalled.refresh();
        if (left.size === 0) resolve(end());
      };
      const end = () => {
        clearTimeout(stalled);
        this.seen.off('changed', look);
      };
      this.seen.on('changed', look);
    });
  }

  /** Seconds from the first request until the last is Ready. A batch is sent once the one before is accepted. */
  async time(...batches: Wanted[][]) {
    const began = performance.now();
    const send = async () => {
      for (const batch of batches) await inParallel(batch, (wanted) => this.create(wanted));
    };
    await Promise.all([this.shown(batches.flat()), send()]);
    return (performance.now() - began) / 1000;
  }

  async secret(name: string): Promise<Record<string, string>> {
    const { data = {} } = (await this.kube.get<any>(SECRET, { name, namespace: this.namespace })) ?? {};
    return Object.fromEntries(Object.entries<string>(data).map(([key, value]) => [key, atob(value)]));
  }

  /** Removes them without their clean-up, so no controller may be running. */
  async close(others: Omit<Wanted, 'spec'>[] = []) {
    const { kube, namespace } = this;
    this.closing.abort();
    for (const kind of [SECRET, EVENT]) {
      const request = { method: 'DELETE', path: urlPath(kind, { namespace }), signal: undefined } as const;
      await kube.send({ verb: 'delete', type: kind, target: kind.plural }, request);
    }
    const held = (await kube.list(SECRET, { namespace })).map(({ metadata }) => ({
      kind: SECRET,
      ...metadata,
    }));
    await inParallel([...this.made, ...others, ...held], async ({ kind, name }) => {
      await kube.patch(kind, { name, namespace }, { metadata: { finalizers: null } });
      await kube.delete(kind, { name, namespace });
    });
    await kube.delete(NAMESPACE, { name: namespace });
  }

  private async create(wanted: Wanted) {
    this.closing.signal.throwIfAborted();
    const { kind, name, spec } = wanted;
    const namespace = kind.namespaced ? this.namespace : undefined;
    await this.kube.create(kind, manifest(kind, { name, namespace }, { spec }));
    add(this.requests, `POST ${kind.plural}`);
    this.made.push(wanted);
  }
}
