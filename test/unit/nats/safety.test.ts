import { expect, test } from '@jest/globals';
import { EARLIER_KEYS, USER_ACCOUNT_ID, USER_ID } from '../../../src/api/nats/kinds.ts';
import { overlapOf } from '../../../src/api/rotation.ts';
import { createKey } from '../../../src/clients/nats/keys.ts';
import { fenced, lockedOut, planAccount, withRevocationsKeptClosed } from '../../../src/plan/nats/account.ts';
import { earlierCredsOf, endOf } from '../../../src/plan/nats/earlier-creds.ts';
import { revocationsOf } from '../../../src/plan/nats/marks.ts';
import { isNarrowed } from '../../../src/plan/nats/narrowing.ts';
import { foundOf, knownRevocations, lossesOf } from '../../../src/plan/nats/ownership.ts';
import { foreignUrlSourceOf } from '../../../src/plan/nats/system.ts';
import { userClaimsOf } from '../../../src/plan/nats/user.ts';

const object = (spec: object = {}, metadata: object = {}, status?: object): any => ({
  kind: 'User',
  metadata: { name: 'a', namespace: 'n', generation: 1, ...metadata },
  spec,
  status,
});
const claims = (spec: object) => userClaimsOf(object(spec), 'A1');
const HOUR = 3_600_000;

test.each<[string | undefined, number, boolean]>([
  [undefined, HOUR, false],
  ['0', 0, false],
  ['90s', 90_000, false],
  ['1.5h', 1.5 * HOUR, false],
  ['365d', 365 * 24 * HOUR, false],
  ...['', '5', '-1h', 'never', '1h30m', '366d', `${'9'.repeat(200)}d`].map(
    (text): [string, number, boolean] => [text, HOUR, true],
  ),
])('an overlap of %j lasts %d ms, and is refused: %s', (text, ms, isRefused) => {
  const { overlapMs, problem } = overlapOf(
    object({}, { annotations: { 'authloom.io/rotate-overlap': text } }),
  );
  expect([overlapMs, problem !== undefined]).toEqual([ms, isRefused]);
});

test.each([
  ['2024-03-01T12:00:00,000000000+00:00', 1_709_294_400],
  ['2024-03-01t13:00:00.9+01:00', 1_709_294_400],
  ['0001-01-01T00:00:00z', 1],
])('%s expires at %d', (expiresAt, exp) => expect(claims({ expiresAt }).exp).toBe(exp));

test.each<[string, object]>([
  ...[
    '',
    '2024-03-01T12:00:00x5Z',
    '2024-03-01T12:00:00+99:99',
    '2024-03-01T12:00:00Ztomorrow',
    '2024-03-01',
  ].map((expiresAt): [string, object] => ['expiresAt', { expiresAt }]),
  ['permissions.resp', { permissions: { resp: { ttl: 2 ** 63 } } }],
])('spec.%s is refused in %j', (field, spec) =>
  expect(() => claims(spec)).toThrow(`spec.${field} is invalid`),
);

const pub = (rules: object, more: object = {}) => ({ permissions: { pub: rules, ...more } });
const sub = (...allow: string[]) => ({ permissions: { sub: { allow } } });
const [early, late] = [{ expiresAt: '2040-01-01T00:00:00Z' }, { expiresAt: '2041-01-01T00:00:00Z' }];

test.each<[object, object]>([
  [{}, pub({ allow: ['a'] })],
  [pub({ allow: ['a.>'] }), pub({ allow: ['a.*'] })],
  [pub({ allow: ['a', 'b'] }), pub({ allow: ['a'] })],
  [pub({ deny: ['a.b'] }), pub({ deny: ['a.*'] })],
  [{}, pub({ deny: ['a'] })],
  [pub({ allow: ['a'] }, { resp: {} }), pub({}, { resp: {} })],
  [sub('jobs one', 'jobs two'), sub('jobs one')],
  [{}, early],
  [late, early],
  [{}, { natsLimits: { payload: 10 } }],
  [{ natsLimits: { subs: 1 } }, { natsLimits: { subs: 0 } }],
])('from %j to %j narrows, and the way back does not', (wide, narrow) => {
  const narrows = (old: object, next: object) => isNarrowed({ ...claims(old), sub: 'U1' }, claims(next));
  expect([narrows(wide, narrow), narrows(narrow, wide)]).toEqual([true, false]);
});

test.each([[{ userLimits: { src: ['10.0.0.0/8'] } }], [{ permissions: { resp: {} } }], [sub('jobs one')]])(
  '%j narrows',
  (spec) => expect(isNarrowed({ ...claims({}), sub: 'U1' }, claims(spec))).toBe(true),
);

const [key, old] = [createKey('user').publicKey, createKey('user').publicKey];
const labelled = (id: string) => ({ [USER_ID]: id, [USER_ACCOUNT_ID]: 'A1' });
const recorded = (...entries: object[]) => ({ annotations: { [EARLIER_KEYS]: JSON.stringify(entries) } });
const oldKey = { key: old, accountId: 'A1' };

test.each<[string, object, string, object[]]>([
  ['first creds', {}, 'a-b', []],
  ['a key that only the label knows', { labels: labelled(old) }, 'a-b', [{ ...oldKey, replacedAt: 100 }]],
  [
    'a key with a time',
    { labels: labelled(old), ...recorded({ ...oldKey, replacedAt: 7 }) },
    'a-b',
    [{ ...oldKey, replacedAt: 7 }],
  ],
  [
    'edits with no record',
    { generation: 2 },
    'a-b',
    [{ key, accountId: 'A1', issuedUpTo: 49, replacedAt: 100 }],
  ],
  ['edits with a record', { generation: 2, ...recorded() }, 'a-b', []],
  ['edits under nauth', { generation: 2 }, 'AB', []],
])('earlier creds after %s', (_, metadata, jti, expected) => {
  const user = object({}, { labels: labelled(key), ...metadata });
  expect(earlierCredsOf(user, { ...claims({}), sub: key, iat: 50, jti }, 100)).toEqual(expected);
});

test.each([
  [undefined, 3700],
  ['1970-01-01T00:10:00Z', 600],
  ['1970-01-01T00:00:05Z', 100],
])('with the expiry %s, creds replaced at 100 end at %d', (expiresAt, end) =>
  expect(endOf({ ...oldKey, replacedAt: 100 }, object({ expiresAt }), HOUR)).toBe(end),
);

const jwtOf = (spec: object) =>
  planAccount(object(spec), {
    id: 'A1',
    signingKeys: ['A2'],
    imports: [],
    exportChildren: [],
    importChildren: [],
  }).claims;
const exporting = (...subjects: string[]) => ({
  exports: subjects.map((subject) => ({ subject, type: 'stream' })),
});

test.each<[object, object, string[]]>([
  [exporting('a'), { ...exporting('a', 'b'), displayName: 'other', accountLimits: { conn: 5 } }, []],
  [exporting('a', 'b'), exporting('a'), ['exports']],
  [{ accountLimits: { conn: 5 } }, {}, ['limits']],
  [{ accountLimits: { wildcards: false } }, {}, ['limits']],
  [{}, { jetStreamEnabled: false }, ['limits']],
])('taking over %j with %j loses %j', (live, spec, losses) =>
  expect(lossesOf(jwtOf(live), jwtOf(spec))).toEqual(losses),
);

test.each<[string, object | undefined, object, string | undefined, object]>([
  ['new keys', undefined, { madeHere: true }, undefined, {}],
  ["nauth's status", { claimsHash: 'x' }, {}, undefined, {}],
  ['a JWT on the server', undefined, { live: jwtOf({}) }, 'Account', {}],
  ['seeds alone', undefined, {}, 'Keys', { '*': 99 }],
  ['a twin that made it', undefined, { twins: [object()] }, undefined, {}],
])('an Account with %s', (_, status, facts, found, revocations) => {
  const [account, origin] = [object({}, {}, status), { madeHere: false, twins: [], ...facts }];
  expect([foundOf(account, origin), knownRevocations(account, origin, 100)]).toEqual([found, revocations]);
});

test('a status that a backup brought back does not prove its revocations', () => {
  const annotations = { 'authloom.io/revoked-users': '{}', 'authloom.io/revocations-merged': 'old' };
  const revocationsAt = (uid: string) =>
    knownRevocations(
      object({}, { uid, annotations }, { claimsHash: 'x' }),
      { madeHere: false, twins: [] },
      100,
    );
  expect([revocationsAt('old'), revocationsAt('new')]).toEqual([{}, { '*': 99 }]);
});

test.each([fenced, lockedOut])(
  '%p is not taken into the record, and outlasts a revocation at a former system',
  (close) => {
    const closed = close(jwtOf({}));
    expect(revocationsOf(object(), closed)).toEqual({});
    expect(withRevocationsKeptClosed(closed, { '*': 5, [key]: 7 }).nats.revocations).toEqual({
      ...closed.nats.revocations,
      [key]: 7,
    });
  },
);

const ready = (observedGeneration: number) => ({
  conditions: [{ type: 'Ready', status: 'True', observedGeneration }],
});

test.each<[object, boolean]>([
  [ready(2), true],
  [ready(1), false],
  [{ urlSource: 'Secret/other/where/url' }, true],
  [{ urlSource: 'Secret/other/where/another' }, false],
])('with the status %j, the address in another namespace has been in use: %s', (status, reached) => {
  const urlFrom = { kind: 'Secret', namespace: 'other', name: 'where', key: 'url' };
  expect(foreignUrlSourceOf(object({ urlFrom }, { generation: 2 }, status))?.reached).toBe(reached);
});
