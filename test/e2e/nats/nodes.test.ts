import { afterAll, beforeAll, expect, test } from '@jest/globals';
import { ACCOUNT, GONE_NODES, NATS_CLUSTER, REVOKED_USERS, USER } from '../../../src/api/nats/kinds.ts';
import { conditionOf } from '../../../src/api/resource.ts';
import { nowInSeconds, parseCreds } from '../../../src/clients/nats/jwt.ts';
import { eventually } from '../../support/eventually.ts';
import { fillers, type Settings } from '../../support/nats-servers.ts';
import { sandbox } from '../../support/sandbox.ts';
import { describeSlow } from '../../support/slow.ts';
import { TestWorker } from '../../support/worker.ts';
import { Server, ServerCluster, Space, cleanUp, cluster, fillStream } from './support.ts';

describeSlow('NATS nodes and revocations', () => {
  let worker: TestWorker;
  beforeAll(async () => {
    await (worker = new TestWorker(sandbox, ['nats'])).start();
  });
  afterAll(async () => {
    await worker.close();
    await cleanUp();
  });

  const accountName = 'shop';
  const gone = (space: Space, kind: any, name: string) =>
    eventually(async () => expect(await sandbox.kube.get(kind, space.at(name))).toBeUndefined());
  const waitsFor = (space: Space, kind: any, name: string, node: string) =>
    eventually(async () =>
      expect(await space.says(kind, name, 'Waiting', 'NodeUnavailable')).toContain(`Node ${node} `),
    );

  /** Account `shop` with the Users `app` and `leaver`. */
  async function shopOn(system: Server | ServerCluster) {
    const space = await Space.create();
    const natsClusterRef = (await space.system('main', system)).ref;
    const id = await space.account('shop', { natsClusterRef });
    const [app, leaver] = await Promise.all([
      space.user('app', { accountName }),
      space.user('leaver', { accountName }),
    ]);
    return { space, natsClusterRef, id, app, leaver };
  }

  /** Unless the settings say otherwise, the nodes do not bring each other up to date. */
  async function shop(settings: Settings = {}) {
    const nats = await new ServerCluster(undefined, { resolver: { interval: '1h' }, ...settings }).start();
    return { nats, nodes: nats.nodes as [Server, Server, Server], ...(await shopOn(nats)) };
  }

  test('a User and its Account that are deleted while a node is down stay so, across a restart', async () => {
    const { nodes, space, id, app, leaver } = await shop({
      jetstream: false,
      resolver: { interval: '1s' },
    });
    const [n1, , n3] = nodes;
    await worker.kill();
    await n3.stop();
    await Promise.all([
      space.delete(USER, 'app'),
      space.delete(USER, 'leaver'),
      space.delete(ACCOUNT, 'shop'),
    ]);
    await worker.start();
    await waitsFor(space, USER, 'leaver', 'n3');
    await n1.refuses(leaver);
    await worker.kill();
    await n3.start();
    await worker.start();
    await gone(space, ACCOUNT, 'shop');
    for (const node of nodes)
      expect([await node.admits(app), await node.admits(leaver)]).toEqual([false, false]);
    expect(await Promise.all(nodes.map((node) => node.accounts()))).not.toContainEqual([id]);
    expect(await space.seeds()).toEqual([]);
  });

  test.concurrent(
    'a node that is back gets what it missed, and one that is gone can be given up',
    async () => {
      const { nats, nodes, space, natsClusterRef, app, leaver } = await shop();
      const [n1, n2, n3] = nodes;
      await n3.stop();
      const revoked = { [parseCreds(leaver)!.claims.sub]: nowInSeconds() };
      await space.annotate(ACCOUNT, 'shop', { [REVOKED_USERS]: JSON.stringify(revoked) });
      const replicated = async () => conditionOf(await space.get(ACCOUNT, 'shop'), 'Replicated');
      await eventually(async () => expect((await replicated())?.message).toContain('Node n3 '));
      await space.account('new', { natsClusterRef });
      await n3.start();
      await n3.refuses(leaver);
      await eventually(async () => expect(await replicated()).toBeUndefined());
      expect(await n3.admits(app)).toBe(true);

      await nats.formed();
      await n2.stop();
      await space.delete(USER, 'app');
      await waitsFor(space, USER, 'app', 'n2');
      await space.annotate(NATS_CLUSTER, 'main', { [GONE_NODES]: 'n2' });
      await gone(space, USER, 'app');
      expect([await n1.admits(app), await n3.admits(app)]).toEqual([false, false]);
    },
  );

  test.concurrent('a forced deletion keeps the seeds until the last node has lost the account', async () => {
    const { nats, nodes, space, app } = await shop();
    await eventually(() => fillStream(nodes[0], app, 3));
    const [holder] = await eventually(async () => {
      const replies = await nodes[0].askEvery('SERVER.PING.JSZ', 3);
      const idle = replies.filter(({ data }) => data.streams === 0);
      expect(idle).toHaveLength(2);
      return idle.map(({ server }) => server.name as string);
    });
    const down = nodes[Number(holder!.slice(1)) - 1]!;
    await down.stop();
    await nats.formed();
    await space.annotate(ACCOUNT, 'shop', { 'authloom.io/deletion-policy': 'delete' });
    await space.delete(ACCOUNT, 'shop');
    await waitsFor(space, ACCOUNT, 'shop', holder!);
    for (const node of nodes) if (node !== down) await node.refuses(app);
    expect(await space.seeds()).toHaveLength(2);
    await down.start();
    await gone(space, ACCOUNT, 'shop');
    for (const node of nodes) expect(await node.admits(app)).toBe(false);
  });

  test.concurrent('a wiped node misleads neither a takeover nor a deletion', async () => {
    const { nats, nodes, space, natsClusterRef, id, app, leaver } = await shop({ jetstream: false });
    const [n1] = nodes;
    await space.patch(NATS_CLUSTER, 'main', { spec: { url: n1.url } });
    await cluster.remove(USER, space.at('leaver'));
    await space.annotate(ACCOUNT, 'shop', { 'authloom.io/deletion-policy': 'orphan' });
    await cluster.remove(ACCOUNT, space.at('shop'));
    await n1.wipe();
    await n1.start();
    await nats.formed();
    await space.account('shop', { natsClusterRef }, { annotations: { 'authloom.io/adopt': 'true' } });
    for (const node of nodes)
      expect([await node.admits(app), await node.admits(leaver)]).toEqual([true, false]);

    await cluster.remove(USER, space.at('app'));
    await Promise.all([n1.wipe(), nodes[1].stop(), nodes[2].stop()]);
    await space.delete(ACCOUNT, 'shop');
    await n1.start();
    await space.says(ACCOUNT, 'shop', 'Waiting', 'NodeUnavailable');
    await Promise.all([nodes[1].start(), nodes[2].start()]);
    await gone(space, ACCOUNT, 'shop');
    expect(await nats.provider().listAccounts()).not.toContain(id);
  });

  test.concurrent('a User is cut when the annotation is full, and when the JWT is', async () => {
    const server = await new Server().start();
    const { space, id, app, leaver } = await shopOn(server);
    const add = (from: number, to: number) =>
      eventually(async () => {
        const { annotations, resourceVersion } = (await space.get(ACCOUNT, 'shop')).metadata;
        const all = JSON.stringify({ ...JSON.parse(annotations[REVOKED_USERS]), ...fillers(from, to) });
        await space.patch(ACCOUNT, 'shop', {
          metadata: { resourceVersion, annotations: { [REVOKED_USERS]: all } },
        });
      });
    const revocations = async () => (await server.claims(id)).nats.revocations;
    for (const to of [3500, 7000, 10_500]) await add(to - 3500, to);
    const connection = await server.connect(leaver);
    await cluster.remove(USER, space.at('leaver'));
    await connection.closed();
    expect(Object.keys(await revocations())).toHaveLength(10_501);

    await add(10_500, 12_000);
    const third = await space.user('third', { accountName });
    await cluster.remove(USER, space.at('third'));
    expect(await revocations()).toHaveProperty(['*']);
    expect(await Promise.all([app, leaver, third].map((creds) => server.admits(creds)))).toEqual([
      true,
      false,
      false,
    ]);
    await cluster.ready(ACCOUNT, space.at('shop'));
  });

  test.concurrent('an entry goes once its creds have expired', async () => {
    const server = await new Server().start();
    const { space, id, leaver } = await shopOn(server);
    const expiresAt = new Date(Date.now() + 20_000).toISOString();
    const brief = await space.user('brief', { accountName, expiresAt });
    await Promise.all(['brief', 'leaver'].map((name) => cluster.remove(USER, space.at(name))));
    const revoked = async () => Object.keys((await server.claims(id)).nats.revocations);
    await eventually(async () => expect(await revoked()).toEqual([parseCreds(leaver)!.claims.sub]));
    expect([await server.admits(brief), await server.admits(leaver)]).toEqual([false, false]);
  });

  test('a node of the legacy system that is back gets what it missed', async () => {
    const nats = await new ServerCluster(undefined, {
      jetstream: false,
      resolver: { interval: '1h' },
    }).start();
    const [space, n3] = [await Space.create(), nats.nodes[2]!];
    await space.system('main', nats, { legacy: true });
    worker.env = { NATS_URL: nats.nodes[0]!.url, AUTHLOOM_NATS_OPERATOR_NAMESPACE: space.namespace };
    await worker.restart();
    await space.account('shop', {});
    const creds = await space.user('app', { accountName });
    await n3.stop();
    const revoked = { [parseCreds(creds)!.claims.sub]: nowInSeconds() };
    await space.annotate(ACCOUNT, 'shop', { [REVOKED_USERS]: JSON.stringify(revoked) });
    await eventually(async () =>
      expect(conditionOf(await space.get(ACCOUNT, 'shop'), 'Replicated')?.message).toContain('Node main#3 '),
    );
    await n3.start();
    await n3.refuses(creds);
  });
});
