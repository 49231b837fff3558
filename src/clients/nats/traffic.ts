import { FENCED_UNTIL, NO_NATS_LIMITS } from '../../api/nats/claims.ts';
import { messageOf } from '../../api/problem.ts';
import { closingOnAbort } from './connection.ts';
import { issueCreds, nowInSeconds, type Creds } from './jwt.ts';
import { createKey, type Key } from './keys.ts';
import type { AccountKeys } from './provider.ts';
import { JetStreamAdmin, streamOf, type StreamInfo } from './streams.ts';
import type { SystemAccount } from './system-account.ts';
import type { Stream, Streams, Traffic } from './traffic-types.ts';

const PROOF_LIFE_SECONDS = 600;
// The server cuts a connection when its JWT expires, and a large stream takes hours.
const COPY_LIFE_SECONDS = 86_400;

export class ServerTraffic implements Traffic {
  constructor(private readonly system: SystemAccount) {}

  async proveAccount({ root, sign }: AccountKeys): Promise<void> {
    try {
      await (await this.system.logIn(visitor(root, sign, PROOF_LIFE_SECONDS))).close();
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
    const connection = await this.system.logIn(visitor(root, root, COPY_LIFE_SECONDS, FENCED_UNTIL + 1));
    try {
      const streams = new JetStreamAdmin(connection, this.system.access);
      return await closingOnAbort(connection, COPY_LIFE_SECONDS * 1000, () => work(streams));
    } finally {
      await connection.close();
    }
  }

  /** An account that a node has not loaded, or that has no JetStream, has nothing there. */
  private async askAll<Data>(subject: string, options: object): Promise<Data[]> {
    const { answers } = await this.system.askEvery<Data>(subject, options, /not found|not .*enabled/);
    return answers.flatMap(({ data }) => data ?? []);
  }
}

let visitorKey: Key | undefined;

/** A short-lived user of an account. Its key never leaves this process. */
function visitor(root: Key, signer: Key, lifeSeconds: number, iat?: number): Creds {
  const nats = { ...NO_NATS_LIMITS, issuer_account: signer === root ? undefined : root.publicKey };
  visitorKey ??= createKey('user');
  return issueCreds({ name: 'authloom', iat, exp: nowInSeconds() + lifeSeconds, nats }, visitorKey, signer);
}
