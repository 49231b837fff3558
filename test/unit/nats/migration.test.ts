import { expect, test } from '@jest/globals';
import { migrationOf, parseSelector } from '../../../cli/migrate.ts';
import { stall } from '../../../src/api/problem.ts';
import { planMigration, planMigrationRemoval } from '../../../src/plan/nats/migration-plan.ts';
import { attemptOf, needsSystem, pendingOf, stageOf } from '../../../src/plan/nats/migration.ts';
import { arrange, isSelected, linksAmong, splitLinks } from '../../../src/plan/nats/selection.ts';

const move = (id: string, more: object = {}): any => ({
  name: id,
  id,
  from: 'old',
  action: 'Move',
  state: 'Planned',
  ...more,
});
const account = (id: string, importsFrom: string[] = [], home = 'old'): any => ({
  metadata: {
    namespace: 'n',
    name: id,
    labels: { 'account.nauth.io/id': id, 'account.nauth.io/nats-cluster-id': home },
  },
  status: { claims: { imports: importsFrom.map((exporter) => ({ account: exporter })) } },
});
const failure = { reason: 'Broken', message: '' };

test.each<[string, any]>([
  ['planning', {}],
  ['planning', { phase: 'Planned', attempt: 'now' }],
  ['moving', { phase: 'Running', attempt: 'before' }],
  ['switched', { phase: 'Running', switchedAt: 'then' }],
  ['rollingBack', { phase: 'Running', failure, accounts: [move('a', { state: 'RolledBack' })] }],
  [
    'rollingBack',
    { phase: 'RolledBack', failure, attempt: 'before', accounts: [move('a', { state: 'Returned' })] },
  ],
  ['ended', { phase: 'RolledBack', failure, attempt: 'now', accounts: [move('a', { state: 'RolledBack' })] }],
  ['planning', { phase: 'Failed', failure, attempt: 'before' }],
])('is %s with the status %j', (stage, status) => {
  expect(stageOf(status, 'now')).toBe(stage);
});

test('skips the steps that an account does not need, and undoes none for one that never moved', () => {
  const accounts = [
    move('a', { state: 'Held', action: 'Relabel' }),
    move('b', { state: 'Proved' }),
    move('c', { state: 'Proved', fence: true }),
    move('d', { state: 'Served', action: 'None' }),
  ];
  expect(pendingOf({ accounts })).toEqual({
    switchNatsAccounts: 1,
    verifyNatsAccounts: 1,
    fenceNatsAccounts: 1,
  });
  expect(pendingOf({ accounts, failure })).toEqual({ returnNatsAccounts: 3 });
});

test.each([
  ['Pushed', false, [true, true]],
  ['Served', false, [false, false]],
  ['Served', true, [true, false]],
  ['SourceRemoved', true, [false, false]],
])('with an account %s and removeSource %s, needs source and target: %j', (state, removeSource, needed) => {
  const migration: any = {
    spec: { removeSource },
    status: { target: { uid: 'new' }, accounts: [move('a', { state })] },
  };
  expect(['old', 'new'].map((uid) => needsSystem(migration, uid))).toEqual(needed);
});

const switched = (state: string, more: object = {}) => ({
  phase: 'Running',
  switchedAt: 'then',
  accounts: [move('a', { state })],
  ...more,
});
const done = { phase: 'Succeeded', recorded: true };
const checked = { target: { uid: 'new', name: 'new' }, accounts: [move('a')] };
const [MOVE, BACK, END] = ['migrateNatsAccounts', 'rollBackNatsAccounts', 'endNatsMigration'];

test.each<[string, object, object, any, string[], string?, string[]?]>([
  ['is new', { removeSource: true }, {}, { checked }, [MOVE, 'removeNatsSource', END]],
  ['is a new dry run', { dryRun: true }, {}, { checked }, [MOVE]],
  ['is a finished dry run', { dryRun: true }, { phase: 'Planned' }, {}, []],
  ['fails a check', {}, {}, { checked: stall('StreamsExist', '') }, [MOVE], 'StreamsExist'],
  [
    'is under way',
    {},
    { phase: 'Running', accounts: [move('a')] },
    {},
    [MOVE, END],
    undefined,
    ['abandonNatsMigration'],
  ],
  ['has failed', {}, { phase: 'Running', failure, accounts: [move('a')] }, {}, [BACK], 'Broken', [BACK]],
  [
    'was refused',
    {},
    { phase: 'Failed', failure },
    { madeTarget: true },
    ['removeCreatedNatsTarget'],
    'Broken',
  ],
  ['is switching', {}, switched('Verified'), {}, [MOVE, END], undefined, [MOVE]],
  ['has succeeded', {}, switched('Served', done), {}, []],
  [
    'is to remove its source',
    { removeSource: true },
    switched('Served', done),
    {},
    ['removeNatsSource', END],
  ],
])('the plan of a migration that %s', (_, spec, status, seen, steps, reason = undefined, onDeletion = []) => {
  const migration: any = { metadata: {}, spec: { to: { name: 'new' }, ...spec } };
  migration.status = { attempt: attemptOf(migration), ...status };
  const plan = planMigration(migration, seen.madeTarget, seen.checked);
  const names = ({ steps = [] }: any) => steps.map(({ activity }: any) => activity);
  expect([names(plan), plan.problems?.[0]?.reason, names(planMigrationRemoval(migration, false))]).toEqual([
    steps,
    reason,
    onDeletion,
  ]);
});

test('puts exporters first, survives a cycle, and fences streams with their partners', () => {
  const links = linksAmong([account('a', ['b']), account('b', ['c', 'a']), account('c'), account('d')]);
  const arranged = arrange([move('a', { streams: [{ name: 'S' }] }), move('b'), move('c'), move('d')], links);
  expect(arranged.map(({ id, fence }) => id + (fence ? '!' : ''))).toEqual(['c', 'b!', 'a!', 'd']);
});

test.each([
  [[move('a')], 'old', ['n/a imports from n/b']],
  [[move('b')], 'old', ['n/a imports from n/b']],
  [[move('a'), move('b')], 'old', []],
  [[move('a')], 'new', []],
  [[move('a', { action: 'Relabel' })], 'old', []],
])('finds the imports that a move would split (%#)', (moves, exporterHome, split) => {
  expect(splitLinks(moves, linksAmong([account('a', ['b']), account('b', [], exporterHome)]), 'new')).toEqual(
    split,
  );
});

test.each([
  ['tier=gold', true],
  ['tier==gold, team', false],
  ['tier!=gold', false],
  ['team!=x,!team', true],
  ['tier in (silver, gold),tier', true],
  ['tier notin (silver,gold)', false],
])('the selector "%s" against tier=gold is %s', (text, selected) => {
  expect(isSelected({ metadata: { labels: { tier: 'gold' } } } as any, parseSelector(text))).toBe(selected);
});

test.each<[string[], object, string]>([
  [[], {}, 'Name the Accounts'],
  [['a'], { selector: 'x' }, 'not both'],
  [[], { selector: '' }, '--selector'],
  [[], { selector: 'a=b=c' }, '--selector'],
  [['a'], { to: 'a/b/c' }, '--to'],
])('authloom migrate refuses %j %j', (accounts, flags, words) => {
  expect(() => migrationOf(accounts, { to: 'beta', ...flags }, 'shop')).toThrow(words);
});
