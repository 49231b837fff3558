import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { delimiter, dirname, join } from 'node:path';
import { afterAll, expect, test } from '@jest/globals';
import { stringify } from 'yaml';
import { ownKubeconfig } from '../../../src/clients/kube/own-kubeconfig.ts';

const dir = mkdtempSync(join(tmpdir(), 'authloom-kubeconfig-'));
afterAll(() => rmSync(dir, { recursive: true }));

function save(name: string, content: object | string) {
  const file = join(dir, name);
  mkdirSync(dirname(file), { recursive: true });
  writeFileSync(file, typeof content === 'string' ? content : stringify(content));
  return file;
}
const whole = (name: string, server: string, user: object = { token: name }) => ({
  'current-context': name,
  contexts: [{ name, context: { cluster: 'default', user: 'default' } }],
  clusters: [{ name: 'default', cluster: { server } }],
  users: [{ name: 'default', user }],
});
const load = (...files: string[]) => ownKubeconfig({}, { KUBECONFIG: files.join(delimiter) });
async function bearerOf(config: ReturnType<typeof load>) {
  const options: any = {};
  await config.applyToHTTPSOptions(options);
  return options.headers.Authorization;
}

test('of several files the first to give a name or a context wins, and a missing or empty one is passed over', async () => {
  const files = [
    save('one', whole('one', 'https://one.test')),
    save('two', whole('two', 'https://two.test')),
  ];
  const config = load(join(dir, 'missing'), '', save('empty', ''), ...files);
  expect([config.currentContext, config.getCurrentCluster()!.server]).toEqual(['one', 'https://one.test']);
  expect(await bearerOf(config)).toBe('Bearer one');
});

test('a context may name the cluster and the user of other files', async () => {
  const { clusters, users, ...context } = whole('split', 'https://split.test');
  const config = load(
    save('context', context),
    save('cluster', { clusters }),
    save('user', { users, clusters: null }),
  );
  expect([config.getCurrentCluster()!.server, await bearerOf(config)]).toEqual([
    'https://split.test',
    'Bearer split',
  ]);
});

test('a tokenFile is found beside its kubeconfig, read anew each time, and passed on to Helm', async () => {
  const token = save('deep/token', 'first\n');
  const config = load(save('deep/config', whole('file', 'https://file.test', { tokenFile: 'token' })));
  expect(await bearerOf(config)).toBe('Bearer first');
  save('deep/token', 'second');
  expect(await bearerOf(config)).toBe('Bearer second');
  expect(JSON.parse(config.exportConfig()).users[0].user).toEqual({ tokenFile: token });
});

test('a mistake is reported without the lines around it', () => {
  const file = save('broken', 'users:\n- token: canary\n  - x: [');
  expect(() => load(file)).toThrow(
    /^The kubeconfig \S+broken is not valid YAML: see line \d\. Correct it\.$/,
  );
});

test('a file that was asked for by name has to exist', () => {
  expect(() => ownKubeconfig({ file: join(dir, 'missing') })).toThrow(/no such file/);
});
