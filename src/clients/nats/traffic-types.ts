import type { Capacity, Clients, Consumer, Stream } from '../../api/nats/traffic.ts';
import type { Creds } from './jwt.ts';
import type { Key } from './keys.ts';

export interface Snapshot {
  /** What the back end needs to know of the stream to restore it. */
  header: object;
  chunks: AsyncIterable<Uint8Array>;
}

/** The consumers that outlast their clients. A client makes the others again when it reconnects. */
export interface Consumers {
  /** Throws if one cannot be read. */
  list(stream: string): Promise<Consumer[]>;
  /** Succeeds if it exists. */
  create(consumer: Consumer): Promise<void>;
  /** Brings the consumer of this name forward to where the given one stands. */
  advance(to: Consumer): Promise<void>;
}

/** The streams of one account on one system. */
export interface Streams {
  /** Throws if one cannot be read, as when its node is down. */
  list(): Promise<Stream[]>;
  /** Succeeds if there is no such stream. */
  remove(name: string): Promise<void>;
  /** The stream, with the consumers that its leader has on disk. */
  snapshot(name: string): Promise<Snapshot>;
  restore(name: string, snapshot: Snapshot): Promise<void>;
  readonly consumers: Consumers;
}

/** The clients and streams of a system's accounts. */
export interface Traffic {
  /** Throws unless a user signed by the account's signing key is admitted. */
  proveAccount(keys: { root: Key; sign: Key }): Promise<void>;
  /** Whether a login with these creds passes, or would if the account had room. */
  admits(creds: Creds): Promise<boolean>;
  /** False under an operator with strict signing key usage. */
  admitsRootSigned(): Promise<boolean>;
  clients(id: string): Promise<Clients>;
  capacity(): Promise<Capacity>;

  /** What the nodes that answer have. These need no key, and work when the account admits no further connection. */
  listStreams(id: string): Promise<Stream[]>;
  /** The last message that each node has of the stream. */
  replicasOf(id: string, stream: string): Promise<number[]>;
  listConsumers(id: string): Promise<Consumer[]>;
  withStreams<T>(keys: { root: Key; sign: Key }, work: (streams: Streams) => Promise<T>): Promise<T>;
}
