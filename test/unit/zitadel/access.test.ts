import { describe, expect, test } from '@jest/globals';
import { CREATED_FOR } from '../../../src/api/nats/kinds.ts';
import type { Plan } from '../../../src/api/plan.ts';
import { ORGANIZATION } from '../../../src/api/zitadel/kinds.ts';
import { summaryOf } from '../../../src/plan/plan.ts';
import { PROJECT_MEMBERS, planDroppedRoles, planRoles } from '../../../src/plan/zitadel/access.ts';
import { planEndOfAccess } from '../../../src/plan/zitadel/credential.ts';
import { layoutOf, placeOf } from '../../../src/plan/zitadel/layout.ts';
import { namesAnother } from '../../../src/plan/zitadel/references.ts';
import { planGivingUp, planRelease } from '../../../src/plan/zitadel/removal.ts';
import { planRename } from '../../../src/plan/zitadel/rename.ts';
import { planWrite } from '../../../src/plan/zitadel/secret-writes.ts';

const object = (spec: object, status: object = {}, name = 'x', kind = 'OIDCApp'): any => ({
  kind,
  metadata: { name, namespace: 'red', uid: `uid-${name}` },
  spec,
  status,
});
const activities = ({ steps = [] }: Plan) => steps.map(({ activity }) => activity);

describe('a holder is a former one', () => {
  const bound = { instanceId: 'i', references: { user: { name: 'old', id: '1' } } };
  test.each([
    ['if the spec names another', { userId: '2' }, {}, '2', true],
    ['not if it names the same in another way', { userEmail: 'a@b' }, {}, '1', false],
    ['if the address leads nowhere', { userEmail: 'a@b', userId: '1' }, {}, undefined, true],
    ['if another ID leads nowhere', { userId: '2' }, {}, undefined, true],
    ['if the spec names nobody', {}, {}, undefined, true],
    ['if another resource is named and missing', { userRef: 'new' }, bound, undefined, true],
    ['not while its own resource is away', { userRef: 'old' }, bound, undefined, false],
    ['not where the status cannot tell', { userRef: 'new' }, {}, undefined, false],
  ])('%s', (_, spec, status, userId, former) =>
    expect(namesAnother(object(spec, status), { userId: '1' }, { userId })).toBe(former),
  );
});

describe("a member's roles", () => {
  const found = { ids: { projectId: 'p', userId: '1' }, values: { roles: ['A', 'PROJECT_OWNER'] } };
  const member = (roles: string[], status = {}) => object({ roles }, status);
  test.each([
    ['are all revoked by a list that cannot work', 'Created', {}, {}, []],
    ['stay if they were found', 'Adopted', { added: ['roles/A'] }, {}, ['PROJECT_OWNER']],
    ["keep the worker's ownership", 'Created', {}, { isWorkers: true }, ['PROJECT_OWNER']],
    ["keep a MachineUser's", 'Created', {}, { appointedBy: object({}) }, ['PROJECT_OWNER']],
  ] as const)('%s', (_, origin, status, owner, left) => {
    const { steps } = planDroppedRoles(
      PROJECT_MEMBERS,
      member([], status),
      { found, origin, settled: true },
      owner,
    );
    expect(steps).toMatchObject([{ revokes: true, changes: [{ field: 'roles', to: left }] }]);
  });

  test.each([
    [['A'], []],
    [['A', 'B'], [{ changes: [{ from: ['A'], to: ['A', 'B'] }] }]],
  ])('of %j need after that %j', (roles, steps) =>
    expect(
      planRoles(PROJECT_MEMBERS, member(roles), { parent: {}, found, isHeld: true }).steps,
    ).toMatchObject(steps),
  );

  test.each([
    ['is deleted', { origin: 'Created' }, ['deleteProjectMember']],
    ['loses what was added if it was found', { origin: 'Adopted', found }, ['revertProjectMember']],
    ['stays for another resource', { peers: [object({}, found.ids, 'other')] }, []],
    ['stays for the worker', { indispensable: 'it is needed' }, []],
  ])('a membership that is given up %s, and is then forgotten', (_, seen: any, revocations) => {
    const self = member([], { ...found.ids, added: ['roles/A'] });
    const release = planRelease(PROJECT_MEMBERS, self, { ids: found.ids, peers: [], ...seen });
    const { steps = [] } = planGivingUp(PROJECT_MEMBERS.kind, self, release);
    expect(activities({ steps: steps.filter(({ revokes }) => revokes) })).toEqual(revocations);
    expect(steps.at(-1)).toMatchObject({ args: { status: { userId: null, origin: null, ready: false } } });
  });
});

test.each([
  ['its holder', { projectRef: 'p', userRef: 'x'.repeat(1_000_000) }],
  ['its project', { projectRef: 'x'.repeat(1_000_000), userId: '1' }],
])('the plan that deletes a membership stays small with an endless name for %s', (_, spec) => {
  const self = object(spec);
  self.metadata.deletionTimestamp = '2026-01-01T00:00:00Z';
  const plan = planRelease(PROJECT_MEMBERS, self, { ids: { projectId: 'p', userId: '1' }, peers: [] });
  expect(activities(plan)).toEqual(['deleteProjectMember']);
  expect(JSON.stringify(plan).length).toBeLessThan(2000);
});

describe('a key', () => {
  const type: any = { name: 'Key', noun: 'key' };
  const [recorded, attempted] = ['a', 'b'].map((id) => ({ id, expiresAt: '', holder: {} }));
  const secret = { name: 's' };
  test.each([
    ['that is in the Secret stays', { secret }, 'a', ['b']],
    ['that has left it is revoked', { secret }, undefined, ['b', 'a']],
    ['that was only found stays', { secret, foundId: 'a' }, undefined, ['b']],
    ['of an unknown Secret stays', {}, 'b', []],
    ["in the worker's own Secret stays", { secret: { name: 'own' } }, undefined, []],
  ])('%s', (_, status, kept, revoked) => {
    const secrets: any = { object: object({}, status), reserved: ['own'] };
    const { steps = [] } = planEndOfAccess(type, { secrets, recorded, attempted }, kept);
    expect(steps.map(summaryOf)).toEqual(revoked.map((id) => `Revoke key ${id}`));
  });

  const place = { name: 's', keys: { secret: 'key.json' }, extraKeys: [] };
  test.each([
    ['whose Secret another resource adopted at the same moment stays', {}, []],
    ['that another resource has written over is revoked', { 'MachineUser/other': place }, ['Revoke key a']],
  ])('%s', (_, entries, revoked) => {
    const other = { kind: 'MachineUser', metadata: { name: 'other' }, status: { secret: place } };
    const current = { metadata: { name: 's' }, values: { 'key.json': 'x' }, entries };
    const secrets: any = { object: object({}, { secret: place }), current, reserved: [], writers: [other] };
    expect((planEndOfAccess(type, { secrets, recorded }).steps ?? []).map(summaryOf)).toEqual(revoked);
  });
});

describe('a name', () => {
  const rules: any = { kind: ORGANIZATION, idField: 'orgId', title: () => 'it' };
  const org = (orgId: string, displayName: string) => ({ ids: { orgId }, values: { displayName } });
  test.each([
    ['that is free is taken', undefined, 'c', ['b'], 0],
    ['that was given up a moment ago too', org('2', 'c'), 'c', ['b'], 0],
    ['that is in use is not', org('2', 'B'), 'b', [], 1],
    ['that is about to be free is waited for', org('2', 'b'), 'c', [], 1],
    ['that is swapped is given up first', org('2', 'b'), 'A', ['renaming-1'], 1],
  ])('%s', (_, namesake, displayName, names, problems) => {
    const owner = object({ displayName }, {}, 'other');
    const seen = { field: 'displayName', found: org('1', 'a'), namesake, owner, peers: [owner] } as const;
    const plan = planRename(rules, object({ displayName: 'b' }), { ...seen, peers: [owner] });
    expect([plan.steps!.map(({ args }: any) => args.item), plan.problems?.length ?? 0]).toEqual([
      names,
      problems,
    ]);
  });
});

describe("another resource's key in the wanted Secret", () => {
  const app = (name: string, has: string, wants: string) =>
    object(
      { secretRef: { name: wants } },
      { secret: placeOf(layoutOf(object({ secretRef: { name: has } }))) },
      name,
    );
  const write = (itWants: string, annotations = {}) => {
    const [self, other] = [app('x', 'one', 'two'), app('y', 'two', itWants)];
    const secret = (name: string): any => ({
      metadata: { name, annotations },
      values: { client_id: name },
      entries: {},
    });
    const seen = { object: self, layout: layoutOf(self), current: secret('two'), former: secret('one') };
    return planWrite({ ...seen, reserved: [], writers: [self, other] }, 'writeIt', { id: 'one' }, 'one');
  };

  test('is never overwritten', () =>
    expect(() => write('two')).toThrow(expect.objectContaining({ reason: 'SecretConflict' })));
  test('is waited for if it is to move', () =>
    expect(write('three')).toEqual({ problems: [expect.anything()] }));
  test('is made room for if the two swap', () =>
    expect(write('one').steps).toMatchObject([
      { args: { status: { secret: { name: 'one', keys: { id: 'uid-x.id' } } } } },
    ]));
  test("is another module's for good", () =>
    expect(() => write('one', { [CREATED_FOR]: 'User' })).toThrow(
      expect.objectContaining({ reason: 'Conflict' }),
    ));
});
