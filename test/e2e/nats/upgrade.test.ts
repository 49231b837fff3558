import { afterAll, beforeAll, expect, test } from '@jest/globals';
import { clusterManifests } from '../../../sandbox/nats/operator.ts';
import { SECRET } from '../../../src/api/builtin.ts';
import {
  ACCOUNT,
  ACCOUNT_IMPORT,
  MIGRATION,
  NATS_CLUSTER,
  SIGNING_KEY,
  USER,
} from '../../../src/api/nats/kinds.ts';
import { eventually } from '../../support/eventually.ts';
import { describeUpgrade } from '../../support/released.ts';
import { sandbox } from '../../support/sandbox.ts';
import { TestWorker } from '../../support/worker.ts';
import { Server, Space, cleanUp, cluster, fillStream, range, unread } from './support.ts';

const news = { subject: 'news', type: 'stream' };
const sport = { subject: 'sport', type: 'stream' };
const weather = { subject: 'weather', type: 'stream' };

describeUpgrade('after an upgrade from the released worker', () => {
  const worker = new TestWorker(sandbox, ['nats']);
  const [server, second, third] = [new Server(), new Server(), new Server()];
  const creds: Record<string, string> = {};
  let platform: Space, owner: Space, other: Space;
  let natsClusterRef: object, home: any;
  let jwt: string, homeId: string;

  async function released(space: Space, kind: any, name: string, spec: object) {
    await space.apply(kind, name, spec);
    return cluster.reachesReleased(kind, space.at(name));
  }
  async function user(space: Space, name: string, spec: object) {
    await released(space, USER, name, spec);
    return (creds[name] = await space.creds(name));
  }

  async function shareWithoutConsent() {
    const [key, system, { metadata, spec }] = clusterManifests(platform.at('main'), server) as any[];
    await sandbox.apply([key, system, ...clusterManifests(platform.at('second'), second)]);
    await cluster.putSecret(owner.at('where'), { url: server.url });
    const urlFrom = { kind: 'Secret', ...owner.at('where'), key: 'url' };
    await released(platform, NATS_CLUSTER, metadata.name, { ...spec, url: undefined, urlFrom });
    natsClusterRef = platform.at('main');
    await released(owner, SIGNING_KEY, 'key', {});
    await released(owner, ACCOUNT, 'press', { natsClusterRef, exports: [news, sport, weather] });
    home = {
      natsClusterRef,
      imports: [{ ...news, accountRef: owner.at('press') }],
      signingKeyRefs: [owner.at('key')],
    };
    await Promise.all([
      released(other, ACCOUNT, 'home', home),
      released(other, ACCOUNT_IMPORT, 'in', {
        accountName: 'home',
        exportAccountRef: owner.at('press'),
        rules: [sport],
      }),
      user(owner, 'editor', { accountName: 'press' }),
      user(other, 'reader', { accountName: 'home', signingKeyRef: owner.at('key') }),
    ]);
  }

  async function supersedeCreds() {
    const accountName = 'press';
    const [broad, lost] = await Promise.all([
      user(owner, 'narrowed', { accountName }),
      user(owner, 'replaced', { accountName }),
      user(owner, 'expired', { accountName, expiresAt: '2024-03-01T12:00:00,000000000+00:00' }),
      user(owner, 'unreadable', { accountName, expiresAt: '2024-03-01T12:00:00+99:99' }),
    ]);
    const issued = Math.floor(Date.now() / 1000);
    Object.assign(creds, { broad, lost });
    await owner.delete(SECRET, 'replaced-nats-user-creds');
    // JWTs of one key differ for a revocation only by the second in which they were issued.
    await eventually(async () => expect(Date.now() / 1000).toBeGreaterThan(issued + 1));
    await user(owner, 'narrowed', { accountName, permissions: { pub: { allow: ['a'] } } });
    await eventually(async () =>
      expect((await owner.get(USER, 'replaced')).metadata.annotations).toHaveProperty([
        'authloom.io/earlier-keys',
      ]),
    );
    creds.replaced = await owner.creds('replaced');
  }

  async function migrateThereAndBack() {
    await released(other, ACCOUNT, 'mover', { natsClusterRef });
    await released(other, MIGRATION, 'out', {
      accounts: ['mover'],
      to: platform.at('second'),
      removeSource: true,
    });
    await released(other, MIGRATION, 'back', { accounts: ['mover'], to: natsClusterRef, removeSource: true });
  }

  /** A User that waits, and a migration in the middle of a stream. Gives what lets that stream through. */
  async function leaveRunsOpen() {
    await other.apply(USER, 'early', { accountName: 'late' });
    await cluster.reachesReleased(USER, other.at('early'), 'Waiting');
    const gate = await third.gate();
    await sandbox.apply(clusterManifests(other.at('third'), { ...third, url: gate.url }));
    await released(other, ACCOUNT, 'shop', { natsClusterRef });
    await fillStream(server, await user(other, 'app', { accountName: 'shop' }), 10);
    const sending = gate.holdAt(/PUB \$JS\.SNAPSHOT\.RESTORE/);
    await other.apply(MIGRATION, 'move', {
      accounts: ['shop'],
      to: { name: 'third' },
      streams: 'Copy',
      retrySeconds: 600,
    });
    return sending;
  }

  beforeAll(async () => {
    [platform, owner, other] = await Promise.all([
      Space.create(),
      Space.ofTeam(),
      Space.ofTeam(),
      server.start(),
      second.start(),
      third.start(),
      worker.startReleased(),
    ]);
    await shareWithoutConsent();
    await Promise.all([supersedeCreds(), migrateThereAndBack()]);
    homeId = (await other.get(ACCOUNT, 'home')).metadata.labels['account.nauth.io/id'];
    jwt = await server.jwt(homeId);
    expect(await server.admits(creds.expired!)).toBe(true);
    const release = await leaveRunsOpen();
    await worker.kill('SIGTERM');
    release();
    await worker.upgrade();
  });
  afterAll(async () => {
    await worker.close();
    await cleanUp();
  });

  test('a cluster, imports, a signing key and urlFrom of other namespaces go on, with the same JWTs and creds', async () => {
    const { metadata, status } = await cluster.ready(ACCOUNT, other.at('home'));
    await cluster.ready(NATS_CLUSTER, platform.at('main'));
    await cluster.ready(ACCOUNT_IMPORT, other.at('in'));
    await cluster.ready(USER, other.at('reader'));
    await worker.sweep();

    expect(Object.values(status.sharedUses)).toEqual(['Inherited', 'Inherited', 'Inherited']);
    expect(await other.creds('reader')).toBe(creds.reader);
    for (const { subject } of [news, sport])
      expect(await server.carries(creds.editor!, creds.reader!, subject)).toBe(true);
    expect([metadata.labels['account.nauth.io/id'], await server.jwt(homeId)]).toEqual([homeId, jwt]);
    await other.user('newcomer', { accountName: 'home' });
  });

  test('creds that it had replaced, or issued without their expiry, end', async () => {
    await server.refuses(creds.expired!);
    for (const name of ['narrowed', 'replaced', 'unreadable']) {
      await eventually(async () =>
        expect((await owner.get(USER, name)).status.earlierCreds.length).toBeGreaterThan(0),
      );
    }
    const admitted = (names: string[]) => Promise.all(names.map((name) => server.admits(creds[name]!)));
    expect(await admitted(['broad', 'lost', 'unreadable'])).toEqual([true, true, true]);

    for (const name of ['narrowed', 'replaced', 'unreadable'])
      await owner.annotate(USER, name, { 'authloom.io/rotate-overlap': '0' });
    for (const name of ['broad', 'lost', 'unreadable']) await server.refuses(creds[name]!);
    expect(await admitted(['narrowed', 'replaced', 'editor'])).toEqual([true, true, true]);
  });

  test('a migration that it had finished moves nothing when it is applied again', async () => {
    const { spec } = await cluster.ready(MIGRATION, other.at('out'));
    await platform.allow(NATS_CLUSTER, 'second', other);
    await cluster.remove(MIGRATION, other.at('out'));
    await other.migrate('out', spec);
    expect(await second.accounts()).toEqual([]);
  });

  test('its open runs go on: a User that waited, and a migration in the middle of its move', async () => {
    await other.account('late', { natsClusterRef: other.at('third') });
    await cluster.ready(USER, other.at('early'));
    await other.rests('move', 'Succeeded');
    expect([await unread(third, creds.app!), await server.admits(creds.app!)]).toEqual([range(4, 10), false]);
    expect(await third.admits(await other.creds('early'))).toBe(true);
  });

  test('an inherited use does not grow, and ends when the owner says so', async () => {
    await other.apply(ACCOUNT, 'new', { natsClusterRef });
    await other.apply(ACCOUNT, 'home', {
      ...home,
      imports: [...home.imports, { ...weather, accountRef: owner.at('press') }],
    });
    for (const name of ['new', 'home']) await other.says(ACCOUNT, name, 'Stalled', 'NamespaceNotAllowed');
    const crosses = (subject: string) => server.carries(creds.editor!, creds.reader!, subject);
    expect([await crosses('news'), await crosses('weather')]).toEqual([true, false]);

    await owner.allow(ACCOUNT, 'press');
    await eventually(async () =>
      expect([await crosses('news'), await crosses('sport')]).toEqual([false, false]),
    );
  });
});
