import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterAll, expect, test } from '@jest/globals';
import { LAST_APPLIED } from '../../../src/api/fingerprint.ts';
import { applied } from '../../../cli/cluster/as-if-applied.ts';
import { authloom } from '../../support/cli.ts';

const dir = mkdtempSync(join(tmpdir(), 'authloom-inputs-'));
afterAll(() => rmSync(dir, { recursive: true }));

function file(name: string, text: string) {
  writeFileSync(join(dir, name), text);
  return join(dir, name);
}

test.each([
  [
    'kubeconfig',
    { KUBECONFIG: file('broken', 'users:\n- user:\n    token: CANARY\n   name: a\n') },
    'line 4',
  ],
  [
    'Temporal profile',
    {
      KUBECONFIG: file(
        'sound',
        JSON.stringify({
          clusters: [{ name: 'a', cluster: { server: 'https://a.invalid' } }],
          contexts: [{ name: 'a', context: { cluster: 'a' } }],
          'current-context': 'a',
        }),
      ),
      TEMPORAL_CONFIG_FILE: file('temporal.toml', '[profile.default]\napi_key = "CANARY\n'),
    },
    'line 2',
  ],
])('a broken %s is named by its line, and never quoted', async (_name, variables, line) => {
  const { code, stdout, stderr } = await authloom(['run'], variables);
  expect([code, stderr]).toEqual([1, expect.stringContaining(line)]);
  expect(stdout + stderr).not.toContain('CANARY');
});

test.each([
  ['client-side', { [LAST_APPLIED]: '{"metadata":{"annotations":{"mine":"true"}}}' }, []],
  [
    'server-side',
    {},
    [
      {
        manager: 'flux',
        operation: 'Apply',
        fieldsV1: { 'f:spec': {}, 'f:metadata': { 'f:annotations': { 'f:mine': {} } } },
      },
    ],
  ],
])("an annotation that leaves a manifest applied %s goes, and others' stay", (_name, last, managedFields) => {
  const live: any = { metadata: { annotations: { mine: 'true', theirs: 'true', ...last }, managedFields } };
  const manifest = { apiVersion: 'v1', kind: 'Any', metadata: { name: 'a' } };
  expect(applied(manifest, { name: 'a' }, live).metadata.annotations).toEqual({ theirs: 'true', ...last });
});
