import { expect, test } from '@jest/globals';
import { natsProblem } from '../../../src/clients/nats/connection.ts';
import { signJwt } from '../../../src/clients/nats/jwt.ts';
import { NatsServer } from '../../../src/clients/nats/server.ts';
import { id, leaver, operator, victim } from './world.ts';

test("does not take another account's JWT as a server's answer", async () => {
  const jwt = signJwt('account', { sub: victim, name: 'victim', nats: {} }, operator);
  const pool: any = { get: async () => ({ request: async () => ({ string: () => jwt }) }) };
  const server = new NatsServer(pool, { operatorKey: operator, systemUser: { claims: {} } } as any);
  expect(await server.getAccount(victim)).toMatchObject({ name: 'victim' });
  expect(await server.getAccount(id)).toEqual({ sub: id, nats: {} });
});

test('a push that another has landed on top of fails', async () => {
  const late = signJwt('account', { sub: id, nats: {} }, operator);
  const data = { trusted_operators_claim: [{ sub: operator.publicKey, nats: {} }] };
  const connection = { request: async () => ({ string: () => late, json: () => ({ data }) }) };
  const server = new NatsServer(
    { open: new Map(), get: async () => connection } as any,
    { operatorKey: operator, systemUser: { claims: {} } } as any,
  );
  await expect(server.putAccount({ sub: id, nats: { revocations: { [leaver]: 1 } } })).rejects.toMatchObject({
    reason: 'NotConverging',
  });
});

test('names the code of a network error and not its host', () => {
  const error = Object.assign(new Error('getaddrinfo ENOTFOUND hunter2'), { code: 'ENOTFOUND' });
  for (const thrown of [error, new Error(error.message, { cause: error })]) {
    const { message } = natsProblem(thrown, { name: 'main', url: 'Hunter2' });
    expect(message).toContain('(ENOTFOUND)');
    expect(message).not.toMatch(/hunter2/i);
  }
});
