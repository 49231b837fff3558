import { once } from 'node:events';
import http from 'node:http';
import http2 from 'node:http2';
import type { AddressInfo, Server } from 'node:net';
import { AdminServiceDefinition } from '@zitadel/node/dist/api/generated/zitadel/admin.js';
import { checkLogin } from '../../../src/clients/smtp/login.ts';
import { inStep } from '../../../src/clients/step.ts';
import { serverAt } from '../../../src/clients/zitadel/endpoint.ts';
import { TokenSource } from '../../../src/clients/zitadel/tokens.ts';
import { Zitadel } from '../../../src/clients/zitadel/zitadel.ts';
import { silentServer } from '../../support/proxies.ts';
import { eventually } from '../../support/eventually.ts';

const opened: { close(): unknown }[] = [];
afterAll(() => opened.forEach((one) => one.close()));

async function listen(server: Server) {
  opened.push(server);
  await once(server.listen(0, '127.0.0.1'), 'listening');
  return `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
}

function askInstance(url: string) {
  const zitadel = new Zitadel({ url }, { type: 'token', token: 'token' }, 'the test');
  opened.push(zitadel);
  return zitadel.service(AdminServiceDefinition).getMyInstance({});
}

function step<T>(work: () => Promise<T>) {
  const over = new AbortController();
  const running = { workflowId: 'run', signal: () => over.signal, report() {}, async wake() {} };
  return { result: inStep(running, work), end: () => over.abort(new Error('given up')) };
}

test.each([
  ['a gRPC status', { 'grpc-status': '14' }],
  ["a proxy's 503", { ':status': 503 }],
])('%s is an answer, and its Retry-After is kept', async (_, headers) => {
  const server = http2.createServer().on('stream', (stream) => {
    stream.respond({ ...headers, 'retry-after': '7' }, { endStream: true });
  });
  const url = await listen(server);
  await expect(askInstance(url)).rejects.toMatchObject({ answered: true, pollMs: 7000 });
  await serverAt({ url }).probe();
});

test('no connection is no answer', async () => {
  const server = await silentServer();
  opened.push(server);
  server.goDown();
  const url = `http://${server.address}`;
  const unanswered = { reason: 'ZitadelUnavailable', answered: false };
  await expect(askInstance(url)).rejects.toMatchObject(unanswered);
  await expect(serverAt({ url }).probe()).rejects.toMatchObject(unanswered);
  server.close();
  await expect(serverAt({ url }).probe()).rejects.toThrow('ECONNREFUSED');
});

test.each<[string, (address: string) => Promise<unknown>]>([
  ['a call to Zitadel', (address) => askInstance(`http://${address}`)],
  ['an SMTP login', (host) => checkLogin({ host, tls: false, user: 'user', password: 'password' })],
])('%s ends with its step', async (_, call) => {
  const server = await silentServer();
  opened.push(server);
  const { result, end } = step(() => call(server.address));
  await eventually(() => expect(server.accepted.count).toBe(1));
  end();
  await expect(result).rejects.toThrow('given up');
});

test('a token request outlives the step that began it, for the others that wait', async () => {
  const server = http.createServer();
  const tokens = new TokenSource({ url: await listen(server) }, { type: 'jwt', assertion: 'a' }, 'the test');
  const [first, second] = [step(() => tokens.token()), step(() => tokens.token())];
  const [, response] = (await once(server, 'request')) as [unknown, http.ServerResponse];
  first.end();
  await expect(first.result).rejects.toThrow('given up');
  response.setHeader('connection', 'close').end(JSON.stringify({ access_token: 'granted' }));
  expect(await second.result).toBe('granted');
});
