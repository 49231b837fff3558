// Real nats-servers on loopback. They need no sandbox.
import { spawn, type ChildProcess } from 'node:child_process';
import { once } from 'node:events';
import { mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { expect } from '@jest/globals';
import type { NatsConnection } from '@nats-io/transport-node';
import getPort from 'get-port';
import { Gate } from '../../sandbox/nats/gate.ts';
import {
  createOperator,
  serverConfig,
  type Operator,
  type ServerOptions,
} from '../../sandbox/nats/operator.ts';
import { findNatsServer } from '../../sandbox/nats/program.ts';
import { isReady } from '../../sandbox/readiness.ts';
import type { NodeRecord } from '../../src/api/nats/nodes.ts';
import { NatsPool, dial, type Endpoint } from '../../src/clients/nats/connection.ts';
import { decodeJwt, parseCreds, signJwt } from '../../src/clients/nats/jwt.ts';
import { parseKey } from '../../src/clients/nats/keys.ts';
import { NatsServer } from '../../src/clients/nats/server.ts';
import { eventually } from './eventually.ts';

const cleanups: (() => unknown)[] = [];

/** For afterAll. */
export async function stopServers() {
  for (const cleanup of cleanups.splice(0).reverse()) await cleanup();
}

export interface Settings extends Omit<ServerOptions, 'port' | 'dir'> {
  /** More text for the server's configuration file. */
  config?: string;
  /** Replaces parts of the endpoint that the test's own clients dial. */
  endpoint?: Partial<Endpoint>;
}

/** The worker's client, as after a restart: it shares nothing with another. */
function providerOf(operator: Operator, endpoint: Endpoint, nodes?: NodeRecord) {
  const pool = new NatsPool();
  cleanups.push(() => pool.open.clear());
  return new NatsServer(pool, {
    ...endpoint,
    nodes,
    operatorKey: parseKey(operator.signingSeeds[0], 'operator')!,
    systemUser: parseCreds(operator.systemCreds)!,
  });
}

/** A real nats-server of this test's own, which it may stop. */
export class Server {
  url = '';
  /** The configuration that makes it a node of a cluster. */
  membership = '';
  private child?: ChildProcess;
  private readonly dir = mkdtempSync(join(tmpdir(), 'authloom-nats-'));

  constructor(
    readonly operator = createOperator('test'),
    /** Read at each start. */
    public settings: Settings = {},
  ) {
    cleanups.push(() => this.stop().then(() => rmSync(this.dir, { recursive: true, force: true })));
  }

  async start() {
    this.url ||= `nats://127.0.0.1:${await getPort()}`;
    const port = Number(new URL(this.url).port);
    const config = join(this.dir, 'server.conf');
    const own = serverConfig(this.operator, { ...this.settings, port, dir: this.dir });
    writeFileSync(config, own + this.membership + (this.settings.config ?? ''));
    const args = ['--config', config, '--log', join(this.dir, 'log')];
    const child = (this.child = spawn(await findNatsServer(), args, { stdio: ['ignore', 'ignore', 'pipe'] }));
    let complaint = '';
    child.stderr.on('data', (chunk) => (complaint += chunk));
    await eventually(async () => expect(!this.isRunning || (await isReady({ port }))).toBe(true));
    if (!this.isRunning) throw new Error(`nats-server ended: ${complaint || this.log}`);
    return this;
  }

  get isRunning() {
    return this.child?.exitCode === null && this.child.signalCode === null;
  }

  get log() {
    return readFileSync(join(this.dir, 'log'), { encoding: 'utf8', flag: 'a+' });
  }

  /** A crash, unless the signal is SIGINT. */
  async stop(signal: NodeJS.Signals = 'SIGKILL') {
    if (!this.isRunning) return;
    this.signal(signal);
    await once(this.child!, 'exit');
  }

  /** SIGHUP reloads, SIGSTOP freezes and SIGCONT thaws. */
  signal(signal: NodeJS.Signals) {
    this.child!.kill(signal);
  }

  /** Stops it and empties its volume. */
  async wipe() {
    await this.stop();
    rmSync(this.dir, { recursive: true });
    mkdirSync(this.dir);
  }

  get endpoint(): Endpoint {
    return { name: 'the server', url: this.url, ...this.settings.endpoint };
  }

  provider() {
    return providerOf(this.operator, this.endpoint);
  }

  async gate() {
    const gate = await new Gate(this.url).open();
    cleanups.push(() => gate.close());
    return gate;
  }

  async connect(creds: string, attempts = 3): Promise<NatsConnection> {
    // Under Jest the client library's own signing takes longer than a server waits for a login.
    const connection = await dial(this.endpoint, parseCreds(creds)!).catch((error) => {
      // On a busy machine a login can outlast the client's limit, which says nothing about the creds.
      if (error.name !== 'TimeoutError' || attempts === 1) throw error;
      return this.connect(creds, attempts - 1);
    });
    cleanups.push(() => connection.close());
    return connection;
  }

  async as<T>(creds: string, work: (connection: NatsConnection) => Promise<T>) {
    const connection = await this.connect(creds);
    return work(connection).finally(() => connection.close());
  }

  admits(creds: string) {
    return this.as(creds, async () => true).catch((error) => {
      if (!/authoriz|authentication/i.test(String(error))) throw error;
      return false;
    });
  }

  /** Waits until the creds are refused. */
  refuses(creds: string) {
    return eventually(async () => expect(await this.admits(creds)).toBe(false));
  }

  /** Whether a message on the subject reaches the reader. The server handles each connection's input in order. */
  carries(sender: string, reader: string, subject: string) {
    return this.as(reader, async (to) => {
      const messages = to.subscribe(subject);
      await to.flush();
      await this.as(sender, (from) => (from.publish(subject), from.flush()));
      await to.flush();
      return messages.getReceived() > 0;
    });
  }

  /** The parsed replies of that many servers, or of fewer if the others stay silent. */
  askEvery(subject: string, count: number, body = '') {
    return this.as(this.operator.systemCreds, async (system) => {
      const options = { strategy: 'count', maxMessages: count, maxWait: 1000 } as const;
      const replies: any[] = [];
      for await (const reply of await system.requestMany(`$SYS.REQ.${subject}`, body, options))
        replies.push(reply.json());
      return replies;
    });
  }

  /** The first reply to a request under `$SYS.REQ.`. */
  ask(subject: string, body = '') {
    return this.as(this.operator.systemCreds, (system) =>
      system.request(`$SYS.REQ.${subject}`, body, { timeout: 20_000 }),
    );
  }

  async accounts(): Promise<string[]> {
    return (await this.ask('CLAIMS.LIST'))
      .json<any>()
      .data.filter((id: string) => id !== this.operator.systemAccount);
  }

  async jwt(id: string) {
    return (await this.ask(`ACCOUNT.${id}.CLAIMS.LOOKUP`)).string();
  }

  async claims(id: string): Promise<any> {
    return decodeJwt(await this.jwt(id));
  }

  get signer() {
    return parseKey(this.operator.signingSeeds[0], 'operator')!;
  }

  /** Behind Authloom's back, as nsc would. */
  async push(claims: any) {
    expect(
      (await this.ask('CLAIMS.UPDATE', signJwt('account', claims, this.signer))).json<any>().error,
    ).toBeUndefined();
  }

  async delete(id: string) {
    const request = signJwt('generic', { sub: this.signer.publicKey, nats: { accounts: [id] } }, this.signer);
    expect((await this.ask('CLAIMS.DELETE', request)).json<any>().error).toBeUndefined();
  }
}

/** Servers under one operator, routed to each other and named n1, n2 and so on. They run JetStream together. */
export class ServerCluster {
  readonly nodes: Server[];

  constructor(
    readonly operator = createOperator('test'),
    settings: Settings | ((index: number) => Settings) = {},
    private readonly shape: { size?: number; name?: string; prefix?: string } = {},
  ) {
    this.nodes = Array.from(
      { length: shape.size ?? 3 },
      (_, index) => new Server(operator, typeof settings === 'function' ? settings(index) : settings),
    );
  }

  get url() {
    return this.nodes.map(({ url }) => url).join();
  }

  async start() {
    const { name = 'main', prefix = 'n' } = this.shape;
    const ports = await Promise.all(this.nodes.map(() => getPort()));
    const routes = ports.map((port) => `nats://127.0.0.1:${port}`);
    for (const [index, node] of this.nodes.entries()) {
      const cluster = JSON.stringify({ name, listen: `127.0.0.1:${ports[index]}`, routes }, null, 2);
      node.membership = `server_name: ${prefix}${index + 1}\ncluster: ${cluster}\n`;
    }
    await Promise.all(this.nodes.map((node) => node.start()));
    return this.formed();
  }

  /** Waits until the running nodes all hear each other and, if they are a majority, have one JetStream leader. */
  async formed() {
    const running = this.nodes.filter((node) => node.isRunning);
    const filter = JSON.stringify({ cluster: this.shape.name ?? 'main' });
    const canLead = 2 * running.length > this.nodes.length;
    await eventually(async () => {
      for (const node of running) {
        const replies = await node.askEvery('SERVER.PING.JSZ', running.length, filter);
        expect(replies).toHaveLength(running.length);
        if (!canLead || node.settings.jetstream === false) continue;
        const leader = replies.find(({ server, data }) => data.meta_cluster?.leader === server.name);
        expect(leader).toBeDefined();
        for (const { data } of replies) expect(data.meta_cluster.leader).toBe(leader.server.name);
      }
    });
    return this;
  }

  provider(nodes?: NodeRecord) {
    return providerOf(this.operator, { name: 'the cluster', url: this.url }, nodes);
  }
}

/** Revocations of users that never were, each a second later than the one before. */
export function fillers(from: number, to: number, firstTime = 1_700_000_000): Record<string, number> {
  const keyOf = (at: number) =>
    `U${`${at}`.replace(/\d/g, (digit) => 'BCDEFGHIJK'[Number(digit)]!).padStart(55, 'A')}`;
  return Object.fromEntries(
    Array.from({ length: to - from }, (_, at) => [keyOf(from + at), firstTime + from + at]),
  );
}
