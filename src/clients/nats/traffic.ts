import { FENCED_UNTIL, NO_NATS_LIMITS } from '../../api/nats/claims.ts';
import type { Capacity, Clients, Consumer, Stream, StreamNode } from '../../api/nats/traffic.ts';
import { retry } from '../../api/problem.ts';
import { closingOnAbort } from './connection.ts';
import { consumerOf, outlastsClient, seeks, type ConsumerInfo } from './consumers.ts';
import { JetStreamApi } from './jetstream.ts';
import { issueCreds, nowInSeconds, type Creds } from './jwt.ts';
import { createKey, type Key } from './keys.ts';
import type { AccountKeys } from './provider.ts';
import { JetStreamAdmin, streamOf, type StreamInfo } from './streams.ts';
import type { Answers, SystemAccount } from './system-account.ts';
import type { Streams, Traffic } from './traffic-types.ts';

const PROOF_LIFE_SECONDS = 600;
// The server cuts a connection when its JWT expires, and a large stream takes hours.
const COPY_LIFE_SECONDS = 86_400;
const CLIENTS_OF_A_NODE = 256;

interface Connz {
  total?: number;
  connections?: { name?: string; ip?: string; authorized_user?: string; issuer_key?: string }[] | null;
}

interface AccountJsz {
  stream_detail?: (StreamInfo & { consumer_detail?: ConsumerInfo[] })[];
}

interface NodeVarz {
  version?: string;
  tags?: string[];
  cluster?: { name?: string };
  jetstream?: {
    config?: { max_storage: number; unique_tag?: string };
    stats?: { storage: number; reserved_storage: number };
  };
}

function streamNodeOf({ version, tags = [], cluster, jetstream = {} }: NodeVarz = {}): StreamNode[] {
  const { config, stats } = jetstream;
  if (!config) return [];
  const freeBytes = config.max_storage - Math.max(stats?.storage ?? 0, stats?.reserved_storage ?? 0);
  return [{ cluster: cluster?.name, tags, uniqueTag: config.unique_tag, freeBytes, seeks: seeks(version) }];
}

export class ServerTraffic implements Traffic {
  constructor(private readonly system: SystemAccount) {}

  async proveAccount({ root, sign }: AccountKeys): Promise<void> {
    if (await this.admits(visitor(root, sign, PROOF_LIFE_SECONDS))) return;
    const message = `${this.system.access.name} refused the login. Check the creds and the server's operator.`;
    throw retry('NatsRefused', message);
  }

  admits = (creds: Creds): Promise<boolean> => this.system.admits(creds);

  async admitsRootSigned(): Promise<boolean> {
    const { trusted_operators_claim: operators = [] } = await this.system.varz();
    return !operators.some(({ nats }) => nats.strict_signing_key_usage);
  }

  async clients(id: string): Promise<Clients> {
    const answers = await this.askAbout<Connz>(id, 'CONNZ', { limit: CLIENTS_OF_A_NODE, auth: true });
    const listed = answers.flatMap(({ data }) => data?.connections ?? []);
    const some = listed
      .filter(({ authorized_user: user }) => !visitorKey || user !== visitorKey.publicKey)
      .map(({ name, ip = '', authorized_user: user, issuer_key: signer }) => ({
        name,
        address: ip,
        user,
        signer,
      }));
    const total = answers.reduce((sum, { data }) => sum + (data?.total ?? 0), 0);
    return { count: total - (listed.length - some.length), some };
  }

  async capacity(): Promise<Capacity> {
    const { answers, silent } = await this.system.askEvery<NodeVarz>('SERVER.PING.VARZ');
    return {
      system: this.system.access.name,
      nodes: answers.flatMap(({ data }) => streamNodeOf(data)),
      silent,
    };
  }

  async listStreams(id: string): Promise<Stream[]> {
    // Of a replicated stream's copies, the one that is furthest on counts.
    const copies = await this.streamsOnNodes(id);
    copies.sort((a, b) => a.lastSequence - b.lastSequence);
    return [...new Map(copies.map((stream) => [stream.name, stream])).values()];
  }

  async replicasOf(id: string, stream: string): Promise<number[]> {
    const copies = (await this.streamsOnNodes(id)).filter(({ name }) => name === stream);
    return copies.map(({ lastSequence }) => lastSequence);
  }

  async listConsumers(id: string): Promise<Consumer[]> {
    const options = { streams: true, consumer: true, config: true };
    const found = new Map<string, ConsumerInfo>();
    for (const { node, data } of await this.askAbout<AccountJsz>(id, 'JSZ', options)) {
      for (const info of data?.stream_detail?.flatMap((stream) => stream.consumer_detail ?? []) ?? []) {
        const path = `${info.stream_name}.${info.name}`;
        // Only its leader counts the messages that it has yet to deliver.
        if (!found.has(path) || info.cluster?.leader === node) found.set(path, info);
      }
    }
    return [...found.values()].filter(outlastsClient).map(consumerOf);
  }

  async withStreams<T>({ root, sign }: AccountKeys, work: (streams: Streams) => Promise<T>): Promise<T> {
    // The root key works whatever keys the JWT lists, and a fence of release 0.1.0 lists none.
    const signer = (await this.admitsRootSigned()) ? root : sign;
    const connection = await this.system.logIn(visitor(root, signer, COPY_LIFE_SECONDS, FENCED_UNTIL + 1));
    try {
      const streams = new JetStreamAdmin(new JetStreamApi(connection, this.system.access));
      return await closingOnAbort(connection, COPY_LIFE_SECONDS * 1000, () => work(streams));
    } finally {
      await connection.close();
    }
  }

  private async streamsOnNodes(id: string): Promise<Stream[]> {
    const answers = await this.askAbout<AccountJsz>(id, 'JSZ', { streams: true, config: true });
    return answers.flatMap(({ data }) => data?.stream_detail?.map(streamOf) ?? []);
  }

  /** An account that a node has not loaded, or that has no JetStream, has nothing there. */
  private async askAbout<Data>(id: string, what: string, options: object): Promise<Answers<Data>['answers']> {
    return (await this.system.askEvery<Data>(`ACCOUNT.${id}.${what}`, options, /not found|not .*enabled/))
      .answers;
  }
}

let visitorKey: Key | undefined;

/** A short-lived user of an account. Its key never leaves this process. */
function visitor(root: Key, signer: Key, lifeSeconds: number, iat?: number): Creds {
  // A user with no permissions of its own gets the account's default ones.
  const [pub, sub] = [{ allow: ['>'] }, { allow: ['>'] }];
  const nats = { ...NO_NATS_LIMITS, pub, sub, issuer_account: signer === root ? undefined : root.publicKey };
  visitorKey ??= createKey('user');
  return issueCreds({ name: 'authloom', iat, exp: nowInSeconds() + lifeSeconds, nats }, visitorKey, signer);
}
