import { describe, expect, test } from '@jest/globals';
import { AUTH_STACK, EXPIRES_AT } from '../../../src/api/authstack/kinds.ts';
import { ADOPT } from '../../../src/api/kind.ts';
import { retry } from '../../../src/api/problem.ts';
import { ROTATE_AT } from '../../../src/api/rotation.ts';
import { awaitedFor } from '../../../src/plan/authstack/awaited.ts';
import { LAST_APPLIED, fingerprintOf } from '../../../src/plan/authstack/bootstrap-secrets.ts';
import { credentialsDigest } from '../../../src/plan/authstack/database-record.ts';
import { planExpiries } from '../../../src/plan/authstack/expiry.ts';
import { candidatesAmong, type Evidence } from '../../../src/plan/authstack/identify.ts';
import * as renewal from '../../../src/plan/authstack/renewal.ts';
import { merge } from '../../../src/plan/authstack/values.ts';
import { installed, stack } from './installed.ts';
import { secret, type World } from './support.ts';

const DAY_MS = 24 * 3_600_000;
const NOW = installed().now;
const token = (id: string, issued: number, expires: number) => ({
  id,
  issuedAt: NOW + issued * DAY_MS,
  expiresAt: NOW + expires * DAY_MS,
});

test.each<[string, Partial<Evidence>, ReturnType<typeof token>[], string]>([
  ['the only one', {}, [], '1'],
  ['not one that has expired', {}, [token('2', -20, -1)], '1'],
  ['not one that is younger than the value', {}, [token('2', -5, 9)], '1'],
  ['any that a fast clock may have dated later', {}, [token('2', -9.999, 9)], '1 2'],
  ['any older one', { stated: NOW + 90 * DAY_MS }, [token('2', -20, 9)], '1 2'],
  ["the setup's, which came first", { writer: 'setup' }, [token('2', -9.999, 9)], '1'],
  [
    "any older one, if the setup's marks were applied again",
    { writer: 'setup' },
    [token('2', -20, 9)],
    '1 2',
  ],
  ["pat renew's, by its expiry", { writer: 'renew', stated: NOW + 9 * DAY_MS }, [token('2', -20, 9)], '2'],
])('a PAT is %s', (_what, evidence, others, wanted) => {
  const known = {
    writer: 'someone',
    writtenAt: NOW - 10 * DAY_MS,
    stated: NaN,
    now: NOW,
    ...evidence,
  } as const;
  expect(
    candidatesAmong([token('1', -10, 90), ...others], known)
      .map(({ id }) => id)
      .join(' '),
  ).toBe(wanted);
});

const PAT = 'Secret zitadel/iam-admin-pat';
const labels = { 'app.kubernetes.io/managed-by': 'Zitadel', 'app.kubernetes.io/instance': stack.release };
const bySetup = (values: Record<string, string>, applied = values) => ({
  ...secret(values),
  metadata: {
    labels,
    annotations: { [LAST_APPLIED]: JSON.stringify({ ...secret(applied), metadata: { labels } }) },
  },
});
const KEY = JSON.stringify({ keyId: '7', userId: 'admin', expirationDate: '2028-01-21T00:00:00Z' });

function served(changes: object = {}, world: World = {}) {
  const seen = installed(merge({ status: { bootstrap: { loginClientPatSecretRef: {} } } }, changes as any), {
    [PAT]: bySetup({ pat: 'admin-first-token' }),
    'Secret zitadel/iam-admin': bySetup({ 'iam-admin.json': KEY }),
    'Secret zitadel/login-client': bySetup({ pat: 'login-first-token' }),
    ...world,
  });
  seen.userOf = ({ type, value }) => (type === 'key' ? 'admin' : /^(admin|login)-/.exec(value)?.[1]);
  seen.issuedTo = (_caller, user, type) =>
    type === 'key' ? [] : [user === 'admin' ? token('1', -10, 90) : token('5', -10, 50)];
  return seen;
}

const facts = { id: '2', userId: 'admin', expiresAt: '2030-01-01T00:00:00Z' };
const renewed = { [PAT]: renewal.secretWith(served(), 'adminPat', 'admin-second-token', facts) };
const annotated = (annotations: object) => ({ metadata: { annotations } });

describe('expiry', () => {
  test('a renewed admin PAT gives no all-clear for the others', () => {
    const { status, conditions } = planExpiries(served({}, renewed), { mayAsk: true }).now!;
    expect(AUTH_STACK.expiries!({ status } as any)).toEqual({
      adminPat: '2030-01-01T00:00:00Z',
      adminKey: '2028-01-21T00:00:00Z',
      loginPat: '2028-02-20T00:00:00Z',
    });
    expect(AUTH_STACK.expiresAt!({ status } as any)).toBe('2028-01-21T00:00:00Z');
    expect(conditions!.PatExpiring!.message).toContain('The admin key expires');
  });

  test("is Zitadel's, and not what was noted for the value before", () => {
    const replaced = merge(renewed[PAT], secret({ pat: 'admin-other-token' }));
    const { status } = planExpiries(served({}, { [PAT]: replaced }), { mayAsk: true }).now!;
    expect(status!.adminPatExpiresAt).toBe('2028-03-31T00:00:00Z');
  });

  test('is asked for once, and outlasts a Zitadel that does not answer', () => {
    const { status } = planExpiries(served(), { mayAsk: true }).now!;
    const seen = served({ status });
    let asked = 0;
    seen.userOf = () => {
      asked++;
      throw retry('ZitadelUnavailable', 'No.');
    };
    expect([planExpiries(seen, { mayAsk: true }).now!.status, asked]).toEqual([status, 0]);
  });
});

describe('the one in use', () => {
  const supplied = { [PAT]: bySetup({ pat: 'admin-own-token' }, { pat: 'admin-first-token' }) };
  const remembered = (world: World) => ({
    status: planExpiries(served({}, world), { mayAsk: true }).now!.status,
  });

  test.each<[string, object, World, string]>([
    ["the setup's is revoked", {}, {}, '1'],
    ['a supplied one is not touched', {}, supplied, '1 found AdoptionRequired'],
    ['unless it is adopted', annotated({ [ADOPT]: 'true' }), supplied, '1'],
    [
      'pat renew replaces it, and leaves it',
      annotated({ [ROTATE_AT]: '1;only=adminPat' }),
      supplied,
      '1 AdoptionRequired',
    ],
    ["a found release's is not touched", { status: { ownedRelease: '' } }, {}, '1 found AdoptionRequired'],
    ['a lost one is revoked', remembered({}), { [PAT]: undefined }, '1'],
    ['unless it was supplied', remembered(supplied), { [PAT]: undefined }, '1 found AdoptionRequired'],
    [
      'a controller would put it back',
      {},
      { [PAT]: merge(renewed[PAT], { metadata: { ownerReferences: [{}] } }) },
      '2 Conflict',
    ],
    [
      'so would Helm',
      {},
      { [PAT]: merge(renewed[PAT], annotated({ 'meta.helm.sh/release-name': 'a' })) },
      '2 Conflict',
    ],
    ['it needs Update', { spec: { managementPolicies: ['Observe'] } }, {}, '1 InvalidSpec'],
  ])('%s', (_what, changes, world, wanted) => {
    const seen = served(changes, world);
    const inUse = renewal.inUseIn(seen, 'adminPat')!;
    const spared = renewal.reasonToSpare(seen.stack, 'adminPat', inUse)?.reason;
    expect([inUse.id, inUse.found && 'found', spared, inUse.obstacle?.reason].filter(Boolean).join(' ')).toBe(
      wanted,
    );
    expect(renewal.reasonToSpare(seen.stack, 'adminPat', { ...inUse, id: '99' })).toBeUndefined();
  });

  test('is followed by one that lasts as long, or as is asked', () => {
    const days = (asked?: number) =>
      (Date.parse(renewal.nextExpiryOf(served(), 'adminPat', asked)) - NOW) / DAY_MS;
    expect([days(), days(3)]).toEqual([100, 3]);
  });
});

test('a new key does not have the published password tried again', () => {
  const key = renewal.secretWith(served(), 'adminKey', '{"keyId":"8"}', facts);
  expect(credentialsDigest(served({}, { 'Secret zitadel/iam-admin': key }))).toBe(
    credentialsDigest(served()),
  );
});

test("only the copies that hold the old one get the new, and no other database's", () => {
  const copy = (name: string, pat: string) => ({
    [`Secret zitadel/identity-zitadel-credentials-${name}`]: secret({ 'iam-admin-pat_pat': pat }),
  });
  const seen = served({}, { ...copy('a', 'admin-first-token\n'), ...copy('b', 'another') });
  const { holder } = renewal.inUseIn(seen, 'adminPat')!;
  expect(
    renewal.patchesForCopies(seen, 'adminPat', holder, { value: 'new', expiresAt: 'then' }),
  ).toMatchObject([
    {
      copy: { name: 'identity-zitadel-credentials-a' },
      patch: { ...secret({ 'iam-admin-pat_pat': 'new' }), ...annotated({ [EXPIRES_AT]: 'then' }) },
    },
  ]);
});

test.each<[string, World, string | undefined]>([
  ['nobody', renewed, undefined],
  [
    'a ProviderConfig with a copy',
    {
      ...renewed,
      'ProviderConfig team/mine': { spec: { credentials: { secretRef: { name: 'copy' } } } },
      'Secret team/copy': secret({ credentials: '{"access_token":"admin-first-token"}' }),
    },
    'ProviderConfig team/mine',
  ],
  ['a Secret that has it again', {}, 'Secret zitadel/iam-admin-pat, which has the old one again'],
])('the old PAT waits for %s', (_what, world, wanted) => {
  const retiring = [{ id: '1', holder: { fingerprint: fingerprintOf('admin-first-token') } }];
  expect(awaitedFor(served({ status: { credentials: { adminPat: { retiring } } } }, world), 'adminPat')).toBe(
    wanted,
  );
});
