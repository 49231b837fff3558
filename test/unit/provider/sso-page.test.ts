import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterAll, expect, test } from '@jest/globals';
import { readManifests } from '../../../cli/input/read.ts';
import { tasksIn } from '../../support/sso-tasks.ts';

const dir = mkdtempSync(join(tmpdir(), 'authloom-sso-'));
afterAll(() => rmSync(dir, { recursive: true }));

test('every manifest in docs/sso.md is valid, and of a kind that Authloom serves', async () => {
  const files = tasksIn(dir);
  expect(files.length).toBeGreaterThan(5);
  // One at a time, since a later task may change an earlier one's object.
  for (const file of files) {
    const { entries, complaints } = await readManifests([file]);
    expect(complaints).toEqual([]);
    expect(entries.filter(({ definition }) => !definition)).toEqual([]);
  }
});
