import { createInbox, errors, type Msg, type NatsConnection } from '@nats-io/transport-node';
import { outsideStep } from '../step.ts';
import { REQUEST_TIMEOUT_MS } from './connection.ts';
import { MOST_NODES, type Configured, type Node } from './roster.ts';

/** How long a connected node may lag behind the first answer, and how long one that has failed to answer before. */
const PATIENCE_MS = { usual: 2000, again: 200 };
// After this it gets the usual patience again, or a distant node would never be heard.
const MUTE_MS = 10_000;
const CONFIGURATION_LIFE_MS = 10_000;
const LONGEST_NAME = 200;
const NO_RESPONDERS = 503;

interface Statsz {
  server: { name: string; id: string; cluster?: string; domain?: string; ver: string };
  statsz: {
    routes?: { name?: string }[];
    gateways?: { name?: string }[];
    jetstream?: {
      meta?: {
        cluster_size?: number;
        leader?: string;
        replicas?: { name: string; peer?: string; offline?: boolean }[];
      };
    };
  };
}

interface Varz {
  server: { cluster?: string };
  data?: { cluster?: { urls?: string[] }; gateway?: { gateways?: { name?: string }[] } };
}

const namesOf = (list: { name?: string }[] = []): string[] =>
  [...new Set(list.flatMap(({ name }) => name?.slice(0, LONGEST_NAME) || []))].slice(0, MOST_NODES).sort();

type Heard = Node & { onlinePeers: string[] };

function nodeOf(message: Msg): Heard {
  const { server, statsz } = message.json<Statsz>();
  const meta = statsz.jetstream?.meta;
  // A leader that has not met a peer since it started has a sentence or a hash in place of its name.
  const peers = meta?.replicas?.filter(({ name, peer }) => name !== peer && !name.includes(' '));
  return {
    name: server.name.slice(0, LONGEST_NAME),
    id: server.id.slice(0, LONGEST_NAME),
    cluster: server.cluster?.slice(0, LONGEST_NAME),
    version: server.ver,
    routes: namesOf(statsz.routes),
    gateways: namesOf(statsz.gateways),
    meta: meta && { domain: server.domain, size: meta.cluster_size ?? 0, peers: namesOf(peers) },
    onlinePeers: namesOf([{ name: meta?.leader }, ...(peers ?? []).filter(({ offline }) => !offline)]),
  };
}

const linksOf = ({ id, routes, gateways }: Node): string => JSON.stringify([id, routes, gateways]);
export const senderOf = (reply: Msg): string =>
  reply.json<{ server?: { name?: string } }>().server?.name?.slice(0, LONGEST_NAME) ?? '';

function withoutPeers({ meta, ...node }: Node, leaves: Node[]): Node {
  if (!meta) return node;
  const names = leaves.filter((leaf) => leaf.meta?.domain === meta.domain).map(({ name }) => name);
  const peers = meta.peers.filter((peer) => !names.includes(peer));
  return { ...node, meta: { ...meta, size: meta.size - names.length, peers } };
}

/** The nodes that routes and gateways lead to from this one, and the links that lead to none. A leaf node is no part. */
function reachedFrom(id: string | undefined, heard: Heard[]): { nodes: Node[]; awaited: string[] } {
  const nodes = new Set(heard.filter((node) => node.id === id));
  const awaited: string[] = [];
  const follow = (link: string, found: Heard[]): void => {
    if (found.length === 0) awaited.push(link);
    for (const node of found) nodes.add(node);
  };
  for (const { routes, gateways } of nodes) {
    for (const route of routes)
      follow(
        route,
        heard.filter(({ name }) => name === route),
      );
    for (const gateway of gateways)
      follow(
        gateway,
        heard.filter(({ cluster }) => cluster === gateway),
      );
  }
  // JetStream's group may take in leaf nodes, which must not be missed while they run.
  const peers = heard.flatMap(({ onlinePeers }) => onlinePeers);
  awaited.push(...new Set(peers.filter((peer) => !heard.some(({ name }) => name === peer))));
  const leaves = heard.filter((node) => node.meta && !nodes.has(node));
  return { nodes: [...nodes].map((node) => withoutPeers(node, leaves)), awaited };
}

/** `lost`: the connection has ended, and with it the watch. */
export type NodeListener = (change: 'changed' | 'lost') => void;

const peersOf = new WeakMap<NatsConnection, Peers>();

/** The nodes of a clustered system, as one connection reaches them. */
export class Peers {
  /** Those that were connected and did not answer, such as a frozen one, each until a time. */
  private mute = new Map<string, number>();
  private answering?: Node[];
  private configuration?: { ids: string; until: number; read: Promise<Configured[]> };
  private readonly listeners = new Map<string, NodeListener>();

  private constructor(private readonly connection: NatsConnection) {}

  /** Undefined for a single server. One with a gateway has a cluster name too. */
  static of(connection: NatsConnection): Peers | undefined {
    if (connection.info?.cluster && !peersOf.has(connection)) peersOf.set(connection, new Peers(connection));
    return peersOf.get(connection);
  }

  /** Ends as soon as every node that another is connected to has answered. */
  async ping(): Promise<Node[]> {
    const heard: Heard[] = [];
    const mute = new Map([...this.mute].filter(([, until]) => until > Date.now()));
    const reached = (): ReturnType<typeof reachedFrom> => reachedFrom(this.connection.info?.server_id, heard);
    await this.gather('SERVER.PING', '', (message) => {
      if (heard.length < MOST_NODES) heard.push(nodeOf(message));
      const { nodes, awaited } = reached();
      if (nodes.length === 0) return REQUEST_TIMEOUT_MS;
      if (awaited.length === 0) return 0;
      return awaited.every((link) => mute.has(link)) ? PATIENCE_MS.again : PATIENCE_MS.usual;
    });
    const { nodes, awaited } = reached();
    if (nodes.length === 0) {
      // A node whose machine has gone closes no connection. The next call dials again, and may reach another.
      void this.connection.close();
      throw new errors.TimeoutError();
    }
    const before = this.answering;
    this.answering = nodes;
    this.mute = new Map(awaited.map((link) => [link, mute.get(link) ?? Date.now() + MUTE_MS]));
    if (before && idsOf(before) !== idsOf(nodes)) this.tell('changed');
    return nodes;
  }

  lastHeard = async (): Promise<Node[]> => this.answering ?? this.ping();

  /**
   * A resolver's answer to a lookup names no node, and some nodes give none. But a resolver answers before it
   * reads on, so whoever has answered a ping that was sent afterwards has said all that it will.
   */
  async askResolvers(subject: string, body = ''): Promise<{ replies: Msg[]; nodes: Node[] }> {
    const replies: Msg[] = [];
    const reply = createInbox();
    const subscription = this.connection.subscribe(reply, {
      max: MOST_NODES,
      callback: (error, message) => void (!error && !message.headers?.code && replies.push(message)),
    });
    this.connection.publish(`$SYS.REQ.${subject}`, body, { reply });
    return { replies, nodes: await this.ping().finally(() => subscription.unsubscribe()) };
  }

  /** For monitoring requests, to which every node gives an answer with its name. */
  async askEach(nodes: Node[], subject: string, body = ''): Promise<Msg[]> {
    const awaited = new Set(nodes.map(({ name }) => name));
    const replies: Msg[] = [];
    await this.gather(subject, body, (message) => {
      if (awaited.delete(senderOf(message))) replies.push(message);
      return awaited.size > 0 ? REQUEST_TIMEOUT_MS : 0;
    });
    return replies;
  }

  configured(nodes: Node[]): Promise<Configured[]> {
    const [ids, known] = [idsOf(nodes), this.configuration];
    if (known?.ids === ids && known.until > Date.now()) return known.read;
    const read = this.askEach(nodes, 'SERVER.PING.VARZ').then((replies) =>
      replies.map((reply) => {
        const { server, data } = reply.json<Varz>();
        const gateways = namesOf(data?.gateway?.gateways);
        return { cluster: server.cluster, routeUrls: data?.cluster?.urls ?? [], gateways };
      }),
    );
    this.configuration = { ids, until: Date.now() + CONFIGURATION_LIFE_MS, read };
    read.catch(() => (this.configuration = undefined));
    return read;
  }

  /** Servers announce themselves when they join, and now and then. A later listener replaces one with its key. */
  watch(key: string, listener: NodeListener): void {
    if (this.listeners.size === 0) outsideStep(() => void this.listen());
    this.listeners.set(key, listener);
  }

  private async listen(): Promise<void> {
    try {
      let asked = -Infinity;
      const strangers = new Set<string>();
      const announcements = this.connection.subscribe('$SYS.SERVER.*.STATSZ');
      for await (const message of announcements) {
        const node = nodeOf(message);
        // A leaf node is never among those that answer, and is worth one ping.
        const isMember =
          this.answering?.some(({ cluster }) => cluster === node.cluster) || node.gateways.length > 0;
        const isKnown = this.answering?.some((known) => linksOf(known) === linksOf(node));
        if (announcements.getProcessed() <= asked || isKnown || (!isMember && strangers.has(node.id)))
          continue;
        if (!isMember && strangers.size < MOST_NODES) strangers.add(node.id);
        this.mute.clear();
        // One ping answers for all the announcements that have come so far.
        asked = announcements.getReceived();
        await this.ping().catch(() => undefined);
      }
    } catch {
      // A system user that may not subscribe is left with the sweep.
    }
    await this.connection.closed();
    this.tell('lost');
  }

  private tell(change: Parameters<NodeListener>[0]): void {
    for (const listener of this.listeners.values()) outsideStep(() => listener(change));
  }

  /** `hear` says for how many milliseconds to wait for a further reply. */
  private async gather(subject: string, body: string, hear: (message: Msg) => number): Promise<void> {
    const reply = createInbox();
    const replies = this.connection.subscribe(reply, { max: 2 * MOST_NODES });
    // On a busy machine, what has arrived meanwhile is read first.
    const end = (): unknown => setImmediate(() => replies.unsubscribe());
    const last = setTimeout(end, REQUEST_TIMEOUT_MS);
    let next: NodeJS.Timeout | undefined;
    try {
      this.connection.publish(`$SYS.REQ.${subject}`, body, { reply });
      for await (const message of replies) {
        if (message.headers?.code === NO_RESPONDERS) throw new errors.NoRespondersError(subject);
        const patienceMs = hear(message);
        if (patienceMs === 0) return;
        clearTimeout(next);
        next = setTimeout(end, patienceMs);
      }
      if (this.connection.isClosed()) throw new errors.ClosedConnectionError();
    } finally {
      for (const timer of [last, next]) clearTimeout(timer);
      replies.unsubscribe();
    }
  }
}

function idsOf(nodes: Node[]): string {
  return nodes
    .map(({ id }) => id)
    .sort()
    .join();
}
