import { describe, expect, test } from '@jest/globals';
import {
  checkAccount,
  fenced,
  planAccount,
  shownClaimsOf,
  unfenced,
} from '../../../src/plan/nats/account.ts';
import { differences } from '../../../src/plan/nats/compare.ts';
import { requireIntactRecord } from '../../../src/plan/nats/marks.ts';
import { whyUnmatched } from '../../../src/plan/nats/imports.ts';
import { SubjectTree, tokensOf } from '../../../src/plan/nats/subjects.ts';
import { planCreds, userClaimsOf } from '../../../src/plan/nats/user.ts';

const object = (spec: object, metadata: object = {}): any => ({
  kind: 'Account',
  metadata: { namespace: 'team', name: 'shop', ...metadata },
  spec,
});
const plan = (spec: object, inputs: object = {}) =>
  planAccount(object(spec), {
    id: 'A1',
    signingKeys: ['A3', 'A2'],
    imports: [],
    exportChildren: [],
    importChildren: [],
    ...inputs,
  });
const stream = (subject: string, more: object = {}): any => ({ subject, type: 'stream', ...more });
const service = (subject: string, more: object = {}): any => ({ subject, type: 'service', ...more });
const from = (name: string) => ({ accountRef: { name, namespace: '' } });

describe('an account', () => {
  test('has no limit unless the spec sets one, since a JWT reads an absent limit as 0', () => {
    const open = {
      subs: -1,
      data: -1,
      payload: -1,
      imports: -1,
      exports: -1,
      conn: -1,
      leaf: -1,
      wildcards: true,
    };
    const storage = { mem_storage: -1, disk_storage: -1, streams: -1, consumer: -1, max_ack_pending: -1 };
    expect(plan({}).claims).toEqual({
      sub: 'A1',
      name: 'team/shop',
      nats: { limits: { ...open, ...storage }, signing_keys: ['A2', 'A3'] },
    });
    expect(plan({ jetStreamEnabled: false, accountLimits: { leaf: 0 } }).claims.nats.limits).toEqual({
      ...open,
      leaf: 0,
    });
  });

  test('shows in status what the spec asked for', () => {
    const spec = {
      displayName: 'Shop',
      natsLimits: { subs: 0, data: -1, payload: 5 },
      exports: [
        service('a.*', {
          accountTokenPosition: 2,
          serviceLatency: { sampling: 0, results: 'r' },
          responseType: 'Stream',
        }),
      ],
    };
    const { claims } = plan(spec, { imports: [stream('b', { account: 'A9', localSubject: 'c' })] });
    expect(claims.nats.exports?.[0]?.service_latency?.sampling).toBe('headers');
    expect(shownClaimsOf(claims)).toMatchObject({
      ...spec,
      accountLimits: undefined,
      imports: [{ subject: 'b', account: 'A9', localSubject: 'c', accountRef: { name: '', namespace: '' } }],
    });
  });

  test.each<[string, object]>([
    ['allows no storage', { jetStreamEnabled: true, jetStreamLimits: { memStorage: 0, diskStorage: 0 } }],
    ['allows storage', { jetStreamEnabled: false, jetStreamLimits: { memStorage: 0, diskStorage: 1 } }],
    ['spec.accountLimits.conn', { accountLimits: { conn: -2 } }],
    ['spec.natsLimits.data', { natsLimits: { data: 2 ** 63 } }],
    ['overlaps the export "a.>"', { exports: [stream('a.>'), stream('a.b')] }],
    ['needs a type', { exports: [{ subject: 'a' }] }],
    ['spec.displayName has more than 1024', { displayName: 'x'.repeat(1025) }],
    ['spec.exports has more than 1000', { exports: Array(1001).fill(stream('a')) }],
    [
      '200000 bytes',
      { exports: Array.from({ length: 200 }, (_, at) => stream(`${at}`, { name: 'x'.repeat(1000) })) },
    ],
    ['more than 32 parts', { exports: [stream(Array(33).fill('a').join('.'))] }],
    ['overlaps the export "a.b"', { exports: [stream('a.b'), stream('*.*')] }],
    ['white space', { exports: [stream('a b')] }],
    ['empty part', { exports: [stream('a..b')] }],
    ['for services only', { exports: [stream('a', { allowTrace: true })] }],
    ['from 0 to 100', { exports: [service('a', { serviceLatency: { sampling: 101, results: 'r' } })] }],
    ['point at a *', { exports: [service('a.*', { accountTokenPosition: 1 })] }],
    ['wildcards is false', { accountLimits: { wildcards: false }, exports: [stream('a.*')] }],
    ['accountLimits.exports is 1', { accountLimits: { exports: 1 }, exports: [stream('a'), stream('b')] }],
    ['share is for services', { imports: [stream('a', { ...from('x'), share: true })] }],
    ['allowTrace is for streams', { imports: [service('a', { ...from('x'), allowTrace: true })] }],
    ['do not match', { imports: [stream('a.>', { ...from('x'), localSubject: 'b' })] }],
    ['do not match', { imports: [stream('a.*', { ...from('x'), localSubject: 'b.$2' })] }],
    [
      'overlaps the import',
      { imports: [service('a.*', { ...from('x'), localSubject: 'l.$1' }), service('l.b', from('x'))] },
    ],
  ])('is refused with "%s"', (words, spec) => {
    expect(() => checkAccount(object(spec))).toThrow(words);
  });

  test.each<[string, object]>([
    [
      'identical rules',
      { accountLimits: { exports: 1 }, exports: [stream('a'), stream('a', { advertise: false })] },
    ],
    ['a stream and a service on one subject', { exports: [stream('a'), service('a')] }],
    ['one service from two accounts', { imports: [service('a', from('x')), service('a', from('y'))] }],
    ['reordered wildcards', { imports: [stream('a.*.*', { ...from('x'), localSubject: '$2.b.$1' })] }],
  ])('may have %s', (_, spec) => {
    expect(() => checkAccount(object(spec))).not.toThrow();
  });

  test('adopts children oldest first, each whole or not at all', () => {
    const child = (name: string, creationTimestamp: string, rules?: object[]) => ({
      metadata: { name, uid: name, generation: 2, creationTimestamp },
      status: { desiredClaim: rules && { rules, observedGeneration: 1 } },
    });
    const exportChildren = [
      child('a', '2', [stream('free'), stream('b.*')]),
      child('z', '1', [stream('b.>')]),
      child('n', '3'),
    ];
    const { claims, adoptions } = plan({ exports: [stream('c')] }, { exportChildren });
    expect(claims.nats.exports?.map(({ subject }) => subject)).toEqual(['b.>', 'c']);
    expect(adoptions?.exports?.map(({ name, status }) => `${name} ${status.reason}`)).toEqual([
      'z OK',
      'a Conflict',
      'n NOK',
    ]);
    // An invalid edit has made generation 2 of each.
    expect(adoptions?.exports?.map(({ observedGeneration }) => observedGeneration)).toEqual([1, 1, 2]);
  });

  test('comes out of a fence as it went in', () => {
    const { claims } = plan({ natsLimits: { payload: 9 }, accountLimits: { conn: 0 } });
    expect(fenced(claims).nats).toMatchObject({ limits: { payload: -1, conn: -1 } });
    expect(differences(unfenced(fenced(claims), shownClaimsOf(claims)), claims)).toEqual([]);
  });

  test.each(['[]', '{"nobody": 1}', '{"*": "soon"}', '{'])(
    'does not read the revocations %s as none',
    (text) => {
      expect(() =>
        requireIntactRecord(object({}, { annotations: { 'authloom.io/revoked-users': text } })),
      ).toThrow('must be JSON');
    },
  );
});

test.each([
  ['a.b', 'a.*', true],
  ['a.b.c', 'a.>', true],
  ['a.*', 'a.>', true],
  ['a', 'a.>', false],
  ['a.>', 'a.*', false],
  ['a.*', 'a.b', false],
])('%s within %s is %s', (inner, outer, expected) => {
  const treeOf = (subject: string) => new SubjectTree([subject], tokensOf);
  expect(treeOf(outer).containing(tokensOf(inner)) !== undefined).toBe(expected);
  if (expected) expect(treeOf(inner).overlapping(tokensOf(outer))).toBe(inner);
});

test('rules are compared with a number of others that does not grow with the account', () => {
  const readsFor = (count: number) => {
    let reads = 0;
    const counted = (at: number) => ({
      type: 'stream',
      get subject() {
        reads++;
        return at % 2 ? `a.${at}.*` : `b.${at}.>`;
      },
    });
    const rules = Array.from({ length: count }, (_, at) => counted(at));
    const exportChildren = rules.slice(count / 2).map((rule, at) => ({
      metadata: { name: `${at}` },
      status: { desiredClaim: { rules: [rule] } },
    }));
    expect(plan({ exports: rules.slice(0, count / 2) }, { exportChildren }).claims.nats.exports).toHaveLength(
      count,
    );
    return reads;
  };
  // The slack is for sorting.
  expect(readsFor(1000)).toBeLessThan(15 * readsFor(100));
});

test.each([
  [stream('a.A1'), undefined],
  [stream('a.*', { accountTokenPosition: 2 }), undefined],
  [service('a.A1'), 'no stream export'],
  [stream('*.*', { accountTokenPosition: 1 }), "importer's ID"],
])('an import of a.A1 against the export %j: %s', (rule, why) => {
  expect(whyUnmatched(stream('a.A1'), 'A1', [rule])).toEqual(why && expect.stringContaining(why));
});

describe('a user', () => {
  const wanted = (spec: object = {}) => ({ ...userClaimsOf(object(spec), 'A1'), iss: 'A2' });
  const current = {
    ...wanted(),
    sub: 'U1',
    iat: 50,
    nats: { ...wanted().nats, pub: {}, type: 'user', version: 2 },
  };
  const issue = (keepKey: boolean, ...fields: string[]) => ({ action: 'issue', keepKey, fields });

  test.each<[string, object, Record<string, number>, object]>([
    ['matching creds', wanted(), {}, { action: 'keep' }],
    ['a new permission', wanted({ permissions: { pub: { deny: ['a'] } } }), {}, issue(true, 'pub')],
    ['an empty resp', wanted({ permissions: { resp: {} } }), {}, issue(true, 'resp')],
    ['an expiry', wanted({ expiresAt: '1970-01-01T00:00:00Z' }), {}, issue(true, 'exp')],
    ['another signer', { ...wanted(), iss: 'A3' }, {}, issue(false, 'iss')],
    ['a revoked key', wanted(), { U1: 50 }, issue(false, 'revoked')],
    ['everyone revoked', wanted(), { '*': 60 }, issue(false, 'revoked')],
    ['a revocation from before the creds', wanted(), { '*': 49 }, { action: 'keep' }],
    ['everyone revoked for some time to come', wanted(), { '*': 200 }, { action: 'keep' }],
  ])('plans for %s', (_, claims, revocations, expected) => {
    expect(planCreds(current, claims as any, { revocations, now: 100 })).toEqual(expected);
  });

  test("is limited in the server's own spelling", () => {
    const times = [{ start: '08:00:00', end: '17:00:00' }];
    const { nats } = wanted({
      permissions: { sub: { allow: ['jobs.* workers'] } },
      userLimits: { src: ['10.0.0.0/8', '::1/128'], times, timesLocation: 'Europe/Stockholm' },
    });
    expect(nats).toMatchObject({
      src: ['10.0.0.0/8', '::1/128'],
      times,
      times_location: 'Europe/Stockholm',
      resp: undefined,
      subs: -1,
    });
  });

  test.each<[string, object]>([
    ['permissions.pub', { permissions: { pub: { allow: ['a queue'] } } }],
    ['permissions.sub', { permissions: { sub: { deny: [''] } } }],
    ['userLimits.src', { userLimits: { src: ['10.0.0.1'] } }],
    ['userLimits.times', { userLimits: { times: [{ start: '8:00', end: '17:00:00' }] } }],
    ['userLimits.timesLocation', { userLimits: { timesLocation: 'Mars/Olympus' } }],
  ])('is refused for its %s', (field, spec) => {
    expect(() => wanted(spec)).toThrow(`spec.${field} is invalid`);
  });
});
