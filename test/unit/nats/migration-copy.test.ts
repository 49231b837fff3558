// The migration's checks and its copy, between real servers.
import { afterAll, expect, test } from '@jest/globals';
import { jetstream, jetstreamManager } from '@nats-io/jetstream';
import { checkMigration } from '../../../activities/nats/migration/checks.ts';
import { copy, hold, mirror, prove, verify } from '../../../activities/nats/migration/forward.ts';
import { createOperator } from '../../../sandbox/nats/operator.ts';
import { NO_NATS_LIMITS } from '../../../src/api/nats/claims.ts';
import { formatCreds, issueCreds } from '../../../src/clients/nats/jwt.ts';
import { createKey } from '../../../src/clients/nats/keys.ts';
import { fenced } from '../../../src/plan/nats/account.ts';
import { limitsOf } from '../../../src/plan/nats/limits.ts';
import { eventually } from '../../support/eventually.ts';
import { Server, ServerCluster, stopServers } from '../../support/nats-servers.ts';
import { testSlow } from '../../support/slow.ts';
import { id, sign, world } from './world.ts';

afterAll(stopServers);

const claims = { sub: id, nats: { limits: limitsOf({}), signing_keys: [sign.publicKey] } };
const user = { nats: { ...NO_NATS_LIMITS, issuer_account: id } };
const creds = formatCreds(issueCreds(user, createKey('user'), sign));
const range = (from: number, to: number) => Array.from({ length: to - from + 1 }, (_, at) => from + at);

type System = Server | ServerCluster;

/** A client of the account. Each message holds its sequence. */
async function clientOf(system: System) {
  const connection = await (system instanceof Server ? system : system.nodes[0]!).connect(creds);
  const [client, manager]: any[] = [jetstream(connection), await jetstreamManager(connection)];
  return {
    manager,
    async fill(settings: object, count: number, subjectOf = (_: number) => 'S.x') {
      await manager.streams.add({ name: 'S', subjects: ['S.*'], ...settings });
      for (const number of range(1, count)) await client.publish(subjectOf(number), `${number}`);
    },
    publish: (text: string) => client.publish('S.x', text),
    declare: (name: string, settings: object = {}, stream = 'S') =>
      manager.consumers.add(stream, { durable_name: name, ack_policy: 'explicit', ...settings }),
    /** Takes one message for each letter, and acknowledges those with an `a`. */
    async read(name: string, letters: string, stream = 'S') {
      const reader = await client.consumers.get(stream, name);
      for (const letter of letters) {
        const message = await reader.next();
        if (letter === 'a') await message.ackAck();
      }
    },
    async unread(name: string) {
      const reader = await client.consumers.get('S', name);
      const { num_pending: count, config } = await reader.info();
      const numbers = [];
      while (numbers.length < count) {
        const batch = await reader.fetch({
          max_messages: Math.min(count - numbers.length, config.max_batch ?? count),
        });
        for await (const message of batch) numbers.push(Number(message.string()));
      }
      return numbers;
    },
  };
}

async function moving(source: System, target: System) {
  await Promise.all([source.start(), target.start()]);
  const { servers, services, account, migration: begin } = world();
  Object.assign(servers, { alpha: source.provider(), beta: target.provider() });
  account.status.observedGeneration = 1;
  await servers.alpha.putAccount(claims);
  const { move, migration, context } = begin({ fence: true });
  Object.assign(migration.spec, { accounts: ['shop'], streams: 'Copy', dryRun: true });
  const putOnBoth = (jwt: object) =>
    Promise.all([servers.alpha, servers.beta].map((one) => one.putAccount(jwt)));
  return {
    migration,
    before: await clientOf(source),
    check: () => checkMigration(services, migration),
    async prove(limits: object) {
      await servers.alpha.putAccount({
        ...claims,
        nats: { ...claims.nats, limits: { ...claims.nats.limits, ...limits } },
      });
      Object.assign(move, (await checkMigration(services, migration)).accounts[0], await hold(context, move));
      await mirror(context, move);
      await prove(context, move);
    },
    async fence() {
      await hold(context, move);
      await putOnBoth(fenced(claims));
      move.state = 'Fenced';
    },
    copy: async () => Object.assign(move, await copy(context, move), { state: 'Copied' }),
    verify: () => verify(context, move),
    asWorker: (work: (streams: any) => unknown) =>
      servers.beta.traffic.withStreams({ root: { publicKey: id }, sign }, work),
    open: () => putOnBoth(claims).then(() => clientOf(target)),
  };
}

const strict = () => new Server(createOperator('strict', { strict: true }));
const single = () => new Server();
const cluster = () => new ServerCluster();

test.concurrent(
  'carries consumers in memory at their position and with their settings, between strict operators',
  async () => {
    const { before, check, fence, copy, verify, asWorker, open } = await moving(strict(), strict());
    await before.fill({}, 12, (number) => (number % 2 ? 'S.odd' : 'S.even'));
    const consumers: [string, object, string, number[]][] = [
      ['plain', {}, 'aaa', range(4, 12)],
      ['untouched', {}, '', range(1, 12)],
      ['working', {}, 'aa--', range(3, 12)],
      ['filtered', { filter_subject: 'S.even', max_batch: 2 }, 'aaa', [8, 10, 12]],
      ['unacknowledged', { ack_policy: 'none' }, '-----', range(6, 12)],
      ['late', { deliver_policy: 'by_start_sequence', opt_start_seq: 7 }, 'aa', range(9, 12)],
      ['last', { deliver_policy: 'last' }, 'a', []],
      ['new', { deliver_policy: 'new' }, '', []],
    ];
    for (const [name, settings, letters] of consumers) {
      await before.declare(name, { ...settings, mem_storage: true });
      await before.read(name, letters);
    }
    await before.declare('disk');
    await before.read('disk', 'a-a');
    const [planned] = (await check()).accounts;
    expect(planned).toMatchObject({ clients: 1, connections: [{ address: '127.0.0.1' }] });
    expect(planned!.streams![0]!.bytes).toBe((await before.manager.streams.info('S')).state.bytes);

    await fence();
    await copy();
    // As release 0.1.0 would have left it, or a restart of the target.
    await asWorker((streams) => streams.api.call('CONSUMER.DELETE.S.plain'));
    await verify();
    const after = await open();
    for (const [name, settings, , unread] of consumers) {
      expect([name, await after.unread(name)]).toEqual([name, unread]);
      await after.declare(name, { ...settings, mem_storage: true });
    }
    expect(await after.manager.consumers.info('S', 'disk')).toMatchObject({
      num_pending: 9,
      num_ack_pending: 1,
    });
  },
);

test.concurrent(
  'refuses what it would lose or repeat, in the checks and again behind the fence',
  async () => {
    const { before, check, fence, copy } = await moving(single(), single());
    await before.fill({}, 5);
    await before.manager.streams.add({ name: 'JOBS', retention: 'workqueue', sources: [{ name: 'S' }] });
    await before.declare('worker', {}, 'JOBS');
    await before.read('worker', 'a-aaa', 'JOBS');
    await expect(check()).rejects.toMatchObject({ reason: 'WorkQueueBusy' });
    await before.manager.streams.delete('JOBS');

    await before.manager.streams.add({ name: 'PLACED', placement: { tags: ['ssd'] } });
    await expect(check()).rejects.toThrow('shop/PLACED needs 1 server tagged ssd');
    await before.manager.streams.delete('PLACED');

    await before.declare('hasty', { mem_storage: true });
    await check();
    await before.read('hasty', 'a-a');
    await expect(check()).rejects.toMatchObject({ reason: 'ConsumersBusy' });
    await fence();
    await expect(copy()).rejects.toThrow('shop/S/hasty');
  },
);

testSlow.each([
  ['workqueue', 'a-a', [2, 4, 5]],
  ['interest', 'aa', [3, 4, 5]],
])('carries the one consumer in memory of a stream with retention %s', async (retention, letters, unread) => {
  const { before, check, fence, copy, open } = await moving(single(), single());
  await before.fill({ retention }, 0);
  await before.declare('only', { mem_storage: true });
  for (const number of range(1, 5)) await before.publish(`${number}`);
  await before.read('only', letters);
  await check();
  await fence();
  await copy();
  expect(await (await open()).unread('only')).toEqual(unread);
});

testSlow('carries a push consumer in memory, or refuses first where the server cannot seek', async () => {
  const source = single();
  const { before, check, fence, copy, open } = await moving(source, single());
  await before.fill({}, 5);
  await before.declare('pushed', { mem_storage: true, deliver_subject: 'out', max_ack_pending: 1 });
  const version = await source.as(creds, async (connection) => {
    for await (const message of connection.subscribe('out', { max: 2 }))
      await connection.request(message.reply!);
    return connection.info!.version;
  });
  if (Number(version.split('.')[1]) < 14)
    return expect(check()).rejects.toMatchObject({ reason: 'ConsumersNotPortable' });
  await check();
  await fence();
  await copy();
  expect((await (await open()).manager.consumers.info('S', 'pushed')).num_pending).toBe(3);
});

testSlow('carries every single-replica consumer of a replicated stream between clusters', async () => {
  const { before, check, fence, copy, verify, open } = await moving(cluster(), cluster());
  await before.fill({ num_replicas: 3 }, 600);
  const settingsOf = (at: number) => ({
    num_replicas: at <= 12 ? 1 : 0,
    mem_storage: at === 12 || at === 14,
  });
  const readBy = (at: number) => (at % 3 ? at : 600 - (at % 2) * 7);
  for (const at of range(1, 14)) {
    await before.declare(`c${at}`, { ...settingsOf(at), max_ack_pending: -1 });
    await before.read(`c${at}`, 'a'.repeat(readBy(at)));
  }
  await check();
  await fence();
  await copy();
  await verify();
  const after = await open();
  for (const at of range(1, 14)) {
    expect([at, await after.unread(`c${at}`)]).toEqual([at, range(readBy(at) + 1, 600)]);
    expect((await after.manager.consumers.info('S', `c${at}`)).config.num_replicas).toBe(
      settingsOf(at).num_replicas,
    );
  }
});

testSlow(
  'refuses three replicas for one server, a fence that a node has missed, and a stream whose node is down',
  async () => {
    const source = cluster();
    const { before, migration, check, fence, copy } = await moving(source, single());
    await before.fill({ num_replicas: 3 }, 1);
    await expect(check()).rejects.toThrow('shop/S needs 3 servers');
    await before.manager.streams.delete('S');
    await before.fill({}, 1);
    const { leader } = (await before.manager.streams.info('S')).cluster;

    const node = source.nodes[Number(leader.slice(1)) - 1]!;
    await node.stop();
    await source.formed();
    for (const streams of ['Refuse', 'Copy']) {
      migration.spec.streams = streams;
      await eventually(() => expect(check()).rejects.toMatchObject({ reason: 'StreamsUnavailable' }));
    }
    await fence();
    await expect(copy()).rejects.toThrow(`Node ${leader} of the cluster does not answer, so the fence`);
  },
);

testSlow("refuses a target that has no room for the account's quota, before the fence", async () => {
  const small = new Server(undefined, { jetstream: { max_file_store: 1_000_000 } });
  const { before, prove } = await moving(single(), small);
  await before.fill({}, 1);
  await expect(prove({ disk_storage: 5_000_000 })).rejects.toMatchObject({ reason: 'QuotaRefused' });
});
