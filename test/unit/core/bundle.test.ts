import { readFileSync } from 'node:fs';
import { expect, test } from '@jest/globals';

// Every run evaluates the bundle's modules, so a schema library in it would slow every reconcile.
test("the workflow bundle holds Temporal's packages, and no schema or client", () => {
  const bundle = readFileSync('dist/workflow-bundle.js', 'utf8');
  const modules = [...bundle.matchAll(/^\/\*\*\*\/ "(.+)"/gm)].map(([, path]) => path);
  expect(modules).toContainEqual(expect.stringContaining('workflows/core/loop.js'));
  expect(modules).toContainEqual(expect.stringContaining('node_modules/@temporalio/workflow/'));
  expect(
    modules.filter((path) => /node_modules\/zod\/|dist\/.*(schema\.js|clients\/|activities\/)/.test(path)),
  ).toEqual([]);
});
