import { expect, test } from '@jest/globals';
import { SECRET } from '../../../src/api/builtin.ts';
import { ALLOWED_NAMESPACES, deletionPolicyOf } from '../../../src/api/kind.ts';
import { annotationsToCommit, consentTo, refusalOf, sharedUsesAfter } from '../../../src/plan/consent.ts';

function use({ from = 'red', list, recorded, ...more }: any = {}) {
  const status = { sharedUses: recorded && { 'Secret/platform/url': recorded } };
  const annotations = list === undefined ? {} : { [ALLOWED_NAMESPACES]: list };
  const shared = { name: 'url', namespace: 'platform', annotations };
  return {
    user: { metadata: { namespace: from ?? undefined }, status },
    type: SECRET,
    shared,
    served: false,
    ...more,
  };
}

test.each([
  ['silence is no consent', {}, 'Refused'],
  ['its own namespace needs none', { from: 'platform', list: '' }, 'Allowed'],
  ['nor does a cluster-scoped object', { from: null, list: '' }, 'Allowed'],
  ['a list as people write it', { list: ' blue,\n red ,' }, 'Allowed'],
  ['everyone', { list: '*' }, 'Allowed'],
  ['a part of a name is no match', { list: 'red-team,bored,r*' }, 'Refused'],
  ['a default holds without a list', { allowedByDefault: true }, 'Allowed'],
  ['a list replaces the default', { allowedByDefault: true, list: 'blue' }, 'Refused'],
  ['what was served goes on', { served: true }, 'Inherited'],
  ['also after an edit', { recorded: 'Inherited' }, 'Inherited'],
  ['until a list leaves it out', { served: true, recorded: 'Inherited', list: '' }, 'Refused'],
  ['what was served by consent ends with it', { served: true, recorded: 'Allowed' }, 'Refused'],
  ['what was refused is not inherited later', { served: true, recorded: 'Refused' }, 'Refused'],
])('%s', (_, facts, consent) => expect(consentTo(use(facts))).toBe(consent));

test("a refusal's command keeps the list, and none of its other text", () => {
  expect(refusalOf(use({ list: 'blue,$(id)' })).message).toMatch(
    /: kubectl annotate --overwrite -n platform secret url authloom.io\/allowed-namespaces=blue,red$/,
  );
});

test('an inherited use outlives a failed pass, and not a whole one that does without it', () => {
  const recorded = { a: 'Inherited', b: 'Allowed' } as const;
  expect(sharedUsesAfter(recorded, {}, 'Retrying')).toEqual(recorded);
  expect(sharedUsesAfter(recorded, {}, 'Ready')).toEqual({ b: 'Allowed' });
});

test('the list to commit names all who are served, for the things with an inherited use', () => {
  expect(
    annotationsToCommit([
      {
        namespace: 'red',
        uses: { 'Project.example.io/shop': 'Inherited', 'Secret/platform/url': 'Allowed' },
      },
      { namespace: 'blue', uses: { 'Project.example.io/shop': 'Allowed' } },
      { namespace: 'green', uses: { 'Project.example.io/shop': 'Refused' } },
    ]),
  ).toEqual([{ type: 'Project.example.io', name: { name: 'shop' }, namespaces: ['blue', 'red'] }]);
});

test.each([
  [undefined, 'default'],
  ['Orphan', 'orphan'],
  ['delete', 'delete'],
  ['retain', 'unknown'],
])('the deletion policy %s is read as %s', (value, policy) => {
  expect(
    deletionPolicyOf({ metadata: { annotations: { 'authloom.io/deletion-policy': value } } } as any),
  ).toBe(policy);
});
