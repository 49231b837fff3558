import { existsSync } from 'node:fs';
import { mkdir, mkdtemp, readdir, rename, rm } from 'node:fs/promises';
import { join } from 'node:path';
import { execa } from 'execa';
import { messageOf } from '../../src/api/problem.ts';
import { cacheDir, findOnPath } from '../programs/find.ts';

const PROGRAM = 'nats-server';
// Debian puts it where an ordinary user's PATH does not look.
const IN_PACKAGE = 'usr/sbin/nats-server';

/** Needs no root: where the system has no package lists, it fetches its own. */
async function download(folder: string): Promise<void> {
  const apt = (...args: string[]): Promise<unknown> =>
    execa('apt-get', args, { cwd: folder, stdin: 'ignore' });
  try {
    await apt('download', PROGRAM);
  } catch {
    await mkdir(join(folder, 'lists', 'partial'), { recursive: true });
    const ownLists = ['-o', `Dir::State::Lists=${join(folder, 'lists')}`, '-o', `Dir::Cache=${folder}`];
    await apt(...ownLists, 'update');
    await apt(...ownLists, 'download', PROGRAM);
  }
}

/** From PATH, else unpacked from Debian's package into the cache. conda-forge has none. */
export async function findNatsServer(report: (line: string) => void = () => undefined): Promise<string> {
  const cache = cacheDir('base');
  const cached = join(cache, PROGRAM);
  const found = findOnPath(PROGRAM) ?? [`/${IN_PACKAGE}`, cached].find((file) => existsSync(file));
  if (found) return found;

  report(`Unpacking Debian's ${PROGRAM} into ${cache}`);
  await mkdir(cache, { recursive: true });
  const folder = await mkdtemp(`${cached}.`);
  try {
    await download(folder);
    const archive = (await readdir(folder)).find((name) => name.endsWith('.deb')) ?? '';
    await execa('dpkg-deb', ['--extract', archive, 'files'], { cwd: folder });
    await rename(join(folder, 'files', IN_PACKAGE), cached);
    return cached;
  } catch (error) {
    throw new Error(
      `${PROGRAM} is not on PATH, and Debian's package could not be unpacked. Install it, for example with "brew install ${PROGRAM}". ${messageOf(error)}`,
      { cause: error },
    );
  } finally {
    await rm(folder, { recursive: true, force: true });
  }
}
