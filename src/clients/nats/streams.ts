import { createInbox, type Msg, type NatsConnection } from '@nats-io/transport-node';
import { retry } from '../../api/problem.ts';
import { throwIfAborted } from '../step.ts';
import { REQUEST_TIMEOUT_MS, isNoResponders, natsProblem, type Endpoint } from './connection.ts';
import type { Snapshot, Stream, Streams } from './traffic-types.ts';

const NOT_ENABLED = [10039, 10076];
const NO_SUCH_STREAM = 10059;
const CHUNK_BYTES = 64 * 1024;
const SILENCE_MS = 30_000;
// The last reply comes once the server has unpacked the whole stream.
const UNPACK_TIMEOUT_MS = 1_800_000;

export interface StreamInfo {
  config?: { name: string; storage: string };
  state: { last_seq: number };
}
interface Reply {
  error?: { err_code?: number; description: string };
}

export const streamOf = ({ config, state }: StreamInfo): Stream => ({
  name: config?.name ?? '',
  lastSequence: state.last_seq,
  inMemory: config?.storage === 'memory',
});

/** JetStream's API, as a user of the account. The client library has no snapshots. */
export class JetStreamAdmin implements Streams {
  constructor(
    private readonly connection: NatsConnection,
    private readonly endpoint: Endpoint,
  ) {}

  async list(): Promise<Stream[]> {
    const found: Stream[] = [];
    for (;;) {
      const page = await this.call<{ streams?: StreamInfo[] | null; total?: number; missing?: string[] }>(
        'STREAM.LIST',
        { offset: found.length },
        NOT_ENABLED,
      );
      if (page.missing?.length)
        throw this.refusal('list its streams', `${page.missing.join()} cannot be read`);
      found.push(...(page.streams ?? []).map(streamOf));
      if (!page.streams?.length || found.length >= (page.total ?? 0)) return found;
    }
  }

  async remove(name: string): Promise<void> {
    await this.call(`STREAM.DELETE.${name}`, undefined, [NO_SUCH_STREAM, ...NOT_ENABLED]);
  }

  async snapshot(name: string): Promise<Snapshot> {
    const inbox = createInbox();
    const messages = this.connection.subscribe(inbox);
    const request = { deliver_subject: inbox, chunk_size: CHUNK_BYTES };
    const { config, state } = await this.call<StreamInfo>(`STREAM.SNAPSHOT.${name}`, request);
    const brokenOff = retry(
      'NatsUnavailable',
      `${this.endpoint.name} broke off the snapshot of stream ${name}.`,
    );

    async function* chunks(): AsyncGenerator<Uint8Array> {
      const silence = setTimeout(() => messages.unsubscribe(), SILENCE_MS);
      try {
        for await (const message of messages) {
          if (message.data.length === 0 && (message.headers?.code ?? 0) >= 300) break;
          if (message.data.length === 0) return;
          yield message.data;
          // Only now, so that the source sends no faster than the target takes.
          message.respond();
          silence.refresh();
        }
        throw brokenOff;
      } finally {
        clearTimeout(silence);
      }
    }
    return { header: { config, state }, chunks: chunks() };
  }

  async restore(name: string, { header, chunks }: Snapshot): Promise<void> {
    const { deliver_subject: subject } = await this.call<{ deliver_subject: string }>(
      `STREAM.RESTORE.${name}`,
      header,
    );
    const most = this.connection.info?.max_payload ?? CHUNK_BYTES;
    for await (const chunk of chunks) {
      for (let at = 0; at < chunk.length; at += most) {
        const reply = await this.request(subject, chunk.subarray(at, at + most));
        if (reply.data.length > 0) throw this.refusal(`restore stream ${name}`, reply.string());
      }
    }
    const { error } = (await this.request(subject, '', UNPACK_TIMEOUT_MS)).json<Reply>();
    if (error) throw this.refusal(`restore stream ${name}`, error.description);
  }

  private async request(
    subject: string,
    body: Uint8Array | string,
    timeout = REQUEST_TIMEOUT_MS,
  ): Promise<Msg> {
    throwIfAborted();
    return this.connection.request(subject, body, { timeout }).catch((error: unknown) => {
      if (isNoResponders(error)) throw retry('NoJetStream', `${this.endpoint.name} does not run JetStream.`);
      throw natsProblem(error, this.endpoint);
    });
  }

  private async call<T>(operation: string, body?: object, tolerated: number[] = []): Promise<T> {
    const reply = (await this.request(`$JS.API.${operation}`, body ? JSON.stringify(body) : '')).json<
      T & Reply
    >();
    if (reply.error && !tolerated.includes(reply.error.err_code ?? 0))
      throw this.refusal(`carry out ${operation}`, reply.error.description);
    return reply;
  }

  private refusal(what: string, cause: string): Error {
    return retry('JetStreamRefused', `${this.endpoint.name} cannot ${what}: ${cause}.`);
  }
}
