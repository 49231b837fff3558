import { expect } from '@jest/globals';
import { jetstream, jetstreamManager } from '@nats-io/jetstream';
import type { NatsConnection } from '@nats-io/transport-node';
import { clusterManifests } from '../../../sandbox/nats/operator.ts';
import { SECRET } from '../../../src/api/builtin.ts';
import { kindsOf } from '../../../src/api/module.ts';
import { fingerprintOf } from '../../../src/api/fingerprint.ts';
import type { Kind } from '../../../src/api/kind.ts';
import { ACCOUNT, ACCOUNT_ID, MIGRATION, NATS_CLUSTER, USER } from '../../../src/api/nats/kinds.ts';
import { natsModule } from '../../../src/api/nats/module.ts';
import { recordOf } from '../../../src/api/record.ts';
import type { Name, Resource } from '../../../src/api/resource.ts';
import { formatCreds, issueCreds } from '../../../src/clients/nats/jwt.ts';
import { createKey, parseKey } from '../../../src/clients/nats/keys.ts';
import type { Cluster } from '../../support/cluster.ts';
import { eventually } from '../../support/eventually.ts';
import { Server, ServerCluster, stopServers } from '../../support/nats-servers.ts';
import { cluster, sandbox } from '../../support/sandbox.ts';
import { Team } from '../../support/teams.ts';

export { cluster, Server, ServerCluster };
export const KINDS = kindsOf(natsModule);

const namespaces: string[] = [];

/** For afterAll, once the worker has stopped. The namespaces stay: deleting one takes the API server 200 calls. */
export async function cleanUp() {
  await stopServers();
  const ours = new Set(namespaces.splice(0));
  for (const kind of [...KINDS, SECRET]) {
    const objects = (await sandbox.kube.list(kind)).filter(({ metadata }) => ours.has(metadata.namespace!));
    for (const { metadata } of objects) {
      if (metadata.finalizers) await sandbox.kube.patch(kind, metadata, { metadata: { finalizers: null } });
      if (kind !== SECRET) await sandbox.kube.delete(kind, metadata);
    }
  }
}

/** One test's namespace. */
export class Space {
  private constructor(
    readonly namespace: string,
    private readonly writer: Cluster = cluster,
  ) {}

  static async create() {
    const namespace = await cluster.namespace('nats');
    namespaces.push(namespace);
    return new Space(namespace);
  }

  /** Its objects are written with the rights of a team, which has none elsewhere. */
  static async ofTeam() {
    const team = await Team.create('nats');
    namespaces.push(team.home);
    return new Space(team.home, team);
  }

  at(name: string): Name {
    return { name, namespace: this.namespace };
  }

  apply(kind: Resource, name: string, spec: object, metadata: object = {}) {
    return this.writer.apply(kind, { ...this.at(name), ...metadata }, { spec });
  }

  get(kind: Resource, name: string) {
    return cluster.get(kind, this.at(name));
  }

  patch(kind: Resource, name: string, patch: object) {
    return this.writer.kube.patch(kind, this.at(name), patch);
  }

  /** Until a pass has seen the labels, since one that is just ending may write its own once more. */
  relabel(kind: Kind, name: string, labels: Record<string, string>) {
    return eventually(async () => {
      const object = await this.patch(kind, name, { metadata: { labels } });
      expect(recordOf(object)?.self).toBe(fingerprintOf(kind, object));
    });
  }

  delete(kind: Resource, name: string) {
    return this.writer.kube.delete(kind, this.at(name));
  }

  annotate(kind: Resource, name: string, annotations: Record<string, string | null>) {
    return this.writer.annotate(kind, this.at(name), annotations);
  }

  /** Lets exactly these other namespaces use the object. */
  allow(kind: Resource, name: string, ...others: Space[]) {
    const list = others.map(({ namespace }) => namespace).join();
    return this.annotate(kind, name, { 'authloom.io/allowed-namespaces': list });
  }

  /** A Ready NatsCluster, open to every namespace unless the options say otherwise. */
  async system(name: string, { operator, url }: Server | ServerCluster, options: object = {}) {
    await sandbox.apply(clusterManifests(this.at(name), { operator, url, allowed: '*', ...options }));
    const { metadata } = await cluster.ready(NATS_CLUSTER, this.at(name));
    return { ref: this.at(name), uid: metadata.uid as string };
  }

  /** A Ready Account's ID. */
  async account(name: string, spec: object, metadata: object = {}): Promise<string> {
    await this.apply(ACCOUNT, name, spec, metadata);
    return (await cluster.ready(ACCOUNT, this.at(name))).metadata.labels[ACCOUNT_ID];
  }

  /** A Ready User's creds. */
  async user(name: string, spec: object) {
    await this.apply(USER, name, spec);
    await cluster.ready(USER, this.at(name));
    return this.creds(name);
  }

  async creds(user: string) {
    return (await cluster.secret(this.at(`${user}-nats-user-creds`)))!['user.creds']!;
  }

  async secrets(): Promise<any[]> {
    return sandbox.kube.list(SECRET, { namespace: this.namespace });
  }

  /** An Account's seeds as a backup holds them. */
  async seeds(): Promise<any[]> {
    return (await this.secrets()).filter(({ metadata }) => /-ac-(root|sign)-/.test(metadata.name));
  }

  async restore(secrets: any[]) {
    for (const { metadata, data } of secrets) {
      const { name, labels, annotations, finalizers } = metadata;
      await this.writer.apply(SECRET, { ...this.at(name), labels, annotations, finalizers }, { data });
    }
  }

  /** Waits for the state and reason of the last pass, and gives the message of Ready. */
  async says(kind: Resource, name: string, state: any, reason?: string): Promise<string> {
    const { status } = await cluster.reaches(kind, this.at(name), state, reason);
    return status.conditions.find(({ type }: any) => type === 'Ready').message;
  }

  /** Waits for exactly these conditions, each written `Type=Status/Reason`. */
  conditions(kind: Resource, name: string, wanted: string[]): Promise<any> {
    return eventually(async () => {
      const object = await this.get(kind, name);
      expect(object.status.conditions?.map((one: any) => `${one.type}=${one.status}/${one.reason}`)).toEqual(
        wanted,
      );
      return object;
    });
  }

  /** Creates a migration and waits until it has come to rest in this phase. */
  async migrate(name: string, spec: object, phase = 'Succeeded', reason?: string) {
    await this.apply(MIGRATION, name, { retrySeconds: 1, ...spec });
    return this.rests(name, phase, reason);
  }

  async rests(name: string, phase: string, reason?: string) {
    const state = phase === 'Succeeded' || phase === 'Planned' ? 'Ready' : 'Stalled';
    const { status } = await cluster.reaches(MIGRATION, this.at(name), state, reason);
    expect(status.phase).toBe(phase);
    return status;
  }
}

/** Creds that a team makes for itself with its account's root key. */
export async function rootSigned(space: Space, iat?: number) {
  const secret = (await space.seeds()).find(({ metadata }) => metadata.name.includes('-ac-root-'));
  const nats = { subs: -1, data: -1, payload: -1 };
  return formatCreds(
    issueCreds({ iat, nats }, createKey('user'), parseKey(atob(secret.data.default), 'account')!),
  );
}

export async function delivered(from: NatsConnection, to: NatsConnection, subject: string, as = subject) {
  const messages = to.subscribe(as, { max: 1, timeout: 20_000 });
  await to.flush();
  from.publish(subject, 'hello');
  for await (const message of messages) return message.string() === 'hello';
  return false;
}

/** Stream ORDERS with messages "1" to "count", of which the durable consumer has acknowledged three. */
export function fillStream(server: Server, creds: string, count: number, padding = () => '') {
  return server.as(creds, async (connection) => {
    const manager = await jetstreamManager(connection);
    await manager.streams.add({ name: 'ORDERS', subjects: ['orders.>'] });
    // `unread` acknowledges nothing, and by default the server stops at 1,000 such messages.
    await manager.consumers.add('ORDERS', {
      durable_name: 'reader',
      ack_policy: 'explicit',
      max_ack_pending: -1,
    });
    const client = jetstream(connection);
    for (let number = 1; number <= count; number++)
      await client.publish('orders.new', `${number} ${padding()}`);
    const reader = await client.consumers.get('ORDERS', 'reader');
    for (let read = 0; read < 3; read++) await (await reader.next())!.ackAck();
  });
}

/** The numbers of the messages that the durable consumer has yet to read. */
export function unread(server: Server, creds: string) {
  return server.as(creds, async (connection) => {
    const reader = await jetstream(connection).consumers.get('ORDERS', 'reader');
    const { num_pending: count } = await reader.info();
    const numbers = [];
    for await (const message of await reader.fetch({ max_messages: count }))
      numbers.push(parseInt(message.string()));
    return numbers;
  });
}

export const range = (from: number, to: number) =>
  Array.from({ length: to - from + 1 }, (_, at) => from + at);
