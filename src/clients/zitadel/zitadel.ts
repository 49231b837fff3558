import { setTimeout as sleep } from 'node:timers/promises';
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
import { digest } from '../../api/fingerprint.ts';
import { CALL_TIMEOUT_MS, type Endpoint } from './endpoint.ts';
import { collided, hasCode, zitadelError } from './errors.ts';
import { TokenSource, type Credential } from './tokens.ts';

export interface ZitadelCallOptions {
  /** The organization to act in. By default, the account's own. */
  orgId?: string;
}

export type Service<Definition extends CompatServiceDefinition> = Client<Definition, ZitadelCallOptions>;

const POOL_SIZE = 32;
const COLLISION_RETRIES = 5;
const COLLISION_PAUSE_MS = 50;

/** One server and one account, on one channel. Every call has a deadline and throws a classified Problem. */
export class Zitadel {
  readonly tokens: TokenSource;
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

  private async *authenticated<Request, Response>(
    call: ClientMiddlewareCall<Request, Response>,
    { orgId, ...options }: CallOptions & ZitadelCallOptions,
  ): AsyncGenerator<Response, Response | undefined, undefined> {
    const method = call.method.path.replace(/.*\//, '');
    for (let renewed = false, collisions = 0; ;) {
      try {
        const metadata = Metadata({
          ...this.endpoint.headers,
          ...(orgId && { 'x-zitadel-orgid': orgId }),
          authorization: `Bearer ${await this.tokens.token()}`,
        });
        const signal = AbortSignal.timeout(CALL_TIMEOUT_MS);
        return (yield* call.next(call.request, { signal, ...options, metadata })) as Response | undefined;
      } catch (error) {
        const problem = zitadelError(error, { method, url: this.endpoint.url });
        if (collided(problem) && collisions++ < COLLISION_RETRIES) {
          await sleep(Math.random() * COLLISION_PAUSE_MS * collisions);
          continue;
        }
        if (renewed || !hasCode(problem, Status.UNAUTHENTICATED) || !this.tokens.discard()) throw problem;
        renewed = true;
      }
    }
  }
}

/** Keeps channels and tokens between activities. Changed credentials are simply another entry. */
export class ZitadelPool {
  private readonly open = new Map<string, Zitadel>();

  connect(endpoint: Endpoint, credential: Credential, origin: string): Zitadel {
    const key = digest([endpoint, credential, origin]) + digest(credential);
    const zitadel = this.open.get(key) ?? new Zitadel(endpoint, credential, origin);
    this.open.delete(key);
    this.open.set(key, zitadel);
    for (const [oldest, unused] of this.open) {
      if (this.open.size <= POOL_SIZE) break;
      this.open.delete(oldest);
      setTimeout(() => unused.close(), 10 * CALL_TIMEOUT_MS).unref();
    }
    return zitadel;
  }

  close(): void {
    for (const zitadel of this.open.values()) zitadel.close();
    this.open.clear();
  }
}
