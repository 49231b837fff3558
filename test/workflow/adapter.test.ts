import { afterAll, afterEach, beforeAll, describe, expect, test } from '@jest/globals';
import { minimalCrd } from '../../sandbox/kubernetes/crd.ts';
import { CRD, NAMESPACE, SECRET } from '../../src/api/builtin.ts';
import { fingerprintOf } from '../../src/api/fingerprint.ts';
import type { Kind } from '../../src/api/kind.ts';
import { manifest, resource, type Name, type Resource } from '../../src/api/resource.ts';
import { RECORD_FORMAT } from '../../src/api/record.ts';
import { NEXT_CHECK_AT, RECORD, type Inputs } from '../../src/api/run.ts';
import { Kube } from '../../src/clients/kube/kube.ts';
import { TrackedKube, withInputs } from '../../src/clients/kube/tracking.ts';
import { log } from '../../src/clients/log.ts';
import { temporalClient } from '../../src/clients/temporal/connect.ts';
import { Runs } from '../../src/clients/temporal/runs.ts';
import { Adapter, type AdapterOptions } from '../../src/watch/adapter.ts';
import { Health } from '../../worker/health.ts';
import { unique } from '../support/cluster.ts';
import { eventually } from '../support/eventually.ts';
import { KubeProxy, tcpProxy } from '../support/proxies.ts';
import { cluster, sandbox } from '../support/sandbox.ts';

const apiVersion = `${unique('adapter')}.example.com/v1`;
const WIDGET: Kind = resource(apiVersion, 'Widget');
const PART = resource(apiVersion, 'Part');
const LATECOMER: Kind = resource(apiVersion, 'Latecomer');

const tracked = new TrackedKube(sandbox.kube.transport);
const cleanups: (() => unknown)[] = [];
const namespaces: string[] = [];
log.level = 'silent';

beforeAll(() => sandbox.apply([WIDGET, PART].map((type) => minimalCrd(type))));
afterEach(() => Promise.all(cleanups.splice(0).map((cleanup) => cleanup())));
afterAll(async () => {
  for (const name of namespaces) await sandbox.kube.delete(NAMESPACE, { name });
  for (const { plural, group } of [WIDGET, PART, LATECOMER])
    await sandbox.kube.delete(CRD, { name: `${plural}.${group}` });
});

/** A namespace, a way to the API server that can be broken, and a record of the signals for that namespace. */
async function scene() {
  const namespace = await cluster.namespace('adapter');
  const proxy = await new KubeProxy(sandbox.kube).listen();
  namespaces.push(namespace);
  cleanups.push(() => proxy.close());
  const signals: string[] = [];
  const signaller = {
    wake: async (_: Kind, { name }: Name) => void signals.push(name),
    nudge: async (_: Kind, { name }: Name) => void signals.push(`nudge ${name}`),
  };
  const at = (name: string) => ({ namespace, name });
  const put = (name: string, type: Resource = WIDGET, metadata = {}) =>
    cluster.apply(type, { ...at(name), ...metadata }, { spec: { value: unique('v') } });

  return {
    namespace,
    proxy,
    signals,
    at,
    put,

    /** Returns once the watch of each kind that is served is open. */
    async start(options: Partial<AdapterOptions> = {}) {
      const adapter = new Adapter({
        ...{ kube: new Kube(proxy.transport), signaller, namespace, watchTimeoutMs: 600_000 },
        ...{ kinds: [WIDGET], watches: [SECRET, PART], ...options },
      });
      void adapter.run();
      cleanups.push(() => adapter.stop());
      await eventually(() => {
        for (const { state, type } of adapter.reflectors)
          expect(['unserved', 'failing'].includes(state) || watchesOf(proxy, type).length > 0).toBe(true);
      });
      return adapter;
    },

    /** Leaves on a Widget what a pass would that read these things. */
    async pass(name: string, read: () => Promise<unknown> = async () => undefined, state = 'Ready') {
      const inputs: Inputs = {};
      await withInputs(inputs, read);
      const self = fingerprintOf(WIDGET, await cluster.get(WIDGET, at(name)));
      await cluster.annotate(WIDGET, at(name), {
        [RECORD]: JSON.stringify({ format: RECORD_FORMAT, state, reason: state, self, inputs }),
      });
    },

    /** Waits for exactly these signals since the last call. A new Widget's signal shows that no other is on its way. */
    async expectSignals(...expected: string[]) {
      await eventually(() => expect(signals).toEqual(expect.arrayContaining(expected)));
      const marker = unique('marker');
      await put(marker);
      await eventually(() => expect(signals).toContain(marker));
      expect(
        signals
          .splice(0)
          .filter((name) => !name.startsWith('marker'))
          .sort(),
      ).toEqual(expected.sort());
    },
  };
}

const requestsFor = (proxy: KubeProxy, { plural }: Resource) =>
  proxy.requests.filter(({ pathname }) => pathname.endsWith(plural));
const watchesOf = (proxy: KubeProxy, type: Resource) =>
  requestsFor(proxy, type).filter(({ searchParams }) => searchParams.has('watch'));
const listsOf = (proxy: KubeProxy, type: Resource) =>
  requestsFor(proxy, type).length - watchesOf(proxy, type).length;

/** The API server's own answer to a version this old is 410. */
function expireOnce(proxy: KubeProxy) {
  const expired = new Set<string>();
  proxy.intercept = ({ pathname, searchParams }) => {
    if (searchParams.has('watch') && !expired.has(pathname)) searchParams.set('resourceVersion', '1');
    if (searchParams.has('watch')) expired.add(pathname);
    return undefined;
  };
}

describe('what is signalled', () => {
  test('an object that is due, whether it became so before or after the start', async () => {
    const { start, put, pass, expectSignals } = await scene();
    for (const [name, inMs] of Object.entries({ overdue: -1000, distant: 2 ** 32, soon: 3000 })) {
      await put(name, WIDGET, {
        annotations: { [NEXT_CHECK_AT]: new Date(Date.now() + inMs).toISOString() },
      });
      await pass(name);
    }
    await start();
    await expectSignals('overdue', 'soon');
  });

  test('a change that no pass has answered, again and again', async () => {
    const { start, put, pass, signals } = await scene();
    await put('answered');
    await pass('answered');
    await start({ remindMs: 50 });
    await put('lost');
    await eventually(() => expect(signals.length).toBeGreaterThan(2));
    expect(new Set(signals)).toEqual(new Set(['lost']));
  });

  test("a change of spec, labels or annotations, and never a pass's own writes", async () => {
    const { start, put, pass, at, expectSignals } = await scene();
    await start();
    await put('a');
    await expectSignals('a');
    await pass('a');
    await sandbox.kube.patch(
      WIDGET,
      at('a'),
      { metadata: { finalizers: [] }, status: { done: true } },
      'status',
    );
    await expectSignals();

    for (const patch of [
      { spec: { value: 'new' } },
      { metadata: { labels: { a: 'b' } } },
      { metadata: { annotations: { a: 'b' } } },
    ]) {
      await sandbox.kube.patch(WIDGET, at('a'), patch);
      await expectSignals('a');
      await pass('a');
    }
  });

  test('the readers of an object that appears, changes or goes, and no others', async () => {
    const { start, put, pass, at, expectSignals } = await scene();
    const read = (name: string) => pass(name, () => tracked.get(SECRET, at(name)));
    for (const name of ['a', 'b']) await put(name).then(() => read(name));
    await start();

    const changes = [
      () => cluster.putSecret(at('a'), { key: 'one' }),
      () => cluster.putSecret(at('a'), { key: 'two' }),
      () => cluster.remove(SECRET, at('a')),
    ];
    for (const change of changes) {
      await change();
      await expectSignals('a');
      await read('a');
    }
  });

  test('the reader of a list when a member joins or its status changes', async () => {
    const { start, put, pass, at, namespace, expectSignals } = await scene();
    const labels = { of: 'a' };
    const read = () => pass('a', () => tracked.list(PART, { namespace, labels }));
    await put('a').then(read);
    await start();
    await put('stranger', PART);
    await expectSignals();
    await put('member', PART, { labels });
    await expectSignals('a');
    await read();
    await sandbox.kube.patch(PART, at('member'), { status: { ready: true } }, 'status');
    await expectSignals('a');
  });

  test('at start: what changed while no adapter ran or had an open run, and nothing that has converged', async () => {
    const { start, put, pass, at, expectSignals } = await scene();
    for (const name of ['converged', 'edited', 'reader', 'waiting']) {
      await put(name);
      await cluster.putSecret(at(name), { key: 'one' });
      await pass(name, () => tracked.get(SECRET, at(name)), name === 'waiting' ? 'Waiting' : 'Ready');
    }
    await Promise.all([put('edited'), put('new'), cluster.putSecret(at('reader'), { key: 'two' })]);
    await start();
    await expectSignals('edited', 'new', 'reader', 'waiting');

    await cluster.remove(WIDGET, at('waiting'));
    await cluster.remove(WIDGET, at('converged'));
    await expectSignals('nudge waiting');
  });

  test('an object whose record someone has spoilt', async () => {
    const { start, put, expectSignals } = await scene();
    const records = [
      '{',
      'null',
      '{"self":""}',
      '{"state":"Ready","self":"","inputs":{"Secret?null":1,"Secret?{":"","":null}}',
      '{"format":2,"state":"Ready","reason":"","self":"","inputs":{"Secret/a":{"toString":0}}}',
      JSON.stringify({
        format: 2,
        state: 'Ready',
        reason: '',
        self: '',
        inputs: { 'Secret?{"labels":[{}]}': '' },
      }),
      `{"inputs":${'['.repeat(100_000)}`,
    ];
    for (const [at, record] of records.entries())
      await put(`w${at}`, WIDGET, { annotations: { [RECORD]: record } });
    await start();
    await expectSignals(...records.map((_, at) => `w${at}`));
  });

  test("a Secret's data is never fetched, and kubectl's copy of it never kept", async () => {
    const { start, put, pass, at, proxy, expectSignals } = await scene();
    const canary = unique('canary');
    await cluster.putSecret(at('listed'), { key: canary });
    await put('a').then(() => pass('a', () => tracked.get(SECRET, at('applied'))));
    const adapter = await start();
    const input = JSON.stringify(manifest(SECRET, at('applied'), { stringData: { key: canary } }));
    await sandbox.kubectl(['apply', '-f', '-'], { input });
    await expectSignals('a');

    expect(proxy.replies).toContain('"name":"listed"');
    expect(proxy.replies).not.toContain(Buffer.from(canary).toString('base64'));
    const held = stringsIn([adapter.served, adapter['mirrors']]).join();
    expect(held).toContain('/applied');
    expect(held).not.toContain(canary);
  });
});

function stringsIn(value: any, seen = new Set()): string[] {
  if (typeof value === 'string') return [value];
  if (typeof value !== 'object' || value === null || seen.has(value)) return [];
  seen.add(value);
  const parts = Symbol.iterator in value ? [...value] : Object.values(value);
  return parts.flatMap((part) => stringsIn(part, seen));
}

describe('nothing is missed', () => {
  test('over a dropped connection, which needs no new list', async () => {
    const { start, put, proxy, expectSignals } = await scene();
    await start();
    proxy.dropConnections();
    await put('a');
    await expectSignals('a');
    expect([listsOf(proxy, WIDGET), watchesOf(proxy, WIDGET).length > 1]).toEqual([1, true]);
  });

  test('over a connection that goes silent', async () => {
    const { start, put, proxy, expectSignals } = await scene();
    // Left alone, the server would end the watch on time.
    proxy.intercept = ({ searchParams }) => void searchParams.delete('timeoutSeconds');
    await start({ watchTimeoutMs: 1000, watches: [] });
    await put('before');
    await expectSignals('before');
    proxy.silence();
    await put('a');
    await expectSignals('a');
  });

  test('over an API server that goes away, answers 503, and has forgotten the version', async () => {
    const { start, put, pass, at, proxy, expectSignals } = await scene();
    await put('part', PART);
    await put('reader').then(() => pass('reader', () => tracked.get(PART, at('part'))));
    await put('converged').then(() => pass('converged'));
    await start({ watches: [PART] });

    proxy.goDown();
    await Promise.all([put('a'), cluster.remove(PART, at('part'))]);
    proxy.intercept = () => 503;
    proxy.requests.length = 0;
    proxy.down = false;
    await eventually(() => expect(requestsFor(proxy, PART)).not.toEqual([]));
    expireOnce(proxy);
    await expectSignals('a', 'reader');
    await eventually(() => expect(proxy.replies).toContain('"code":410'));
    await put('b');
    await expectSignals('b');
  });

  test('over an expired version, on a stream that stays open', async () => {
    const { start, put, proxy, expectSignals } = await scene();
    await start({ watches: [] });
    expireOnce(proxy);
    proxy.lingers = true;
    proxy.dropConnections();
    await put('a');
    await expectSignals('a');
    expect([proxy.replies.includes('"code":410'), listsOf(proxy, WIDGET)]).toEqual([true, 2]);
  });

  test('when a CRD is installed later: its objects, and those that waited for it', async () => {
    const { start, put, pass, at, expectSignals } = await scene();
    await put('reader').then(() =>
      pass('reader', () => tracked.get(LATECOMER, at('absent')).catch(() => undefined)),
    );
    await start({ kinds: [WIDGET, LATECOMER] });
    await expectSignals();
    await sandbox.apply([minimalCrd(LATECOMER)]);
    await put('late', LATECOMER);
    await expectSignals('late', 'reader');
  });

  test('of the other kinds while one cannot be listed, nor of that one afterwards', async () => {
    const { start, put, proxy, expectSignals } = await scene();
    proxy.intercept = ({ pathname }) => (pathname.endsWith(PART.plural) ? 500 : undefined);
    await put('part', PART);
    const adapter = await start({ kinds: [WIDGET, PART as Kind] });
    const health = Object.assign(new Health(1, new AbortController().signal), { started: true, adapter });
    await put('a');
    await expectSignals('a');
    const { heardAt } = adapter.reflectors.find(({ type }) => type === WIDGET)!;
    expect(health.stuck(heardAt)).toEqual([]);
    proxy.intercept = () => undefined;
    await expectSignals('part');
  });

  test('over a Temporal outage', async () => {
    const { start, put, at } = await scene();
    const { TEMPORAL_ADDRESS, TEMPORAL_NAMESPACE: namespace } = sandbox.env;
    const proxy = await tcpProxy(TEMPORAL_ADDRESS);
    const client = temporalClient({
      connectionOptions: { address: proxy.address, interceptors: [] },
      namespace,
    });
    cleanups.push(() => client.connection.close().then(() => proxy.close()));
    const runs = new Runs(client, unique('outage'));
    runs.searchAttributes = [];
    const failed = new Set<string>();
    const wake = (kind: Kind, name: Name, cause: any) =>
      runs.wake(kind, name, cause).catch((error) => {
        failed.add(name.name);
        throw error;
      });
    const adapter = await start({ signaller: { wake, nudge: async () => undefined } });
    const ended = (name: string) =>
      eventually(() => client.workflow.getHandle(runs.idOf(WIDGET, at(name))).terminate());

    await put('before');
    await ended('before');
    proxy.goDown();
    await Promise.all([put('a'), put('b')]);
    await eventually(() => expect([...failed].sort()).toEqual(['a', 'b']));
    proxy.down = false;
    await Promise.all([ended('a'), ended('b')]);
    await eventually(() => expect(adapter.outbox.size).toBe(0));
  });
});
