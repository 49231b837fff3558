import { delimiter, join } from 'node:path';
import { readJson, statePath, writeJson, writePrivate } from './folder.ts';

type Variables = Record<string, string>;

export const shellQuote = (text: string): string => `'${text.replaceAll("'", `'\\''`)}'`;

const stored = (dir: string): Variables => readJson<Variables>(join(dir, 'state', 'env.json')) ?? {};

/** What `source DIR/env` would set in this process. */
export function readEnv(dir: string): Variables {
  return { ...stored(dir), PATH: [join(dir, 'bin'), process.env.PATH].filter(Boolean).join(delimiter) };
}

export function addToEnv(dir: string, additions: Variables): void {
  const variables = { ...stored(dir), ...additions };
  writeJson(statePath(dir, 'env.json'), variables);
  const lines = Object.entries(variables).map(([name, value]) => `export ${name}=${shellQuote(value)}\n`);
  const path = `export PATH=${shellQuote(join(dir, 'bin'))}:"$PATH"\n`;
  writePrivate(join(dir, 'env'), path + lines.sort().join(''));
}
