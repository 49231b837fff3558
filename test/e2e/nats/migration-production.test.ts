import { afterAll, beforeAll, expect, test } from '@jest/globals';
import { jetstream, jetstreamManager } from '@nats-io/jetstream';
import { connect, credsAuthenticator } from '@nats-io/transport-node';
import { execa } from 'execa';
import { createOperator } from '../../../sandbox/nats/operator.ts';
import { RECONCILE_AT } from '../../../src/api/kind.ts';
import { ACCOUNT, MIGRATION } from '../../../src/api/nats/kinds.ts';
import { COPIED_STREAMS } from '../../../src/api/nats/migration-schema.ts';
import { eventually } from '../../support/eventually.ts';
import { sandbox } from '../../support/sandbox.ts';
import { describeSlow } from '../../support/slow.ts';
import { TestWorker } from '../../support/worker.ts';
import { Server, ServerCluster, Space, cleanUp, cluster, fillStream, range, unread } from './support.ts';

describeSlow('a migration', () => {
  const worker = new TestWorker(sandbox, ['nats']);
  beforeAll(() => worker.start());
  afterAll(async () => {
    await worker.close();
    await cleanUp();
  });

  /** Account `shop` with the User `app` on the system `from`, and the system `to` behind a gate. */
  async function shop(source: Server | ServerCluster, target: Server) {
    const [space] = await Promise.all([Space.create(), source.start(), target.start()]);
    const gate = await target.gate();
    await Promise.all([space.system('from', source), space.system('to', target, { url: gate.url })]);
    const [id, creds] = await Promise.all([
      space.account('shop', { natsClusterRef: { name: 'from' } }),
      space.user('app', { accountName: 'shop' }),
    ]);
    const command = ['bin/authloom.js', 'migrate', 'shop', '-n', space.namespace, '--to=to', '--timeout=1m'];
    const migrate = (...flags: string[]) =>
      execa(process.execPath, [...command, ...flags], { env: sandbox.env, reject: false });
    return { space, id, creds, gate, migrate };
  }
  const spec = { accounts: ['shop'], to: { name: 'to' }, streams: 'Copy' };
  const strict = () => new Server(createOperator('strict', { strict: true }));

  test.concurrent('is planned, made and finished by the command, between strict operators', async () => {
    const [source, target] = [strict(), strict()];
    const { space, id, creds, gate, migrate } = await shop(source, target);
    await fillStream(source, creds, 10, () => 'x'.repeat(1000));
    const authenticator = credsAuthenticator(Buffer.from(creds));
    const till = await eventually(() =>
      connect({ servers: source.url, name: 'till', authenticator, reconnect: false }),
    );
    const url = async () => (await cluster.secret(space.at('app-nats-user-creds')))!.url;

    const { stdout } = await migrate('--copy-streams', '--dry-run');
    expect(stdout).toMatch(/1 connected client and 10\.\d kB to copy/);
    expect(stdout).toMatch(/shop +Move +Planned +ORDERS +10\.\d kB +yes +1\n[^]*shop +till +127\.0\.0\.1 +U/);
    expect([till.isClosed(), await url()]).toEqual([false, source.url]);

    expect(await migrate('--copy-streams', '--name=move')).toMatchObject({ exitCode: 0 });
    await eventually(async () => expect(await url()).toBe(gate.url));
    expect([await space.creds('app'), await source.admits(creds)]).toEqual([creds, false]);
    expect(await unread(target, creds)).toEqual(range(4, 10));

    expect(await migrate('--remove-source')).toMatchObject({
      exitCode: 0,
      stdout: expect.stringMatching(/move has moved them[^]*shop +Move +SourceRemoved/),
    });
    expect(await source.accounts()).not.toContain(id);
    expect((await space.get(ACCOUNT, 'shop')).metadata.annotations[COPIED_STREAMS]).toBeUndefined();
  });

  test.concurrent('has its source removed although its object is gone', async () => {
    const [source, target] = [new Server(), new Server()];
    const { space, id, creds, migrate } = await shop(source, target);
    await fillStream(source, creds, 5);
    await space.migrate('move', spec);
    await cluster.remove(MIGRATION, space.at('move'));
    await target.as(creds, (connection) => jetstream(connection).publish('orders.new', '6'));

    expect(await migrate('--remove-source')).toMatchObject({ exitCode: 0 });
    expect(await source.accounts()).not.toContain(id);
    expect(await unread(target, creds)).toEqual([4, 5, 6]);
  });

  test.concurrent(
    'leaves no source node that takes writes, and removes the source from every node',
    async () => {
      const [source, target] = [new ServerCluster(), new Server()];
      const { space, id, creds, gate } = await shop(source, target);
      const [first] = source.nodes as [Server];
      await fillStream(first, creds, 5);
      await space.account('plain', { natsClusterRef: { name: 'from' } });
      const guest = await space.user('guest', { accountName: 'plain' });
      const info = await first.as(creds, async (one) => (await jetstreamManager(one)).streams.info('ORDERS'));
      const name = info.cluster!.leader === 'n3' ? 'n2' : 'n3';
      const other = source.nodes[Number(name.slice(1)) - 1]!;
      const again = (value: string) =>
        cluster.annotate(MIGRATION, space.at('move'), { [RECONCILE_AT]: value });
      const down = () => other.stop().then(() => source.formed());
      const up = () => other.start().then(() => source.formed());

      // It goes down after the checks, before the fence.
      const pushing = gate.holdAt(/CLAIMS\.UPDATE/);
      await space.apply(MIGRATION, 'move', { ...spec, retrySeconds: 10 });
      const release = await pushing;
      await down();
      release();
      expect((await space.rests('move', 'RolledBack')).failure.message).toContain(name);
      await first.as(creds, (connection) => jetstream(connection).publish('orders.new', '6'));

      const client = await first.connect(creds);
      await again('while it is down');
      await eventually(async () => expect((await space.get(MIGRATION, 'move')).status.phase).toBe('Failed'));
      expect((await space.rests('move', 'Failed', 'NodeUnavailable')).failure.message).toContain(
        `Node ${name} of NatsCluster`,
      );
      expect(client.isClosed()).toBe(false);
      await space.migrate('plain', { accounts: ['plain'], to: spec.to, retrySeconds: 10 });
      expect(await target.admits(guest)).toBe(true);

      await up();
      await again('once it is back');
      await space.rests('move', 'Succeeded');
      expect(await unread(target, creds)).toEqual([4, 5, 6]);
      await down();
      await up();
      for (const node of source.nodes) expect(await node.admits(creds)).toBe(false);

      await down();
      await space.patch(MIGRATION, 'move', { spec: { removeSource: true } });
      expect(await space.says(MIGRATION, 'move', 'Waiting', 'NodeUnavailable')).toContain(name);
      await up();
      expect((await space.rests('move', 'Succeeded')).progress).toBe('1 SourceRemoved');
      for (const node of source.nodes) expect(await node.admits(creds)).toBe(false);
      await eventually(async () => expect(await other.accounts()).not.toContain(id));
    },
  );
});
