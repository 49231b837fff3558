import type { Msg, NatsConnection } from '@nats-io/transport-node';
import { proofOf } from '../../api/nats/claims.ts';
import type { NodeRecord, Roster } from '../../api/nats/nodes.ts';
import { messageOf, retry, stall, wait } from '../../api/problem.ts';
import { callServer, type OutsideServer } from '../servers.ts';
import {
  REQUEST_TIMEOUT_MS,
  dial,
  isNoResponders,
  natsProblem,
  type Endpoint,
  type NatsPool,
} from './connection.ts';
import type { Creds } from './jwt.ts';
import { Peers, senderOf, type NodeListener } from './peers.ts';
import { rosterOf, type Node } from './roster.ts';

export const CONFIGURATION_POLL_MS = 30_000;

interface Reply<Data> {
  data?: Data;
  error?: { description: string };
}

export interface Varz {
  max_control_line?: number;
  max_payload?: number;
  server_id?: string;
  system_account?: string;
  version?: string;
  gateway?: { name?: string };
  cluster?: { name?: string };
  jetstream?: { config?: object; meta?: object };
  trusted_operators_claim?: {
    sub: string;
    nats: { signing_keys?: string[]; strict_signing_key_usage?: boolean };
  }[];
}

// A server changes its operator only by restarting, which ends the connection.
const varzOf = new WeakMap<Promise<NatsConnection>, Varz>();

export const request = (
  connection: NatsConnection,
  subject: string,
  body = '',
  timeout = REQUEST_TIMEOUT_MS,
): Promise<Msg> => connection.request(`$SYS.REQ.${subject}`, body, { timeout });
const askVarz = (connection: NatsConnection): Promise<Msg> =>
  request(connection, `SERVER.${connection.info?.server_id}.VARZ`);

export interface SystemAccess extends Endpoint {
  systemUser: Creds;
  nodes?: NodeRecord;
}

export interface Answers<Data> {
  /** By the node's `server_name`. A node whose error was tolerated has no data. */
  answers: { node: string; data?: Data }[];
  /** The names of the nodes that belong to the system and did not answer. */
  silent: string[];
}

/** Requests to the servers of one system, as a user of its system account. */
export class SystemAccount {
  private readonly share: OutsideServer;

  constructor(
    private readonly pool: NatsPool,
    readonly access: SystemAccess,
  ) {
    this.share = {
      // With the creds, so that one team's bad ones do not mark the server as down for others.
      key: proofOf([access.url, access.tls, access.systemUser.jwt]),
      probe: async () => askVarz(await this.connection()),
      isUnanswered: (error) =>
        !isNoResponders(error) && natsProblem(error, access).reason === 'NatsUnavailable',
      problemOf: (error) => natsProblem(error, access),
    };
  }

  get key(): string {
    return this.share.key;
  }

  /** Asks under `$SYS.REQ.`. Throws for a node's error, unless its description matches `tolerated`. */
  async askEvery<Data>(subject: string, options: object = {}, tolerated?: RegExp): Promise<Answers<Data>> {
    const body = JSON.stringify(options);
    return this.connected(async (connection) => {
      const peers = Peers.of(connection);
      if (!peers) {
        const reply = await request(connection, subject, body);
        return {
          answers: [{ node: senderOf(reply), data: this.dataIn<Data>(reply, tolerated) }],
          silent: [],
        };
      }
      const nodes = await peers.ping();
      const answers = this.dataInEach<Data>(await peers.askEach(nodes, subject, body), tolerated);
      const late = nodes.map(({ name }) => name).filter((name) => !answers.some(({ node }) => node === name));
      return { answers, silent: [...(await this.rosterWith(peers, nodes)).silent, ...late].sort() };
    });
  }

  async rosterWith(peers: Peers, answering: Node[]): Promise<Roster> {
    return rosterOf(answering, await peers.configured(answering), this.access.nodes);
  }

  /** Undefined for a single server. */
  roster(watch?: { key: string; listener: NodeListener }): Promise<Roster | undefined> {
    return this.connected(async (connection) => {
      const peers = Peers.of(connection);
      if (watch) peers?.watch(watch.key, watch.listener);
      return peers && this.rosterWith(peers, await peers.ping());
    });
  }

  /** Of the oldest node that has answered lately. */
  async version(): Promise<string> {
    const nodes = await this.connected(async (connection) => Peers.of(connection)?.lastHeard());
    const versions = nodes?.map(({ version }) => version) ?? [(await this.varz()).version ?? ''];
    return versions.sort((a, b) => a.localeCompare(b, 'en', { numeric: true }))[0] ?? '';
  }

  /** Of the one node that the connection leads to. */
  async varz({ fresh = false } = {}): Promise<Varz> {
    const open = this.pool.open.get(this.share.key);
    const known = open && !fresh && varzOf.get(open);
    if (known) return known;
    const varz =
      (await this.connected(async (connection) => this.dataIn<Varz>(await askVarz(connection)))) ?? {};
    if (open) varzOf.set(open, varz);
    return varz;
  }

  private connection = (): Promise<NatsConnection> =>
    this.pool.get(this.share.key, this.access, this.access.systemUser);

  logIn(creds: Creds): Promise<NatsConnection> {
    return callServer(this.share, () => dial(this.access, creds)).catch((error: unknown) =>
      Promise.reject(natsProblem(error, this.access)),
    );
  }

  /** False if the server turns the creds down. A full account does not: its limit is tested after the signatures are. */
  admits(creds: Creds): Promise<boolean> {
    async function tryOut(endpoint: Endpoint): Promise<boolean> {
      try {
        await (await dial(endpoint, creds)).close();
        return true;
      } catch (error) {
        if (/maximum account active connections/i.test(messageOf(error))) return true;
        if (natsProblem(error, endpoint).reason === 'NatsRefused') return false;
        throw error;
      }
    }
    return callServer(this.share, () => tryOut(this.access)).catch((error: unknown) =>
      Promise.reject(natsProblem(error, this.access)),
    );
  }

  async connected<T>(work: (connection: NatsConnection) => Promise<T>): Promise<T> {
    try {
      return await callServer(this.share, async () => work(await this.connection()));
    } catch (error) {
      if (!isNoResponders(error)) throw natsProblem(error, this.access);
      throw this.notSystemUser();
    }
  }

  notSystemUser(): Error {
    return wait(
      'NotSystemUser',
      `${this.access.name} does not answer system requests. Its creds must be those of a system account user, and the server needs a resolver of type full.`,
      CONFIGURATION_POLL_MS,
    );
  }

  dataIn<Data>(reply: Msg, tolerated?: RegExp, who = this.access.name): Data | undefined {
    const { data, error } = reply.json<Reply<Data>>();
    if (error && !tolerated?.test(error.description)) throw this.refusal(who, error.description);
    return data;
  }

  /** In the order of the names, so that a message is the same whichever node was quickest. */
  dataInEach<Data>(replies: Msg[], tolerated?: RegExp): Answers<Data>['answers'] {
    return replies
      .map((reply) => ({ node: senderOf(reply), reply }))
      .sort((a, b) => (a.node < b.node ? -1 : 1))
      .map(({ node, reply }) => ({
        node,
        data: this.dataIn<Data>(reply, tolerated, `Node ${node} of ${this.access.name}`),
      }));
  }

  private refusal(who: string, description: string): Error {
    const said = `${who} refused: ${description}.`;
    if (description.includes('delete must be enabled'))
      return wait('DeleteNotAllowed', `${said} Set allow_delete in its resolver.`, CONFIGURATION_POLL_MS);
    return description.includes('validation failed')
      ? stall('InvalidClaims', `${said} Correct the spec.`)
      : retry('NatsRefused', said);
  }
}
