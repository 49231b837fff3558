import { AsyncLocalStorage } from 'node:async_hooks';
import { subscribe } from 'node:diagnostics_channel';
import type { Socket } from 'node:net';
import { connect, errors, type ConnectionOptions, type NatsConnection } from '@nats-io/transport-node';
import { LRUCache } from 'lru-cache';
import { Problem, messageOf, retry } from '../../api/problem.ts';
import { outsideStep, withDeadline } from '../step.ts';
import { demandsTls, hostsOf, type Endpoint } from './endpoint.ts';
import type { Creds } from './jwt.ts';
import { checkCertificates, tlsProblem } from './tls.ts';

export type { Endpoint };

export const REQUEST_TIMEOUT_MS = 5000;

export const isNoResponders = (error: unknown): boolean =>
  error instanceof errors.NoRespondersError ||
  (error instanceof errors.RequestError && error.isNoResponders());

/** Node's messages quote the host, which may come from a Secret. Its codes do not. */
function codeOf(error: unknown): string | undefined {
  const { code, cause } = (error ?? {}) as { code?: unknown; cause?: unknown };
  if (typeof code === 'string') return code;
  return cause ? codeOf(cause) : undefined;
}

/** For the error of a dial that a server had accepted: the server's first words, which are empty if it said none. */
const greetings = new WeakMap<object, string>();

/** Classifies whatever a connection or a request threw. */
export function natsProblem(error: unknown, endpoint: Endpoint): Problem {
  if (error instanceof Problem) return error;
  const { name, tls } = endpoint;
  // The library's words for a connection that the other side closes at once.
  const cause =
    codeOf(error) ?? messageOf(error).replace(/^$|.*provided an undefined error.*/, 'connection closed');
  if (error instanceof errors.AuthorizationError || error instanceof errors.UserAuthenticationExpiredError)
    return retry(
      'NatsRefused',
      `${name} refused the login (${cause}). Check the creds and the server's operator.`,
    );
  const greeting = greetings.get(error ?? {});
  // Such a server waits for the client, which waits for its greeting.
  const mayAwaitHandshake = greeting === '' && !tls?.handshakeFirst;
  const hint = mayAwaitHandshake ? ' If it has handshake_first, set spec.tls.handshakeFirst.' : '';
  return (
    tlsProblem(cause, endpoint, greeting) ??
    retry('NatsUnavailable', `${name} does not answer (${cause}). Check the server and its URL.${hint}`)
  );
}

const dialled = new AsyncLocalStorage<(socket: Socket) => void>();
subscribe('net.client.socket', (message) => dialled.getStore()?.((message as { socket: Socket }).socket));

/** Connects, and makes up for what the library leaves undone on its sockets. */
async function open(options: ConnectionOptions): Promise<NatsConnection> {
  const sockets: Socket[] = [];
  let greeting: string | undefined;
  function watch(socket: Socket & { _host?: string }): void {
    sockets.push(socket);
    greeting = undefined;
    socket.once('connect', () => {
      greeting = '';
      // After the library has cleared the listeners.
      queueMicrotask(() => socket.once('data', (data) => (greeting = String(data))));
      // The library gives TLS no name for an IP address, and Node would then look for "localhost" in the certificate.
      socket._host ??= socket.remoteAddress;
    });
  }
  // Node 20 does not announce a socket that begins with TLS.
  const failed = new AbortController();
  const tls = options.tls && { ...options.tls, ...(options.tls.handshakeFirst && { signal: failed.signal }) };
  return dialled.run(watch, connect, { ...options, tls }).catch((error: object) => {
    if (greeting !== undefined) greetings.set(error, greeting);
    // It gives up on a server that never greets it, but leaves the socket open.
    for (const socket of sockets) socket.destroy();
    failed.abort();
    throw error;
  });
}

/** Throws the library's own errors. It never reconnects: a failed step is retried as a whole. */
export async function dial(endpoint: Endpoint, { jwt, key }: Creds): Promise<NatsConnection> {
  checkCertificates(endpoint);
  return open({
    name: 'authloom',
    servers: hostsOf(endpoint),
    // Or a failed login would go on to the addresses that the server names.
    ignoreClusterUpdates: true,
    tls: demandsTls(endpoint) ? { ...endpoint.tls } : undefined,
    timeout: REQUEST_TIMEOUT_MS,
    reconnect: false,
    pingInterval: 15_000,
    noAsyncTraces: true,
    authenticator: (nonce = '') => ({
      jwt,
      nkey: key.publicKey,
      sig: Buffer.from(key.sign(Buffer.from(nonce))).toString('base64url'),
    }),
  });
}

/** Closes the connection if the step or the time ends first, so that nothing of `work` is sent later. */
export const closingOnAbort = <T>(
  connection: NatsConnection,
  timeoutMs: number,
  work: () => Promise<T>,
): Promise<T> =>
  withDeadline(timeoutMs, (signal) => {
    const close = (): void => void connection.close();
    signal.addEventListener('abort', close);
    return work().finally(() => signal.removeEventListener('abort', close));
  });

/** One connection for each key, kept while it is used. */
export class NatsPool {
  readonly open = new LRUCache<string, Promise<NatsConnection>>({
    ttl: 600_000,
    ttlAutopurge: true,
    updateAgeOnGet: true,
    dispose: (connection) => void connection.then((opened) => opened.close()).catch(() => undefined),
  });

  get(key: string, endpoint: Endpoint, creds: Creds): Promise<NatsConnection> {
    const known = this.open.get(key);
    if (known) return known;
    const connection = outsideStep(() => dial(endpoint, creds));
    const forget = (): unknown => this.open.peek(key) === connection && this.open.delete(key);
    this.open.set(key, connection);
    connection.then((opened) => opened.closed()).then(forget, forget);
    return connection;
  }
}
