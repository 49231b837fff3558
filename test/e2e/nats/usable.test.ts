import { afterAll, beforeAll, expect, test } from '@jest/globals';
import { jetstreamManager } from '@nats-io/jetstream';
import { CONFIG_MAP, NAMESPACE, SECRET } from '../../../src/api/builtin.ts';
import { ACCOUNT, ACCOUNT_EXPORT, ACCOUNT_IMPORT, NATS_CLUSTER, USER } from '../../../src/api/nats/kinds.ts';
import { eventually } from '../../support/eventually.ts';
import { sandbox } from '../../support/sandbox.ts';
import { describeSlow } from '../../support/slow.ts';
import { TestWorker } from '../../support/worker.ts';
import { KINDS, Server, Space, cleanUp, cluster, range } from './support.ts';

describeSlow('what is Ready can be used', () => {
  const worker = new TestWorker(sandbox, ['nats']);
  const server = new Server();
  let natsClusterRef: any;

  beforeAll(async () => {
    await Promise.all([worker.start(), server.start()]);
    ({ ref: natsClusterRef } = await (await Space.create()).system('main', server));
  });
  afterAll(async () => {
    await worker.close();
    await cleanUp();
  });

  const secretOf = async (space: Space, user: string) =>
    (await cluster.secret(space.at(`${user}-nats-user-creds`)))!;
  const warnings = async (space: Space, name: string) =>
    (await cluster.events(space.at(name)))
      .filter(({ type }) => type === 'Warning')
      .map(({ message }) => message);
  const stream = (subject: string) => ({ subject, type: 'stream' });
  const from = (name: string, subject: string) => ({ ...stream(subject), accountRef: { name } });
  const readFrom = (kind: string, name = 'where') => ({
    spec: { url: null, urlFrom: { kind, name, key: 'url' } },
  });

  test.concurrent(
    'a quota that the server refuses is reported, and tried again until there is room',
    async () => {
      const [space, own] = await Promise.all([
        Space.create(),
        new Server(undefined, { jetstream: { max_file_store: 1e6 } }).start(),
      ]);
      const { ref } = await space.system('own', own);
      const spec = { natsClusterRef: ref, jetStreamLimits: { diskStorage: 600_000 } };
      await space.account('first', spec);
      await space.apply(ACCOUNT, 'second', spec);
      expect(await space.says(ACCOUNT, 'second', 'Waiting', 'QuotaRefused')).toContain('jetStreamLimits');

      await space.account('first', { ...spec, jetStreamLimits: { diskStorage: 1000 } });
      await cluster.ready(ACCOUNT, space.at('second'));
      await own.as(await space.user('app', { accountName: 'second' }), async (connection) =>
        (await jetstreamManager(connection)).streams.add({ name: 'ORDERS' }),
      );
    },
  );

  test.concurrent('of two imports that form a cycle, the one that the server drops says so', async () => {
    const space = await Space.create();
    const creds: Record<string, string> = {};
    for (const name of ['north', 'south']) {
      await space.account(name, { natsClusterRef, exports: [stream('job.*')] });
      creds[name] = await space.user(name, { accountName: name });
    }
    await space.account('north', {
      natsClusterRef,
      exports: [stream('job.*')],
      imports: [from('south', 'job.*')],
    });
    await space.apply(ACCOUNT_IMPORT, 'jobs', {
      accountName: 'south',
      exportAccountRef: space.at('north'),
      rules: [stream('job.*')],
    });
    expect(await space.says(ACCOUNT, 'south', 'Waiting', 'ImportDropped')).toContain('"job.*"');
    await space.says(ACCOUNT_IMPORT, 'jobs', 'Waiting', 'ImportDropped');
    expect(await server.carries(creds.north!, creds.south!, 'job.a')).toBe(false);

    await space.account('north', { natsClusterRef, exports: [stream('job.*')] });
    await cluster.ready(ACCOUNT_IMPORT, space.at('jobs'));
    expect(await server.carries(creds.north!, creds.south!, 'job.a')).toBe(true);
  });

  test.concurrent.each(['inline', 'as objects'])(
    'mutual imports %s work, and give no Warning',
    async (form) => {
      const space = await Space.create();
      const pairs = [
        ['east', 'west'],
        ['west', 'east'],
      ] as const;
      await Promise.all(
        pairs.flatMap(([name, other]) =>
          form === 'inline'
            ? space.apply(ACCOUNT, name, {
                natsClusterRef,
                exports: [stream(`${name}.*`)],
                imports: [from(other, `${other}.*`)],
              })
            : [
                space.apply(ACCOUNT, name, { natsClusterRef }),
                space.apply(ACCOUNT_EXPORT, name, { accountName: name, rules: [stream(`${name}.*`)] }),
                space.apply(ACCOUNT_IMPORT, name, {
                  accountName: name,
                  exportAccountRef: space.at(other),
                  rules: [stream(`${other}.*`)],
                }),
              ],
        ),
      );
      for (const [name] of pairs)
        await cluster.ready(form === 'inline' ? ACCOUNT : ACCOUNT_IMPORT, space.at(name));
      const [east, west] = await Promise.all(
        pairs.map(([name]) => space.user(`${name}-app`, { accountName: name })),
      );
      expect(await server.carries(east!, west!, 'east.a')).toBe(true);
      expect(await server.carries(west!, east!, 'west.a')).toBe(true);
      expect([await warnings(space, 'east'), await warnings(space, 'west')]).toEqual([[], []]);
    },
  );

  test.concurrent('a User keeps its creds while new ones would be over max_control_line', async () => {
    const [space, own] = await Promise.all([Space.create(), new Server().start()]);
    await space.account('shop', { natsClusterRef: (await space.system('own', own)).ref });
    const creds = await space.user('app', { accountName: 'shop' });
    const allow = range(1, 75).map((number) => `orders.region-${number}.warehouse.events.>`);
    await space.patch(USER, 'app', { spec: { permissions: { pub: { allow } } } });
    expect(await space.says(USER, 'app', 'Waiting', 'LoginTooLong')).toContain('max_control_line is 4096');
    expect(await space.creds('app')).toBe(creds);

    await own.stop();
    own.settings = { config: 'max_control_line: 16384\n' };
    await own.start();
    await cluster.ready(USER, space.at('app'));
    expect(await space.creds('app')).not.toBe(creds);
    expect(await own.admits(await space.creds('app'))).toBe(true);
  });

  test.concurrent(
    "a User's Secret follows the URL at which the server answers, with the same creds",
    async () => {
      const [platform, team, own] = await Promise.all([Space.create(), Space.create(), new Server().start()]);
      const { ref } = await platform.system('own', own);
      await team.account('shop', { natsClusterRef: ref });
      const creds = await team.user('app', { accountName: 'shop' });
      const holds = (url?: string) =>
        eventually(async () => expect(await secretOf(team, 'app')).toEqual({ 'user.creds': creds, url }));
      expect((await secretOf(team, 'app')).url).toBe(own.url);

      const gone = await new Server().start();
      await gone.stop();
      await platform.patch(NATS_CLUSTER, 'own', { spec: { url: gone.url } });
      await cluster.condition(ACCOUNT, team.at('shop'), 'Ready', { status: 'False' });
      await cluster.reconcile(USER, team.at('app'));
      await holds(own.url);

      const { url } = await own.gate();
      await cluster.putSecret(platform.at('where'), { url: url.replace('//', '//admin:hunter2@') });
      await platform.patch(NATS_CLUSTER, 'own', readFrom('Secret'));
      await holds(undefined);
      expect(await team.says(ACCOUNT, 'shop', 'Ready')).toContain('hold no URL');
      await platform.allow(SECRET, 'where', team);
      await holds(url);

      await team.migrate('move', { accounts: ['shop'], to: natsClusterRef });
      await holds(server.url);
      expect(await server.admits(creds)).toBe(true);
    },
  );

  test.concurrent(
    'a namespace can be deleted when its NatsCluster reads its URL from a ConfigMap',
    async () => {
      const [space, own] = await Promise.all([Space.create(), new Server().start()]);
      const { ref } = await space.system('own', own);
      await cluster.apply(CONFIG_MAP, space.at('where'), { data: { url: own.url } });
      await space.patch(NATS_CLUSTER, 'own', readFrom('ConfigMap'));
      await cluster.ready(NATS_CLUSTER, ref);
      await space.account('shop', { natsClusterRef: ref });
      const creds = await space.user('app', { accountName: 'shop' });

      await cluster.remove(CONFIG_MAP, space.at('where'));
      await space.says(NATS_CLUSTER, 'own', 'Waiting', 'UrlMissing');
      await space.says(ACCOUNT, 'shop', 'Waiting', 'UrlMissing');
      await cluster.remove(NAMESPACE, { name: space.namespace });
      expect([await own.admits(creds), await own.accounts()]).toEqual([false, []]);
    },
  );

  test('shows no login of a URL in history, logs, status or Events', async () => {
    const visible = await worker.everythingVisible(KINDS);
    expect(visible).toContain("the server's URL");
    expect(visible).not.toContain('hunter2');
  });
});
