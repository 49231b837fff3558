import { expect, test } from '@jest/globals';
import { PAUSED } from '../../../src/api/kind.ts';
import { FORMER_SYSTEMS, HOLD, MANAGEMENT_POLICY } from '../../../src/api/nats/kinds.ts';
import { ROTATE_AT } from '../../../src/api/rotation.ts';
import { refusalBy } from '../../../src/plan/nats/admission.ts';
import { keysReplacedBy, workingKeys } from '../../../src/plan/nats/rotating-keys.ts';
import { listedKeyObstacle, ownKeyObstacle } from '../../../src/plan/nats/signer-rotation.ts';
import { withRotations } from '../../../src/plan/rotation.ts';
import { world } from './world.ts';

const old = { id: 'OLD', holder: {}, since: '2030-01-01T00:00:00.000Z', until: '2030-01-01T01:00:00.000Z' };

test.each<[string, any, string, string[], string[]]>([
  ['before the store', { next: { id: 'NEW', replaces: 'OLD' } }, 'OLD', ['OLD', 'NEW'], ['OLD']],
  ['in the overlap', { id: 'NEW', retiring: [old] }, 'NEW', ['NEW', 'OLD'], ['OLD']],
  ['at its end', { id: 'NEW', retiring: [{ ...old, ending: true }] }, 'NEW', ['NEW'], []],
  ['if the revoked seed is put back', { id: 'NEW', retiring: [{ ...old, ending: true }] }, 'OLD', [], []],
])('the keys that are listed %s', (_, record, inUse, listed, replaced) => {
  expect([workingKeys(record, inUse), keysReplacedBy(record, 'NEW')]).toEqual([listed, replaced]);
});

test.each<[object, string | undefined]>([
  [{ signing_keys: [{ key: 'KEY' }], revocations: { '*': 9, USER: 9 } }, undefined],
  [{ signing_keys: ['OTHER'] }, 'does not list the key KEY'],
  [{ signing_keys: ['KEY'], revocations: { '*': 10 } }, 'revokes every user'],
  [{ signing_keys: ['KEY'], revocations: { USER: 10 } }, 'revokes USER'],
])('what the JWT %j says to a user', (nats, refusal) => {
  expect(refusalBy({ sub: 'ID', nats }, { sub: 'USER', iss: 'KEY', iat: 10, nats: {} })).toBe(refusal);
});

const accountWith = (metadata: object = {}, scope?: object): any => ({
  kind: 'Account',
  metadata: { name: 'shop', namespace: 'n', ...metadata },
  status: {
    claims: { signingKeys: [{ key: 'KEY', scope }] },
    conditions: [{ type: 'Ready', status: 'True' }],
  },
});

test.each<[string, any, object, string | undefined]>([
  ['as a rule', accountWith(), {}, undefined],
  ['that is its root key', accountWith(), { id: 'KEY' }, "account's own key"],
  ['beside a twin', accountWith(), { twins: [accountWith({ name: 'twin' })] }, 'n/twin has the same ID'],
  ['with a scope', accountWith({}, { role: 'device' }), {}, 'which a new key would lack'],
  ['that is observed', accountWith({ labels: { [MANAGEMENT_POLICY]: 'observe' } }), {}, 'only observed'],
  ['during a migration', accountWith({ annotations: { [HOLD]: '{}' } }), {}, 'SystemMigration holds it'],
  [
    'after a migration and a leak',
    accountWith({ annotations: { [FORMER_SYSTEMS]: 'alpha', [ROTATE_AT]: 'now;overlap=0' } }),
    {},
    undefined,
  ],
])("what holds up the rotation of an Account's key %s", (_, account, seen, words) => {
  const obstacle = ownKeyObstacle(account, { id: 'ID', key: 'KEY', twins: [], ...seen });
  expect(obstacle?.message).toEqual(words && expect.stringContaining(words));
});

test('an AccountSigningKey rotates a scoped key only if the scope is its own', () => {
  const accounts = [accountWith({}, { role: 'device' })];
  const obstacle = (status: object) => listedKeyObstacle({ metadata: {}, status } as any, 'KEY', accounts);
  expect([obstacle({})?.reason, obstacle({ scope: {} })]).toEqual(['RotationBlocked', undefined]);
});

function stepsOf(annotations: object, seen: object, own: object = {}) {
  const { modules, account } = world();
  const [{ kind, credentials }] = modules.Account.planners;
  account.metadata.annotations = annotations;
  account.status.credentials = { signingKey: { id: 'NEW', retiring: [old] } };
  const occasion = { kind, object: account, now: Date.parse(old.since) + 600_000 };
  const credential = {
    ...credentials[0],
    awaited: undefined,
    reachedAt: undefined,
    inUse: { id: 'NEW', holder: {} },
  };
  return withRotations(occasion, [{ ...credential, ...seen }], own).steps?.map(({ activity }) => activity);
}

test("a withdrawn import, or a paused Account's revocation, does not end a signing key's overlap", () => {
  expect(stepsOf({}, {}, { problems: [{ reason: 'NamespaceNotAllowed' }] })).toEqual([]);
  expect(stepsOf({ [PAUSED]: 'true' }, {}, { steps: [{ activity: 'revokeNatsAccess' }] })).toEqual([
    'revokeNatsAccess',
  ]);
});

test('a User that keeps an earlier signing key alive holds up a rotation, but not one after a leak', () => {
  const seen = { awaited: 'User n/app' };
  expect(stepsOf({ [ROTATE_AT]: 'now' }, seen)).toEqual([]);
  expect(stepsOf({ [ROTATE_AT]: 'now;overlap=0' }, seen)).toEqual(['revokeCredential']);
});
