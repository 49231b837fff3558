import { expect, test } from '@jest/globals';
import { DELETION_POLICY } from '../../../src/api/kind.ts';
import { ACCOUNT_ID, BINDING } from '../../../src/api/nats/kinds.ts';
import { COPIED_STREAMS } from '../../../src/api/nats/migration-schema.ts';
import { tried } from '../../../src/api/problem.ts';
import { claimsHashOf } from '../../../src/plan/nats/account-id.ts';
import { planMoves } from '../../../src/plan/nats/migration-checks.ts';
import { copiedMark, finishedMove, sourceRefusal } from '../../../src/plan/nats/migration-source.ts';
import { consumersAstray, placementFaults, sizeOf } from '../../../src/plan/nats/migration-streams.ts';

const stream = (more: object = {}): any => ({
  ...{ name: 'S', firstSequence: 1, lastSequence: 9, messages: 9, bytes: 900, reservedBytes: 0 },
  ...{ retention: 'limits', replicas: 1, sources: [], ...more },
});
const consumer = (more: object = {}): any => ({
  ...{ stream: 'S', name: 'c', position: 3, unread: 6, inProgress: 0, replicas: 0, nodes: [] },
  ...{ start: 'fixed', isReadable: true, ...more },
});
const node = (more: object = {}): any => ({ cluster: 'main', tags: [], freeBytes: 1000, ...more });
const three = (more: object = {}) => [node(more), node(more), node(more)];
const account = (name = 'shop', home = 'old', annotations = {}): any => ({
  metadata: { name, labels: { [ACCOUNT_ID]: name, [BINDING]: home }, annotations },
});

function plan(seen: object, target: object = {}, spec: object = {}, names = ['shop']): any {
  const to = { uid: 'new', name: 'new', capacity: { nodes: three(), silent: [] }, admitsRootSigned: true };
  const chosen = names.map((name) => ({ account: account(name), seen: { same: false, ...seen } }));
  return tried(() =>
    planMoves({ metadata: {}, spec: { streams: 'Copy', ...spec } } as any, { ...to, ...target }, chosen, []),
  );
}

const [inMemory, fed] = [{ inMemory: true }, { retention: 'workqueue', sources: [{}] }];
const [BUSY, STUCK, QUEUE] = ['ConsumersBusy', 'ConsumersNotPortable', 'WorkQueueBusy'];

test.each<[string, object, object[], string?, boolean?]>([
  ['any consumer on disk', {}, [{ start: 'new', hasGaps: true, isReadable: false }]],
  ['one in memory', {}, [inMemory]],
  ['one in memory with acknowledgements out of order', {}, [{ ...inMemory, hasGaps: true }], BUSY],
  ['the same on one replica of three', { replicas: 3 }, [{ replicas: 1, hasGaps: true }], BUSY],
  ['the same on all three', { replicas: 3 }, [{ replicas: 3, hasGaps: true }]],
  ['the same on a work queue', { retention: 'workqueue' }, [{ ...inMemory, hasGaps: true }]],
  ['one for new messages that is behind', {}, [{ ...inMemory, start: 'new' }], BUSY],
  ['one for new messages that has caught up', {}, [{ ...inMemory, start: 'new', unread: 0 }]],
  ['a push consumer', {}, [{ ...inMemory, isReadable: false }], STUCK],
  ['a push consumer, for a target that seeks', {}, [{ ...inMemory, isReadable: false }], undefined, true],
  ['a push consumer that has read nothing', {}, [{ ...inMemory, isReadable: false, position: 0 }]],
  ['one in memory that shares an interest stream', { retention: 'interest' }, [inMemory, {}], STUCK],
  ['a fed queue with a job in progress', fed, [{ inProgress: 1 }], QUEUE],
  ['a fed queue whose later jobs are done', { ...fed, messages: 1 }, [], QUEUE],
  ['a fed queue with jobs waiting', { ...fed, firstSequence: 4, messages: 6 }, [{}]],
  ['a fed queue that is empty', { ...fed, firstSequence: 10, messages: 0 }, [{}]],
  [
    'the same, fed from a fixed sequence',
    { ...fed, firstSequence: 10, messages: 0, sources: [{ hasStartSequence: true }] },
    [],
    QUEUE,
  ],
  ['a queue without sources, with a job in progress', { retention: 'workqueue' }, [{ inProgress: 1 }]],
  ['a stream in memory', inMemory, [], 'StreamsInMemory'],
])('the checks on %s', (_, settings, consumers, reason = undefined, seeks = false) => {
  const seen = { streams: [stream(settings)], consumers: consumers.map(consumer) };
  expect(plan(seen, { capacity: { nodes: three({ seeks }), silent: [] } }).reason).toBe(reason);
});

const zones = (...names: string[]) => names.map((name) => node({ uniqueTag: 'az:', tags: [`az:${name}`] }));

test.each<[object[], any[], string[]]>([
  [[{ replicas: 3 }], three(), []],
  [[{ replicas: 3 }], [node()], ['3 servers']],
  [[{ replicas: 3 }], [node(), node(), node({ cluster: 'other' })], ['3 servers']],
  [[{ replicas: 3 }], [node(), node(), node({ tags: ['!jetstream'] })], ['3 servers']],
  [[{ replicas: 3 }], zones('a', 'b', 'c'), []],
  [[{ replicas: 3 }], zones('a', 'b', 'b'), ['3 servers']],
  [[{ replicas: 2, placement: { tags: ['az:b'] } }], zones('a', 'b', 'b'), []],
  [[{ placement: { cluster: 'main', tags: ['SSD', '!old'] } }], three({ tags: ['ssd'] }), []],
  [[{ placement: { tags: ['!old'] } }], three({ tags: ['old'] }), ['1 server tagged !old']],
  [[{ placement: { cluster: 'east', tags: ['ssd'] } }], three(), ['1 server in cluster east tagged ssd']],
  [[{}, {}, {}], three(), []],
  [[{}, {}], [node()], ['1 server with 900 B free']],
  [[{ reservedBytes: 2_500_000 }], three(), ['1 server with 2.5 MB free']],
])('the streams %j on a target (%#)', (streams, nodes, needs) => {
  const faults = placementFaults(
    streams.map((one) => ({ path: 'S', stream: stream(one) })),
    nodes,
  );
  expect(faults.map(({ path }) => path)).toEqual(needs.map((need) => `S needs ${need}`));
});

const streams = [stream()];
const rootSigned = { clients: { count: 1, some: [{ address: '', signer: 'shop' }] } };

test.each<[string | undefined, object, object]>([
  ['NodeUnavailable', { streams, capacity: { silent: ['n3'] } }, {}],
  ['NodeUnavailable', { streams }, { capacity: { nodes: three(), silent: ['n4'] } }],
  [undefined, { streams: [], capacity: { silent: ['n3'] } }, {}],
  ['NoJetStream', { streams }, { capacity: { nodes: [], silent: [] } }],
  ['TargetTooSmall', { streams: [stream({ replicas: 5 })] }, {}],
  ['ClientsRootSigned', rootSigned, { admitsRootSigned: false }],
  [undefined, rootSigned, {}],
  ['SigningKeyScoped', { streams, signerScoped: true, admitsRootSigned: false }, {}],
  [undefined, { streams, signerScoped: true, admitsRootSigned: true }, {}],
])('the checks end with %s (%#)', (reason, seen, target) => {
  expect(plan(seen, target).reason).toBe(reason);
});

test("a dry run's list of clients fits in status, however many there are and whatever they call themselves", () => {
  const some = Array.from({ length: 256 }, () => ({ name: 'x'.repeat(4000), address: '10.0.0.1' }));
  const names = Array.from({ length: 100 }, (_, at) => `shop-${at}`);
  const { accounts } = plan({ clients: { count: 9000, some } }, {}, { dryRun: true }, names);
  expect([accounts[0].connections.length, accounts[99].clients]).toEqual([20, 9000]);
  expect(JSON.stringify(accounts).length).toBeLessThan(50_000);
});

test.each<[string, object[], string[]]>([
  ['limits', [], ['c']],
  ['limits', [{ position: 0, unread: 9 }], ['c']],
  ['limits', [{ position: 2 }], []],
  ['limits', [{ unread: 5 }], []],
  ['workqueue', [{ unread: 5 }], ['c']],
])('with retention %s and the copies %j, these consumers are astray: %j', (retention, copies, astray) => {
  expect(consumersAstray(stream({ retention }), [consumer()], copies.map(consumer))).toEqual(astray);
});

test('writes sizes as people read them', () => {
  expect([0, 999, 1000, 1_050_000_000].map(sizeOf)).toEqual(['0 B', '999 B', '1 kB', '1.1 GB']);
});

const move: any = { name: 'shop', id: 'shop', from: 'old' };
const copied = (lastSequence: number): any => ({ ...move, streams: [{ name: 'S', lastSequence }] });
const finished = (more: object = {}, accounts = [copied(9)]): any => ({
  metadata: { namespace: 'n', name: 'first' },
  spec: { to: { name: 'new' } },
  status: { switchedAt: 'then', target: { uid: 'new' }, accounts, ...more },
});
const marked = (last: number) => account('shop', 'new', copiedMark(account(), 'new', copied(last)));

test.each<[string, any, object, string?, object?]>([
  ['it has copied them', copied(9), {}],
  ['they have grown since', copied(8), {}, 'messages that were not copied'],
  ['the Account records a copy', move, { account: marked(9) }],
  ['the Account records an older one', move, { account: marked(8) }, 'messages that were not copied'],
  ['an earlier migration records a copy', move, { migrations: [finished()] }],
  ['that one was rolled back', move, { migrations: [finished({ switchedAt: undefined })] }, 'on record'],
  [
    'the record is damaged',
    move,
    { account: account('shop', 'new', { [COPIED_STREAMS]: '[' }) },
    'on record',
  ],
  ['it is told to lose them', move, {}, undefined, { [DELETION_POLICY]: 'delete' }],
])("the source's streams when %s", (_, one, seen, words = undefined, annotations = {}) => {
  const refusal = sourceRefusal({ metadata: { annotations } } as any, one, {
    streams,
    migrations: [],
    ...seen,
  });
  expect(refusal?.message).toEqual(words && expect.stringContaining(words));
});

test.each<[string, object, any[], boolean]>([
  ['the same move', { accounts: ['shop'] }, [account('shop', 'new'), account('other')], true],
  ['the same by selector', { selector: {} }, [account('shop', 'new')], true],
  [
    'a selector that matches more by now',
    { selector: {} },
    [account('shop', 'new'), account('other')],
    false,
  ],
  ['an Account that has moved back', { accounts: ['shop'] }, [account()], false],
  ['another target', { accounts: ['shop'], to: { name: 'third' } }, [account('shop', 'new')], false],
])('--remove-source goes to the finished migration for %s: %j', (_, spec, accounts, isFound) => {
  const wanted: any = {
    metadata: { namespace: 'n' },
    spec: { to: { namespace: 'n', name: 'new' }, ...spec },
  };
  expect(finishedMove(wanted, [finished()], accounts) !== undefined).toBe(isFound);
});

const served = (name: string, claims: object = {}, namespace = 'n'): any => ({
  metadata: { ...account(name).metadata, namespace },
  status: { managedID: name, claimsHash: claimsHashOf({ sub: name, nats: {} }), claims },
});
const callout = { authorization: { authUsers: ['U'], allowedAccounts: ['shop'] } };
const [shop, login] = [served('shop'), served('login', callout)];

test.each<[string, any[], any[], string, string]>([
  ['with its callout account', [shop, login], [], '2.14.0', 'shop! login!'],
  ['without it', [shop], [login], '2.14.0', 'n/login places clients in n/shop'],
  ["without a stranger's", [shop], [served('login', callout, 'other')], '2.14.0', 'shop!'],
  ['to a server that ignores a callout', [shop, login], [], '2.9.10', 'login cannot move'],
  ['without an unknown exporter', [served('shop', { imports: [{ account: 'X' }] })], [], '2.14.0', 'from X'],
])('an account with streams moves %s', (_, moving, staying, version, outcome) => {
  const to: any = { uid: 'new', name: 'new', capacity: { nodes: three(), silent: [] }, version };
  const chosen = moving.map((one, at) => ({
    account: one,
    seen: { same: false, streams: at ? [] : streams },
  }));
  const migration: any = { metadata: {}, spec: { streams: 'Copy' } };
  const result: any = tried(() => planMoves(migration, to, chosen, [...moving, ...staying]));
  const fenced = result.accounts?.map(({ name, fence }: any) => name + (fence ? '!' : '')).join(' ');
  expect(fenced ?? result.message).toContain(outcome);
});
