import { isUtf8 } from 'node:buffer';
import { createReadStream } from 'node:fs';
import { readdir, stat } from 'node:fs/promises';
import { join } from 'node:path';
import { legacyHookDecode } from '@exodus/bytes/encoding-lite.js';
import { MaxBufferError, getStreamAsBuffer } from 'get-stream';

export const LIMITS = { fileMiB: 8, depth: 100, values: 1_000_000, tokens: 1_000_000 };
export const STDIN = '-';

const MANIFEST_FILE = /\.(ya?ml|json)$/i;
const PASSED_OVER = /^(\.|node_modules$|kustomization\.ya?ml$)/;

/** Stops the reading of one file. */
export class Unreadable extends Error {
  constructor(
    message: string,
    readonly line?: number,
  ) {
    super(message);
  }
}

const CAUSES: Record<string, string> = { ENOENT: 'no such file or folder', EACCES: 'permission denied' };

function unreadable(error: unknown): never {
  if (error instanceof MaxBufferError)
    throw new Unreadable(`is larger than ${LIMITS.fileMiB} MiB. Split it.`);
  const { code = '', message } = error as NodeJS.ErrnoException;
  throw new Unreadable(`cannot be read: ${CAUSES[code] ?? message}`);
}

async function manifestsUnder(folder: string): Promise<string[]> {
  const entries = await readdir(folder, { withFileTypes: true });
  const found = entries
    .filter(({ name }) => !PASSED_OVER.test(name))
    .map(async (entry) => {
      const path = join(folder, entry.name);
      if (entry.isDirectory()) return manifestsUnder(path);
      return MANIFEST_FILE.test(entry.name) && !entry.isFIFO() ? [path] : [];
    });
  return (await Promise.all(found)).flat().sort();
}

/** The file itself, or the manifests in a folder and its subfolders. */
export async function filesAt(path: string): Promise<string[]> {
  if (path === STDIN || !(await stat(path).catch(unreadable)).isDirectory()) return [path];
  const files = await manifestsUnder(path).catch(unreadable);
  if (files.length === 0) throw new Unreadable('holds no .yaml, .yml or .json file');
  return files;
}

function decode(bytes: Buffer): string {
  const text = legacyHookDecode(bytes, 'utf-8');
  const unreadableAt = text.search(isUtf8(bytes) ? /\0/ : /[\0\uFFFD]/);
  if (unreadableAt >= 0) {
    const advice = 'is not UTF-8, or UTF-16 with a byte order mark. Save the file as UTF-8.';
    throw new Unreadable(advice, text.slice(0, unreadableAt).split('\n').length);
  }
  // Files that were joined bring their byte order marks along.
  return text.replace(/\r\n?/g, '\n').replace(/^\uFEFF/gm, '');
}

export async function readText(file: string): Promise<string> {
  const stream = file === STDIN ? process.stdin : createReadStream(file);
  return decode(await getStreamAsBuffer(stream, { maxBuffer: LIMITS.fileMiB * 2 ** 20 }).catch(unreadable));
}
