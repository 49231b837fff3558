import { expect, test } from '@jest/globals';
import { zitadelLogin } from '../../../activities/core/zitadel-login.ts';
import { kindsWith } from '../../../src/api/provider/objects/index.ts';
import { ROTATE_AT, ROTATE_OVERLAP } from '../../../src/api/rotation.ts';
import { PERSONAL_ACCESS_TOKEN } from '../../../src/api/zitadel/kinds.ts';
import { issuedEntryOf, mayExpireBy } from '../../../src/plan/credential-list.ts';
import { answerTo } from '../../../src/plan/rotation-answer.ts';
import { requestKeyOf } from '../../../src/plan/rotation.ts';
import { followLogins } from '../../../worker/logins.ts';
import { metricsOf } from '../../../worker/metrics.ts';

const [EARLY, LATE] = ['2030-01-01T00:00:00.000Z', '2031-01-01T00:00:00.000Z'];
const objectWith = (status: object, annotations = {}): any => ({
  metadata: { annotations: { [ROTATE_AT]: 'now', ...annotations } },
  status,
});
const asked = objectWith({ credentials: { a: { id: '1' } } });
const request = requestKeyOf(asked);
const retiring = [{ id: '1', since: EARLY, until: LATE }];
const [fresh, overlapping, absent] = [{ id: '2', request }, { id: '2', request, retiring }, { request }];

test.each([
  ['every credential is new', 'Ready', { a: overlapping, b: fresh }, '', false, 'done'],
  ['it lacks one of them', 'Ready', { a: fresh, b: absent }, '', false, 'done'],
  ['it lacks both', 'Ready', { a: { id: '1', request }, b: absent }, '', false, 'failed'],
  ['one is still to come', 'Reconciling', { a: fresh }, '', false, 'waiting'],
  ['one cannot be rotated', 'Ready', { a: fresh }, 'OverlapImpossible', false, 'failed'],
  ['an earlier request has failed', 'Pending', {}, 'OverlapImpossible', false, 'waiting'],
  ['an earlier one has failed, and a pass is at work', 'Reconciling', {}, 'StillAccepted', false, 'waiting'],
  ['the new one is not in use yet', 'Ready', {}, 'Rotating', false, 'waiting'],
  ['a leaked one waits for readers', 'Ready', { a: overlapping, b: fresh }, 'ReadersBehind', true, 'waiting'],
  ['a leaked one still works', 'Ready', { a: overlapping, b: fresh }, 'StillAccepted', true, 'failed'],
  ['a leaked one is refused', 'Ready', { a: fresh, b: fresh }, '', true, 'done'],
  ['it has been paused', 'Paused', {}, 'Rotating', false, 'failed'],
])('a wait for a rotation, when %s', (_, state: any, credentials, reason, untilRefused, outcome) => {
  const conditions = reason ? [{ type: 'Rotated', status: 'False', reason, message: 'Why.' }] : [];
  const object = objectWith({ credentials, conditions });
  const answer = answerTo({ asked, credentials: ['a', 'b'], untilRefused }, object, { state, message: '' });
  expect(answer.outcome).toBe(outcome);
});

test('a wait ends when another request takes the place of its own', () => {
  const object = objectWith({}, { [ROTATE_AT]: 'later' });
  const { message } = answerTo({ asked, credentials: ['a'] }, object, { state: 'Pending', message: '' });
  expect(message).toContain('Someone has changed');
});

test('a credential is listed without its value, and from status if it cannot be read', () => {
  const credentials = { token: { id: '2', issuedAt: EARLY, retiring } };
  const object = objectWith({ credentials, expiresAt: LATE }, { [ROTATE_OVERLAP]: '0' });
  const entryOf = (read: any) =>
    issuedEntryOf(
      { kind: PERSONAL_ACCESS_TOKEN, object },
      { name: 'token', noun: '', system: 'Zitadel' },
      read,
    )!;
  const known = { credential: 'token', id: '2', issuedAt: EARLY, retiring: [{ id: '1', until: EARLY }] };

  const read = entryOf({ id: '2', expiresAt: '9999-12-31T23:59:59Z', material: { token: 'canary' } });
  const unread = entryOf({ problem: 'Forbidden.' });
  expect([read, unread]).toEqual([known, { ...known, expiresAt: LATE, problem: 'Forbidden.' }]);
  const expiring = [read, unread, { ...unread, expiresAt: undefined }];
  expect(expiring.map((entry) => mayExpireBy(entry, Date.parse(EARLY)))).toEqual([false, false, true]);
});

test.each([
  [{ type: 'jwtProfile', keyFile: JSON.stringify({ expirationDate: LATE }) }, { expiresAt: LATE }],
  [{ type: 'jwtProfile', keyFile: '{"expirationDate":"9999-12-31T23:59:59Z"}' }, {}],
  [{ type: 'jwtProfile', keyFile: 'rubbish' }, { expiryUnknown: true }],
  [{ type: 'jwt', assertion: 'e30.e30.e30' }, { expiryUnknown: true }],
  [{ type: 'token', token: 'opaque' }, { expiryUnknown: true }],
])('the login %j tells %j', (credential: any, told) => expect(zitadelLogin(credential)).toEqual(told));

test("the expiry metric has a series for each credential, and keeps the worker's while it cannot be read", async () => {
  const [stopping, logins] = [new AbortController(), new Map()];
  let reads = 0;
  async function zitadel() {
    if (reads++ === 0) return { expiresAt: LATE };
    stopping.abort();
    throw new Error('The API server is away.');
  }
  await followLogins({ zitadel }, logins, { everyMs: 1, stop: stopping.signal });

  const name = { namespace: 'shop', name: 'ci' };
  const served = [
    ...kindsWith(['Key.user', 'Key.application']).map((kind) => ({ kind, name, expiries: { '': EARLY } })),
    { kind: { kind: 'AuthStack' }, name, expiries: { adminPat: EARLY, adminKey: LATE, loginPat: 'rubbish' } },
  ];
  const metric = 'authloom_credential_expiry_timestamp_seconds';
  const text = await metricsOf([], () => ({ served }) as any, logins).getSingleMetricAsString(metric);
  expect(text.replaceAll(metric, '').split('\n').slice(2).sort()).toEqual([
    '{kind="AuthStack",namespace="shop",name="ci",credential="adminKey"} 1924992000',
    '{kind="AuthStack",namespace="shop",name="ci",credential="adminPat"} 1893456000',
    '{kind="Key.application",namespace="shop",name="ci"} 1893456000',
    '{kind="Key.user",namespace="shop",name="ci"} 1893456000',
    '{kind="Worker",namespace="",name="zitadel",credential="login"} 1924992000',
  ]);
});
