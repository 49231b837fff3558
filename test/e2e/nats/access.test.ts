import { afterAll, beforeAll, expect, test } from '@jest/globals';
import { jetstreamManager } from '@nats-io/jetstream';
import { NAMESPACE, SECRET } from '../../../src/api/builtin.ts';
import { ACCOUNT, SIGNING_KEY, USER } from '../../../src/api/nats/kinds.ts';
import { parseCreds } from '../../../src/clients/nats/jwt.ts';
import { eventually } from '../../support/eventually.ts';
import { sandbox } from '../../support/sandbox.ts';
import { testSlow } from '../../support/slow.ts';
import { TestWorker } from '../../support/worker.ts';
import { Server, Space, cleanUp, cluster, fillStream, rootSigned, unread } from './support.ts';

let worker = new TestWorker(sandbox, ['nats']);
const server = new Server();
let natsClusterRef: object;

beforeAll(async () => {
  await Promise.all([worker.start(), server.start()]);
  natsClusterRef = (await (await Space.create()).system('main', server)).ref;
});
afterAll(async () => {
  await worker.close();
  await cleanUp();
});

const OVERLAP = 'authloom.io/rotate-overlap';
const POLICY = 'authloom.io/deletion-policy';
const ADOPT = 'authloom.io/adopt';
const accountName = 'shop';
const narrowed = { accountName, permissions: { pub: { allow: ['a.>'] } } };

/** A team's Account `shop`, with the User `app`. */
async function shop(spec: object = {}) {
  const team = await Space.ofTeam();
  const [id, creds] = await Promise.all([
    team.account('shop', { natsClusterRef, ...spec }),
    team.user('app', { accountName }),
  ]);
  return { team, id, creds };
}

const earlierCreds = async (team: Space) => (await team.get(USER, 'app')).status.earlierCreds;
const credsAfter = (team: Space, old: string) =>
  eventually(async () => {
    const creds = await team.creds('app');
    expect(creds).not.toBe(old);
    return creds;
  });
const deleteInForeground = (team: Space, type: string, name: string) =>
  sandbox.kubectl(['delete', '-n', team.namespace, type, name, '--cascade=foreground', '--wait=false']);

test.concurrent(
  'narrowed creds end after an hour, or when the annotation says, and wider ones end none',
  async () => {
    const { team, creds } = await shop();
    const renamed = await team.user('app', { accountName, displayName: 'App' });
    expect(await earlierCreds(team)).toBeUndefined();

    const before = Math.floor(Date.now() / 1000) * 1000;
    const current = await team.user('app', narrowed);
    const [{ validUntil }] = await earlierCreds(team);
    expect(Date.parse(validUntil) - 3_600_000).toBeGreaterThanOrEqual(before);
    expect(Date.parse(validUntil) - 3_600_000).toBeLessThanOrEqual(Date.now());
    expect(await team.says(USER, 'app', 'Ready')).toContain(validUntil);
    const [old, kept] = [await server.connect(creds), await server.connect(current)];

    await team.annotate(USER, 'app', { [OVERLAP]: 'never' });
    expect(await team.says(USER, 'app', 'Stalled', 'InvalidAnnotation')).toContain(OVERLAP);
    expect(await earlierCreds(team)).toMatchObject([{ validUntil }]);

    await team.annotate(USER, 'app', { [OVERLAP]: '0' });
    await cluster.ready(USER, team.at('app'));
    expect([await server.admits(creds), await server.admits(renamed), await earlierCreds(team)]).toEqual([
      false,
      false,
      undefined,
    ]);
    await old.closed();
    await kept.flush();
    expect([await team.creds('app'), await server.admits(current)]).toEqual([current, true]);
  },
);

test.concurrent('creds end by themselves after their Secret is deleted or their signer changes', async () => {
  const { team, creds } = await shop({ signingKeyRefs: [{ name: 'key' }] });
  await team.apply(SIGNING_KEY, 'key', {});
  await team.annotate(USER, 'app', { [OVERLAP]: '3s' });
  await team.delete(SECRET, 'app-nats-user-creds');
  const second = await credsAfter(team, creds);
  await server.refuses(creds);

  await team.patch(USER, 'app', { spec: { signingKeyRef: { name: 'key' } } });
  const third = await credsAfter(team, second);
  await team.patch(USER, 'app', { spec: { userLimits: { src: ['no network'] } } });
  await server.refuses(second);
  expect(await server.admits(third)).toBe(true);
});

test.concurrent.each<[string, object, object]>([
  [
    'a field that the server refuses',
    { exports: ['a.>', '*.*'].map((subject) => ({ subject, type: 'stream' })), displayName: 'edited' },
    {},
  ],
  ['a displayName of 900 KB', { displayName: 'x'.repeat(900_000) }, {}],
  ['a pause', { displayName: 'edited' }, { 'authloom.io/paused': 'true' }],
])("a deleted User's creds end despite %s in its Account", async (_, spec, annotations) => {
  const { team, id, creds } = await shop();
  await team.patch(ACCOUNT, 'shop', { metadata: { annotations }, spec });
  await cluster.remove(USER, team.at('app'));
  expect([await server.admits(creds), (await server.claims(id)).name]).toEqual([
    false,
    `${team.namespace}/shop`,
  ]);
});

test.concurrent("a deleted User's creds end during a stream of edits to its Account", async () => {
  const { team, creds } = await shop();
  await team.delete(USER, 'app');
  let [edits, isGone] = [0, false];
  const gone = cluster.gone(USER, team.at('app')).finally(() => (isGone = true));
  const edit = async () => {
    while (!isGone) await team.patch(ACCOUNT, 'shop', { spec: { displayName: `${edits++}` } });
  };
  await Promise.all([gone, edit(), edit()]);
  expect(await server.admits(creds)).toBe(false);
});

test.concurrent('two objects can swap their display names, and two signing keys their Secrets', async () => {
  const team = await Space.ofTeam();
  const swap = (names: Record<string, string>) =>
    Promise.all(
      Object.entries(names).map(async ([name, other]) => {
        await team.delete(SIGNING_KEY, name);
        await cluster.gone(SIGNING_KEY, team.at(name));
        await team.apply(SIGNING_KEY, name, { secretName: other });
        const id = await team.account(name, { natsClusterRef, displayName: other });
        const { claims } = parseCreds(await team.user(name, { accountName: name, displayName: other }))!;
        const { status } = await cluster.ready(SIGNING_KEY, team.at(name));
        return [(await server.claims(id)).name, claims.name, status.secretName].join();
      }),
    );
  await swap({ left: 'a', right: 'b' });
  expect(await swap({ left: 'b', right: 'a' })).toEqual(['b,b,b', 'a,a,a']);
});

test.concurrent('a time that the API server admits never gives creds that do not expire', async () => {
  const { team } = await shop();
  const past = await team.user('past', { accountName, expiresAt: '2024-03-01T12:00:00,000000000+00:00' });
  expect(await server.admits(past)).toBe(false);

  await team.apply(USER, 'odd', { accountName, expiresAt: '2024-03-01T12:00:00+99:99' });
  expect(await team.says(USER, 'odd', 'Stalled', 'InvalidSpec')).toContain('spec.expiresAt');
  expect(await cluster.secret(team.at('odd-nats-user-creds'))).toBeUndefined();
});

test.concurrent(
  'seeds from before a User was deleted do not readmit it once the Account has gone too',
  async () => {
    const { team, id, creds } = await shop();
    const backup = await team.seeds();
    await cluster.remove(USER, team.at('app'));
    await cluster.remove(ACCOUNT, team.at('shop'));
    expect(await team.secrets()).toEqual([]);

    await team.restore(backup);
    expect(await team.account('shop', { natsClusterRef })).toBe(id);
    expect([
      await server.admits(await team.user('new', { accountName })),
      await server.admits(creds),
    ]).toEqual([true, false]);

    await cluster.remove(USER, team.at('new'));
    await cluster.remove(ACCOUNT, team.at('shop'));
    expect([(await server.accounts()).includes(id), (await team.seeds()).length]).toEqual([false, 2]);
    await cluster.remove(NAMESPACE, { name: team.namespace });
  },
);

test.concurrent.each(['orphan', 'delete'])(
  'after the policy %s, seeds that are restored under an Account with new ones readmit nobody',
  async (policy) => {
    const { team, id, creds } = await shop();
    const backup = await team.seeds();
    await cluster.remove(USER, team.at('app'));
    await team.annotate(ACCOUNT, 'shop', { [POLICY]: policy });
    await cluster.remove(ACCOUNT, team.at('shop'));
    for (const { metadata } of await team.seeds()) await team.delete(SECRET, metadata.name);
    expect(await team.account('shop', { natsClusterRef })).not.toBe(id);

    await team.restore(backup);
    await team.relabel(ACCOUNT, 'shop', { 'account.nauth.io/id': id });
    await eventually(async () => expect((await team.get(ACCOUNT, 'shop')).status.managedID).toBe(id));
    expect([
      await server.admits(await team.user('new', { accountName })),
      await server.admits(creds),
    ]).toEqual([true, false]);
    expect((await team.get(ACCOUNT, 'shop')).status.found).toBe(policy === 'orphan' ? 'Account' : 'Keys');
  },
);

test.concurrent(
  'two Accounts of one ID share their revocations, and the older decides until it goes',
  async () => {
    const [{ team, id, creds }, other] = await Promise.all([shop({ displayName: 'first' }), Space.ofTeam()]);
    await eventually(async () => {
      const { creationTimestamp } = (await team.get(ACCOUNT, 'shop')).metadata;
      expect(Date.now() - Date.parse(creationTimestamp)).toBeGreaterThan(1000);
    });
    await other.restore(await team.seeds());
    await other.apply(ACCOUNT, 'shop', { natsClusterRef, displayName: 'second' });
    await other.says(ACCOUNT, 'shop', 'Waiting', 'DuplicateAccount');
    const [guest, stayer] = await Promise.all(
      ['guest', 'stayer'].map((name) => other.user(name, { accountName })),
    );
    await Promise.all([cluster.remove(USER, team.at('app')), cluster.remove(USER, other.at('guest'))]);
    await cluster.reconcile(ACCOUNT, team.at('shop'));
    const admitted = () => Promise.all([creds, guest!, stayer!].map((one) => server.admits(one)));
    expect([(await server.claims(id)).name, await admitted()]).toEqual(['first', [false, false, true]]);

    await cluster.remove(ACCOUNT, team.at('shop'));
    await cluster.ready(ACCOUNT, other.at('shop'));
    expect([(await server.claims(id)).name, await admitted()]).toEqual(['second', [false, false, true]]);
  },
);

test.concurrent(
  'an account that was there before is not stripped or deleted unless it is adopted',
  async () => {
    const exports = [{ subject: 'news', type: 'stream' }];
    const { team, id, creds } = await shop({ exports });
    for (const [kind, name] of [
      [USER, 'app'],
      [ACCOUNT, 'shop'],
    ] as const) {
      await team.annotate(kind, name, { [POLICY]: 'orphan' });
      await cluster.remove(kind, team.at(name));
    }
    const jwt = await server.jwt(id);

    await team.apply(ACCOUNT, 'shop', { natsClusterRef });
    expect(await team.says(ACCOUNT, 'shop', 'Stalled', 'AdoptionRequired')).toContain('exports');
    await team.apply(USER, 'app', narrowed);
    expect(await team.says(USER, 'app', 'Stalled', 'AdoptionRequired')).toContain('pub');
    await cluster.remove(USER, team.at('app'));
    await cluster.remove(ACCOUNT, team.at('shop'));
    expect([await server.jwt(id), await team.creds('app'), (await team.seeds()).length]).toEqual([
      jwt,
      creds,
      2,
    ]);

    await team.account('shop', { natsClusterRef }, { annotations: { [ADOPT]: 'true' } });
    expect((await server.claims(id)).nats.exports).toBeUndefined();
    await cluster.remove(ACCOUNT, team.at('shop'));
    expect([await server.admits(creds), await team.seeds()]).toEqual([false, []]);
  },
);

test.concurrent('a deleted namespace keeps the seeds for as long as the account has streams', async () => {
  const { team, id, creds } = await shop();
  await fillStream(server, creds, 5);
  await sandbox.kube.delete(NAMESPACE, { name: team.namespace });
  await team.says(ACCOUNT, 'shop', 'Waiting', 'StreamsExist');
  await eventually(async () =>
    expect((await team.seeds()).filter(({ metadata }) => metadata.deletionTimestamp)).toHaveLength(2),
  );
  await cluster.reconcile(ACCOUNT, team.at('shop'), 'Waiting');

  const own = await rootSigned(team);
  expect([await server.admits(creds), await unread(server, own)]).toEqual([false, [4, 5]]);
  await server.as(own, async (connection) => (await jetstreamManager(connection)).streams.delete('ORDERS'));
  await cluster.gone(ACCOUNT, team.at('shop'));
  expect([await team.seeds(), (await server.accounts()).includes(id)]).toEqual([[], false]);
});

test.concurrent('the policy "delete" takes an account with its Users and streams', async () => {
  const { team, id, creds } = await shop();
  await fillStream(server, creds, 5);
  const claims = await server.claims(id);
  await team.delete(ACCOUNT, 'shop');
  expect(await team.says(ACCOUNT, 'shop', 'Waiting', 'InUse')).toContain(`${POLICY}=delete`);
  await team.annotate(ACCOUNT, 'shop', { [POLICY]: 'delete' });
  await cluster.gone(ACCOUNT, team.at('shop'));
  expect([await server.admits(creds), await team.seeds()]).toEqual([false, []]);

  await server.push(claims);
  expect(
    await server.as(creds, async (connection) => (await jetstreamManager(connection)).streams.names().next()),
  ).toEqual([]);
});

testSlow(
  'with no worker, a foreground deletion takes nothing that is orphaned, and no overlap is forgotten',
  async () => {
    const { team, creds } = await shop({ signingKeyRefs: [{ name: 'kept' }] });
    for (const name of ['kept', 'dropped']) await team.apply(SIGNING_KEY, name, {});
    const [kept, dropped] = await Promise.all(
      ['kept', 'dropped'].map((name) => team.user(name, { accountName })),
    );
    const current = await team.user('app', narrowed);
    await cluster.ready(SIGNING_KEY, team.at('dropped'));
    await team.annotate(USER, 'app', { [OVERLAP]: '8s' });
    await cluster.ready(USER, team.at('app'));
    await worker.close();

    for (const kind of [USER, SIGNING_KEY]) {
      await team.annotate(kind, 'kept', { [POLICY]: 'orphan' });
      for (const name of ['kept', 'dropped'])
        await deleteInForeground(team, `${kind.plural}.${kind.group}`, name);
    }
    // The garbage collector has had its turn once it has taken the references off.
    await eventually(async () => {
      const owners = (await team.secrets()).flatMap(({ metadata }) => metadata.ownerReferences ?? []);
      expect(owners.filter(({ name }) => ['kept', 'dropped'].includes(name))).toEqual([]);
    });
    // It has another cluster name, so to it Temporal is empty.
    worker = await new TestWorker(sandbox, ['nats']).start();

    for (const kind of [USER, SIGNING_KEY])
      for (const name of ['kept', 'dropped']) await cluster.gone(kind, team.at(name));
    const names = (await team.secrets())
      .map(({ metadata }) => metadata.name)
      .filter((name) => /kept|dropped/.test(name));
    expect([names, await team.creds('kept')]).toEqual([['kept-ac-sign', 'kept-nats-user-creds'], kept]);
    await server.refuses(creds);
    expect(await Promise.all([kept!, dropped!, current].map((one) => server.admits(one)))).toEqual([
      true,
      false,
      true,
    ]);
  },
);
