import { LRUCache } from 'lru-cache';
import {
  ChannelCredentials,
  Metadata,
  Status,
  createChannel,
  createClientFactory,
  type CallOptions,
  type Channel,
  type Client,
  type ClientMiddleware,
  type ClientMiddlewareCall,
  type CompatServiceDefinition,
} from 'nice-grpc';
import pRetry, { type Options } from 'p-retry';
import { digest } from '../../api/fingerprint.ts';
import { retryAfterMs } from '../retry-after.ts';
import { outsideStep, withDeadline } from '../step.ts';
import { CALL_TIMEOUT_MS, callZitadel, type Endpoint } from './endpoint.ts';
import { collided, hasCode, zitadelError } from './errors.ts';
import { TokenSource, type Credential } from './tokens.ts';

export interface ZitadelCallOptions {
  /** The organization to act in. By default, the account's own. */
  orgId?: string;
}

export type Service<Definition extends CompatServiceDefinition> = Client<Definition, ZitadelCallOptions>;

const POOL_SIZE = 32;
const RETRIES = { retries: 6, minTimeout: 15, factor: 1.5, randomize: true };

/** For one call: it is made again after a collision, and once with a new token. */
export function retriesOf({ tokens }: Zitadel): Options {
  let renewals = 0;
  return {
    ...RETRIES,
    shouldRetry: ({ error }) =>
      collided(error) || (hasCode(error, Status.UNAUTHENTICATED) && !renewals++ && tokens.discard()),
  };
}

/** One server and one account, on one channel. Every call has a deadline and throws a classified Problem. */
export class Zitadel {
  readonly tokens: TokenSource;
  /** Set once a call has run out of time: its connection may never carry anything again. */
  timedOut = false;
  private readonly channel: Channel;
  private readonly services = new Map<CompatServiceDefinition, unknown>();

  constructor(
    readonly endpoint: Endpoint,
    credential: Credential,
    origin: string,
  ) {
    const { protocol, hostname, port } = new URL(endpoint.url);
    const secure = protocol === 'https:';
    const credentials = secure
      ? ChannelCredentials.createSsl(endpoint.ca ? Buffer.from(endpoint.ca) : null, null, null, {
          rejectUnauthorized: !endpoint.skipTlsVerify,
        })
      : ChannelCredentials.createInsecure();
    this.tokens = new TokenSource(endpoint, credential, origin);
    this.channel = createChannel(`${hostname}:${port || (secure ? 443 : 80)}`, credentials, {
      'grpc.initial_reconnect_backoff_ms': 200,
      'grpc.max_reconnect_backoff_ms': 1000,
      'grpc.dns_min_time_between_resolutions_ms': 1000,
      'grpc.use_local_subchannel_pool': 1,
      'grpc.service_config_disable_resolution': 1,
      'grpc.max_receive_message_length': 64 * 1024 * 1024,
    });
  }

  /** `definition` is one of @zitadel/node's `*ServiceDefinition`s. */
  service<Definition extends CompatServiceDefinition>(definition: Definition): Service<Definition> {
    if (!this.services.has(definition)) {
      const middleware: ClientMiddleware<ZitadelCallOptions> = (call, options) =>
        this.authenticated(call, options);
      this.services.set(definition, createClientFactory().use(middleware).create(definition, this.channel));
    }
    return this.services.get(definition) as Service<Definition>;
  }

  close(): void {
    this.channel.close();
  }

  // eslint-disable-next-line require-yield -- Middleware is a generator, and no call of Zitadel's streams.
  private async *authenticated<Request, Response>(
    call: ClientMiddlewareCall<Request, Response>,
    { orgId }: CallOptions & ZitadelCallOptions,
  ): AsyncGenerator<Response, Response | undefined, undefined> {
    const attempt = async (): Promise<Response> => {
      const metadata = Metadata({
        ...this.endpoint.headers,
        ...(orgId && { 'x-zitadel-orgid': orgId }),
        authorization: `Bearer ${await this.tokens.token()}`,
      });
      return callZitadel(this.endpoint, () => this.send(call, metadata));
    };
    return await pRetry(attempt, retriesOf(this));
  }

  private send<Request, Response>(
    call: ClientMiddlewareCall<Request, Response>,
    metadata: Metadata,
  ): Promise<Response> {
    const replies: Metadata[] = [];
    const keep = (reply: Metadata): void => void replies.push(reply);
    return withDeadline(CALL_TIMEOUT_MS, async (signal) => {
      try {
        const options = { signal, metadata, onHeader: keep, onTrailer: keep };
        return (await call.next(call.request, options).next()).value as Response;
      } catch (error) {
        this.timedOut ||= signal.reason instanceof DOMException && signal.reason.name === 'TimeoutError';
        throw zitadelError(signal.reason ?? error, {
          method: call.method.path.replace(/.*\//, ''),
          url: this.endpoint.url,
          replied: replies.some((reply) => [...reply].length > 0),
          retryAfterMs: retryAfterMs(replies.map((reply) => reply.get('retry-after')).find(Boolean)),
        });
      }
    });
  }
}

/** Keeps channels and tokens between activities. Changed credentials are simply another entry. */
export class ZitadelPool {
  private readonly open = new LRUCache<string, Zitadel>({
    max: POOL_SIZE,
    // A step may still be using it.
    dispose: (unused) => void setTimeout(() => unused.close(), 10 * CALL_TIMEOUT_MS).unref(),
  });

  connect(endpoint: Endpoint, credential: Credential, origin: string): Zitadel {
    const key = digest([endpoint, credential, origin]) + digest(credential);
    const kept = this.open.get(key);
    if (kept && !kept.timedOut) return kept;
    const zitadel = outsideStep(() => new Zitadel(endpoint, credential, origin));
    this.open.set(key, zitadel);
    return zitadel;
  }

  close(): void {
    for (const zitadel of this.open.values()) zitadel.close();
    this.open.clear();
  }
}
