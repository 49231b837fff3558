import { createHash } from 'node:crypto';
import { connect, errors, type NatsConnection } from '@nats-io/transport-node';
import { Problem, messageOf, retry, stall } from '../../api/problem.ts';
import type { Creds } from './jwt.ts';

export const REQUEST_TIMEOUT_MS = 5000;
const IDLE_MS = 600_000;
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

/** Throws the library's own errors. It never reconnects: a failed step is retried as a whole. */
export async function dial(endpoint: Endpoint, { jwt, key }: Creds): Promise<NatsConnection> {
  const addresses = addressesOf(endpoint);
  return connect({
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
  });
}

/** One connection for each address and system user, kept while it is used. */
export class NatsPool {
  private readonly open = new Map<string, { connection: Promise<NatsConnection>; idle: NodeJS.Timeout }>();

  get(endpoint: Endpoint, creds: Creds): Promise<NatsConnection> {
    const key = createHash('sha256').update(`${endpoint.url} ${creds.jwt}`).digest('hex');
    const known = this.open.get(key);
    if (known) {
      known.idle.refresh();
      return known.connection;
    }
    const connection = dial(endpoint, creds);
    const idle = setTimeout(() => void closeQuietly(connection), IDLE_MS).unref();
    const forget = (): void => {
      clearTimeout(idle);
      this.open.delete(key);
    };
    this.open.set(key, { connection, idle });
    connection.then((opened) => opened.closed()).then(forget, forget);
    return connection;
  }

  async close(): Promise<void> {
    await Promise.all([...this.open.values()].map(({ connection }) => closeQuietly(connection)));
  }
}

const closeQuietly = (connection: Promise<NatsConnection>): Promise<void> =>
  connection.then((opened) => opened.close()).catch(() => undefined);
