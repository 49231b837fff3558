import { describe, expect, test } from '@jest/globals';
import { PAUSED } from '../../../src/api/kind.ts';
import { stall } from '../../../src/api/problem.ts';
import { resource } from '../../../src/api/resource.ts';
import * as api from '../../../src/api/rotation.ts';
import { nextRotationOf } from '../../../src/plan/rotation-schedule.ts';
import { concernsRotation, requestKeyOf, withRotations } from '../../../src/plan/rotation.ts';

const { ROTATE_AT: AT, ROTATE_EVERY: EVERY, ROTATE_OVERLAP: OVERLAP } = api;
const [MINUTE, HOUR, DAY] = [60_000, 3_600_000, 86_400_000];
const NOW = Date.parse('2030-01-01T00:00:00Z');
const at = (ms: number) => new Date(NOW + ms).toISOString();

const kind = { ...resource('test.authloom.io/v1', 'Widget'), module: 'test' };

const widget = (annotations = {}, record?: object): any => ({
  apiVersion: 'test.authloom.io/v1',
  kind: 'Widget',
  metadata: { name: 'one', namespace: 'shop', uid: 'uid', creationTimestamp: at(-DAY), annotations },
  status: record && { credentials: { token: record } },
});

/** The plan in brief. */
function planned({ annotations, record, inUse, seen, own = {} }: any) {
  const credential = {
    ...{ name: 'token', noun: 'token', system: 'Zitadel' },
    inUse: { id: 'present', holder: {}, ...inUse },
    ...seen,
  };
  const plan: any = withRotations({ kind, object: widget(annotations, record), now: NOW }, [credential], own);
  return {
    steps: (plan.steps ?? []).map(({ activity }: any) => activity.replace('Credential', '')),
    overlapMs: plan.steps?.find(({ job }: any) => job)?.args.overlapMs,
    reason: plan.now?.conditions?.Rotated?.reason,
    nextCheckAt: plan.nextCheckAt,
  };
}

const ASKED = { [AT]: 'now' };
const answered = { id: 'present', issuedAt: at(-MINUTE), request: requestKeyOf(widget(ASKED)) };
const retiring = (untilMs: number, more = {}) => ({
  ...answered,
  retiring: [{ id: 'old', holder: {}, since: at(-MINUTE), until: at(untilMs), ...more }],
});
const issuing = (more = {}) => ({
  next: { id: 'new', since: at(-MINUTE), replaces: 'present', holder: {}, overlapMs: HOUR, ...more },
});
const overdue = { id: 'present', issuedAt: at(-100 * DAY), scheduledAt: at(-100 * DAY) };
const UPDATE = { steps: [{ activity: 'update' }] };
const failing = (reason: string) => ({ problems: [stall(reason, 'Mend it.').facts] });

// prettier-ignore
const CASES: [string, object, object][] = [
  ['an overlap alone rotates nothing', { annotations: { [OVERLAP]: '0' } }, { steps: [] }],
  ['a request rotates, with an hour of overlap', { annotations: ASKED }, { steps: ['rotate'], overlapMs: HOUR }],
  ['a request is answered once', { annotations: ASKED, record: answered }, { steps: [], reason: 'Rotated' }],
  ['a request may bring its own overlap', { annotations: { [AT]: 'now;overlap=0', [OVERLAP]: '2h' } }, { overlapMs: 0 }],
  ['a request may be for another credential', { annotations: { [AT]: 'now;only=key' } }, { steps: [] }],
  ['a request with a bad overlap is refused', { annotations: { [AT]: 'now;overlap=5' } }, { steps: [], reason: 'InvalidAnnotation' }],
  ['the overlap is at most half the period', { annotations: { [EVERY]: '10m', [OVERLAP]: '1d' }, record: overdue }, { overlapMs: 5 * MINUTE }],
  ['a least overlap wins over that', { annotations: { [EVERY]: '10m' }, record: overdue, inUse: { leastOverlapMs: DAY } }, { overlapMs: DAY }],
  ['but not over 0', { annotations: { ...ASKED, [OVERLAP]: '0' }, inUse: { leastOverlapMs: DAY } }, { overlapMs: 0 }],
  ['a sole one needs an overlap of 0', { annotations: ASKED, seen: { sole: true } }, { steps: [], reason: 'OverlapImpossible' }],
  ['what was found is not rotated', { annotations: ASKED, inUse: { found: true } }, { steps: [], reason: 'AdoptionRequired' }],
  ['a problem of the object holds it up', { annotations: ASKED, own: failing('InvalidSpec') }, { steps: [], reason: 'InvalidSpec' }],
  ['unless a rotation mends it', { annotations: ASKED, own: failing('Expired'), seen: { mends: ['Expired'] } }, { steps: ['rotate'] }],
  ["the object's own steps go first", { annotations: ASKED, own: UPDATE }, { steps: ['update'] }],
  ['a paused object is not rotated', { annotations: { ...ASKED, [PAUSED]: 'true' } }, { steps: [] }],
  ['an overlap is waited out', { annotations: ASKED, record: retiring(HOUR) }, { steps: [], reason: 'Overlapping', nextCheckAt: at(HOUR) }],
  ['unless its revocation has begun', { annotations: ASKED, record: retiring(HOUR, { ending: true }) }, { steps: ['revoke'] }],
  ['an obstacle may ask for another look', { annotations: ASKED, inUse: { obstacle: stall('Soon', '', MINUTE).facts } }, { steps: [], reason: 'Soon', nextCheckAt: at(MINUTE) }],
  ['an overlap that is over ends', { annotations: ASKED, record: retiring(0) }, { steps: ['revoke'] }],
  ['also beside bad durations', { annotations: { [EVERY]: '5', [OVERLAP]: 'x' }, record: retiring(0) }, { steps: ['revoke'] }],
  ['also if the one in use cannot be read', { record: retiring(0), seen: { inUse: stall('Broken', '').facts } }, { steps: ['revoke'] }],
  ['an overlap of 0 cuts it short', { annotations: { [OVERLAP]: '0' }, record: retiring(HOUR) }, { steps: ['revoke'] }],
  ['but not one that its request gave', { annotations: { [OVERLAP]: '0' }, record: retiring(HOUR, { overlapAsked: true }) }, { steps: [] }],
  ['a longer one does not prolong it', { annotations: { [OVERLAP]: '7d' }, record: retiring(0) }, { steps: ['revoke'] }],
  ['a reader that lags does', { record: retiring(0), seen: { awaited: 'a pod' } }, { steps: [], reason: 'ReadersBehind' }],
  ['and it counts from the last reader', { record: retiring(0), seen: { reachedAt: at(0) } }, { steps: [], nextCheckAt: at(MINUTE) }],
  ['after a leak no reader is waited for long', { record: retiring(-HOUR, { since: at(-HOUR) }), seen: { awaited: 'a pod' } }, { steps: ['revoke'] }],
  ['a second request first ends the oldest', { annotations: { [AT]: 'again' }, record: retiring(HOUR) }, { steps: ['revoke'] }],
  ['a schedule waits for it', { annotations: { [EVERY]: '1d' }, record: { ...retiring(HOUR), ...overdue } }, { steps: [], nextCheckAt: at(HOUR) }],
  ['a lost Secret ends it', { record: retiring(HOUR), seen: { inUse: undefined } }, { steps: ['revoke'] }],
  ['a withdrawn consent ends it, and what is being issued', { record: { ...retiring(HOUR), ...issuing() }, own: failing('NamespaceNotAllowed') }, { steps: ['revoke', 'withdraw'] }],
  ['a rotation that has begun goes on unasked', { record: issuing() }, { steps: ['rotate'] }],
  ['but not before its time', { record: issuing({ notBefore: at(MINUTE) }) }, { steps: [], reason: 'Rotating', nextCheckAt: at(MINUTE) }],
  ["half way through a store, the object's own steps wait", { record: issuing({ storing: true }), own: UPDATE }, { steps: ['rotate'] }],
  ['one that is about to expire is renewed', { annotations: { [EVERY]: '90d' }, record: { scheduledAt: at(-DAY) }, inUse: { expiresAt: at(HOUR) } }, { steps: ['rotate'] }],
  ['unless a new one would expire no later', { annotations: { [EVERY]: '90d' }, record: { scheduledAt: at(-DAY) }, inUse: { expiresAt: at(HOUR), expiryFixed: true } }, { steps: [] }],
];

test.each(CASES)('%s', (_, given, expected) => expect(planned(given)).toMatchObject({ ...expected }));

test('an object that was never asked is not looked at', () => {
  expect([widget(), widget(ASKED), widget({}, retiring(0))].map(concernsRotation)).toEqual([
    false,
    true,
    true,
  ]);
});

test.each([
  ['30d', 30 * DAY],
  ['1.5h', 90 * MINUTE],
  ['1m', MINUTE],
  ...['59s', '0', '30', '-1d', '1w', '3651d', '1h30m', ''].map((text): [string, undefined] => [
    text,
    undefined,
  ]),
])('the period "%s" is %s ms', (text, everyMs) => {
  const period = api.periodOf(widget({ [EVERY]: text }));
  expect([period.everyMs, period.problem?.reason]).toEqual([
    everyMs,
    everyMs ? undefined : 'InvalidAnnotation',
  ]);
});

describe('a thousand schedules', () => {
  const dueOf = (more: object) =>
    Array.from({ length: 1000 }, (_, index) => {
      const schedule = { everyMs: 30 * DAY, overlapMs: HOUR, issuedAt: NOW, scheduledAt: NOW, ...more };
      return nextRotationOf({ key: `uid-${index}/token`, ...schedule }) - NOW;
    });
  const busiestSecond = (times: number[]) =>
    Math.max(...times.map((time) => times.filter((other) => other >= time && other < time + 1000).length));

  test.each([
    ['made at once', {}, 24 * DAY, 30 * DAY],
    ['that are overdue', { issuedAt: NOW - 365 * DAY }, 0, HOUR],
    ['that expire before their period ends', { expiresAt: NOW + 9 * DAY }, 4 * DAY, 6 * DAY],
    [
      'whose overlap must end before they expire',
      { expiresAt: NOW + 9 * DAY, overlapMs: 4 * DAY },
      4 * DAY,
      5 * DAY,
    ],
    [
      'whose overlap is longer than their life',
      { expiresAt: NOW + 2 * DAY, overlapMs: 15 * DAY },
      DAY / 2,
      DAY,
    ],
    [
      'that are overdue and about to expire',
      { issuedAt: NOW - 365 * DAY, expiresAt: NOW + HOUR },
      0,
      HOUR / 2,
    ],
  ])('%s are spread, and none is late', (_, more, earliest, latest) => {
    const times = dueOf(more);
    expect(Math.min(...times)).toBeGreaterThanOrEqual(earliest);
    expect(Math.max(...times)).toBeLessThanOrEqual(latest);
    expect(busiestSecond(times)).toBeLessThan(10);
  });
});
