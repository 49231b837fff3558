import { describe, expect, test } from '@jest/globals';
import { consentTo } from '../../../src/plan/consent.ts';
import { PROJECT } from '../../../src/api/zitadel/kinds.ts';
import { mergeFindings } from '../../../src/plan/plan.ts';
import { servedAsItIs } from '../../../src/plan/zitadel/binding.ts';
import { presentSynced } from '../../../src/plan/zitadel/whole.ts';
import { organizationContents, requireEmpty } from '../../../src/plan/zitadel/contents.ts';
import { isFound } from '../../../src/plan/zitadel/credential.ts';
import { addressee } from '../../../src/plan/zitadel/email.ts';
import { projectUse } from '../../../src/plan/zitadel/consent.ts';
import { referenceTo } from '../../../src/plan/zitadel/references.ts';
import { compare, reverted, stillAdded } from '../../../src/plan/zitadel/takeover.ts';

const object = (status: object = {}, annotations: object = {}): any => ({
  metadata: { name: 'x', namespace: 'red', generation: 3, annotations },
  status,
});

describe('a takeover', () => {
  test.each([
    ['may switch a check on', { check: true }, { check: false }, {}, [], ['check']],
    [
      'may not switch one off',
      { check: false },
      { check: true },
      {},
      ['check would go from true to false'],
      [],
    ],
    ['may fill in an empty text', { note: 'x' }, { note: '' }, {}, [], ['note']],
    ['may not empty one', { note: '' }, { note: 'x' }, {}, ['note would go from x to nothing'], []],
    ['may not change a number, even 0', { type: 1 }, { type: 0 }, {}, ['type would go from 0 to 1'], []],
    ['may add to a list', { roles: ['a', 'b'] }, { roles: ['a'] }, {}, [], ['roles/b']],
    ['may not take from one', { roles: [] }, { roles: ['a'] }, {}, ['roles would lose a'], []],
    ['may take what it added', { roles: [] }, { roles: ['a'] }, { added: ['roles/a'] }, [], ['roles/a']],
    ['leaves alone what the spec does not hold', { roles: undefined }, { roles: ['a'] }, {}, [], []],
    [
      'may change what Zitadel starts with',
      { on: false },
      { on: true },
      { preset: { on: true } },
      [],
      ['on'],
    ],
    [
      'may not undo a change of that',
      { on: true },
      { on: false },
      { preset: { on: true } },
      ['on would go from false to true'],
      [],
    ],
  ])('%s', (_, wanted, seen, record, losses, added) =>
    expect(compare(wanted, seen, record)).toMatchObject({ losses, added }),
  );

  test('is undone by taking away only what it added', () => {
    const seen = { roles: ['a', 'b'], uris: ['u'], ours: true, theirs: true, note: 'x' };
    expect(reverted(seen, ['roles/b', 'ours', 'note', 'uris/gone'])).toEqual({
      roles: ['a'],
      ours: false,
      note: '',
    });
  });

  test('forgets what the spec has dropped', () =>
    expect(stillAdded({ roles: ['a'], on: false }, ['on', 'roles/a', 'roles/b'])).toEqual(['roles/a']));
});

describe('a namespace in a project', () => {
  const inherited = { sharedUses: { 'Project.zitadel.truvity.io/shop': 'Inherited' } };
  test.each([
    ['is let in while nobody is first', {}, {}, undefined, 'Allowed'],
    ['is let in if it is first', { first: 'red' }, {}, undefined, 'Allowed'],
    ['is refused if another is', { first: 'blue' }, {}, undefined, 'Refused'],
    ['is refused then even if trusted', { first: 'blue', trusted: true }, {}, undefined, 'Refused'],
    ['is let in by the list', { first: 'blue' }, {}, 'blue,red', 'Allowed'],
    ['is put out by the list even if it is first', { first: 'red', served: true }, {}, 'blue', 'Refused'],
    ['goes on where it was served', { first: 'blue', served: true }, {}, undefined, 'Inherited'],
    ['goes on there before anyone is first', { served: true }, {}, undefined, 'Inherited'],
    ['does not carry that over to a namesake', { first: 'blue' }, inherited, undefined, 'Refused'],
    ['is refused where there is no Project', { declared: undefined, name: 'shop' }, {}, undefined, 'Refused'],
    ['is refused where nobody can be first', { isZitadels: true }, {}, undefined, 'Refused'],
    ['is let in there if trusted', { isZitadels: true, trusted: true }, {}, undefined, 'Allowed'],
  ])('%s', (_, facts, status, list, consent) => {
    const shared = {
      name: 'shop',
      annotations: list ? { 'authloom.io/allowed-namespaces': list } : undefined,
    };
    const seen: any = { declared: { metadata: shared }, served: false, trusted: false, ...facts };
    expect(consentTo(projectUse(object(status), seen))).toBe(consent);
  });
});

test.each([
  ['stays when its name leads nowhere', {}, undefined, '1'],
  ['stays when another resource has the name', { id: '2', uid: 'other' }, undefined, '1'],
  ['stays when a project without a resource has it', { id: '2' }, undefined, '1'],
  ['follows its resource', { id: '2', uid: 'first' }, undefined, undefined],
  ['moves to the ID that it is told', { id: '2' }, '7, 2', undefined],
  ['moves to no other', { id: '3' }, '2', '1'],
])('a reference %s', (_, named, bindTo, pinned) => {
  const bound = { name: 'shop', id: '1', uid: 'first' };
  const { id, uid } = named as { id?: string; uid?: string };
  const seen: any = uid ? { resource: { metadata: { uid }, status: { projectId: id } } } : { found: id };
  const self = object({}, { 'authloom.io/bind-to': bindTo });
  const reference = referenceTo(PROJECT, 'shop', self, { ...seen, bound });
  expect([reference.id, reference.ifGone?.reason]).toEqual(
    pinned ? [pinned, 'ProjectMissing'] : [id, undefined],
  );
});

test.each<any>(['Retrying', 'Paused'])(
  'what was left ready outlives a pass that ends %s with no plan, but not an edit',
  (state) => {
    const left = { ready: true, observedGeneration: -1 };
    const context = { draft: mergeFindings(), removing: false, object: object(left) };
    const failed = { ...left, ...presentSynced({ state, reason: 'Away', message: '' }, context).status };
    const at = (metadata: object) => servedAsItIs({ ...object(failed), metadata });
    expect([
      at({ generation: 3 }),
      at({ generation: 4, deletionTimestamp: 'now' }),
      at({ generation: 4 }),
    ]).toEqual([true, true, false]);
  },
);

describe('an email address', () => {
  const [holder, twin, claimant] = [
    { userId: 'holder', verified: true },
    { userId: 'twin', verified: true },
    { userId: 'claimant', verified: false },
  ];
  const served = (userId: string) => ({ origin: 'Created', userId });
  test.each([
    ['is of the one who verified it', {}, [claimant, holder], holder],
    ['stays with its holder when a second verifies it', served('holder'), [twin, holder], holder],
    ['stays with a claimant who was served', served('claimant'), [claimant], claimant],
    ['passes from that one to a holder', served('claimant'), [claimant, holder], holder],
  ])('%s', (_, status, users, user) => expect(addressee(object(status), users)).toBe(user));

  test.each([
    [served('holder'), [claimant], 'UserPending'],
    [{}, [claimant], 'UserPending'],
    [{}, [holder, twin], 'Ambiguous'],
  ])('with %j and %j is %s', (status, users, reason) =>
    expect(() => addressee(object(status), users)).toThrow(expect.objectContaining({ reason })),
  );
});

test.each([
  ['put there by hand', {}, {}, true],
  ['written by Authloom', {}, { noted: 'k' }, false],
  ['issued by a pass that died', {}, { attempted: 'k' }, false],
  ['left by the replaced operator', { userId: 'u' }, {}, false],
  ['pasted over what that left', { origin: 'Inherited', keyId: 'old' }, {}, true],
  ['taken as it was by the released worker', { origin: 'Created', keyId: 'k' }, {}, true],
  ['ours, in a Secret that lost its note', { origin: 'Created', keyId: 'k', instanceId: 'i' }, {}, false],
  ['found, and moved to another Secret since', { keyId: 'k', foundId: 'k' }, { noted: 'k' }, true],
])('a key that was %s', (_, status, seen, found) =>
  expect(isFound({ idField: 'keyId' }, object(status), { id: 'k', ...seen })).toBe(found),
);

test('an organization that is in use names its own contents, and its users by ID', () => {
  const users = [{ userId: '7', username: 'ann@example.com' }];
  const projects = [
    { projectId: '1', name: 'own', organizationId: 'o' },
    { projectId: '2', name: 'lent', organizationId: 'other', grantedOrganizationId: 'o' },
    { projectId: '3', name: 'foreign', organizationId: 'other' },
  ];
  const providers = [{ name: "the instance's", owner: 1 }];
  const contents = organizationContents({ orgId: 'o' }, { users, projects, providers });
  expect(() => requireEmpty('it', contents, [])).toThrow(
    'holds project own, the grant of project lent, user 7.',
  );
});
