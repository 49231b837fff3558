import { createInbox, type Msg } from '@nats-io/transport-node';
import type { Stream } from '../../api/nats/traffic.ts';
import { retry } from '../../api/problem.ts';
import { ConsumerAdmin } from './consumers.ts';
import type { JetStreamApi, Reply } from './jetstream.ts';
import type { Consumers, Snapshot, Streams } from './traffic-types.ts';

const NOT_ENABLED = [10039, 10076];
const NO_SUCH_STREAM = 10059;
// An older server sends a chunk every 10 ms even if none is acknowledged, so small ones keep it slow.
const CHUNK_BYTES = 8 * 1024;
// The target gets one write at a time, so large ones keep it fast across a long line.
const WRITE_BYTES = 256 * 1024;
const MOST_WAITING_BYTES = 64 * 1024 * 1024;
const SILENCE_MS = 30_000;
// The last reply comes once the server has unpacked the whole stream.
const UNPACK_TIMEOUT_MS = 1_800_000;

export interface StreamInfo {
  config?: {
    name: string;
    storage: string;
    retention: Stream['retention'];
    num_replicas: number;
    max_bytes: number;
    placement?: Stream['placement'];
    sources?: { opt_start_seq?: number }[];
  };
  state: { first_seq: number; last_seq: number; messages: number; bytes: number };
  cluster?: { leader?: string };
}

export const streamOf = ({ config, state, cluster }: StreamInfo): Stream => ({
  name: config?.name ?? '',
  firstSequence: state.first_seq,
  lastSequence: state.last_seq,
  messages: state.messages,
  bytes: state.bytes,
  reservedBytes: Math.max(config?.max_bytes ?? 0, 0),
  inMemory: config?.storage === 'memory',
  retention: config?.retention ?? 'limits',
  replicas: config?.num_replicas || 1,
  placement: config?.placement,
  sources: (config?.sources ?? []).map((source) => ({ hasStartSequence: Boolean(source.opt_start_seq) })),
  leader: cluster?.leader,
});

/** The chunks of a snapshot that have arrived and are yet to be passed on. */
class Arrivals {
  private readonly waiting: Msg[] = [];
  private bytes = 0;
  private ending?: 'complete' | Error;
  private wake = (): void => undefined;

  constructor(private readonly failure: (why: string) => Error) {}

  add(message: Msg): void {
    if (this.ending) return;
    if (message.data.length === 0)
      return (message.headers?.code ?? 0) >= 300 ? this.fail('broke off') : this.end('complete');
    this.waiting.push(message);
    this.bytes += message.data.length;
    if (this.bytes > MOST_WAITING_BYTES) this.fail('sends faster than the target takes');
    this.wake();
  }

  fail = (why: string): void => this.end(this.failure(why));

  async *chunks(): AsyncGenerator<Uint8Array> {
    while (this.ending !== 'complete' || this.waiting.length > 0) {
      if (this.ending instanceof Error) throw this.ending;
      const some = this.waiting.splice(0, WRITE_BYTES / CHUNK_BYTES);
      if (some.length === 0) {
        await this.arrival();
        continue;
      }
      const chunk = Buffer.concat(some.map(({ data }) => data));
      this.bytes -= chunk.length;
      yield chunk;
      // Only now, so that the source sends no faster than the target takes.
      for (const message of some) message.respond();
    }
  }

  private async arrival(): Promise<void> {
    const silence = setTimeout(this.fail, SILENCE_MS, 'broke off');
    await new Promise<void>((resolve) => (this.wake = resolve));
    clearTimeout(silence);
  }

  private end(how: 'complete' | Error): void {
    this.ending ??= how;
    this.wake();
  }
}

export class JetStreamAdmin implements Streams {
  readonly consumers: Consumers;

  constructor(private readonly api: JetStreamApi) {
    this.consumers = new ConsumerAdmin(api);
  }

  async list(): Promise<Stream[]> {
    return (await this.api.list<StreamInfo>('STREAM.LIST', 'streams', NOT_ENABLED)).map(streamOf);
  }

  async remove(name: string): Promise<void> {
    await this.api.call(`STREAM.DELETE.${name}`, undefined, [NO_SUCH_STREAM, ...NOT_ENABLED]);
  }

  async snapshot(name: string): Promise<Snapshot> {
    const { connection, endpoint } = this.api;
    const arrivals = new Arrivals((why) =>
      retry('NatsUnavailable', `${endpoint.name} ${why} the snapshot of stream ${name}.`),
    );
    const inbox = createInbox();
    const subscription = connection.subscribe(inbox, {
      callback: (error, message) => (error ? arrivals.fail('broke off') : arrivals.add(message)),
    });
    void subscription.closed.then(() => arrivals.fail('broke off'));
    const request = { deliver_subject: inbox, chunk_size: CHUNK_BYTES };
    const { config, state } = await this.api.call<StreamInfo>(`STREAM.SNAPSHOT.${name}`, request);

    async function* chunks(): AsyncGenerator<Uint8Array> {
      try {
        yield* arrivals.chunks();
      } finally {
        subscription.unsubscribe();
      }
    }
    return { header: { config, state }, chunks: chunks() };
  }

  async restore(name: string, { header, chunks }: Snapshot): Promise<void> {
    const { api } = this;
    const { deliver_subject: subject } = await api.call<{ deliver_subject: string }>(
      `STREAM.RESTORE.${name}`,
      header,
    );
    const most = api.connection.info?.max_payload ?? CHUNK_BYTES;
    for await (const chunk of chunks) {
      for (let at = 0; at < chunk.length; at += most) {
        const reply = await api.request(subject, chunk.subarray(at, at + most));
        if (reply.data.length > 0) throw api.refusal(`restore stream ${name}`, reply.string());
      }
    }
    const { error } = (await api.request(subject, '', UNPACK_TIMEOUT_MS)).json<Reply>();
    if (error) throw api.refusal(`restore stream ${name}`, error.description);
  }
}
