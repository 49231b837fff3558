import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterAll, beforeAll, describe, expect, test } from '@jest/globals';
import { NatsPool } from '../../../src/clients/nats/connection.ts';
import { bareUrlOf, demandsTls, type TlsSettings } from '../../../src/clients/nats/endpoint.ts';
import { parseCreds } from '../../../src/clients/nats/jwt.ts';
import { NatsServer } from '../../../src/clients/nats/server.ts';
import { createAuthority, tlsBlock } from '../../support/certificates.ts';
import { Server, stopServers } from '../../support/nats-servers.ts';

test.each([
  ['tls://127.0.0.1:4222', true],
  ['nats://a.example.com,tls://b.example.com', true],
  ['nats.example.com:4222', true],
  ['10.0.0.1:4222', true],
  ['nats://nats.example.com:4222', false],
  ['nats.nats.svc:4222', false],
  ['127.0.0.1:4222', false],
])('whether %s demands TLS: %s', (url, demands) => {
  expect(demandsTls({ name: 'main', url })).toBe(demands);
  expect(demandsTls({ name: 'main', url, tls: {} })).toBe(true);
});

test.each([
  ['nats://user:hunter2@a:4222/hunter2?hunter2#hunter2', 'nats://a:4222'],
  [' hunter2@a:1 , nats://hunter2@[::1]:2\n', 'nats://a:1,nats://[::1]:2'],
  ['nats://hunter,2@a:1,tls://b', 'tls://a:1,tls://b'],
  ['nats://hunter/2@a:1,nats://b', 'nats://a:1,nats://b'],
])('%j is told to others as %s', (url, told) => expect(bareUrlOf({ name: 'main', url })).toBe(told));

describe('against real servers', () => {
  const dir = mkdtempSync(join(tmpdir(), 'authloom-tls-'));
  // One for all, as in a worker: a connection made with other settings must not be reused.
  const pool = new NatsPool();
  let [ours, theirs]: Awaited<ReturnType<typeof createAuthority>>[] = [];
  let [plain, byAddress, byName, mutual]: Server[] = [];

  const start = (config = '') => new Server(undefined, { config, jetstream: false }).start();
  const verdict = (server: Server, tls?: TlsSettings, url = server.url) =>
    new NatsServer(pool, {
      ...{ name: 'main', url, tls },
      operatorKey: server.signer,
      systemUser: parseCreds(server.operator.systemCreds)!,
    })
      .check()
      .then(
        () => 'ok',
        ({ reason, message }) => `${reason}: ${message}`,
      );

  beforeAll(async () => {
    [ours, theirs] = [await createAuthority('ours'), await createAuthority('theirs')];
    const address = await ours.issue('127.0.0.1');
    [plain, byAddress, byName, mutual] = await Promise.all([
      start(),
      start(tlsBlock(dir, address)),
      start(tlsBlock(dir, await ours.issue('localhost'))),
      start(tlsBlock(dir, { ...address, ca: ours.ca })),
    ]);
  });
  afterAll(async () => {
    pool.open.clear();
    await stopServers();
    rmSync(dir, { recursive: true });
  });

  test('a certificate has to name the host in the URL', async () => {
    const tls = { ca: ours!.ca };
    const named = ({ url }: Server) => url.replace('127.0.0.1', 'localhost');
    expect(await verdict(byAddress!, tls)).toBe('ok');
    expect(await verdict(byName!, tls, named(byName!))).toBe('ok');
    expect(await verdict(byName!, tls)).toMatch(/^TlsFailed: .* for another host/);
    expect(await verdict(byAddress!, tls, named(byAddress!))).toMatch(/^TlsFailed: .* for another host/);
  });

  test('only the given authority is trusted', async () => {
    expect(await verdict(byAddress!, { ca: `${theirs!.ca}\n${ours!.ca}` })).toBe('ok');
    for (const tls of [{ ca: theirs!.ca }, {}, undefined])
      expect(await verdict(byAddress!, tls)).toMatch(/^TlsFailed: .* not trusted.*caRef/);
    expect(await verdict(byAddress!, { ca: 'text' })).toMatch(/^InvalidCertificate: spec.tls.caRef/);
  });

  test('an empty block refuses a server without TLS', async () => {
    expect(await verdict(plain!)).toBe('ok');
    expect(await verdict(plain!, {})).toMatch(/^TlsFailed: .* offers no TLS/);
  });

  test('a server that demands a client certificate is said to', async () => {
    const { ca } = ours!;
    const [good, foreign] = [await ours!.issue('worker'), await theirs!.issue('worker')];
    expect(await verdict(mutual!, { ca, ...good })).toBe('ok');
    expect(await verdict(mutual!, { ca })).toMatch(/^TlsFailed: .* demands a client certificate/);
    for (const pair of [foreign, await ours!.issue('worker', -1)])
      expect(await verdict(mutual!, { ca, ...pair })).toMatch(/^TlsFailed: .* refuses the client cert/);
    expect(await verdict(mutual!, { ca, ...good, key: foreign.key })).toMatch(/^InvalidCertificate/);
  });

  test('handshakeFirst needs a server that does not greet first', async () => {
    const tls = { ca: ours!.ca, handshakeFirst: true };
    expect(await verdict(byAddress!, tls)).toMatch(/^TlsFailed: .* greets in plaintext/);
  });
});
