import { createInbox } from '@nats-io/transport-node';
import type { Consumer } from '../../api/nats/traffic.ts';
import { REQUEST_TIMEOUT_MS } from './connection.ts';
import type { JetStreamApi } from './jetstream.ts';
import type { Consumers } from './traffic-types.ts';

// Client libraries give the consumers behind their watchers and ordered readers up to five minutes.
const PASSING_NANOSECONDS = 300e9;
const BATCH = 500;
const BATCH_BYTES = 16 * 1024 * 1024;

interface Sequences {
  consumer_seq: number;
  stream_seq: number;
}

export interface ConsumerInfo {
  stream_name: string;
  name: string;
  config: {
    durable_name?: string;
    inactive_threshold?: number;
    deliver_policy: string;
    deliver_subject?: string;
    replay_policy?: string;
    num_replicas?: number;
    mem_storage?: boolean;
    max_batch?: number;
    max_bytes?: number;
    /** The server's own, for a stream that another one feeds on. */
    sourcing?: boolean;
    direct?: boolean;
  };
  delivered: Sequences;
  ack_floor: Sequences;
  num_pending: number;
  num_ack_pending: number;
  paused?: boolean;
  cluster?: { leader?: string; replicas?: { name: string }[] };
}

/** From 2.14 on, a server can reset a consumer to a sequence. */
export function seeks(version = ''): boolean {
  const [major = 0, minor = 0] = version.split('.').map(Number);
  return major > 2 || (major === 2 && minor >= 14);
}

export const outlastsClient = ({ config }: ConsumerInfo): boolean =>
  !config.sourcing &&
  !config.direct &&
  (Boolean(config.durable_name) || (config.inactive_threshold ?? 0) > PASSING_NANOSECONDS);

function startOf(policy: string): Consumer['start'] {
  if (policy === 'new') return 'new';
  return policy.startsWith('last') ? 'last' : 'fixed';
}

export function consumerOf(info: ConsumerInfo): Consumer {
  const { config, delivered, ack_floor: floor, num_ack_pending: inProgress, cluster } = info;
  const sinceFloor = [delivered.consumer_seq - floor.consumer_seq, delivered.stream_seq - floor.stream_seq];
  return {
    stream: info.stream_name,
    name: info.name,
    position: (inProgress > 0 ? floor : delivered).stream_seq,
    unread: info.num_pending + inProgress,
    inProgress,
    hasGaps: inProgress > 0 && !sinceFloor.includes(inProgress),
    inMemory: config.mem_storage ?? false,
    replicas: config.num_replicas ?? 0,
    nodes: [cluster?.leader ?? [], cluster?.replicas?.map(({ name }) => name) ?? []].flat(),
    start: startOf(config.deliver_policy),
    isReadable: !config.deliver_subject && config.replay_policy !== 'original' && !info.paused,
    config,
  };
}

export class ConsumerAdmin implements Consumers {
  constructor(private readonly api: JetStreamApi) {}

  async list(stream: string): Promise<Consumer[]> {
    const all = await this.api.list<ConsumerInfo>(`CONSUMER.LIST.${stream}`, 'consumers');
    return all.filter(outlastsClient).map(consumerOf);
  }

  async create({ stream, name, config }: Consumer): Promise<void> {
    await this.api.call(`CONSUMER.CREATE.${stream}.${name}`, { stream_name: stream, config });
  }

  /** Its settings stay as they are: a client that declares the consumer again is refused if they differ. */
  async advance(to: Consumer): Promise<void> {
    const path = `${to.stream}.${to.name}`;
    for (;;) {
      const info = await this.api.call<ConsumerInfo>(`CONSUMER.INFO.${path}`);
      const behind = Math.min(info.num_pending - to.unread, to.position - info.delivered.stream_seq);
      if (behind <= 0) return;
      if (to.start === 'fixed' && seeks(this.api.connection.info?.version))
        return void (await this.api.call(`CONSUMER.RESET.${path}`, { seq: to.position + 1 }));
      if (!to.isReadable || (await this.passOver(info, behind)) === 0) return;
    }
  }

  /** Reads and acknowledges up to `most` messages, and gives their number. */
  private async passOver({ stream_name: stream, name, config }: ConsumerInfo, most: number): Promise<number> {
    const { connection } = this.api;
    const batch = Math.min(most, config.max_batch || BATCH, BATCH);
    const request = {
      batch,
      max_bytes: Math.min(config.max_bytes || BATCH_BYTES, BATCH_BYTES),
      no_wait: true,
    };
    const inbox = createInbox();
    const messages = connection.subscribe(inbox, { max: batch });
    const silence = setTimeout(() => messages.unsubscribe(), REQUEST_TIMEOUT_MS);
    connection.publish(`$JS.API.CONSUMER.MSG.NEXT.${stream}.${name}`, JSON.stringify(request), {
      reply: inbox,
    });
    const acks: string[] = [];
    try {
      for await (const { reply } of messages) {
        // The server's word that it has no more to give.
        if (!reply) break;
        acks.push(reply);
        silence.refresh();
      }
    } finally {
      clearTimeout(silence);
      messages.unsubscribe();
    }
    for (const ack of acks.slice(0, -1)) connection.publish(ack);
    for (const ack of acks.slice(-1)) await this.api.request(ack, '');
    return acks.length;
  }
}
