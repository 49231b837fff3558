// What a system's servers say of an account's streams and clients, and of themselves.

export interface Stream {
  name: string;
  firstSequence: number;
  lastSequence: number;
  messages: number;
  bytes: number;
  /** What a server sets aside for it, if it has a limit. */
  reservedBytes: number;
  inMemory: boolean;
  /** A work queue or an interest stream drops a message once it is acknowledged. */
  retention: 'limits' | 'interest' | 'workqueue';
  replicas: number;
  placement?: { cluster?: string; tags?: string[] };
  /** The streams that feed it. */
  sources: { hasStartSequence: boolean }[];
  /** The node that takes its snapshot. */
  leader?: string;
}

export interface Consumer {
  stream: string;
  name: string;
  /** It has dealt with every message up to this one. */
  position: number;
  /** Messages that are yet to be acknowledged, and how many of them have been delivered. */
  unread: number;
  inProgress: number;
  /** Messages after one in progress may have been acknowledged. The server does not say which. */
  hasGaps: boolean;
  inMemory: boolean;
  /** Zero for as many as its stream has. */
  replicas: number;
  nodes: string[];
  /** Where it begins when it is made: at a place that its settings fix, at the last messages, or after them. */
  start: 'fixed' | 'last' | 'new';
  /** It hands over messages on request, at full speed. */
  isReadable: boolean;
  /** The back end's own settings, from which it can be made again. */
  config: object;
}

export interface Client {
  name?: string;
  address: string;
  /** The user's public key, and the key that signed its JWT. */
  user?: string;
  signer?: string;
}

export interface Clients {
  count: number;
  /** Not all of them, where there are many. */
  some: Client[];
}

export interface StreamNode {
  cluster?: string;
  tags: string[];
  /** No two replicas of a stream share a tag with this prefix. */
  uniqueTag?: string;
  freeBytes: number;
  /** It can put a consumer at a message without reading up to it. */
  seeks: boolean;
}

export interface Capacity {
  /** How messages name the system. */
  system: string;
  /** Those that run JetStream. */
  nodes: StreamNode[];
  /** The names of the nodes that do not answer. */
  silent: string[];
}
