import { AsyncLocalStorage } from 'node:async_hooks';
import { subscribe } from 'node:diagnostics_channel';
import type { Socket } from 'node:net';
import { connect, errors, type ConnectionOptions, type NatsConnection } from '@nats-io/transport-node';
import { LRUCache } from 'lru-cache';
import { Problem, messageOf, retry, stall } from '../../api/problem.ts';
import { outsideStep, withDeadline } from '../step.ts';
import type { Creds } from './jwt.ts';

export const REQUEST_TIMEOUT_MS = 5000;
const SCHEMES = ['nats:', 'tls:'];

export interface Endpoint {
  /** How messages name the system. */
  name: string;
  /** One address, or several separated by commas. */
  url: string;
}

function addressesOf({ name, url }: Endpoint): URL[] {
  return url.split(',').map((entry) => {
    const text = entry.includes('://') ? entry.trim() : `nats://${entry.trim()}`;
    const address = URL.canParse(text) ? new URL(text) : undefined;
    if (address?.hostname && SCHEMES.includes(address.protocol)) return address;
    throw stall(
      'InvalidUrl',
      `The URL of ${name} is not like nats://HOST:PORT or tls://HOST:PORT. Correct it.`,
    );
  });
}

export const isNoResponders = (error: unknown): boolean =>
  error instanceof errors.NoRespondersError ||
  (error instanceof errors.RequestError && error.isNoResponders());

/** Node's messages quote the host, which may come from a Secret. Its codes do not. */
function codeOf(error: unknown): string | undefined {
  const { code, cause } = (error ?? {}) as { code?: unknown; cause?: unknown };
  if (typeof code === 'string') return code;
  return cause ? codeOf(cause) : undefined;
}

/** Classifies whatever a connection or a request threw. */
export function natsProblem(error: unknown, { name }: Endpoint): Problem {
  if (error instanceof Problem) return error;
  // The library's words for a connection that the other side closes at once.
  const cause =
    codeOf(error) ?? messageOf(error).replace(/^$|.*provided an undefined error.*/, 'connection closed');
  if (error instanceof errors.AuthorizationError || error instanceof errors.UserAuthenticationExpiredError)
    return retry(
      'NatsRefused',
      `${name} refused the login (${cause}). Check the creds and the server's operator.`,
    );
  return retry('NatsUnavailable', `${name} does not answer (${cause}). Check the server and its URL.`);
}

// The library gives up on a server that never greets it, but leaves the socket open.
const dialled = new AsyncLocalStorage<Socket[]>();
subscribe('net.client.socket', (message) => dialled.getStore()?.push((message as { socket: Socket }).socket));

/** Throws the library's own errors. It never reconnects: a failed step is retried as a whole. */
export async function dial(endpoint: Endpoint, { jwt, key }: Creds): Promise<NatsConnection> {
  const addresses = addressesOf(endpoint);
  const options: ConnectionOptions = {
    name: 'authloom',
    servers: addresses.map(({ host }) => host),
    tls: addresses.some(({ protocol }) => protocol === 'tls:') ? {} : undefined,
    timeout: REQUEST_TIMEOUT_MS,
    reconnect: false,
    pingInterval: 15_000,
    noAsyncTraces: true,
    authenticator: (nonce = '') => ({
      jwt,
      nkey: key.publicKey,
      sig: Buffer.from(key.sign(Buffer.from(nonce))).toString('base64url'),
    }),
  };
  const sockets: Socket[] = [];
  return dialled.run(sockets, connect, options).catch((error: unknown) => {
    for (const socket of sockets) socket.destroy();
    throw error;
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
