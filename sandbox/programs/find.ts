import { createHash } from 'node:crypto';
import { accessSync, constants, existsSync, statSync } from 'node:fs';
import { chmod, mkdir, mkdtemp, rm, symlink } from 'node:fs/promises';
import { homedir } from 'node:os';
import { basename, delimiter, join, resolve } from 'node:path';
import { execa } from 'execa';
import { BUNDLES, type Bundle, type Program } from './catalog.ts';

const INSTALLERS = ['micromamba', 'mamba', 'conda'];

export interface InstallOptions {
  report?: (line: string) => void;
  signal?: AbortSignal;
}

function isExecutable(file: string): boolean {
  try {
    accessSync(file, constants.X_OK);
    return statSync(file).isFile();
  } catch {
    return false;
  }
}

export function findOnPath(name: string): string | undefined {
  const folders = (process.env.PATH ?? '').split(delimiter).filter(Boolean);
  return folders.map((folder) => resolve(folder, name)).find(isExecutable);
}

export function cacheDir(bundle: Bundle): string {
  const { AUTHLOOM_CACHE_DIR, XDG_CACHE_HOME } = process.env;
  if (AUTHLOOM_CACHE_DIR) return resolve(AUTHLOOM_CACHE_DIR);
  // Under root PostgreSQL runs as another user, who cannot enter root's home.
  if (bundle === 'postgresql' && process.getuid?.() === 0) return '/var/cache/authloom';
  return join(XDG_CACHE_HOME || join(homedir(), '.cache'), 'authloom');
}

function prefixOf(bundle: Bundle): string {
  const pins = createHash('sha256').update(BUNDLES[bundle].packages.join()).digest('hex');
  return join(cacheDir(bundle), `${bundle}-${pins.slice(0, 8)}`);
}

function bundleOf(program: Program): Bundle {
  const provides = (bundle: Bundle): boolean => BUNDLES[bundle].programs.some((name) => name === program);
  return (Object.keys(BUNDLES) as Bundle[]).find(provides) ?? 'base';
}

/** Each run fills a folder of its own and then links it into place, so nobody sees half an install. */
async function install(bundle: Bundle, program: Program, { report, signal }: InstallOptions): Promise<void> {
  const { packages } = BUNDLES[bundle];
  const installer = INSTALLERS.map(findOnPath).find(Boolean);
  if (!installer) {
    throw new Error(
      `${program} is not on PATH: install micromamba, mamba or conda, or else the conda-forge packages ${packages.join(' ')}.`,
    );
  }
  const prefix = prefixOf(bundle);
  report?.(`Installing ${packages.join(' ')} into ${cacheDir(bundle)}`);
  await mkdir(cacheDir(bundle), { recursive: true });
  const attempt = await mkdtemp(`${prefix}.`);
  try {
    await chmod(attempt, 0o755);
    const source = ['--override-channels', '--channel', 'conda-forge'];
    await execa(
      installer,
      ['create', '--yes', '--quiet', '--prefix', join(attempt, 'env'), ...source, ...packages],
      {
        // Downloads are private too: installers do not all share their own cache safely.
        env: { CONDA_PKGS_DIRS: join(attempt, 'downloads') },
        stdin: 'ignore',
        cancelSignal: signal,
      },
    );
    await rm(join(attempt, 'downloads'), { recursive: true, force: true });
    await symlink(join(basename(attempt), 'env'), prefix);
  } catch (error) {
    await rm(attempt, { recursive: true, force: true });
    if (!existsSync(prefix)) throw error;
  }
}

const installs = new Map<string, Promise<void>>();

/** A bundle's own program from the cache, installed first if need be. */
export async function pinnedProgram(
  bundle: Bundle,
  program: Program,
  options: InstallOptions = {},
): Promise<string> {
  const prefix = prefixOf(bundle);
  if (!existsSync(prefix)) {
    const pending =
      installs.get(prefix) ?? install(bundle, program, options).finally(() => installs.delete(prefix));
    installs.set(prefix, pending);
    await pending;
  }
  return join(prefix, 'bin', program);
}

/** The program on PATH, else a pinned one. */
export async function findProgram(program: Program, options: InstallOptions = {}): Promise<string> {
  return findOnPath(program) ?? pinnedProgram(bundleOf(program), program, options);
}
