import { existsSync, mkdirSync, mkdtempSync, readdirSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterEach, beforeEach, expect, jest, test } from '@jest/globals';
import { findProgram } from '../../../sandbox/programs/find.ts';

const original = { ...process.env };
let root: string;

const addToPath = (name: string, script: string) =>
  writeFileSync(join(root, 'bin', name), `#!/bin/sh\nPATH=/usr/bin:/bin\n${script}\n`, { mode: 0o755 });
const FILL_PREFIX = 'while [ "$1" != --prefix ]; do shift; done; mkdir -p "$2/bin"; touch "$2/bin/helm"';
const cached = () => readdirSync(join(root, 'cache'));

beforeEach(() => {
  root = mkdtempSync(join(tmpdir(), 'authloom-programs-'));
  mkdirSync(join(root, 'bin'));
  process.env = { ...original, PATH: join(root, 'bin'), AUTHLOOM_CACHE_DIR: join(root, 'cache') };
});
afterEach(() => {
  process.env = original;
  rmSync(root, { recursive: true });
});

test('a program on PATH is used as it is', async () => {
  addToPath('helm', '');
  expect(await findProgram('helm')).toBe(join(root, 'bin', 'helm'));
});

test('with no installer, one line says what to install', async () => {
  await expect(findProgram('helm')).rejects.toThrow(
    /^helm is not on PATH: install micromamba.*kubernetes-helm=[^\n]*$/,
  );
});

test('runs that install at the same time end up with one copy', async () => {
  addToPath('conda', FILL_PREFIX);
  jest.resetModules();
  const otherRun = await import('../../../sandbox/programs/find.ts');
  const report = jest.fn();
  const [first, second] = await Promise.all([
    findProgram('helm', { report }),
    otherRun.findProgram('helm', { report }),
  ]);
  expect(report).toHaveBeenCalledTimes(2);
  expect(second).toBe(first);
  expect(existsSync(first)).toBe(true);
  // The copy, and the link to it.
  expect(cached()).toHaveLength(2);
});

test('a failed install leaves nothing in the cache', async () => {
  addToPath('micromamba', `${FILL_PREFIX}; echo disk full >&2; exit 1`);
  await expect(findProgram('helm')).rejects.toThrow('disk full');
  expect(cached()).toEqual([]);
});
