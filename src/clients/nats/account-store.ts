import { setTimeout as delay } from 'node:timers/promises';
import type { NatsConnection } from '@nats-io/transport-node';
import { FENCED_UNTIL, type AccountClaims, type Revocations } from '../../api/nats/claims.ts';
import type { Copies } from '../../api/nats/nodes.ts';
import { retry } from '../../api/problem.ts';
import { REQUEST_TIMEOUT_MS, closingOnAbort } from './connection.ts';
import { decodeJwt } from './jwt.ts';
import { Peers, senderOf } from './peers.ts';
import { request, type SystemAccount } from './system-account.ts';

const LOOKUP_PATIENCE_MS = 150;
// A server decodes none that is larger, whatever its max_payload.
const LARGEST_JWT = 1024 * 1024;

export interface Lookup extends Pick<Copies, 'silent' | 'room'> {
  /** The different answers. Empty text stands for a node that lacks the account. */
  jwts: string[];
}

/** A fence or a lockout in an older copy has been lifted. */
function withRevocationsOf(newest: AccountClaims, older: AccountClaims[]): AccountClaims {
  const revocations: Revocations = { ...newest.nats.revocations };
  const more = older
    .flatMap(({ nats }) => Object.entries(nats.revocations ?? {}))
    .filter(([key, time]) => (key !== '*' || time < FENCED_UNTIL) && time > (revocations[key] ?? -Infinity));
  for (const [key, time] of more) revocations[key] = Math.max(revocations[key] ?? time, time);
  return more.length > 0 ? { ...newest, nats: { ...newest.nats, revocations } } : newest;
}

export function copiesIn({ jwts, ...lookup }: Lookup, id: string, system: string): Copies {
  const all = jwts
    .filter(Boolean)
    .sort()
    .map((jwt): AccountClaims => {
      // Whoever writes a NatsCluster chooses the server, and with it the answer.
      const claims = decodeJwt<AccountClaims>(jwt);
      return claims?.sub === id ? claims : { sub: id, nats: {} };
    })
    .sort((a, b) => (b.iat ?? 0) - (a.iat ?? 0));
  const [newest, ...older] = all;
  return {
    ...lookup,
    system,
    all,
    merged: newest && withRevocationsOf(newest, older),
    differ: jwts.length > 1,
  };
}

export const roomOn = ({ info }: NatsConnection): number =>
  Math.min(info?.max_payload ?? Infinity, LARGEST_JWT);

/** The JWTs in a system's resolvers. Each node has a store of its own, and takes what is sent while it is up. */
export class AccountStore {
  constructor(private readonly system: SystemAccount) {}

  list = (): Promise<string[]> =>
    this.system.connected(async (connection) => [...new Set((await this.lists(connection)).flat())]);

  lookUp(id: string): Promise<Lookup> {
    const subject = `ACCOUNT.${id}.CLAIMS.LOOKUP`;
    return this.system.connected(async (connection) => {
      const [peers, room] = [Peers.of(connection), roomOn(connection)];
      if (!peers) {
        const lookup = request(connection, subject);
        // Before 2.10 a server says nothing about an unknown account, so only its list can tell.
        const prompt = await Promise.race([lookup, delay(LOOKUP_PATIENCE_MS)]);
        const isKnown = prompt ?? (await this.lists(connection)).flat().includes(id);
        return { jwts: [isKnown ? (await lookup).string() : ''], silent: [], room };
      }
      const { replies, nodes } = await peers.askResolvers(subject);
      const jwts = new Set(replies.map((reply) => reply.string()));
      const { silent } = await this.system.rosterWith(peers, nodes);
      if (replies.length === 0 && (await this.lists(connection)).flat().includes(id))
        throw retry('NatsRefused', `${this.system.access.name} lists ${id}, but gives no JWT. See its log.`);
      if (replies.length < nodes.length && replies.length < (await this.countStores(peers))) jwts.add('');
      return { jwts: [...jwts], silent, room };
    });
  }

  /** Throws if a node that answers refuses. */
  write(subject: string, jwt: string): Promise<void> {
    return this.system.connected(async (connection) => {
      const send = (): Promise<unknown> => this.ask(connection, subject, jwt, 2 * REQUEST_TIMEOUT_MS);
      await closingOnAbort(connection, REQUEST_TIMEOUT_MS, send);
    });
  }

  /** A node with a cache for a resolver answers no lookup. All others have the system account. */
  private async countStores(peers: Peers): Promise<number> {
    const { iss, nats } = this.system.access.systemUser.claims;
    return (await peers.askResolvers(`ACCOUNT.${nats.issuer_account ?? iss}.CLAIMS.LOOKUP`)).replies.length;
  }

  private async lists(connection: NatsConnection): Promise<string[][]> {
    return (await this.ask<string[]>(connection, 'CLAIMS.LIST')).map((ids) => ids ?? []);
  }

  private async ask<Data>(
    connection: NatsConnection,
    subject: string,
    body = '',
    timeoutMs?: number,
  ): Promise<(Data | undefined)[]> {
    const peers = Peers.of(connection);
    if (!peers) return [this.system.dataIn<Data>(await request(connection, subject, body, timeoutMs))];
    const { replies: all, nodes } = await peers.askResolvers(subject, body);
    // A leaf node's reply comes in time only by chance.
    const replies = all.filter((reply) => nodes.some(({ name }) => name === senderOf(reply)));
    if (replies.length === 0) throw this.system.notSystemUser();
    return this.system.dataInEach<Data>(replies).map(({ data }) => data);
  }
}
