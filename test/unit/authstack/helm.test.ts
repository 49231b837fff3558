// With a script in Helm's place. The guard is a program of its own, so this runs what the build made.
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { expect, test } from '@jest/globals';
import { execa } from 'execa';
import { refusalOf, upgradeFailureIn } from '../../../src/clients/helm/failures.ts';

const ATTEMPT = `
import { existsSync } from 'node:fs';
import { Helm } from './dist/src/clients/helm/helm.js';
import { inStep, poll } from './dist/src/clients/step.js';

const helm = new Helm({ chart: '.', helmTimeout: 600_000 });
const kube = { transport: { config: { getCurrentContext: () => 'inClusterContext' } } };
const attempt = new AbortController();
const run = await inStep({ signal: () => attempt.signal }, () => helm.uninstall({ name: 'r', namespace: 'n', kube }));
// As in the worker, so that it is not silence that stops Helm.
setInterval(() => run.tell('go on'), 100).unref();
await poll(() => existsSync(process.env.PID_FILE), { timeoutMs: 30_000 });
attempt.abort();
console.log(JSON.stringify(await run.result));
`;

const HELM = `#!/bin/sh
[ "$1" = version ] && echo v4.0.0 && exit
echo $$ > "$PID_FILE.new" && mv "$PID_FILE.new" "$PID_FILE"
exec sleep 60
`;

test('an attempt that is aborted stops its Helm', async () => {
  const folder = mkdtempSync(join(tmpdir(), 'authloom-test-'));
  writeFileSync(join(folder, 'helm'), HELM, { mode: 0o755 });
  const env = { PATH: `${folder}:${process.env.PATH}`, PID_FILE: join(folder, 'pid') };
  const { stdout } = await execa(process.execPath, ['--input-type=module', '-e', ATTEMPT], { env });
  const pid = Number(readFileSync(env.PID_FILE, 'utf8'));
  rmSync(folder, { recursive: true });
  expect(JSON.parse(stdout)).toMatchObject({ succeeded: false, stopped: 'interrupted' });
  expect(() => process.kill(pid, 0)).toThrow('ESRCH');
});

test.each([
  ['Upgrade "r" failed: pre-upgrade hooks failed: job failed', 'pre-upgrade hooks failed: job failed.'],
  ['Upgrade "r" failed: context canceled', undefined],
  ['Rollback "r" failed: no', undefined],
  ['Abandoned while pending-upgrade', undefined],
])('a revision that says %j is an upgrade that failed by itself: %s', (description, failure) => {
  expect(upgradeFailureIn(description)).toBe(failure);
});

test.each([
  [
    'Error: template: zitadel/templates/a.yaml:3:3: executing "a.yaml" at <.Values.x>: nil pointer',
    'ValuesRefused',
  ],
  [
    'Error: zitadel/templates/a.yaml:16:33\n  executing "a.yaml" at <.Values.x>:\n    nil pointer',
    'ValuesRefused',
  ],
  ['Error: YAML parse error on zitadel/templates/a.yaml: error unmarshaling JSON', 'ValuesRefused'],
  ['Error: Kubernetes cluster unreachable', 'HelmFailed'],
])('%j is %s', (errors, reason) => {
  expect(refusalOf({ succeeded: false, errors }, 'r').reason).toBe(reason);
});
