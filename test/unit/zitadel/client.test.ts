import { once } from 'node:events';
import http from 'node:http';
import type { AddressInfo } from 'node:net';
import { afterEach, describe, expect, jest, test } from '@jest/globals';
import { SignJWT } from 'jose';
import { subjectOf, tryClientSecret } from '../../../src/clients/zitadel/verdicts.ts';
import { request } from '../../../src/clients/zitadel/endpoint.ts';
import { listed } from '../../../src/clients/zitadel/paging.ts';
import { rateAt, rateKeyOf, setZitadelRate, withinRate } from '../../../src/clients/zitadel/rate.ts';
import { TokenSource } from '../../../src/clients/zitadel/tokens.ts';
import { Zitadel } from '../../../src/clients/zitadel/zitadel.ts';
import { AdminServiceDefinition } from '@zitadel/node/dist/api/generated/zitadel/admin.js';
import { inStep } from '../../../src/clients/step.ts';

const opened: { close(): unknown }[] = [];
afterEach(() => {
  opened.splice(0).forEach((one) => one.close());
  jest.useRealTimers();
  setZitadelRate();
});

function step<T>(work: () => Promise<T>) {
  const over = new AbortController();
  const running = { workflowId: 'run', signal: () => over.signal, report() {}, async wake() {} };
  return { result: inStep(running, work), end: () => over.abort(new Error('given up')) };
}

/** A server that gives these answers in turn. */
async function answering(...answers: [number, object?][]) {
  const server = http.createServer((_, response) => {
    const [status, body] = answers.shift()!;
    response.writeHead(status, { connection: 'close' }).end(JSON.stringify(body));
  });
  opened.push(server);
  await once(server.listen(0, '127.0.0.1'), 'listening');
  return { url: `http://127.0.0.1:${(server.address() as AddressInfo).port}` };
}

describe('a list', () => {
  const rows = [0, 1, 2, 3, 4, 5, 6];
  const count = (value: number) => ({ toNumber: () => value });
  test.each<[string, number, number[], number]>([
    ['in pages of three', 3, rows, 3],
    ['that just fills a page', 7, rows, 1],
    ['with no limit', 0, rows, 1],
    ['of which the account may see nothing on the second page', 3, [0, 2, 6], 3],
  ])('%s is read whole, with no limit of ours', async (_, limit, visible, calls) => {
    const fetch = jest.fn(async ({ offset }: { offset: number }) => ({
      result: rows.slice(offset, limit ? offset + limit : undefined).filter((row) => visible.includes(row)),
      pagination: { totalResult: count(rows.length), appliedLimit: count(limit) },
    }));
    expect(await listed(fetch)).toEqual(visible);
    expect(fetch.mock.calls).toEqual(
      Array.from({ length: calls }, (_call, at) => [{ offset: at * limit, asc: true }]),
    );
  });

  test('that does not tell its limit is read up to its total', async () => {
    const fetch = async ({ offset }: { offset: number }) => ({
      result: rows.slice(offset, offset + 2),
      details: { totalResult: count(rows.length) },
    });
    expect(await listed(fetch)).toEqual(rows);
  });
});

describe('the rate', () => {
  test.each([
    ['https://id.example.com', undefined, 20],
    ['http://zitadel.zitadel.svc:8080', undefined, 0],
    ['http://127.0.0.1:8080', undefined, 0],
    ['http://127.0.0.1:8080', 5, 5],
    ['https://id.example.com', 0, 0],
  ])('at %s, given %s, is %s', (url, given, rate) => {
    setZitadelRate(given);
    expect(rateAt(url)).toBe(rate);
  });

  test("is one for Zitadel Cloud's instances, and else each server's own", () => {
    const urls = [
      'https://a.eu1.zitadel.cloud',
      'https://b.zitadel.cloud',
      'https://a.test',
      'https://b.test',
    ];
    expect(new Set(urls.map(rateKeyOf)).size).toBe(3);
  });

  test.each([1, 7, 20])('of %i is kept and used, by callers who come one after another', async (rate) => {
    jest.useFakeTimers();
    setZitadelRate(rate);
    let sent = 0;
    const caller = async () => {
      for (; ; sent++) await withinRate('http://127.0.0.1:1');
    };
    const { result, end } = step(() => Promise.allSettled([caller(), caller()]));
    await jest.advanceTimersByTimeAsync(9999);
    end();
    await result;
    expect(sent).toBeGreaterThanOrEqual(10 * rate);
    expect(sent).toBeLessThanOrEqual(10 * rate + 1);
  });

  test('lets a step that has begun go first, but not for ever', async () => {
    jest.useFakeTimers();
    setZitadelRate(1);
    const order: string[] = [];
    const calls = (name: string, times: number) => async () => {
      for (let made = 0; made < times; made++)
        await withinRate('http://127.0.0.1:1').then(() => order.push(name));
    };
    step(calls('old', 10));
    await jest.advanceTimersByTimeAsync(1500);
    step(calls('new', 1));
    await jest.advanceTimersByTimeAsync(20_000);
    expect(order.indexOf('new')).toBe(8);
  });

  test.each<[string, (url: string) => Promise<unknown>]>([
    ['an HTTP request', (url) => request({ url }, '/')],
    [
      'a gRPC call',
      (url) => {
        const zitadel = new Zitadel({ url }, { type: 'token', token: 'token' }, 'the test');
        opened.push(zitadel);
        return zitadel.service(AdminServiceDefinition).getMyInstance({});
      },
    ],
  ])('counts %s, and a call that waits behind it ends with its step', async (_, call) => {
    const { url } = await answering([200]);
    setZitadelRate(1);
    // The place is given back by a timer, which is never run.
    jest.useFakeTimers({ doNotFake: ['nextTick', 'setImmediate'] });
    await call(url).catch(() => undefined);
    const { result, end } = step(() => withinRate(url));
    await new Promise(setImmediate);
    end();
    await expect(result).rejects.toThrow('given up');
  });
});

describe('a client secret', () => {
  const refusal = (error: string, description: string): [number, object] => [
    400,
    { error, error_description: description },
  ];
  const NO = refusal('unauthorized_client', '');
  test.each<[string, [number, object?][]]>([
    ['accepted', [[200, { active: false }]]],
    ['accepted', [NO, refusal('invalid_request', 'token missing')]],
    ['refused', [NO, refusal('invalid_client', 'invalid secret')]],
    ['unserved', [NO, refusal('invalid_client', 'no active client not found')]],
  ])('is %s after %j', async (verdict, answers) => {
    expect(await tryClientSecret(await answering(...answers), 'id', 'sécret')).toBe(verdict);
  });

  test.each([401, 404, 429, 500])("is not taken for refused on a gateway's %i", async (status) => {
    await expect(tryClientSecret(await answering([status], [status]), 'id', 'secret')).rejects.toMatchObject({
      reason: 'ZitadelUnavailable',
    });
  });
});

test.each([
  ['1h ago', 'InvalidCredentials'],
  ['1h', 'ZitadelUnauthenticated'],
])('a refused JWT whose expiry is %s gives %s', async (expiry, reason) => {
  const assertion = await new SignJWT()
    .setProtectedHeader({ alg: 'HS256' })
    .setExpirationTime(expiry)
    .sign(Buffer.alloc(32));
  const tokens = new TokenSource(
    await answering([400, { error: 'invalid_grant' }]),
    { type: 'jwt', assertion },
    'the test',
  );
  await expect(tokens.token()).rejects.toMatchObject({ reason });
});

test("a token is refused only by Zitadel's own answer", async () => {
  const ask = async (...answer: [number, object?]) =>
    subjectOf(await answering(answer), 'token').catch(({ reason }) => reason);
  const refusal = { error: 'access_denied', error_description: 'access token invalid' };
  expect([await ask(200, { sub: '1' }), await ask(401, refusal), await ask(401), await ask(200)]).toEqual([
    '1',
    undefined,
    'ZitadelUnavailable',
    'ZitadelUnavailable',
  ]);
});
