import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterAll, describe, expect, test } from '@jest/globals';
import { parse } from 'yaml';
import { crdOf } from '../../../src/api/crd.ts';
import { MODULES } from '../../../src/api/modules.ts';
import { formatComplaint, readManifests } from '../../../cli/input/read.ts';
import { holds } from '../../../cli/input/rules.ts';
import { authloom } from '../../support/cli.ts';

const dir = mkdtempSync(join(tmpdir(), 'authloom-validate-'));
afterAll(() => rmSync(dir, { recursive: true }));

const DOMAIN = `apiVersion: instance.zitadel.m.crossplane.io/v1alpha1
kind: TrustedDomain
metadata:
  name: login
  annotations: { owner: Zoë }
spec:
  forProvider:
    domain: login.example.com
    instanceId: '312909075212468632'
`;
const indented = (text: string) => text.replaceAll('\n', '\n  ');
const utf16 = (text: string) => Buffer.from(text, 'utf16le');

async function read(content: string | Buffer) {
  writeFileSync(join(dir, 'a.yaml'), content);
  const { entries, complaints } = await readManifests([join(dir, 'a.yaml')]);
  return { entries, errors: complaints.map((complaint) => formatComplaint({ ...complaint, file: 'a' })) };
}

describe('reads a manifest saved', () => {
  test.each<[string, string | Buffer]>([
    ['with a BOM', `\uFEFF${DOMAIN}`],
    ['with CRLF', DOMAIN.replaceAll('\n', '\r\n')],
    ['as UTF-16LE', utf16(`\uFEFF${DOMAIN.replaceAll('\n', '\r\n')}`)],
    ['as UTF-16BE', utf16(`\uFEFF${DOMAIN}`).swap16()],
    ['among empty documents', `---\n# nothing\n---\n${DOMAIN}---\n...\n`],
    ['after another file with a BOM', `\uFEFF# first\n---\n\uFEFF${DOMAIN}`],
    ['in a List', `apiVersion: v1\nkind: List\nitems:\n- ${indented(DOMAIN)}`],
    ['as JSON with tabs', JSON.stringify(parse(DOMAIN), null, '\t')],
    [
      "beside a platform's own kind",
      `apiVersion: hops.ops.com.ai/v1alpha1\nkind: PSQLCluster\n---\n${DOMAIN}`,
    ],
    [
      "beside one of Crossplane's",
      `apiVersion: zitadel.m.crossplane.io/v1beta1\nkind: ProviderConfigUsage\n---\n${DOMAIN}`,
    ],
    [
      'beside another kind',
      `apiVersion: v1\nkind: ConfigMap\ndata: { id: 312909075212468632 }\n---\n${DOMAIN}`,
    ],
    ['with empty fields and a status', `${DOMAIN}    instanceIdRef:\nstatus: { anything: 1 }\n`],
    [
      'with anchors and a merge',
      DOMAIN.replace('forProvider:', 'initProvider: &shared') + '  forProvider:\n    <<: *shared\n',
    ],
  ])('%s', async (_name, content) => {
    const { entries, errors } = await read(content);
    expect(errors).toEqual([]);
    expect(entries.filter(({ definition }) => definition).map(({ manifest }) => manifest)).toMatchObject([
      {
        metadata: { annotations: { owner: 'Zoë' } },
        spec: {
          forProvider: { domain: 'login.example.com', instanceId: '312909075212468632' },
          managementPolicies: ['*'],
        },
      },
    ]);
  });
});

describe('names the line, field and cause of', () => {
  const at = (line: number, rest: string) => `a:${line}: TrustedDomain login: ${rest}`;
  const tooLong = 'is a number too long to be kept exactly. Put it in quotes.';
  const bomb = Array.from({ length: 12 }, (_, n) => `k${n + 1}: &k${n + 1} [${`*k${n},`.repeat(9)}]`);

  test.each<[string, string | Buffer, string]>([
    ['an unquoted ID', DOMAIN.replaceAll("'", ''), at(9, `spec.forProvider.instanceId: ${tooLong}`)],
    [
      'an unquoted ID in an annotation',
      DOMAIN.replace('owner: Zoë', 'a.io/id: 312909075212468632'),
      at(5, `metadata.annotations["a.io/id"]: ${tooLong}`),
    ],
    [
      'a word that Kubernetes reads as a boolean',
      DOMAIN.replace('Zoë', 'no'),
      at(5, 'metadata.annotations.owner: must be text. Put it in quotes.'),
    ],
    [
      'a misspelt field',
      DOMAIN.replace('instanceId', 'instanceID'),
      at(9, 'spec.forProvider.instanceID: is not a known field. Did you mean instanceId?'),
    ],
    [
      'a misspelt kind',
      DOMAIN.replace('TrustedDomain', 'TrustDomain'),
      'a:2: TrustDomain login: kind: is not a known kind. Did you mean TrustedDomain?',
    ],
    [
      'a version that is not served',
      DOMAIN.replace('v1alpha1', 'v1'),
      at(1, 'apiVersion: must be instance.zitadel.m.crossplane.io/v1alpha1.'),
    ],
    ['a broken CEL rule', DOMAIN.replace(/ +domain.*\n/, ''), at(6, 'spec: forProvider.domain is required')],
    [
      'a missing field in a List, with CRLF',
      `apiVersion: v1\nkind: List\nitems:\n- ${indented(`${DOMAIN}    instanceIdRef: {}`)}`.replaceAll(
        '\n',
        '\r\n',
      ),
      at(13, 'spec.forProvider.instanceIdRef.name: is required.'),
    ],
    [
      'a wrong list entry',
      `${DOMAIN}  managementPolicies:\n  - Observe\n  - Watch\n`,
      at(
        12,
        'spec.managementPolicies[1]: must be one of Observe, Create, Update, Delete, LateInitialize, *.',
      ),
    ],
    [
      'a missing separator',
      DOMAIN + DOMAIN,
      'a:10: "apiVersion" is given twice. Remove one, or put --- between two objects.',
    ],
    [
      'a tab',
      DOMAIN.replace('  name', '\tname'),
      'a:4: is not valid YAML: Tabs are not allowed as indentation.',
    ],
    [
      'a password that looks like a tag, without repeating it',
      'password: !s3cret\n',
      'a:1: is not valid YAML: unknown tag. Quote a value that starts with "!".',
    ],
    [
      'Latin-1',
      Buffer.from(DOMAIN, 'latin1'),
      'a:5: is not UTF-8, or UTF-16 with a byte order mark. Save the file as UTF-8.',
    ],
    [
      'UTF-16 without a BOM',
      utf16(DOMAIN),
      'a:1: is not UTF-8, or UTF-16 with a byte order mark. Save the file as UTF-8.',
    ],
    [
      'a kind that its group lacks',
      'apiVersion: smtp.zitadel.m.crossplane.io/v1alpha1\nkind: Mailbox',
      'a:2: kind: is not a known kind. Its group has Config.',
    ],
    ['something that is no object', 'just words\n', 'a:1: is not a Kubernetes object.'],
    ['a kind in other letters', 'apiVersion: v1\nkind: Ｕser', 'a:2: kind: is not the name of a kind.'],
    ['nothing at all', '# empty\n---\n', 'a: holds no object.'],
    ['endless nesting', '['.repeat(1_000_000), 'a:1: is nested deeper than 100 levels.'],
    ['an alias of itself', 'a: &a [*a]', 'a:1: is nested deeper than 100 levels.'],
    [
      'aliases that multiply',
      `{k0: &k0 x, ${bomb.join(', ')}}`,
      'a:1: holds more than 1,000,000 values, with aliases expanded.',
    ],
    [
      'aliases of a long text',
      `[&a ${'x'.repeat(2 ** 20)}${', *a'.repeat(9)}]`,
      'a:1: is larger than 8 MiB, with aliases expanded.',
    ],
    [
      'an endless list',
      `[${'1,'.repeat(400_000)}]`,
      'a:1: has a document of more than 1,000,000 tokens. Split it.',
    ],
    [
      'endless stray text',
      ']'.repeat(4_000_000),
      'a:1: is not valid YAML: unexpected text. Check the indentation and the quotes.',
    ],
    [
      'a tag of YAML 1.1',
      'a: !!omap [{x: 1}]',
      'a:1: is not valid YAML: unknown tag. Quote a value that starts with "!".',
    ],
    ['a huge file', '#'.repeat(8 * 2 ** 20 + 1), 'a: is larger than 8 MiB. Split it.'],
  ])('%s', async (_name, content, error) => {
    expect((await read(content)).errors).toEqual([error]);
  });
});

test('every example is valid', async () => {
  const { entries, complaints } = await readManifests(['examples']);
  expect(complaints).toEqual([]);
  expect(entries.filter(({ definition }) => definition).length).toBeGreaterThan(2);
});

test('every CEL rule of every kind can be judged offline', () => {
  const sample = (schema: any): unknown =>
    schema.properties
      ? Object.fromEntries(Object.entries(schema.properties).map(([name, field]) => [name, sample(field)]))
      : schema.items
        ? [sample(schema.items)]
        : (schema.enum?.[0] ??
          ({ string: '1', integer: 1, number: 1, boolean: true } as any)[schema.type] ??
          {});
  const unjudged = (schema: any): string[] => [
    ...(schema['x-kubernetes-validations'] ?? [])
      .map(({ rule }: any) => rule)
      .filter((rule: string) => holds(rule, sample(schema), sample(schema)) === undefined),
    ...[...Object.values(schema.properties ?? {}), schema.items ?? []].flat().flatMap(unjudged),
  ];
  const schemas = MODULES.flatMap(({ definitions }) => definitions).map((definition) => {
    const schema = (crdOf(definition) as any).spec.versions[0].schema.openAPIV3Schema;
    const metadata = { properties: { name: { type: 'string' } } };
    return { ...schema, properties: { ...schema.properties, metadata } };
  });
  expect(schemas.flatMap(unjudged)).toEqual([]);
});

test('the command reads folders and standard input, and goes on after a bad file', async () => {
  mkdirSync(join(dir, 'tree/deep'), { recursive: true });
  writeFileSync(join(dir, 'tree/deep/good.yml'), DOMAIN);
  writeFileSync(join(dir, 'tree/README.md'), ': not yaml :');
  const good = await authloom(['validate', '-f', join(dir, 'tree')]);
  expect(good).toMatchObject({ code: 0, stdout: 'Checked 1 object: valid.' });

  const args = ['validate', '-f', join(dir, 'none'), '-f', '-', '-o', 'json'];
  const bad = await authloom(args, {}, { input: DOMAIN.replaceAll("'", '') });
  expect(bad.code).toBe(1);
  expect(bad.json().errors).toMatchObject([
    { file: join(dir, 'none'), message: 'cannot be read: no such file or folder' },
    { file: 'stdin', line: 9, field: 'spec.forProvider.instanceId' },
  ]);
});
