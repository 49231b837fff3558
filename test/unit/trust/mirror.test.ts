import { readFileSync } from 'node:fs';
import { describe, expect, test } from '@jest/globals';
import { parseManifests } from '../../../sandbox/kubernetes/apply.ts';
import { trustModule } from '../../../src/api/trust/module.ts';
import { rbacYaml } from '../../../cli/manifests.ts';
import { failureOf, mirrorCondition, otherRoute, planMirror } from '../../../src/plan/trust/mirror.ts';
import { isOutstanding } from '../../../src/plan/trust/reload.ts';

const now = Date.parse('2030-01-01T12:00:00Z');
const at = (seconds: number) => new Date(now + seconds * 1000).toISOString();
const [wanted, old] = [
  { url: 'https://new.example', ca: 'CA' },
  { url: 'https://old.example', ca: 'CA' },
];
const begun = { ...wanted, startedAt: at(0) };
const [running, overdue] = [
  { ...begun, endsAt: at(1) },
  { ...begun, endsAt: at(-1) },
];
const failure = (certain: boolean, retryIn = 600, count = 1) => ({
  ...wanted,
  count,
  certain,
  retryAt: at(retryIn),
});

describe('the mirror', () => {
  test.each<[string, object, object, object, string]>([
    ['is tried first', {}, {}, { trial: begun }, 'MirrorOnTrial'],
    ['not while a revocation is under way', {}, { file: 'busy' }, {}, 'MirrorUntried'],
    ['nor in a full file', {}, { file: 'unfit' }, {}, 'MirrorUntried'],
    [
      'nor where the worker cannot read it',
      {},
      { obstacle: 'Why.' },
      { obstacle: 'Why.' },
      'MirrorUnreadable',
    ],
    ['has no deadline before its entry is written', { trial: begun }, {}, { trial: begun }, 'MirrorOnTrial'],
    [
      'then has one that allows for the mount',
      { trial: begun },
      { trial: 'written', lagMs: 90_000 },
      { trial: { ...begun, endsAt: at(135) } },
      'MirrorOnTrial',
    ],
    [
      'stays on trial through a revocation',
      { trial: running },
      { trial: 'written', file: 'busy' },
      { trial: running },
      'MirrorOnTrial',
    ],
    [
      'is used once a token is accepted, however late',
      { trial: overdue, failure: failure(true) },
      { trial: 'accepted' },
      { mirror: wanted },
      'Mirrored',
    ],
    [
      "is not proved by another address's trial",
      { trial: { ...running, ...old } },
      { trial: 'accepted' },
      { trial: begun },
      'MirrorOnTrial',
    ],
    [
      'fails at the deadline, perhaps for a tenant',
      { trial: overdue },
      { trial: 'written' },
      { failure: failure(false) },
      'MirrorNotLoaded',
    ],
    [
      'and the address that works stays',
      { trial: overdue, mirror: old },
      { trial: 'written' },
      { mirror: old, failure: failure(true) },
      'MirrorNotLoaded',
    ],
    ['rests after a failure', { failure: failure(true) }, {}, { failure: failure(true) }, 'MirrorNotLoaded'],
    [
      'and is then tried again',
      { failure: failure(true, -1) },
      {},
      { failure: failure(true, -1), trial: begun },
      'MirrorOnTrial',
    ],
    [
      'at once at another address',
      { failure: { ...failure(true), ...old } },
      {},
      { trial: begun },
      'MirrorOnTrial',
    ],
    [
      'is tried again with a new CA',
      { mirror: { ...wanted, ca: 'OLD' } },
      {},
      { mirror: { ...wanted, ca: 'OLD' }, trial: begun },
      'MirrorOnTrial',
    ],
    [
      'is left when it turns readers away',
      { mirror: wanted },
      { refused: true, obstacle: 'Why.' },
      { obstacle: 'Why.' },
      'MirrorUnreadable',
    ],
    [
      'can be switched off',
      { mirror: wanted, writtenAt: at(0) },
      { wanted: undefined },
      { writtenAt: at(0) },
      'MirrorOff',
    ],
  ])('%s', (_case, progress, changes, expected, reason) => {
    const facts: any = {
      now,
      wanted,
      refused: false,
      file: 'idle',
      hasIssuers: true,
      trial: 'absent',
      lagMs: 0,
      ...changes,
    };
    const next = planMirror(progress, facts);
    expect([next, mirrorCondition(next, facts.wanted).reason]).toEqual([expected, reason]);
  });

  test('is tried more and more rarely, and at least daily', () => {
    const after = (count: number) =>
      failureOf({ failure: failure(true, 0, count) }, wanted, { now, certain: false });
    expect([after(1), after(5000)]).toEqual([failure(true, 1200, 2), failure(true, 86_400, 5001)]);
  });

  test('has its reader in what authloom rbac prints', () => {
    const shipped = parseManifests(readFileSync('deploy/trust/mirror-reader-role.yaml', 'utf8'));
    expect(parseManifests(rbacYaml([trustModule])).slice(1)).toEqual(shipped);
  });
});

test.each<[string, object, object, object | undefined]>([
  ['the mirror in use is left', { mirror: wanted }, {}, { failure: failure(true) }],
  [
    'a mirror whose trial a tenant may have spoilt is used',
    { failure: failure(false) },
    {},
    { mirror: wanted },
  ],
  ['one that has failed by itself is not', { failure: failure(true) }, {}, undefined],
  ['nor one that cannot be read', {}, { obstacle: 'Why.' }, undefined],
  ['nor one that is off', {}, { wanted: undefined }, undefined],
])('after a failed reload, %s', (_case, progress, facts, expected) =>
  expect(otherRoute(progress, { now, wanted, ...facts })).toEqual(expected),
);

test.each([
  ['that is not loaded is remembered', -86_400, false, true],
  ['that has just matched is remembered', -5, true, true],
  ['that has been loaded for minutes is forgotten', -200, true, false],
])('a write %s', (_case, seconds, loaded, expected) =>
  expect(isOutstanding(at(seconds), { loaded, now, lagMs: 0 })).toBe(expected),
);
