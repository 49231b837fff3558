import { existsSync, mkdirSync, mkdtempSync, renameSync, rmSync, symlinkSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { describe } from '@jest/globals';
import { execa, execaSync } from 'execa';

/** The release whose objects, Secrets and open runs every later one must carry on. */
const RELEASE = '48f978b';

const inHistory = !execaSync('git', ['cat-file', '-e', `${RELEASE}^{commit}`], { reject: false }).failed;

/** Skipped, visibly, in a clone that lacks the release's commit. */
export const describeUpgrade = inHistory ? describe : describe.skip;

/** Builds the release from Git's history, once, and gives the path of its command. */
export async function releasedCommand() {
  const cache = resolve('node_modules/.cache');
  const dir = join(cache, `authloom-${RELEASE}`);
  if (!existsSync(dir)) {
    mkdirSync(cache, { recursive: true });
    const cwd = mkdtempSync(`${dir}-`);
    await execa('git', ['archive', RELEASE]).pipe('tar', ['-x', '-C', cwd]);
    symlinkSync(resolve('node_modules'), join(cwd, 'node_modules'));
    await execa('npm', ['run', '--silent', 'build'], { cwd });
    // Another test file may have built it meanwhile.
    if (existsSync(dir)) rmSync(cwd, { recursive: true });
    else renameSync(cwd, dir);
  }
  return join(dir, 'bin/authloom.js');
}
