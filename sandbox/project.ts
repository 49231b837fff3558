import { existsSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { fileURLToPath } from 'node:url';

// This file runs from dist/sandbox when built, and from sandbox under jest.
const parent = dirname(dirname(fileURLToPath(import.meta.url)));
const root = existsSync(join(parent, 'package.json')) ? parent : dirname(parent);

/** `projectFile('sandbox/chart')`, or `projectFile('dist/sandbox/node/main.js')` for a script to run. */
export const projectFile = (path: string): string => join(root, path);
