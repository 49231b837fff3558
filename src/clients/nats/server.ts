import { setTimeout as delay } from 'node:timers/promises';
import type { Msg, NatsConnection } from '@nats-io/transport-node';
import { FENCED_UNTIL, type AccountClaims, type UserClaims } from '../../api/nats/claims.ts';
import { messageOf, retry, stall, wait } from '../../api/problem.ts';
import { NO_NATS_LIMITS } from '../../plan/nats/limits.ts';
import {
  REQUEST_TIMEOUT_MS,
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
const PROOF_LIFE_SECONDS = 600;
// The server cuts a connection when its JWT expires, and a large stream takes hours.
const COPY_LIFE_SECONDS = 86_400;

interface Reply<Data> {
  data?: Data;
  error?: { description: string };
}

interface Varz {
  system_account?: string;
  gateway?: { name?: string };
  trusted_operators_claim?: {
    sub: string;
    nats: { signing_keys?: string[]; strict_signing_key_usage?: boolean };
  }[];
}

// A server changes its operator only by restarting, which ends the connection.
const varzOf = new WeakMap<NatsConnection, Varz>();

export interface ServerAccess extends Endpoint {
  operatorKey: Key;
  systemUser: Creds;
}

/** nats-server in operator mode with a full resolver, managed through its system account. */
export class NatsServer implements Provider {
  readonly issuer: string;

  constructor(
    private readonly pool: NatsPool,
    private readonly access: ServerAccess,
  ) {
    this.issuer = access.operatorKey.publicKey;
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

  serverId = (): Promise<string> => this.connected(async ({ info }) => info?.server_id ?? '');

  reaches(serverId: string): Promise<boolean> {
    return this.connected((connection) =>
      connection.request(`$SYS.REQ.SERVER.${serverId}.VARZ`, '', { timeout: REQUEST_TIMEOUT_MS }).then(
        () => true,
        (error: unknown) => (isNoResponders(error) ? false : Promise.reject(error)),
      ),
    );
  }

  listAccounts = async (): Promise<string[]> => (await this.ask<string[]>('CLAIMS.LIST')) ?? [];

  async getAccount(id: string): Promise<AccountClaims | undefined> {
    if (!/^A[A-Z2-7]{55}$/.test(id)) throw stall('InvalidId', `"${id}" is no account ID. Correct the label.`);
    const lookup = this.request(`ACCOUNT.${id}.CLAIMS.LOOKUP`);
    // Before 2.10 a server says nothing about an unknown account, so only its list can tell.
    const prompt = await Promise.race([lookup, delay(LOOKUP_PATIENCE_MS)]);
    if (!prompt && !(await this.listAccounts()).includes(id)) return undefined;
    const jwt = (await lookup).string();
    if (!jwt) return undefined;
    // Whoever writes a NatsCluster chooses the server, and with it the answer.
    const claims = decodeJwt<AccountClaims>(jwt);
    return claims?.sub === id ? claims : { sub: id, nats: {} };
  }

  async putAccount(claims: AccountClaims): Promise<void> {
    // The server would store an untrusted JWT, and lock the account out at its next restart.
    await this.requireTrust();
    await this.ask('CLAIMS.UPDATE', signJwt('account', claims, this.access.operatorKey));
  }

  issueUser = async (template: Omit<UserClaims, 'sub'>, key: Key, signer: Key): Promise<Creds> =>
    issueCreds(template, key, signer);

  async proveAccount({ root, sign }: AccountKeys): Promise<void> {
    try {
      const connection = await dial(this.access, visitor(root, sign, PROOF_LIFE_SECONDS));
      await connection.close();
    } catch (error) {
      // The limit is tested after the signatures are.
      if (!/maximum account active connections/i.test(messageOf(error)))
        throw natsProblem(error, this.access);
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
    const connection = await dial(
      this.access,
      visitor(root, root, COPY_LIFE_SECONDS, FENCED_UNTIL + 1),
    ).catch((error: unknown) => Promise.reject(natsProblem(error, this.access)));
    try {
      return await work(new JetStreamAdmin(connection, this.access));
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

  private async remove(accounts: string[]): Promise<void> {
    await this.requireTrust();
    await this.ask(
      'CLAIMS.DELETE',
      signJwt('generic', { sub: this.issuer, nats: { accounts } }, this.access.operatorKey),
    );
  }

  private varz({ fresh = false } = {}): Promise<Varz> {
    return this.connected(async (connection) => {
      const known = fresh ? undefined : varzOf.get(connection);
      const varz = known ?? (await this.ask<Varz>(`SERVER.${connection.info?.server_id}.VARZ`)) ?? {};
      varzOf.set(connection, varz);
      return varz;
    });
  }

  private async connected<T>(work: (connection: NatsConnection) => Promise<T>): Promise<T> {
    try {
      return await work(await this.pool.get(this.access, this.access.systemUser));
    } catch (error) {
      if (!isNoResponders(error)) throw natsProblem(error, this.access);
      throw wait(
        'NotSystemUser',
        `${this.access.name} does not answer system requests. Its creds must be those of a system account user, and the server needs a resolver of type full.`,
        CONFIGURATION_POLL_MS,
      );
    }
  }

  private request(subject: string, body = ''): Promise<Msg> {
    return this.connected((connection) =>
      connection.request(`$SYS.REQ.${subject}`, body, { timeout: REQUEST_TIMEOUT_MS }),
    );
  }

  private async ask<Data>(subject: string, body?: string): Promise<Data | undefined> {
    const { data, error } = (await this.request(subject, body)).json<Reply<Data>>();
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
