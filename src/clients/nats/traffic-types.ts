import type { Key } from './keys.ts';

export interface Stream {
  name: string;
  lastSequence: number;
  inMemory: boolean;
}

export interface Snapshot {
  /** What the back end needs to know of the stream to restore it. */
  header: object;
  chunks: AsyncIterable<Uint8Array>;
}

/** The streams of one account on one system. */
export interface Streams {
  list(): Promise<Stream[]>;
  /** Succeeds if there is no such stream. */
  remove(name: string): Promise<void>;
  /** The stream with its consumers. */
  snapshot(name: string): Promise<Snapshot>;
  restore(name: string, snapshot: Snapshot): Promise<void>;
}

/** The clients and streams of a system's accounts. */
export interface Traffic {
  /** Throws unless a user signed by the account's signing key is admitted. */
  proveAccount(keys: { root: Key; sign: Key }): Promise<void>;
  countClients(id: string): Promise<number>;

  /** Needs no key of the account, and works when the account admits no further connection. */
  listStreams(id: string): Promise<Stream[]>;
  withStreams<T>(root: Key, work: (streams: Streams) => Promise<T>): Promise<T>;
}
