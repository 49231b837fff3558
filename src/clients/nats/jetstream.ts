import type { Msg, NatsConnection } from '@nats-io/transport-node';
import { retry } from '../../api/problem.ts';
import { throwIfAborted } from '../step.ts';
import { REQUEST_TIMEOUT_MS, isNoResponders, natsProblem, type Endpoint } from './connection.ts';

export interface Reply {
  error?: { err_code?: number; description: string };
}

type Page<Field extends string, Item> = Partial<Record<Field, Item[] | null>> & {
  total?: number;
  missing?: string[] | null;
};

/** Requests to JetStream's API, as a user of the account. The client library has no snapshots. */
export class JetStreamApi {
  constructor(
    readonly connection: NatsConnection,
    readonly endpoint: Endpoint,
  ) {}

  async request(subject: string, body: Uint8Array | string, timeout = REQUEST_TIMEOUT_MS): Promise<Msg> {
    throwIfAborted();
    return this.connection.request(subject, body, { timeout }).catch((error: unknown) => {
      if (isNoResponders(error)) throw retry('NoJetStream', `${this.endpoint.name} does not run JetStream.`);
      throw natsProblem(error, this.endpoint);
    });
  }

  async call<T>(operation: string, body?: object, tolerated: number[] = []): Promise<T> {
    const reply = (await this.request(`$JS.API.${operation}`, body ? JSON.stringify(body) : '')).json<
      T & Reply
    >();
    if (reply.error && !tolerated.includes(reply.error.err_code ?? 0))
      throw this.refusal(`carry out ${operation}`, reply.error.description);
    return reply;
  }

  /** A cluster knows the names of all, also of those that no node answers for. */
  async list<Item>(operation: string, field: 'streams' | 'consumers', tolerated?: number[]): Promise<Item[]> {
    const found: Item[] = [];
    for (;;) {
      const page = await this.call<Page<typeof field, Item>>(operation, { offset: found.length }, tolerated);
      if (page.missing?.length) {
        const names = page.missing.toSorted().slice(0, 5).join(', ');
        const message = `${this.endpoint.name} has ${field} that no node answers for: ${names}. Bring their node back.`;
        throw retry('StreamsUnavailable', message);
      }
      const items = page[field] ?? [];
      found.push(...items);
      if (items.length === 0 || found.length >= (page.total ?? 0)) return found;
    }
  }

  refusal(what: string, cause: string): Error {
    return retry('JetStreamRefused', `${this.endpoint.name} cannot ${what}: ${cause}.`);
  }
}
