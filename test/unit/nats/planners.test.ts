import { expect, test } from '@jest/globals';
import { LOCKED_UNTIL } from '../../../src/api/nats/claims.ts';
import { ACCOUNT, NATS_CLUSTER } from '../../../src/api/nats/kinds.ts';
import { tried, wait } from '../../../src/api/problem.ts';
import { WRITTEN_BY } from '../../../src/api/zitadel/kinds.ts';
import { restricted } from '../../../src/plan/nats/access.ts';
import { claimChanges } from '../../../src/plan/nats/compare.ts';
import { placeUnbound } from '../../../src/plan/nats/home.ts';
import { planSigningKey } from '../../../src/plan/nats/signing-key.ts';

const [leaver, banned] = ['B', 'C'].map((letter) => `U${letter.repeat(55)}`) as [string, string];
const allowing = (list: string) => ({
  name: 'shared',
  namespace: 'other',
  annotations: { 'authloom.io/allowed-namespaces': list },
});
const object = (metadata: object = {}): any => ({
  kind: ACCOUNT.kind,
  metadata: { name: 'shop', namespace: 'team', uid: '1', ...metadata },
  status: { managedID: 'A1' },
});
const revoking = { annotations: { 'authloom.io/revoked-users': JSON.stringify({ [leaver]: 5 }) } };
const observed = { labels: { 'nauth.io/management-policy': 'observe' } };
const closed = { system: { sharing: { type: NATS_CLUSTER, shared: allowing('') } } };
const refusing = { exporters: new Map([['A2', [{ metadata: allowing('friend') }]]]) };
const refusedKey = { allowed: [], refused: ['A3'] };
const friend = { owners: [object({ namespace: 'friend', uid: '2' })] };

test.each<[string, object, object, string[]]>([
  ['nothing', {}, {}, []],
  ['a recorded revocation', revoking, {}, [`revocations.${leaver}`]],
  ['a revocation while it is observed', { ...revoking, ...observed }, {}, []],
  ['a withdrawn import', {}, refusing, ['imports.news']],
  ['an import that another Account of its ID may have', {}, { ...refusing, ...friend }, []],
  ['a withdrawn key', {}, { signingKeys: [refusedKey] }, ['signing_keys']],
  [
    'a key that another Account of its ID may list',
    {},
    { signingKeys: [refusedKey, { allowed: ['A3'] }] },
    [],
  ],
  [
    'a key that no Account of its ID may list',
    {},
    { signingKeys: [refusedKey, refusedKey], ...friend },
    ['signing_keys'],
  ],
  ['a withdrawn system', observed, closed, ['imports.news', 'revocations.*']],
  ['a withdrawn system that admits another Account of its ID', {}, { ...closed, admitted: true }, []],
])('for %s, taking access away changes only its own fields', (_, metadata, facts, fields) => {
  const imports = [{ subject: 'news', account: 'A2' }];
  const live = {
    sub: 'A1',
    name: 'old',
    nats: { imports, signing_keys: ['A3'], revocations: { [banned]: 1 } },
  };
  const copy: any = {
    system: {},
    live,
    copies: { room: Infinity },
    exporters: new Map(),
    owners: [],
    ...facts,
  };
  expect(claimChanges(live, restricted(copy, object(metadata))).map(({ field }) => field)).toEqual(fields);
});

test("a change shows each limit and rule by itself, and no import's token", () => {
  const imports = [{ subject: 'news', account: 'A2', token: 'hunter2' }];
  const live = { sub: 'A1', nats: { limits: { conn: 1, leaf: 2 }, imports } };
  expect(
    claimChanges(live, {
      sub: 'A1',
      nats: { limits: { conn: 0, leaf: 2 }, revocations: { '*': LOCKED_UNTIL } },
    }),
  ).toEqual([
    { field: 'imports.news', from: { account: 'A2' } },
    { field: 'limits.conn', from: 1, to: 0 },
    { field: 'revocations.*', to: LOCKED_UNTIL },
  ]);
});

const sighting = (name: string, trustsSigner: boolean, hasAccount: boolean) => ({
  system: { uid: name, name, deleting: false },
  trustsSigner,
  hasAccount,
});
const down = wait('NatsUnavailable', '');

test.each<[any, any, boolean, string]>([
  [sighting('named', true, false), undefined, false, 'named'],
  [sighting('named', true, true), sighting('legacy', true, true), true, 'named'],
  [sighting('named', true, false), sighting('legacy', true, true), false, 'legacy'],
  [sighting('named', false, false), sighting('legacy', true, false), false, 'legacy'],
  [sighting('named', false, false), sighting('legacy', false, false), false, 'BindingLost'],
  [down, sighting('legacy', true, true), false, 'legacy'],
  [down, sighting('legacy', true, false), false, 'NatsUnavailable'],
])('an unbound account, given %j and %j, as the same servers %s: %s', (wanted, legacy, same, outcome) => {
  const placed: any = tried(() => placeUnbound(object(), { wanted, legacy, same, exists: true }));
  expect(placed.uid ?? placed.reason).toBe(outcome);
});

test.each<[object, object, string]>([
  [{}, {}, 'Conflict'],
  [{ 'authloom.io/adopt': 'true' }, {}, 'adoptNatsSigningKey'],
  [{ 'authloom.io/adopt': 'true' }, { annotations: { [WRITTEN_BY]: 'x' } }, 'Conflict'],
])(
  'a signing key with the annotations %j that finds a Secret with %j: %s',
  (annotations, metadata, outcome) => {
    const seen = { secret: object(metadata), publicKey: 'A3' };
    const plan: any = tried(() => planSigningKey(object({ annotations }), seen));
    expect(plan.reason ?? plan.steps[0].activity).toBe(outcome);
  },
);
