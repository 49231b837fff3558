import { randomBytes } from 'node:crypto';
import { afterAll, beforeAll, expect, test } from '@jest/globals';
import { jetstream, jetstreamManager } from '@nats-io/jetstream';
import { execa } from 'execa';
import { CONFIG_MAP, SECRET } from '../../../src/api/builtin.ts';
import { PAUSED, RECONCILE_AT } from '../../../src/api/kind.ts';
import {
  ACCOUNT,
  ACCOUNT_ID,
  ACCOUNT_SIGNER,
  BINDING,
  FORMER_SYSTEMS,
  HOLD,
  MIGRATION,
  NATS_CLUSTER,
  SYSTEM,
  USER,
} from '../../../src/api/nats/kinds.ts';
import { secretData } from '../../../src/clients/kube/secrets.ts';
import { parseCreds } from '../../../src/clients/nats/jwt.ts';
import { eventually } from '../../support/eventually.ts';
import { sandbox } from '../../support/sandbox.ts';
import { TestWorker } from '../../support/worker.ts';
import { KINDS, Server, Space, cleanUp, cluster, fillStream, range, rootSigned, unread } from './support.ts';

const worker = new TestWorker(sandbox, ['nats']);
const [source, target] = [new Server(), new Server()];
let home: Space;
let from: { ref: any; uid: string };
let to: { ref: any; uid: string };

beforeAll(async () => {
  [home] = await Promise.all([Space.create(), source.start(), target.start()]);
  worker.env = { NATS_URL: source.url, AUTHLOOM_NATS_OPERATOR_NAMESPACE: home.namespace };
  await worker.start();
  [from, to] = await Promise.all([
    home.system('source', source, { legacy: true }),
    home.system('target', target),
  ]);
});
afterAll(async () => {
  await worker.close();
  await cleanUp();
});

/** Account `shop` on the source, with the User `app`. */
async function shop(spec: object = { natsClusterRef: from.ref }) {
  const space = await Space.create();
  const [id, creds] = await Promise.all([
    space.account('shop', spec),
    space.user('app', { accountName: 'shop' }),
  ]);
  return { space, id, creds };
}

const labelsOf = async (space: Space, name = 'shop') => (await space.get(ACCOUNT, name)).metadata.labels;

function authloom(...args: string[]) {
  return execa(process.execPath, ['bin/authloom.js', ...args], { env: sandbox.env, reject: false });
}

test.concurrent(
  'moves accounts to another operator with their IDs, creds, imports and revocations',
  async () => {
    const space = await Space.create();
    const rule = { subject: 'news', type: 'stream' };
    const metadata = { labels: { tier: 'gold' } };
    const importer = { natsClusterRef: from.ref, imports: [{ ...rule, accountRef: space.at('press') }] };
    const ids = await Promise.all([
      space.account('home', importer, metadata),
      space.account('press', { natsClusterRef: from.ref, exports: [rule] }, metadata),
      space.account('other', { natsClusterRef: from.ref }),
    ]);
    const [editor, reader, early, late] = await Promise.all([
      space.user('editor', { accountName: 'press' }),
      ...(['reader', 'early', 'late'].map((name) => space.user(name, { accountName: 'home' })) as [
        any,
        any,
        any,
      ]),
    ]);
    await cluster.remove(USER, space.at('early'));
    const [stayer, leaver] = [await source.connect(reader), await source.connect(late)];

    const alone = await space.migrate(
      'alone',
      { accounts: ['home'], to: to.ref },
      'Failed',
      'PartnerLeftBehind',
    );
    expect(alone.failure.message).toContain(`${space.namespace}/home imports from ${space.namespace}/press`);
    const spec = { selector: { matchLabels: { tier: 'gold' } }, to: to.ref };
    const plan = await space.migrate('move', { ...spec, dryRun: true }, 'Planned');
    expect(plan.accounts.map(({ name, action }: any) => `${action} ${name}`)).toEqual([
      'Move press',
      'Move home',
    ]);
    expect(await target.accounts()).not.toContain(ids[0]);

    await space.migrate('move', spec);
    await eventually(async () => expect(await target.carries(editor, reader, 'news')).toBe(true));
    expect([await target.admits(early), await space.creds('reader'), stayer.isClosed()]).toEqual([
      false,
      reader,
      false,
    ]);
    expect(await labelsOf(space, 'home')).toMatchObject({
      [ACCOUNT_ID]: ids[0],
      [BINDING]: to.uid,
      [ACCOUNT_SIGNER]: target.signer.publicKey,
    });
    expect(await target.accounts()).not.toContain(ids[2]);
    await expect(space.patch(MIGRATION, 'move', { spec: { to: from.ref } })).rejects.toThrow(
      'spec.to cannot change',
    );

    // Git still names the source.
    const {
      metadata: { generation },
      status,
    } = await space.conditions(ACCOUNT, 'home', ['Bound=False/ReferenceDiffers', 'Ready=True/Reconciled']);
    expect([generation, status.conditions[0].message]).toEqual([
      1,
      expect.stringContaining(`${home.namespace}/target`),
    ]);
    await cluster.remove(USER, space.at('late'));
    expect(String(await leaver.closed())).toMatch(/revoked/i);
    expect(await target.admits(late)).toBe(false);
    await space.account('home', { ...importer, natsClusterRef: to.ref }, metadata);
    await space.conditions(ACCOUNT, 'home', ['Ready=True/Reconciled']);

    await space.patch(MIGRATION, 'move', { spec: { removeSource: true } });
    expect(await space.says(MIGRATION, 'move', 'Waiting', 'ClientsAtSource')).toContain('home');
    expect(await source.accounts()).toEqual(expect.arrayContaining(ids));
    await stayer.close();
    expect((await space.rests('move', 'Succeeded')).progress).toBe('2 SourceRemoved');
    expect([await source.admits(reader), await source.admits(editor), await target.admits(reader)]).toEqual([
      false,
      false,
      true,
    ]);
  },
);

test.concurrent('refuses streams, and on request copies them with every acknowledged message', async () => {
  const { space, id, creds } = await shop({ natsClusterRef: from.ref, natsLimits: { payload: 20_000 } });
  await fillStream(source, creds, 40, () => randomBytes(8000).toString('hex'));
  const refused = await space.migrate('move', { accounts: ['shop'], to: to.ref }, 'Failed', 'StreamsExist');
  expect(refused.failure.message).toContain('shop/ORDERS');
  expect(await target.accounts()).not.toContain(id);

  const own = await rootSigned(space);
  const publisher = jetstream(await source.connect(own));
  let acknowledged = 40;
  const publishing = (async () => {
    for (;;) {
      acknowledged = (await publisher.publish('orders.new', `${acknowledged + 1}`, { timeout: 60_000 })).seq;
      await space.get(MIGRATION, 'move');
    }
  })().catch(() => undefined);
  await space.migrate('move', { accounts: ['shop'], to: to.ref, streams: 'Copy' });
  await publishing;

  const numbers = await unread(target, creds);
  // The last message may have been stored although its acknowledgement was cut off.
  expect([range(4, acknowledged), range(4, acknowledged + 1)]).toContainEqual(numbers);
  expect([await source.admits(creds), await source.admits(own), await target.admits(own)]).toEqual([
    false,
    false,
    true,
  ]);
  expect((await target.claims(id)).nats.limits.payload).toBe(20_000);

  await cluster.remove(MIGRATION, space.at('move'));
  expect([(await labelsOf(space))[BINDING], await target.admits(creds)]).toEqual([to.uid, true]);
  expect(await source.accounts()).toContain(id);
});

test.concurrent(
  'rolls back when the target stops mid-way, loses no message, and cleans the target later',
  async () => {
    const { space, id, creds } = await shop();
    const fragile = await new Server().start();
    const gate = await fragile.gate();
    const { ref, uid } = await space.system('fragile', fragile, { url: gate.url });
    await fillStream(source, creds, 10);

    const restoring = gate.holdAt(/STREAM\.RESTORE/);
    await space.apply(MIGRATION, 'move', {
      accounts: ['shop'],
      to: ref,
      streams: 'Copy',
      retrySeconds: 1,
      removeSource: true,
    });
    const release = await restoring;
    expect(await source.admits(creds)).toBe(false);
    await fragile.stop();
    release();

    await space.says(MIGRATION, 'move', 'Retrying', 'CleanupPending');
    expect((await space.get(MIGRATION, 'move')).status.phase).toBe('RolledBack');
    await source.as(creds, (connection) => jetstream(connection).publish('orders.new', '11'));
    expect((await labelsOf(space))[BINDING]).toBe(from.uid);

    await fragile.start();
    await space.rests('move', 'RolledBack', 'NatsUnavailable');
    expect(await fragile.accounts()).toEqual([]);
    expect((await space.get(ACCOUNT, 'shop')).metadata.annotations[HOLD]).toBeUndefined();

    await cluster.annotate(MIGRATION, space.at('move'), { [RECONCILE_AT]: 'again' });
    await space.rests('move', 'Succeeded');
    expect(await unread(fragile, creds)).toEqual(range(4, 11));
    expect([(await labelsOf(space))[BINDING], (await source.accounts()).includes(id)]).toEqual([uid, false]);
  },
);

test.concurrent(
  'holds edits and other migrations but not revocations, and undoes everything when it is deleted',
  async () => {
    const { space, id, creds } = await shop();
    const [seededId, seededCreds, leaver] = await Promise.all([
      space.account('seeded', { natsClusterRef: from.ref }),
      space.user('guest', { accountName: 'seeded' }),
      space.user('leaver', { accountName: 'seeded' }),
    ]);
    const other = await new Server().start();
    const gate = await other.gate();
    const { ref } = await space.system('other', other, { url: gate.url });
    await other.push({ ...(await source.claims(seededId)), name: 'there before' });
    await fillStream(source, creds, 5);

    const restoring = gate.holdAt(/STREAM\.RESTORE/);
    await space.apply(MIGRATION, 'move', {
      accounts: ['shop', 'seeded'],
      to: ref,
      streams: 'Copy',
      retrySeconds: 600,
    });
    const letThrough = await restoring;
    await space.migrate('second', { accounts: ['seeded'], to: to.ref }, 'Failed', 'AccountHeld');
    await space.account('seeded', { natsClusterRef: from.ref, displayName: 'edited' });
    await cluster.remove(USER, space.at('leaver'));
    expect([await source.admits(leaver), (await source.claims(seededId)).name]).toEqual([
      false,
      `${space.namespace}/seeded`,
    ]);

    await space.delete(MIGRATION, 'move');
    letThrough();
    await cluster.gone(MIGRATION, space.at('move'));
    expect(await unread(source, creds)).toEqual([4, 5]);
    await eventually(async () => expect((await source.claims(seededId)).name).toBe('edited'));
    expect(await other.accounts()).toEqual([seededId]);
    expect([
      (await other.claims(seededId)).name,
      await other.admits(seededCreds),
      await other.admits(leaver),
    ]).toEqual(['there before', true, false]);

    await other.push(await source.claims(id));
    expect(
      await other.as(creds, async (connection) =>
        (await jetstreamManager(connection)).streams.names().next(),
      ),
    ).toEqual([]);
  },
);

test.concurrent(
  'binds a legacy account to a NatsCluster on the same server, and touches nothing',
  async () => {
    const { space, id, creds } = await shop({});
    await fillStream(source, creds, 4);
    const [jwt, connection] = [await source.jwt(id), await source.connect(creds)];
    expect((await labelsOf(space))[BINDING]).toBeUndefined();

    const made = home.at('made');
    await space.migrate(
      'doomed',
      { accounts: ['nobody'], to: made, createTarget: true },
      'Failed',
      'AccountMissing',
    );
    await cluster.gone(NATS_CLUSTER, made);
    const status = await space.migrate('move', {
      accounts: ['shop'],
      to: made,
      createTarget: true,
      removeSource: true,
    });

    expect(status.accounts).toMatchObject([{ from: 'legacy', action: 'Relabel' }]);
    expect((await labelsOf(space))[BINDING]).toBe((await cluster.ready(NATS_CLUSTER, made)).metadata.uid);
    expect([await source.jwt(id), await space.creds('app'), connection.isClosed()]).toEqual([
      jwt,
      creds,
      false,
    ]);
  },
);

test.concurrent(
  'serves a legacy account where it is until its new reference is reached by `authloom migrate`',
  async () => {
    const { space, id, creds } = await shop({});
    await space.account('shop', { natsClusterRef: to.ref, displayName: 'renamed' });
    await space.conditions(ACCOUNT, 'shop', ['Bound=False/ReferenceDiffers', 'Ready=True/Reconciled']);
    expect([(await source.claims(id)).name, (await target.accounts()).includes(id)]).toEqual([
      'renamed',
      false,
    ]);

    const result = await authloom(
      'migrate',
      'shop',
      '-n',
      space.namespace,
      '--to',
      `${home.namespace}/target`,
    );
    expect(result).toMatchObject({
      exitCode: 0,
      stdout: expect.stringMatching(/Succeeded: .*\n.*\nshop +Move +Served/),
    });
    expect(await target.admits(creds)).toBe(true);
    await space.conditions(ACCOUNT, 'shop', ['Ready=True/Reconciled']);
  },
);

test.concurrent(
  'never removes a source to which the account has moved back, or messages that were not copied',
  async () => {
    const { space, id, creds } = await shop();
    await space.migrate('out', { accounts: ['shop'], to: to.ref });
    await space.migrate('back', { accounts: ['shop'], to: from.ref });
    await space.migrate('out', { accounts: ['shop'], to: to.ref, removeSource: true });
    expect(await source.admits(creds)).toBe(true);

    await fillStream(target, creds, 4);
    await space.patch(MIGRATION, 'back', { spec: { removeSource: true } });
    expect(await space.says(MIGRATION, 'back', 'Waiting', 'StreamsExist')).toContain('ORDERS');
    expect(await target.accounts()).toContain(id);
    await cluster.remove(MIGRATION, space.at('back'));
  },
);

test.concurrent(
  'refuses a target that could not be rolled back, and says so through the command',
  async () => {
    const { space } = await shop();
    const stubborn = await new Server(undefined, { allowDelete: false }).start();
    await space.system('stubborn', stubborn);
    await space.migrate(
      'move',
      { accounts: ['shop'], to: { name: 'stubborn' } },
      'Failed',
      'DeleteNotAllowed',
    );
    expect(await stubborn.accounts()).toEqual([]);

    const result = await authloom(
      'migrate',
      'shop',
      '-n',
      space.namespace,
      '--to',
      'x',
      '--to-kind',
      'Cloud.example.com',
      '--dry-run',
    );
    expect(result).toMatchObject({
      exitCode: 1,
      stdout: expect.stringContaining('No back end serves Cloud.example.com'),
    });
    await eventually(async () =>
      expect(await sandbox.kube.list(MIGRATION, { namespace: space.namespace })).toHaveLength(1),
    );
  },
);

test.concurrent('removes nothing for an Account that has only copied the labels of another', async () => {
  const [{ id, space: owner }, space] = await Promise.all([shop(), Space.create()]);
  const labels = { ...(await labelsOf(owner)), [BINDING]: to.uid };
  await space.apply(
    ACCOUNT,
    'copy',
    { natsClusterRef: to.ref },
    { labels, annotations: { [FORMER_SYSTEMS]: from.uid } },
  );
  await space.says(ACCOUNT, 'copy', 'Waiting', 'KeysMissing');
  await space.migrate(
    'move',
    { accounts: ['copy'], to: to.ref, removeSource: true },
    'Failed',
    'AccountNotReady',
  );
  expect(await source.accounts()).toContain(id);
});

test.concurrent('refuses a stream in memory, and stops between steps while it is paused', async () => {
  const { space, creds } = await shop();
  const gate = await target.gate();
  const { ref } = await space.system('gated', target, { url: gate.url });
  const { streams } = await jetstreamManager(await source.connect(creds));
  await streams.add({ name: 'CACHE', storage: 'memory' });
  const spec = { accounts: ['shop'], to: ref, streams: 'Copy' };
  await space.migrate('move', spec, 'Failed', 'StreamsInMemory');
  await streams.delete('CACHE');

  const pushing = gate.holdAt(/CLAIMS\.UPDATE/);
  await space.apply(MIGRATION, 'move', { ...spec, retrySeconds: 600 });
  const release = await pushing;
  await cluster.annotate(MIGRATION, space.at('move'), { [PAUSED]: 'true' });
  release();
  expect((await cluster.reaches(MIGRATION, space.at('move'), 'Paused')).status.progress).toBe('1 Pushed');
  await cluster.annotate(MIGRATION, space.at('move'), { [PAUSED]: null });
  await space.rests('move', 'Succeeded');
  expect(await target.admits(creds)).toBe(true);
});

test.concurrent(
  'a finished migration that is applied again moves nothing, also after a restore',
  async () => {
    const { space, id, creds } = await shop();
    const out = { selector: {}, to: to.ref, removeSource: true };
    await space.migrate('out', out);
    await space.migrate('back', { accounts: ['shop'], to: from.ref, removeSource: true });
    const later = await space.account('later', { natsClusterRef: from.ref });
    const served = async () => [
      await source.admits(creds),
      (await target.accounts()).filter((one) => [id, later].includes(one)),
    ];

    await cluster.remove(MIGRATION, space.at('out'));
    await space.migrate('out', out);
    expect(await space.says(MIGRATION, 'out', 'Ready')).toContain('Nothing is moved');
    expect(await served()).toEqual([true, []]);

    await cluster.remove(MIGRATION, space.at('out'));
    await space.annotate(ACCOUNT, 'shop', { 'authloom.io/deletion-policy': 'orphan' });
    await cluster.remove(ACCOUNT, space.at('shop'));
    await space.account('shop', { natsClusterRef: from.ref });
    await space.migrate('out', out, 'Failed', 'AccountRestored');
    expect(await served()).toEqual([true, []]);
  },
);

const secretsOf = (name: string) => ({
  operatorSigningKeySecretRef: { name: `${name}-operator-key` },
  systemAccountUserCredsSecretRef: { name: `${name}-system-creds` },
});

test.concurrent(
  'finds the legacy system by its labels, and binds without a push once a reference is added',
  async () => {
    const id = await home.account('old', {});
    const jwt = await source.jwt(id);
    expect((await labelsOf(home, 'old'))[BINDING]).toBeUndefined();

    await home.account('old', { natsClusterRef: { name: 'source' } });
    await home.conditions(ACCOUNT, 'old', ['Ready=True/Reconciled']);
    expect([(await labelsOf(home, 'old'))[BINDING], await source.jwt(id)]).toEqual([from.uid, jwt]);
  },
);

test.concurrent(
  'serves a System through NATS_URL, with creds that have CRLF and no last newline',
  async () => {
    const mangled = source.operator.systemCreds.trimEnd().replaceAll('\n', '\r\n');
    await cluster.apply(SECRET, home.at('mangled'), { data: secretData({ file: mangled }) });
    const spec = {
      ...secretsOf('source'),
      systemAccountUserCredsSecretRef: { name: 'mangled', key: 'file' },
    };
    const { metadata } = await home.apply(SYSTEM, 'first', spec);
    const id = await home.account('by-system', { systemRef: { kind: 'System', name: 'first' } });
    await home.conditions(SYSTEM, 'first', ['Ready=True/Reconciled']);
    expect([(await labelsOf(home, 'by-system'))[BINDING], await source.accounts()]).toEqual([
      metadata.uid,
      expect.arrayContaining([id]),
    ]);
  },
);

test.concurrent('waits for an explicit reference and never falls back', async () => {
  const space = await Space.create();
  await space.apply(ACCOUNT, 'early', { natsClusterRef: home.at('late') });
  await space.apply(ACCOUNT, 'torn', { natsClusterRef: from.ref, systemRef: to.ref });
  expect(await space.says(ACCOUNT, 'early', 'Waiting', 'SystemMissing')).toContain(`${home.namespace}/late`);
  expect(await space.says(ACCOUNT, 'torn', 'Stalled', 'InvalidSpec')).toContain('Remove one');
  expect(await space.secrets()).toEqual([]);

  await home.apply(NATS_CLUSTER, 'late', {
    ...secretsOf('target'),
    urlFrom: { kind: 'ConfigMap', name: 'where', key: 'url' },
  });
  await home.allow(NATS_CLUSTER, 'late', space);
  await cluster.apply(CONFIG_MAP, home.at('where'), { data: { url: `${target.url}\n` } });
  const { metadata } = await cluster.ready(ACCOUNT, space.at('early'));
  expect(await target.accounts()).toContain(metadata.labels[ACCOUNT_ID]);
});

test.concurrent('serves and deletes an account where it is bound, whatever its reference says', async () => {
  const id = await home.account('bound', { natsClusterRef: from.ref });
  await home.account('bound', { natsClusterRef: to.ref, displayName: 'edited' });
  const { status } = await home.conditions(ACCOUNT, 'bound', [
    'Bound=False/ReferenceDiffers',
    'Ready=True/Reconciled',
  ]);
  expect(status.conditions[0].message).toContain(`account already bound to cluster with uid: ${from.uid}`);
  expect((await source.claims(id)).name).toBe('edited');

  await cluster.remove(ACCOUNT, home.at('bound'));
  expect([...(await source.accounts()), ...(await target.accounts())]).not.toContain(id);
});

test.concurrent("names creds that are not the system account's", async () => {
  await home.account('plain', { natsClusterRef: from.ref });
  await home.user('plain', { accountName: 'plain' });
  const systemAccountUserCredsSecretRef = { name: 'plain-nats-user-creds', key: 'user.creds' };
  await home.apply(NATS_CLUSTER, 'weak', {
    ...secretsOf('source'),
    url: source.url,
    systemAccountUserCredsSecretRef,
  });
  await home.says(NATS_CLUSTER, 'weak', 'Waiting', 'NotSystemUser');
});

test('shows its steps and undo steps in history, and no seed', async () => {
  const visible = await worker.everythingVisible(KINDS);
  expect(visible).toContain('Copy the streams with their consumers (1 account to go)');
  expect(visible).toContain('Undo: serve the accounts at their source again');
  expect(visible).not.toMatch(/\bS[OAU][A-Z2-7]{56}\b/);
  expect(visible).not.toContain(parseCreds(source.operator.systemCreds)!.jwt);
});
