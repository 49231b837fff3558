import { afterAll, beforeAll, expect, test } from '@jest/globals';
import { CONFIG_MAP, SECRET } from '../../../src/api/builtin.ts';
import {
  ACCOUNT,
  ACCOUNT_IMPORT,
  MIGRATION,
  NATS_CLUSTER,
  SIGNING_KEY,
  SYSTEM,
  USER,
} from '../../../src/api/nats/kinds.ts';
import { createKey } from '../../../src/clients/nats/keys.ts';
import { eventually } from '../../support/eventually.ts';
import { sandbox } from '../../support/sandbox.ts';
import { TestWorker } from '../../support/worker.ts';
import { Server, Space, cleanUp, cluster, fillStream, rootSigned, unread } from './support.ts';

const worker = new TestWorker(sandbox, ['nats']);
const server = new Server();
let platform: Space;
let natsClusterRef: object;

beforeAll(async () => {
  [platform] = await Promise.all([Space.create(), server.start()]);
  worker.env = { NATS_URL: server.url, AUTHLOOM_NATS_OPERATOR_NAMESPACE: platform.namespace };
  await worker.start();
  natsClusterRef = (await platform.system('open', server)).ref;
});
afterAll(async () => {
  await worker.close();
  await cleanUp();
});

const ID = 'account.nauth.io/id';
const BINDING = 'account.nauth.io/nats-cluster-id';
const news = { subject: 'news', type: 'stream' };
const secretsOf = (name: string) => ({
  operatorSigningKeySecretRef: { name: `${name}-operator-key` },
  systemAccountUserCredsSecretRef: { name: `${name}-system-creds` },
});
const refused = (space: Space, kind: any, name: string) =>
  space.says(kind, name, 'Stalled', 'NamespaceNotAllowed');

/** One team exports `news` from its Account `press`. Another has the Account `home`. */
async function twoTeams(homeCluster = natsClusterRef) {
  const [owner, other] = await Promise.all([Space.ofTeam(), Space.ofTeam()]);
  const [exporterId, importerId, editor, reader] = await Promise.all([
    owner.account('press', { natsClusterRef, exports: [news] }),
    other.account('home', { natsClusterRef: homeCluster }),
    owner.user('editor', { accountName: 'press' }),
    other.user('reader', { accountName: 'home' }),
  ]);
  const crosses = () => server.carries(editor, reader, 'news');
  const stops = () => eventually(async () => expect(await crosses()).toBe(false));
  return { owner, other, exporterId, importerId, crosses, stops };
}

test.concurrent(
  'a team has accounts on a cluster only while it is on the list, and loses no stream',
  async () => {
    const team = await Space.ofTeam();
    const { ref } = await platform.system('closed', server, { allowed: undefined });
    await team.apply(ACCOUNT, 'shop', { natsClusterRef: ref });
    const command = `kubectl annotate --overwrite -n ${platform.namespace} natscluster.nauth.io closed authloom.io/allowed-namespaces=${team.namespace}`;
    expect(await refused(team, ACCOUNT, 'shop')).toContain(command);
    expect(await team.secrets()).toEqual([]);

    await sandbox.kubectl(command.split(' ').slice(1));
    const [creds, leaver] = await Promise.all(
      ['app', 'leaver'].map((name) => team.user(name, { accountName: 'shop' })),
    );
    await fillStream(server, creds!, 5);
    const own = await rootSigned(team, 9e18);
    const connection = await server.connect(own);

    await platform.allow(NATS_CLUSTER, 'closed');
    await connection.closed();
    expect([await server.admits(creds!), await server.admits(own)]).toEqual([false, false]);
    await team.says(USER, 'app', 'Waiting', 'NotReady');
    await cluster.remove(USER, team.at('leaver'));

    await platform.allow(NATS_CLUSTER, 'closed', team);
    await cluster.ready(USER, team.at('app'));
    expect([await team.creds('app'), await unread(server, creds!), await server.admits(leaver!)]).toEqual([
      creds,
      [4, 5],
      false,
    ]);
  },
);

test.concurrent(
  'neither a System, a label nor a migration gets an account onto a closed system',
  async () => {
    const [team, closed] = await Promise.all([Space.ofTeam(), new Server().start()]);
    const { ref, uid } = await platform.system('private', closed, { allowed: undefined });
    await platform.apply(SYSTEM, 'private', secretsOf('open'));
    await team.apply(ACCOUNT, 'by-system', { systemRef: platform.at('private') });
    await team.apply(ACCOUNT, 'labelled', { natsClusterRef }, { labels: { [BINDING]: uid } });
    await Promise.all(['relabelled', 'mover'].map((name) => team.account(name, { natsClusterRef })));
    await team.relabel(ACCOUNT, 'relabelled', { [BINDING]: uid });
    await team.apply(MIGRATION, 'move', { accounts: ['mover'], to: ref });
    for (const name of ['by-system', 'labelled', 'relabelled']) await refused(team, ACCOUNT, name);
    await refused(team, MIGRATION, 'move');
    expect(await closed.accounts()).toEqual([]);

    await cluster.remove(NATS_CLUSTER, ref);
  },
);

test.concurrent('an import carries messages only while the exporter allows its namespace', async () => {
  const { owner, other, crosses, stops } = await twoTeams();
  await other.apply(ACCOUNT_IMPORT, 'in', {
    accountName: 'home',
    exportAccountRef: owner.at('press'),
    rules: [news],
  });
  expect(await refused(other, ACCOUNT_IMPORT, 'in')).toContain(
    `account.nauth.io press authloom.io/allowed-namespaces=${other.namespace}`,
  );
  const inline = { natsClusterRef, imports: [{ ...news, accountRef: owner.at('press') }] };
  await other.apply(ACCOUNT, 'home', inline);
  await refused(other, ACCOUNT, 'home');
  expect(await crosses()).toBe(false);

  await owner.allow(ACCOUNT, 'press', other);
  await cluster.ready(ACCOUNT_IMPORT, other.at('in'));
  expect(await crosses()).toBe(true);

  // A spec that cannot be applied leaves the JWT as it is, apart from this.
  await other.apply(ACCOUNT, 'home', { ...inline, natsLimits: { subs: -5 } });
  await other.says(ACCOUNT, 'home', 'Stalled', 'InvalidLimits');
  await owner.annotate(ACCOUNT, 'press', { 'authloom.io/allowed-namespaces': null });
  await stops();
});

test.concurrent("an Account with another's ID in its label is no exporter", async () => {
  const { other, exporterId, crosses } = await twoTeams();
  await other.apply(ACCOUNT, 'decoy', { natsClusterRef }, { labels: { [ID]: exporterId } });
  await other.apply(ACCOUNT_IMPORT, 'in', {
    accountName: 'home',
    exportAccountRef: other.at('decoy'),
    rules: [news],
  });
  await refused(other, ACCOUNT_IMPORT, 'in');
  await other.apply(ACCOUNT, 'home', {
    natsClusterRef,
    imports: [{ ...news, accountRef: other.at('decoy') }],
  });
  await refused(other, ACCOUNT, 'home');
  expect(await crosses()).toBe(false);
});

test.concurrent('an import that a team signed on its own server does not move with its account', async () => {
  const [own, lab] = await Promise.all([new Server().start(), Space.create()]);
  const gate = await server.gate();
  const [{ ref }, target] = await Promise.all([
    lab.system('own', own),
    lab.system('gated', server, { url: gate.url }),
  ]);
  const { other, exporterId, importerId, crosses } = await twoTeams(ref);
  const pushing = gate.holdAt(/CLAIMS\.UPDATE/);
  await other.apply(MIGRATION, 'move', { accounts: ['home'], to: target.ref, retrySeconds: 600 });
  const release = await pushing;
  // Paused, the Account neither repairs the source nor what the migration then copies from it.
  await other.annotate(ACCOUNT, 'home', { 'authloom.io/paused': 'true' });
  await cluster.reaches(ACCOUNT, other.at('home'), 'Paused');
  const claims = await own.claims(importerId);
  await own.push({ ...claims, nats: { ...claims.nats, imports: [{ ...news, account: exporterId }] } });
  release();

  await eventually(async () => expect((await other.get(MIGRATION, 'move')).status.switchedAt).toBeDefined());
  expect(await crosses()).toBe(false);
});

test.concurrent('a signing key signs for another namespace only while it allows that', async () => {
  const [owner, other] = await Promise.all([Space.ofTeam(), Space.ofTeam()]);
  await owner.apply(SIGNING_KEY, 'key', {});
  await other.apply(ACCOUNT, 'shop', { natsClusterRef, signingKeyRefs: [owner.at('key')] });
  await other.apply(USER, 'guest', { accountName: 'shop', signingKeyRef: owner.at('key') });
  await refused(other, ACCOUNT, 'shop');
  await refused(other, USER, 'guest');
  expect(await cluster.secret(other.at('guest-nats-user-creds'))).toBeUndefined();

  await owner.allow(SIGNING_KEY, 'key', other);
  await cluster.ready(USER, other.at('guest'));
  const creds = await other.creds('guest');
  expect(await server.admits(creds)).toBe(true);
  await owner.allow(SIGNING_KEY, 'key');
  await server.refuses(creds);
});

test.concurrent.each([SECRET, CONFIG_MAP])(
  "urlFrom reads another namespace's $kind only by consent, whose end blocks no revocation",
  async (type) => {
    const [owner, other, own] = await Promise.all([Space.ofTeam(), Space.ofTeam(), new Server().start()]);
    const url = type === SECRET ? btoa(own.url) : own.url;
    await cluster.apply(type, owner.at('where'), { data: { url } });
    await other.system('own', own);
    await other.apply(NATS_CLUSTER, 'main', {
      ...secretsOf('own'),
      urlFrom: { kind: type.kind, ...owner.at('where'), key: 'url' },
    });
    await other.apply(ACCOUNT, 'shop', { natsClusterRef: { name: 'main' } });
    await refused(other, NATS_CLUSTER, 'main');
    await refused(other, ACCOUNT, 'shop');
    expect(await own.accounts()).toEqual([]);

    await owner.allow(type, 'where', other);
    const creds = await other.user('app', { accountName: 'shop' });
    await cluster.ready(NATS_CLUSTER, other.at('main'));
    await owner.allow(type, 'where');
    await other.apply(ACCOUNT, 'second', { natsClusterRef: { name: 'main' } });
    await refused(other, ACCOUNT, 'second');
    await refused(other, NATS_CLUSTER, 'main');
    await cluster.remove(USER, other.at('app'));
    expect([await own.admits(creds), (await own.accounts()).length]).toEqual([false, 1]);
    await cluster.remove(ACCOUNT, other.at('shop'));
    expect(await own.accounts()).toEqual([]);
  },
);

test.concurrent('a pause does not prolong a use that has been withdrawn, and holds up all else', async () => {
  const { ref } = await platform.system('shrinking', server);
  const { owner, other, importerId, crosses, stops } = await twoTeams(ref);
  await owner.apply(SIGNING_KEY, 'key', {}, { annotations: { 'authloom.io/allowed-namespaces': '*' } });
  await owner.allow(ACCOUNT, 'press', other);
  await other.account('home', {
    natsClusterRef: ref,
    imports: [{ ...news, accountRef: owner.at('press') }],
    signingKeyRefs: [owner.at('key')],
  });
  const guest = await other.user('guest', { accountName: 'home', signingKeyRef: owner.at('key') });
  await other.annotate(ACCOUNT, 'home', { 'authloom.io/paused': 'true' });
  await other.patch(ACCOUNT, 'home', { spec: { displayName: 'edited' } });
  await cluster.reaches(ACCOUNT, other.at('home'), 'Paused');
  expect([await crosses(), await server.admits(guest)]).toEqual([true, true]);

  await owner.allow(ACCOUNT, 'press');
  await stops();
  await owner.allow(SIGNING_KEY, 'key');
  await server.refuses(guest);
  await platform.allow(NATS_CLUSTER, 'shrinking');
  await server.refuses(await other.creds('reader'));
  expect((await server.claims(importerId)).name).not.toBe('edited');
});

test.concurrent('an Account that cannot make a plan loses a withdrawn use all the same', async () => {
  const { ref } = await platform.system('stuck', server);
  const { owner, other, crosses, stops } = await twoTeams(ref);
  await owner.allow(ACCOUNT, 'press', other);
  await other.account('home', { natsClusterRef: ref, imports: [{ ...news, accountRef: owner.at('press') }] });
  await other.annotate(ACCOUNT, 'home', { 'authloom.io/revoked-users': 'damaged' });
  await other.says(ACCOUNT, 'home', 'Stalled', 'InvalidAnnotation');
  expect(await crosses()).toBe(true);

  await owner.allow(ACCOUNT, 'press');
  await stops();
  await platform.allow(NATS_CLUSTER, 'stuck');
  await server.refuses(await other.creds('reader'));
});

test('orphaning does not prolong a use that has been withdrawn, and other accounts stay', async () => {
  const { ref } = await platform.system('leaving', server);
  const { owner, other, importerId, crosses } = await twoTeams(ref);
  await owner.allow(ACCOUNT, 'press', other);
  await other.account('home', { natsClusterRef: ref, imports: [{ ...news, accountRef: owner.at('press') }] });
  const [reader, seeds] = [await other.creds('reader'), await other.seeds()];
  await other.annotate(ACCOUNT, 'home', { 'authloom.io/deletion-policy': 'orphan' });
  await cluster.remove(ACCOUNT, other.at('home'));
  const byHand = createKey('account').publicKey;
  const { nats } = await server.claims(importerId);
  await server.push({ sub: byHand, nats: { ...nats, tags: undefined } });
  const jwt = await server.jwt(byHand);
  await worker.sweep();
  expect(await crosses()).toBe(true);

  await owner.allow(ACCOUNT, 'press');
  await worker.sweep();
  expect(await crosses()).toBe(false);
  await platform.allow(NATS_CLUSTER, 'leaving', owner);
  await worker.sweep();
  expect([await server.admits(reader), await server.jwt(byHand)]).toEqual([false, jwt]);

  await owner.restore(seeds);
  await owner.account('home', { natsClusterRef: ref });
  await worker.sweep();
  expect(await server.admits(reader)).toBe(true);
});
