import { setTimeout as delay } from 'node:timers/promises';
import type { Msg, NatsConnection } from '@nats-io/transport-node';
import {
  FENCED_UNTIL,
  NO_NATS_LIMITS,
  proofOf,
  type AccountClaims,
  type UserClaims,
} from '../../api/nats/claims.ts';
import { messageOf, retry, stall, wait } from '../../api/problem.ts';
import { callServer, type OutsideServer } from '../servers.ts';
import { sharedRead } from '../shared-reads.ts';
import { poll } from '../step.ts';
import {
  REQUEST_TIMEOUT_MS,
  closingOnAbort,
  dial,
  isNoResponders,
  natsProblem,
  type Endpoint,
  type NatsPool,
} from './connection.ts';
import { decodeJwt, issueCreds, nowInSeconds, signJwt, type Creds } from './jwt.ts';
import { createKey, type Key } from './keys.ts';
import type { AccountKeys, Provider, Stream, Streams } from './provider.ts';
import { JetStreamAdmin, streamOf, type StreamInfo } from './streams.ts';

const CONFIGURATION_POLL_MS = 30_000;
const LOOKUP_PATIENCE_MS = 150;
const OTHER_SERVERS_MS = 500;
const SPREAD_MS = 2000;
const PROOF_LIFE_SECONDS = 600;
// The server cuts a connection when its JWT expires, and a large stream takes hours.
const COPY_LIFE_SECONDS = 86_400;

interface Reply<Data> {
  data?: Data;
  error?: { description: string };
}

interface Varz {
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

const request = (
  connection: NatsConnection,
  subject: string,
  body = '',
  timeout = REQUEST_TIMEOUT_MS,
): Promise<Msg> => connection.request(`$SYS.REQ.${subject}`, body, { timeout });
const askVarz = (connection: NatsConnection): Promise<Msg> =>
  request(connection, `SERVER.${connection.info?.server_id}.VARZ`);

export interface ServerAccess extends Endpoint {
  operatorKey: Key;
  systemUser: Creds;
}

/** nats-server in operator mode with a full resolver, managed through its system account. */
export class NatsServer implements Provider {
  readonly issuer: string;
  private readonly share: OutsideServer;

  constructor(
    private readonly pool: NatsPool,
    private readonly access: ServerAccess,
  ) {
    this.issuer = access.operatorKey.publicKey;
    this.share = {
      // With the creds, so that one team's bad ones do not mark the server as down for others.
      key: proofOf([access.url, access.systemUser.jwt]),
      probe: async () => askVarz(await this.connection()),
      isUnanswered: (error) =>
        !isNoResponders(error) && natsProblem(error, access).reason === 'NatsUnavailable',
      problemOf: (error) => natsProblem(error, access),
    };
  }

  async check(): Promise<void> {
    await this.varz({ fresh: true });
    await this.requireTrust();
  }

  /** Deleting no account passes all the checks of a real deletion. */
  checkRemoval = (): Promise<void> => this.remove([]);
  removeAccount = (id: string): Promise<void> => this.remove([id]);

  async trusts(operatorKey: string): Promise<boolean> {
    const { trusted_operators_claim: operators = [] } = await this.varz();
    return operators.some(
      ({ sub, nats }) =>
        nats.signing_keys?.includes(operatorKey) || (sub === operatorKey && !nats.strict_signing_key_usage),
    );
  }

  async systemAccount(): Promise<string> {
    const { iss = '', nats } = this.access.systemUser.claims;
    return (await this.varz()).system_account ?? nats.issuer_account ?? iss;
  }

  serverId = async (): Promise<string> => (await this.varz()).server_id ?? '';

  reaches(serverId: string): Promise<boolean> {
    return this.connected((connection) =>
      request(connection, `SERVER.${serverId}.VARZ`).then(
        () => true,
        (error: unknown) => (isNoResponders(error) ? false : Promise.reject(error)),
      ),
    );
  }

  listAccounts = (): Promise<string[]> => this.connected((connection) => this.list(connection));

  async getAccount(id: string): Promise<AccountClaims | undefined> {
    if (!/^A[A-Z2-7]{55}$/.test(id)) throw stall('InvalidId', `"${id}" is no account ID. Correct the label.`);
    const jwt = await sharedRead(`${this.share.key}/${id}`, () => this.lookUp(id));
    if (!jwt) return undefined;
    // Whoever writes a NatsCluster chooses the server, and with it the answer.
    const claims = decodeJwt<AccountClaims>(jwt);
    return claims?.sub === id ? claims : { sub: id, nats: {} };
  }

  async putAccount(claims: AccountClaims): Promise<void> {
    const jwt = signJwt('account', claims, this.access.operatorKey);
    await this.write('CLAIMS.UPDATE', jwt);
    // An earlier push that was still on its way may have landed on top of this one.
    if (await poll(async () => (await this.lookUp(claims.sub)) === jwt, { timeoutMs: SPREAD_MS })) return;
    throw retry(
      'NotConverging',
      `${this.access.name} took the JWT of ${claims.sub}, but has another. Look for another writer.`,
    );
  }

  issueUser = async (template: Omit<UserClaims, 'sub'>, key: Key, signer: Key): Promise<Creds> =>
    issueCreds(template, key, signer);

  async proveAccount({ root, sign }: AccountKeys): Promise<void> {
    try {
      await (await this.logIn(visitor(root, sign, PROOF_LIFE_SECONDS))).close();
    } catch (error) {
      // The limit is tested after the signatures are.
      if (!/maximum account active connections/i.test(messageOf(error))) throw error;
    }
  }

  async countClients(id: string): Promise<number> {
    const replies = await this.askAll<{ total?: number }>(`ACCOUNT.${id}.CONNZ`, { limit: 1 });
    return replies.reduce((sum, { total = 0 }) => sum + total, 0);
  }

  async listStreams(id: string): Promise<Stream[]> {
    const replies = await this.askAll<{ stream_detail?: StreamInfo[] }>(`ACCOUNT.${id}.JSZ`, {
      streams: true,
      config: true,
    });
    // Of a replicated stream's copies, the one that is furthest on counts.
    const copies = replies.flatMap(({ stream_detail: streams = [] }) => streams.map(streamOf));
    copies.sort((a, b) => a.lastSequence - b.lastSequence);
    return [...new Map(copies.map((stream) => [stream.name, stream])).values()];
  }

  async withStreams<T>(root: Key, work: (streams: Streams) => Promise<T>): Promise<T> {
    const connection = await this.logIn(visitor(root, root, COPY_LIFE_SECONDS, FENCED_UNTIL + 1));
    try {
      const streams = new JetStreamAdmin(connection, this.access);
      return await closingOnAbort(connection, COPY_LIFE_SECONDS * 1000, () => work(streams));
    } finally {
      await connection.close();
    }
  }

  private async requireTrust(): Promise<void> {
    if (await this.trusts(this.issuer)) return;
    throw wait(
      'OperatorNotTrusted',
      `${this.access.name} does not trust the operator key ${this.issuer}. Put a signing key of the server's operator in its Secret.`,
      CONFIGURATION_POLL_MS,
    );
  }

  private remove(accounts: string[]): Promise<void> {
    const order = { sub: this.issuer, nats: { accounts } };
    return this.write('CLAIMS.DELETE', signJwt('generic', order, this.access.operatorKey));
  }

  private async write(subject: string, jwt: string): Promise<void> {
    // The server would store an untrusted JWT, and lock the account out at its next restart.
    await this.requireTrust();
    await this.connected(async (connection) => {
      const send = (): Promise<Msg> => request(connection, subject, jwt, 2 * REQUEST_TIMEOUT_MS);
      this.dataIn(await closingOnAbort(connection, REQUEST_TIMEOUT_MS, send));
    });
  }

  /** Empty if there is no such account. */
  private lookUp(id: string): Promise<string> {
    return this.connected(async (connection) => {
      const lookup = request(connection, `ACCOUNT.${id}.CLAIMS.LOOKUP`);
      // Before 2.10 a server says nothing about an unknown account, so only its list can tell.
      const prompt = await Promise.race([lookup, delay(LOOKUP_PATIENCE_MS)]);
      return prompt || (await this.list(connection)).includes(id) ? (await lookup).string() : '';
    });
  }

  private async list(connection: NatsConnection): Promise<string[]> {
    return this.dataIn<string[]>(await request(connection, 'CLAIMS.LIST')) ?? [];
  }

  private async varz({ fresh = false } = {}): Promise<Varz> {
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

  private logIn(creds: Creds): Promise<NatsConnection> {
    return callServer(this.share, () => dial(this.access, creds)).catch((error: unknown) =>
      Promise.reject(natsProblem(error, this.access)),
    );
  }

  private async connected<T>(work: (connection: NatsConnection) => Promise<T>): Promise<T> {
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

  private dataIn<Data>(reply: Msg): Data | undefined {
    const { data, error } = reply.json<Reply<Data>>();
    if (error) throw this.refusal(error.description);
    return data;
  }

  /** Each server answers for itself. An account that it has not loaded, or without JetStream, has nothing there. */
  private async askAll<Data>(subject: string, options: object): Promise<Data[]> {
    const { gateway } = await this.varz();
    const replies = await this.connected(async (connection) => {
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
    const failed = replies.find(({ error }) => error && !/not found|not .*enabled/.test(error.description));
    if (failed?.error) throw this.refusal(failed.error.description);
    return replies.flatMap(({ data }) => data ?? []);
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

let visitorKey: Key | undefined;

/** A short-lived user of an account. Its key never leaves this process. */
function visitor(root: Key, signer: Key, lifeSeconds: number, iat?: number): Creds {
  const nats = { ...NO_NATS_LIMITS, issuer_account: signer === root ? undefined : root.publicKey };
  visitorKey ??= createKey('user');
  return issueCreds({ name: 'authloom', iat, exp: nowInSeconds() + lifeSeconds, nats }, visitorKey, signer);
}
