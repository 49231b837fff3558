import { expect, test } from '@jest/globals';
import { parse } from 'yaml';
import { KINDS, kindsNamed, labelOf, ownNameOf } from '../../../cli/cluster/targets.ts';
import { yamlOf } from '../../../cli/output.ts';
import { kindsWith } from '../../../src/api/provider/objects/index.ts';
import { objectName } from '../../../src/api/schema.ts';
import { LOCKOUT_POLICY, PROJECT } from '../../../src/api/zitadel/kinds.ts';
import { namesFor } from '../../../src/plan/export.ts';
import { planExport } from '../../../src/plan/provider/export.ts';

test('names are valid and distinct, and do not depend on the order', () => {
  const originals = [
    'Shop',
    'shop',
    'Straße 1',
    '店',
    '',
    '-',
    'x'.repeat(200),
    `${'x'.repeat(55)} ${'y'.repeat(20)}`,
    'Taken',
    'ﬁn',
  ];
  const all = originals.map((wish, at) => ({ identity: String(at), wishes: [wish] }));
  const names = namesFor(all, 'user grant', ['taken']);
  expect(namesFor(all.toReversed(), 'user grant', ['taken'])).toEqual(names);
  expect(new Set([...names.values(), 'taken']).size).toBe(originals.length + 1);
  for (const name of names.values()) expect(objectName.max(63).parse(name)).toBe(name);
  expect(['2', '3', '9'].map((at) => names.get(at))).toEqual([
    'strasse-1',
    expect.stringMatching(/^user-grant-\w{6}$/),
    'fin',
  ]);
});

test.each([
  'on',
  '0o17',
  '0X1F',
  '1_0e3',
  '<<',
  '=',
  '',
  ' a\n',
  '\n',
  'a\u0085b',
  'a\u2028\nb',
  'a\r\nb',
  '\x7f',
])('the text %j is written in quotes, and in printable characters', (text) => {
  const written = yamlOf({ text });
  expect(written).toMatch(/^text: "[ -~]*"\n$/);
  expect(parse(written, { version: '1.1' })).toEqual({ text });
});

test('each kind has a name and a label of its own, and a bare name means all its namesakes', () => {
  expect(KINDS.filter((kind) => kindsNamed(ownNameOf(kind)).length > 1).map(ownNameOf)).toEqual([]);
  expect(new Set(KINDS.map(labelOf)).size).toBe(KINDS.length);
  expect(kindsNamed('projects').map(labelOf)).toEqual(['Project.project', 'Project']);
  expect(kindsNamed('project.zitadel.truvity.io')).toEqual([PROJECT]);
  expect(() => kindsNamed('project.none')).toThrow(
    'Did you mean Project.project or Project.zitadel.truvity.io?',
  );
});

const thing = (key: string, at: object, values: object = {}): any => ({
  kind: kindsWith([key])[0],
  at,
  values,
});
const exported = (things: any[], resources: any[] = []) =>
  planExport(
    { server: { url: 'https://a.invalid', instanceId: '1', providerConfig: 'admin' }, things, resources },
    { namespace: 'n', providerConfigRef: { kind: 'ClusterProviderConfig', name: 'admin' } },
  );
const specsOf = (things: any[], resources?: any[]) =>
  exported(things, resources).manifests.map(({ spec }: any) => spec.forProvider);

test("what the zitadel module's resources hold in this instance is left out", () => {
  const things = [
    thing('Project.project', { id: '3', orgId: '2' }, { name: 'shop' }),
    ...['held', 'free'].map((roleKey) =>
      thing(
        'Role.project',
        { id: `2_3_${roleKey}`, orgId: '2', projectId: '3', roleKey },
        { displayName: 'A' },
      ),
    ),
    thing('Policy.lockout', { id: '2', orgId: '2' }, { maxPasswordAttempts: 3 }),
  ];
  const holders = (instanceId: string) => [
    {
      kind: PROJECT,
      object: {
        metadata: { name: 'shop' },
        status: { instanceId, orgId: '2', projectId: '3', roles: ['held'] },
      },
    },
    { kind: LOCKOUT_POLICY, object: { metadata: { name: 'strict' }, status: { instanceId, orgId: '2' } } },
  ];
  expect(specsOf(things, holders('1'))).toEqual([
    { orgId: '2', projectId: '3', roleKey: 'free', displayName: 'A' },
  ]);
  expect(specsOf(things, holders('9'))).toHaveLength(4);
});

test('a value that differs from its preset is written even if it is off, and an unknown choice is left alone', () => {
  const values = { name: 'shop', privateLabelingSetting: 'OF_A_LATER_ZITADEL', projectRoleCheck: false };
  const things = [
    thing('Project.project', { id: '3' }, values),
    thing(
      'PasswordComplexityPolicy.default',
      { id: '1' },
      { minLength: 8, hasSymbol: false, hasNumber: true },
    ),
    thing('LockoutPolicy.default', { id: '1' }, { maxPasswordAttempts: 0 }),
  ];
  expect(specsOf(things)).toEqual([{ name: 'shop' }, { hasSymbol: false }]);
  expect(exported(things).omissions).toEqual([
    expect.stringContaining('its privateLabelingSetting has a value'),
  ]);
});

test('a list keeps its IDs, and so its order, unless all its things are exported', () => {
  const target = (id: string) =>
    thing(
      'Target.action',
      { id },
      { name: `t${id}`, endpoint: 'https://a.invalid', targetType: 'REST_CALL', timeout: '1s' },
    );
  const execution = thing('ExecutionEvent.action', { id: 'event', all: true }, { targetIds: ['5', '4'] });
  expect(specsOf([target('4'), target('5'), execution]).at(-1)).toEqual({
    all: true,
    targetIdsRefs: [{ name: 't5' }, { name: 't4' }],
  });
  expect(specsOf([target('5'), execution]).at(-1)).toEqual({ all: true, targetIds: ['5', '4'] });
});
