import { expect, test } from '@jest/globals';
import { migrationOf, parseSelector } from '../../../cli/migrate.ts';
import { needsSystem, pendingOf, stageOf } from '../../../src/plan/nats/migration.ts';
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
  expect(pendingOf({ accounts })).toEqual({ switch: 1, verify: 1, fence: 1 });
  expect(pendingOf({ accounts, failure })).toEqual({ return: 3 });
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
