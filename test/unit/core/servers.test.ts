import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { setTimeout as delay } from 'node:timers/promises';
import { expect, test } from '@jest/globals';
import { KubeConfig } from '@kubernetes/client-node/dist/config.js';
import { SECRET } from '../../../src/api/builtin.ts';
import { retry } from '../../../src/api/problem.ts';
import { Kube } from '../../../src/clients/kube/kube.ts';
import { Transport } from '../../../src/clients/kube/transport.ts';
import { retryAfterMs } from '../../../src/clients/retry-after.ts';
import { SHARE, callServer } from '../../../src/clients/servers.ts';
import { exclusively, inStep } from '../../../src/clients/step.ts';
import { unique } from '../../support/cluster.ts';
import { eventually } from '../../support/eventually.ts';

const woken = new Set<string>();
const stepFor = (workflowId: string, { signal } = new AbortController()) => ({
  workflowId,
  signal: () => signal,
  report: () => undefined,
  wake: async () => void woken.add(workflowId),
});

/** It answers nothing until it is thawed. */
function frozenServer() {
  let thaw!: () => void;
  const thawed = new Promise<void>((resolve) => (thaw = resolve));
  const seen = { calls: 0, probes: 0 };
  const server = {
    key: unique('server'),
    probe: () => (seen.probes++, thawed),
    isUnanswered: () => true,
    problemOf: () => retry('Unavailable', 'It does not answer.'),
  };
  const call = (id: string) =>
    inStep(stepFor(id), () => callServer(server, () => (seen.calls++, thawed))).then(
      () => 'answered',
      ({ handling, reason }) => `${handling} ${reason}`,
    );
  return { server, seen, call, thaw };
}
const idsOf = (count: number) => Array.from({ length: count }, () => unique('run'));

test('a silent server gets its share and one probe, the rest wait, and all are woken when it is back', async () => {
  const { seen, call, thaw } = frozenServer();
  const [first, rest] = [idsOf(SHARE), idsOf(250)];
  const held = first.map(call);
  expect(new Set(await Promise.all(rest.map(call)))).toEqual(new Set(['wait Unavailable']));
  await eventually(() => expect(seen.probes).toBe(1));
  expect(await call(rest[0]!)).toBe('wait Unavailable');
  expect(seen).toEqual({ calls: SHARE, probes: 1 });

  const other = frozenServer();
  other.thaw();
  expect(new Set(await Promise.all(idsOf(250).map(other.call)))).toEqual(new Set(['answered']));

  thaw();
  await Promise.all(held);
  await eventually(async () => {
    await Promise.all(rest.filter((id) => woken.has(id)).map(call));
    expect(rest.filter((id) => !woken.has(id))).toEqual([]);
  });
});

test('many silent servers hold few slots between them, and a new one that answers is served', async () => {
  const servers = idsOf(100).map(frozenServer);
  const calls = servers.map(({ call }) => call(unique('run')));
  expect(await calls.at(-1)).toBe('wait Unavailable');
  expect(servers.filter(({ seen }) => seen.calls > 0).length).toBeLessThanOrEqual(16);

  const healthy = frozenServer();
  healthy.thaw();
  expect(await healthy.call(unique('run'))).toBe('answered');
  for (const { thaw } of servers) thaw();
  await Promise.all(calls);
});

test('nothing queues for a server that answers slowly', async () => {
  const { server, seen, call, thaw } = frozenServer();
  await inStep(stepFor('first'), () => callServer(server, () => delay(800)));
  const held = idsOf(SHARE).map(call);
  const queued = call(unique('run'));
  await eventually(() => expect(seen.calls).toBe(SHARE));
  thaw();
  await Promise.all(held);
  expect([await queued, seen.calls]).toEqual(['wait Unavailable', SHARE]);
});

test('a step that was given up on while it queued for a lock does nothing', async () => {
  const [abort, done] = [new AbortController(), [] as string[]];
  let release!: () => void;
  const holder = exclusively('key', () => new Promise<void>((resolve) => (release = resolve)));
  const late = inStep(stepFor('late', abort), () => exclusively('key', async () => done.push('late')));
  const next = exclusively('key', async () => done.push('next'));
  abort.abort(new Error('Too late.'));
  release();
  await expect(late).rejects.toThrow('Too late.');
  await Promise.all([holder, next]);
  expect(done).toEqual(['next']);
});

async function withApiServer(
  replies: [number, object?][],
  use: (kube: Kube, requests: string[]) => Promise<unknown>,
) {
  const requests: string[] = [];
  const server = createServer((request, response) => {
    const [code, headers] = replies[requests.push(request.method!) - 1] ?? [200];
    response.writeHead(code, headers as any).end('{}');
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const config = new KubeConfig();
  const url = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
  config.loadFromClusterAndUser({ name: 'own', server: url, skipTLSVerify: true }, { name: 'none' });
  await use(new Kube(new Transport(config)), requests).finally(() => server.close().closeAllConnections());
}
const name = { namespace: 'a', name: 'b' };

test('a write that the API server turned away is sent again, and one that may have happened is not', async () => {
  await withApiServer([[503], [429], [200], [500]], async (kube, requests) => {
    await kube.patch(SECRET, name, {});
    await expect(kube.patch(SECRET, name, {})).rejects.toMatchObject({ reason: 'KubernetesUnavailable' });
    expect(requests).toHaveLength(4);
  });
});

test('a long Retry-After ends the step, and tells the run how long to stay away', async () => {
  await withApiServer([[429, { 'retry-after': '20' }]], async (kube, requests) => {
    await expect(kube.get(SECRET, name)).rejects.toMatchObject({ handling: 'retry', pollMs: 20_000 });
    expect(requests).toHaveLength(1);
  });
});

test('an aborted step sends nothing', async () => {
  await withApiServer([], async (kube, requests) => {
    const abort = new AbortController();
    abort.abort(new Error('Too late.'));
    await expect(inStep(stepFor('late', abort), () => kube.patch(SECRET, name, {}))).rejects.toThrow(
      'Too late.',
    );
    expect(requests).toEqual([]);
  });
});

test.each([
  ['7', 7000],
  ['86400', 60_000],
  ['Fri, 31 Dec 9999 23:59:59 GMT', 60_000],
  ['Thu, 01 Jan 1970 00:00:00 GMT', undefined],
  ['soon', undefined],
])('Retry-After: %s', (header, delayMs) => expect(retryAfterMs(header)).toBe(delayMs));
