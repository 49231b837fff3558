// A migration of one large stream, with the worker's memory sampled meanwhile.
import { randomBytes } from 'node:crypto';
import { jetstream, jetstreamManager } from '@nats-io/jetstream';
import { connect, credsAuthenticator, type NatsConnection } from '@nats-io/transport-node';
import { readJson, statePath } from '../../sandbox/folder.ts';
import { clusterManifests, type Operator } from '../../sandbox/nats/operator.ts';
import { until } from '../../sandbox/wait.ts';
import { CREDS_KEY, MIGRATION, NATS_CLUSTER } from '../../src/api/nats/kinds.ts';
import type { Migration } from '../../src/api/nats/migration-schema.ts';
import { manifest } from '../../src/api/resource.ts';
import { family } from './suites.ts';
import type { Trial } from './trial.ts';
import { residentMemory } from './usage.ts';

const MESSAGE_BYTES = 100_000;
const AT_ONCE = 10;
const SAMPLE_MS = 50;
const PATIENCE_MS = 1_800_000;

export interface Moved {
  megabytes: number;
  seconds: number;
  /** The worker's resident memory in MB, at the start and at its highest. */
  before: number;
  peak: number;
}

async function as<T>(servers: string, creds: string, work: (connection: NatsConnection) => Promise<T>) {
  const connection = await connect({ servers, authenticator: credsAuthenticator(Buffer.from(creds)) });
  return work(connection).finally(() => connection.close());
}

/** Random bytes, since a snapshot is compressed. */
async function fill(connection: NatsConnection, subject: string, count: number) {
  await (await jetstreamManager(connection)).streams.add({ name: 'LARGE', subjects: [subject] });
  const client = jetstream(connection, { timeout: 60_000 });
  for (let sent = 0; sent < count; sent += AT_ONCE) {
    const length = Math.min(AT_ONCE, count - sent);
    await Promise.all(Array.from({ length }, () => client.publish(subject, randomBytes(MESSAGE_BYTES))));
  }
}

async function moveOne(trial: Trial, megabytes: number): Promise<Moved> {
  const { suite, objects, setting, contender, outside } = trial;
  const { kube, env } = setting.sandbox;
  const { parent, children } = family(suite, objects, `kb${megabytes * 1000}`, 1);
  const [user, at] = [
    { ...children[0]!, spec: { accountName: parent.name } },
    { name: parent.name, namespace: setting.namespace },
  ];
  await trial.time([{ ...parent, spec: { natsClusterRef: { name: 'alpha' } } }], [user]);
  const creds = (await objects.secret(suite.secretOf(user.name)))[CREDS_KEY]!;
  const count = Math.ceil((megabytes * 1e6) / MESSAGE_BYTES);
  await as(env.NATS_URL!, creds, (connection) => fill(connection, 'large', count));
  await trial.rest();

  const resident = () => residentMemory(contender.pids[0]!);
  const [before, began] = [resident(), performance.now()];
  let peak = before;
  const sampling = setInterval(() => (peak = Math.max(peak, resident())), SAMPLE_MS);
  const spec = { accounts: [parent.name], to: { name: 'beta' }, streams: 'Copy', removeSource: true };
  await kube.create(MIGRATION, manifest(MIGRATION, at, { spec }));
  outside.made.push({ kind: MIGRATION, name: at.name });
  const hasEnded = async () => {
    const { phase, failure } = (await kube.get<Migration>(MIGRATION, at))?.status ?? {};
    return phase === 'Succeeded' || failure;
  };
  await contender
    .during(until('the migration', hasEnded, PATIENCE_MS))
    .finally(() => clearInterval(sampling));
  const seconds = (performance.now() - began) / 1000;

  const { failure } = (await kube.get<Migration>(MIGRATION, at))!.status!;
  if (failure) throw new Error(failure.message);
  await as(env.NATS_BETA_URL!, creds, async (connection) => {
    const { streams } = await jetstreamManager(connection);
    const { messages } = (await streams.info('LARGE')).state;
    if (messages !== count) throw new Error(`The target has ${messages} messages of ${count}.`);
    await streams.delete('LARGE');
  });
  return { megabytes, seconds, before, peak };
}

/** A tenth first, as the reference. Both servers are reached without the counting relay. */
export async function moveStreams(trial: Trial, megabytes: number): Promise<[small: Moved, large: Moved]> {
  const { sandbox, namespace } = trial.setting;
  for (const [name, url] of Object.entries({
    alpha: sandbox.env.NATS_URL!,
    beta: sandbox.env.NATS_BETA_URL!,
  })) {
    const operator = readJson<Operator>(statePath(sandbox.dir, 'nats', name, 'operator.json'))!;
    await sandbox.apply(clusterManifests({ name, namespace }, { operator, url }));
    trial.outside.made.push({ kind: NATS_CLUSTER, name });
  }
  return [await moveOne(trial, megabytes / 10), await moveOne(trial, megabytes)];
}
