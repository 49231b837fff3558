import { createServer } from 'node:http';
import { afterAll, beforeAll, expect, test } from '@jest/globals';
import { rest } from '../../../src/clients/zitadel/rest.ts';
import { Zitadel } from '../../../src/clients/zitadel/zitadel.ts';
import { listening } from '../../support/mail-server.ts';

let reply: [status: number, body: string];
let zitadel: Zitadel;
const server = createServer((_request, response) => response.writeHead(reply[0]).end(reply[1]));

beforeAll(async () => {
  const url = `http://${await listening(server)}`;
  zitadel = new Zitadel({ url }, { type: 'token', token: 'a-token-for-the-test' }, 'the test');
});
afterAll(() => {
  zitadel.close();
  server.close();
});

test.each([
  ["Zitadel's own miss", 404, '{"code":5,"message":"Target not found (QUERY-abc12)"}', 'ZitadelNotFound'],
  ['a route that Zitadel lacks', 404, '{"code":5,"message":"Not Found"}', 'ZitadelUnavailable'],
  ["a gateway's miss", 404, '<h1>Not Found</h1>', 'ZitadelUnavailable'],
  ["a gateway's login page", 200, '<h1>Log in</h1>', 'ZitadelUnavailable'],
  ['a refused file', 400, 'invalid content-type: text/plain', 'ZitadelRefused'],
])('over HTTP, %s is classified', async (_name, status, body, reason) => {
  reply = [status, body];
  await expect(rest(zitadel, 'GET', '/v2/thing')).rejects.toMatchObject({ reason });
});
