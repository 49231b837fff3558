import { randomUUID } from 'node:crypto';
import {
  chmodSync,
  existsSync,
  mkdirSync,
  readFileSync,
  renameSync,
  rmSync,
  statSync,
  writeFileSync,
} from 'node:fs';
import { dirname, join } from 'node:path';

/** All that a sandbox makes in DIR. Anything else there is the user's. */
const OWN_ENTRIES = ['env', 'bin', 'logs', 'state'];
const MARKER = '.authloom-sandbox';

export function statePath(dir: string, ...segments: string[]): string {
  const path = join(dir, 'state', ...segments);
  mkdirSync(dirname(path), { recursive: true });
  return path;
}

export const logFile = (dir: string, processName: string): string => join(dir, 'logs', `${processName}.log`);

export const isSandbox = (dir: string): boolean => existsSync(join(dir, MARKER));

/** Readable by its owner alone, and never seen half written. */
export function writePrivate(file: string, content: string): string {
  const draft = `${file}.${randomUUID()}`;
  writeFileSync(draft, content, { mode: 0o600 });
  renameSync(draft, file);
  return file;
}

export function readJson<T>(file: string): T | undefined {
  try {
    return JSON.parse(readFileSync(file, 'utf8')) as T;
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code === 'ENOENT') return undefined;
    throw error;
  }
}

export const writeJson = (file: string, value: unknown): string => writePrivate(file, JSON.stringify(value));

/** Clears what an earlier sandbox left in the folder. */
export function resetFolder(dir: string): void {
  const foreign = isSandbox(dir) ? undefined : OWN_ENTRIES.find((entry) => existsSync(join(dir, entry)));
  if (foreign) {
    throw new Error(`${join(dir, foreign)} exists and is not a sandbox's. Choose another folder with --dir.`);
  }
  mkdirSync(dir, { recursive: true });
  writeFileSync(join(dir, MARKER), '');
  for (const entry of OWN_ENTRIES) rmSync(join(dir, entry), { recursive: true, force: true });
  for (const entry of ['bin', 'logs', 'state/home']) mkdirSync(join(dir, entry), { recursive: true });
  // A program that refuses root runs as another user, who must be able to reach its data.
  if (process.getuid?.() === 0) chmodSync(dir, statSync(dir).mode | 0o011);
}
