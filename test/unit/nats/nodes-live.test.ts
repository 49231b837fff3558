// The client against real clusters.
import { afterEach, expect, jest, test } from '@jest/globals';
import getPort from 'get-port';
import { createOperator } from '../../../sandbox/nats/operator.ts';
import { createKey } from '../../../src/clients/nats/keys.ts';
import { limitsOf } from '../../../src/plan/nats/limits.ts';
import { eventually } from '../../support/eventually.ts';
import { Server, ServerCluster, stopServers } from '../../support/nats-servers.ts';
import { describeSlow } from '../../support/slow.ts';

afterEach(stopServers);

const [id, unknown, user] = [createKey('account'), createKey('account'), createKey('user')].map(
  ({ publicKey }) => publicKey,
) as [string, string, string];
const claims = (revocations?: Record<string, number>) => ({
  sub: id,
  nats: { limits: limitsOf({ jetStreamEnabled: false }), revocations },
});
// So that only the client under test brings a node up to date.
const resolver = { interval: '1h' };
const plain = { resolver, jetstream: false } as const;

test('a JWT over max_payload is refused before it is sent', async () => {
  const provider = (await new Server(undefined, { config: 'max_payload: 2048' }).start()).provider();
  await provider.putAccount(claims());
  await expect(provider.putAccount({ ...claims(), name: 'x'.repeat(2000) })).rejects.toMatchObject({
    reason: 'LimitExceeded',
    message: expect.stringContaining('2048 bytes'),
  });
});

describeSlow('a cluster', () => {
  test('has an account that a wiped node lacks, and does not know while the others are down', async () => {
    const cluster = await new ServerCluster(undefined, { resolver }).start();
    const [n1, n2, n3] = cluster.nodes as [Server, Server, Server];
    await cluster.provider().putAccount(claims({ [user]: 5 }));
    expect(await cluster.provider().copiesOf(id)).toMatchObject({ differ: false, silent: [] });
    await n1.wipe();
    await n1.start();
    await cluster.formed();
    for (let round = 0; round < 20; round++)
      expect(await n1.provider().copiesOf(id)).toMatchObject({ merged: claims({ [user]: 5 }), differ: true });
    expect(await n1.provider().getAccount(unknown)).toBeUndefined();
    expect(await n1.provider().listAccounts()).toContain(id);

    await Promise.all([n1.wipe(), n2.stop(), n3.stop()]);
    await n1.start();
    await expect(n1.provider().getAccount(id)).rejects.toMatchObject({ reason: 'NodeUnavailable' });
  });

  test('names a node that was down before the client came, and tells of its return', async () => {
    const cluster = await new ServerCluster(undefined, { resolver }).start();
    const n3 = cluster.nodes[2]!;
    await cluster.provider().putAccount(claims());
    await eventually(async () => {
      const replies = await n3.askEvery('SERVER.PING.JSZ', 3);
      expect(replies.map(({ data }) => data.meta_cluster.cluster_size)).toEqual([3, 3, 3]);
    });
    await n3.stop();
    await cluster.formed();
    const [provider, listener] = [cluster.provider(), jest.fn()];
    expect((await provider.roster({ key: '', listener }))?.silent).toEqual(['n3']);
    await provider.putAccount(claims({ [user]: 5 }));
    const revokes = (copy: any) => user in (copy.nats.revocations ?? {});
    expect(await provider.nodesLacking(id, revokes)).toEqual(['n3']);
    expect(await cluster.provider({ gone: ['n3'] }).nodesLacking(id, revokes)).toEqual([]);

    await n3.start();
    await eventually(() => expect(listener).toHaveBeenCalledWith('changed'));
    await cluster.formed();
    const { all, silent } = await provider.copiesOf(id);
    expect([all.map(revokes), silent]).toEqual([[true, false], []]);
    expect(all[0]!.iat).toBeGreaterThan(all[1]!.iat!);
    await provider.putAccount(all[0]!);
    expect(await provider.nodesLacking(id, revokes)).toEqual([]);
  });

  test('misses a node that none of the others has met since they started', async () => {
    const cluster = await new ServerCluster().start();
    await Promise.all(cluster.nodes.map((node) => node.stop()));
    await Promise.all(cluster.nodes.slice(0, 2).map((node) => node.start()));
    await cluster.formed();
    expect((await cluster.provider().roster())?.silent).toEqual([expect.stringMatching(/^(n3|main#3)$/)]);
  });

  test('without JetStream counts its routes, and names a frozen node', async () => {
    const cluster = await new ServerCluster(undefined, plain).start();
    const provider = cluster.nodes[0]!.provider();
    const known = (await provider.roster())?.nodes;
    cluster.nodes[2]!.signal('SIGSTOP');
    await provider.putAccount(claims());
    expect((await provider.copiesOf(id)).silent).toEqual(['n3']);
    await cluster.nodes[2]!.stop();
    await eventually(async () => expect((await provider.roster())?.silent).toEqual(['main#3']));
    expect((await cluster.provider({ known }).roster())?.silent).toEqual(['n3']);
  });

  test('is reached through another node when the connected one freezes', async () => {
    const cluster = await new ServerCluster(undefined, plain).start();
    const provider = cluster.provider();
    const serverId = await provider.serverId();
    const { name } = (await provider.roster())!.nodes.find((node) => node.id === serverId)!;
    cluster.nodes[Number(name.slice(1)) - 1]!.signal('SIGSTOP');
    await expect(provider.copiesOf(id)).rejects.toMatchObject({ reason: 'NatsUnavailable' });
    await eventually(async () => expect((await provider.copiesOf(id)).silent).toEqual([name]), 25_000);
  });

  test('takes a node with a cache for up to date, and names one that refuses', async () => {
    const cluster = await new ServerCluster(undefined, (index) => ({
      jetstream: false,
      allowDelete: index !== 1,
      ...(index === 2 && { resolver: { type: 'cache', allow_delete: undefined } }),
    })).start();
    const provider = cluster.provider();
    await provider.putAccount(claims());
    expect(await provider.copiesOf(id)).toMatchObject({ differ: false, silent: [] });
    expect(await provider.getAccount(unknown)).toBeUndefined();
    await expect(provider.checkRemoval()).rejects.toMatchObject({
      reason: 'DeleteNotAllowed',
      message: expect.stringContaining('Node n2'),
    });
  });

  test('reaches the nodes behind a gateway, and misses a whole cluster', async () => {
    const operator = createOperator('test');
    const ports = await Promise.all([getPort(), getPort(), getPort()]);
    const gateways = ['east', 'west'].map((name, at) => ({ name, url: `nats://127.0.0.1:${ports[at]}` }));
    const gateway = (name: string, port?: number) => ({
      ...plain,
      config: `gateway: ${JSON.stringify({ name, listen: `127.0.0.1:${port}`, gateways }, null, 2)}`,
    });
    const [east, west] = [
      await new Server(operator, gateway('east', ports[0])).start(),
      new ServerCluster(operator, (at) => gateway('west', ports[at + 1]), { size: 2, name: 'west' }),
    ];
    const provider = east.provider();
    expect((await provider.roster())?.silent).toEqual(['west#1']);
    await provider.putAccount(claims());
    await west.start();
    await eventually(async () => {
      expect(await provider.copiesOf(id)).toMatchObject({ differ: true, silent: [] });
    });
    await provider.putAccount(claims({ [user]: 5 }));
    await east.stop();
    expect(await west.provider().copiesOf(id)).toMatchObject({
      all: [claims({ [user]: 5 })],
      differ: false,
      silent: ['east#1'],
    });
  });
});
