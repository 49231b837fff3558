import type { Msg, NatsConnection } from '@nats-io/transport-node';
import { proofOf } from '../../api/nats/claims.ts';
import { retry, stall, wait } from '../../api/problem.ts';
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

export const CONFIGURATION_POLL_MS = 30_000;
const OTHER_SERVERS_MS = 500;

interface Reply<Data> {
  server?: { name: string };
  data?: Data;
  error?: { description: string };
}

export interface Varz {
  max_control_line?: number;
  max_payload?: number;
  server_id?: string;
  system_account?: string;
  gateway?: { name?: string };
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
}

export interface Answers<Data> {
  /** By the node's `server_name`. A node whose error was tolerated has no data. */
  answers: { node: string; data?: Data }[];
  /** The names of the nodes that belong to the system and did not answer. */
  silent: string[];
}

interface JetStreamz {
  meta_cluster?: { replicas?: { name: string }[] };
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
      key: proofOf([access.url, access.systemUser.jwt]),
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
    const [replies, peers] = await Promise.all([
      this.gather<Data>(subject, options),
      this.gather<JetStreamz>('SERVER.PING.JSZ', {}),
    ]);
    const failed = replies.find(({ error }) => error && !tolerated?.test(error.description));
    if (failed?.error) throw this.refusal(failed.error.description);
    const answers = replies.map(({ server, data }) => ({ node: server?.name ?? '', data }));
    const known = peers.flatMap(({ server, data }) =>
      [server ?? [], data?.meta_cluster?.replicas ?? []].flat(),
    );
    const silent = known.map(({ name }) => name).filter((name) => !answers.some(({ node }) => node === name));
    return { answers, silent: [...new Set(silent)].sort() };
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

  async connected<T>(work: (connection: NatsConnection) => Promise<T>): Promise<T> {
    try {
      return await callServer(this.share, async () => work(await this.connection()));
    } catch (error) {
      if (!isNoResponders(error)) throw natsProblem(error, this.access);
      throw wait(
        'NotSystemUser',
        `${this.access.name} does not answer system requests. Its creds must be those of a system account user, and the server needs a resolver of type full.`,
        CONFIGURATION_POLL_MS,
      );
    }
  }

  dataIn<Data>(reply: Msg): Data | undefined {
    const { data, error } = reply.json<Reply<Data>>();
    if (error) throw this.refusal(error.description);
    return data;
  }

  private async gather<Data>(subject: string, options: object): Promise<Reply<Data>[]> {
    const { gateway } = await this.varz();
    return this.connected(async (connection) => {
      const alone = !connection.info?.cluster && !gateway?.name;
      const messages = await connection.requestMany(`$SYS.REQ.${subject}`, JSON.stringify(options), {
        maxWait: REQUEST_TIMEOUT_MS,
        ...(alone ? { strategy: 'count', maxMessages: 1 } : { strategy: 'stall', stall: OTHER_SERVERS_MS }),
      });
      const gathered: Reply<Data>[] = [];
      for await (const message of messages) gathered.push(message.json());
      if (gathered.length === 0) throw new Error('timeout');
      return gathered;
    });
  }

  private refusal(description: string): Error {
    const said = `${this.access.name} refused: ${description}.`;
    if (description.includes('delete must be enabled'))
      return wait('DeleteNotAllowed', `${said} Set allow_delete in its resolver.`, CONFIGURATION_POLL_MS);
    return description.includes('validation failed')
      ? stall('InvalidClaims', `${said} Correct the spec.`)
      : retry('NatsRefused', said);
  }
}
