import { describe, expect, test } from '@jest/globals';
import { nanosOf } from '../../../src/api/provider/durations.ts';
import * as f from '../../../src/api/provider/fields.ts';
import { managedKind } from '../../../src/api/provider/managed-kind.ts';
import { MANAGED_KINDS, kindsWith } from '../../../src/api/provider/objects/index.ts';
import { normal } from '../../../src/api/provider/values.ts';
import { valuesInName } from '../../../src/plan/provider/managed/address.ts';
import { differences, lossesOf } from '../../../src/plan/provider/managed/compare.ts';
import { madeBy } from '../../../src/plan/provider/managed/creation.ts';
import { isIn } from '../../../src/plan/provider/managed/record.ts';

const fields = {
  name: f.text(''),
  shown: f.text('', { filledIn: true }),
  on: f.flag('', { loose: true }),
  mfa: f.flag('', { check: true }),
  tries: f.count('', { loose: true }),
  life: f.duration(''),
  ends: f.time(''),
  roles: f.set(''),
  order: f.list(''),
  texts: f.group('', { title: f.text(''), body: f.text('') }),
};
const widget: any = managedKind('Widget.test', { description: '', noun: 'widget', fields });
const changed = (spec: any, found: any) => differences(fields, normal(fields, spec), normal(fields, found));

test.each([
  [{ life: '90m' }, { life: '1h30m0s' }],
  [{ life: '1.5h' }, { life: '5400s' }],
  [{ life: '+.5s' }, { life: '500ms' }],
  [{ life: '1000000µs' }, { life: '1s' }],
  [{ life: '0' }, {}],
  [{ life: '' }, { life: '1h' }],
  [{ ends: '2030-01-01T01:00:00+01:00' }, { ends: '2030-01-01T00:00:00.000Z' }],
  [{ name: '' }, {}],
  [{ name: 'a\n' }, { name: 'a' }],
  [{ shown: '' }, { shown: 'Zitadel chose' }],
  [{ roles: ['b', 'a', 'a', ''] }, { roles: ['a', 'b'] }],
  [{ on: 'false', tries: '5' }, { tries: 5 }],
  [{ texts: { title: 'Hi' } }, { texts: { title: 'Hi', body: 'theirs' } }],
  [{}, { name: 'theirs', on: true }],
])('%j is no change to %j', (spec, found) => expect(changed(spec, found)).toEqual([]));

test.each([
  [{ life: '90s' }, { life: '1h30m' }],
  [{ name: '' }, { name: 'a' }],
  [{ roles: [] }, { roles: ['a'] }],
  [{ order: ['b', 'a'] }, { order: ['a', 'b'] }],
  [{ texts: { title: 'Hi' } }, {}],
])('%j is a change to %j', (spec, found) => expect(changed(spec, found)).toHaveLength(1));

test.each([
  { life: '5' },
  { life: '1d' },
  { life: '-1s' },
  { life: '1h 30m' },
  { ends: 'tomorrow' },
  { ends: '2030-01-01' },
  { on: 'yes' },
  { tries: 1.5 },
  { tries: -1 },
])('%j is refused with its field', (spec) =>
  expect(() => normal(fields, spec)).toThrow(`forProvider.${Object.keys(spec)} must be`),
);

test('a duration ends where Go ends it', () => {
  expect([nanosOf('2562047h'), nanosOf('2562048h'), nanosOf('1s'.repeat(1000))]).toEqual([
    2562047n * 3600n * 10n ** 9n,
    undefined,
    undefined,
  ]);
});

describe('taking over what was found', () => {
  test.each([
    [
      'filling what is empty',
      { name: 'a', on: true, roles: ['a', 'b'] },
      { name: '', on: false, roles: ['a'] },
      {},
      [],
    ],
    ['changing a value', { name: 'b' }, { name: 'a' }, {}, ['name would go from "a" to "b"']],
    [
      'dropping an item',
      { roles: ['a'] },
      { roles: ['a', 'b', 'c'] },
      { roles: ['c'] },
      ['roles would lose b'],
    ],
    ['changing what it set', { name: 'b' }, { name: 'a' }, { name: '' }, []],
  ])('%s', (_what, spec, found, before, losses) =>
    expect(lossesOf(widget, changed(spec, found), before)).toEqual(losses),
  );

  test('a setting is taken over, unless that would switch a check off', () => {
    const changes = changed({ name: 'b', roles: [], mfa: false }, { name: 'a', roles: ['a'], mfa: true });
    expect(lossesOf({ ...widget, setting: true }, changes)).toEqual(['mfa would go from true to false']);
  });
});

test.each([
  ['Project.project', '1', { id: '1' }],
  ['Project.project', '1:2', { id: '1', orgId: '2' }],
  ['Oidc.application', '1:2:3', { id: '1', projectId: '2', orgId: '3' }],
  ['Role.project', '3_2_app_admin', { orgId: '3', projectId: '2', roleKey: 'app_admin' }],
  ['Role.project', '3_2_app:admin', { orgId: '3', projectId: '2', roleKey: 'app:admin' }],
  ['Role.project', '2:app_admin_x:3', { projectId: '2', roleKey: 'app_admin_x', orgId: '3' }],
])('the external name of %s may be %s', (key, name, values) => {
  expect(valuesInName(kindsWith([key])[0]!, name)).toEqual(values);
});

describe('after a lost reply', () => {
  const pending = { at: '2030-01-01T00:00:00Z', values: {}, known: ['old'] };
  const other = (status: object): any => ({ status });
  test.each([
    ['nothing is new', ['old'], [], undefined],
    ['one is new', ['old', 'new'], [], 'new'],
    ['another resource has the other', ['new', 'theirs'], [other({ atProvider: { id: 'theirs' } })], 'new'],
    [
      'a later creation made the other',
      ['new', 'theirs'],
      [other({ pending: { at: '2030-01-01T00:00:01Z', values: {}, known: ['new'] } })],
      'new',
    ],
  ])('%s', (_what, similar, others, id) => expect(madeBy(widget, pending, similar, others)).toBe(id));

  test('of two that nobody has, neither is guessed', () => {
    expect(() => madeBy(widget, pending, ['a', 'b'], [])).toThrow('made one of a, b');
  });
});

test.each([
  ['the same config', { providerConfig: 'a/zitadel', instanceId: '1', url: 'x' }, true],
  [
    "another team's, at the same address",
    { providerConfig: 'b/zitadel', instanceId: '1', url: 'real' },
    true,
  ],
  ["an administrator's, at another address", { providerConfig: 'admin', instanceId: '1', url: 'x' }, true],
  ["another team's own server", { providerConfig: 'b/zitadel', instanceId: '1', url: 'x' }, false],
  ['another instance', { providerConfig: 'admin', instanceId: '2', url: 'real' }, false],
])("a record through %s: counts as this Zitadel's is %j %s", (_what, zitadel, counts) => {
  const server = { providerConfig: 'a/zitadel', instanceId: '1', url: 'real' };
  expect(isIn({ metadata: {}, spec: {}, status: { zitadel } } as any, server)).toBe(counts);
});

test('every reference and every wait names a kind that exists', () => {
  const targets = (all: f.Fields): string[] =>
    Object.values(all).flatMap(({ to = [], alias, fields = {} }) => [
      ...to,
      ...(alias ? [alias.to] : []),
      ...targets(fields),
    ]);
  const keys = MANAGED_KINDS.flatMap((kind) => [...targets(kind.fields), ...(kind.awaits ?? [])]);
  expect([...new Set(keys)].filter((key) => kindsWith([key]).length === 0)).toEqual(['Instance.instance']);
});
