// `npm run generate` writes what is derived from the source. With --check it only compares.
import { existsSync, mkdirSync, readFileSync, readdirSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { stringify } from 'yaml';
import type { z } from 'zod';
import { variableOf, workerSettings } from '../worker/settings.ts';
import { MODULES } from '../src/api/modules.ts';
import { crdsYaml, rbacYaml } from './manifests.ts';
import { referencePages } from './reference.ts';

type Files = [name: string, content: string][];

const ROOT = fileURLToPath(new URL('../..', import.meta.url));
const YAML_NOTICE = '# Written by `npm run generate`. Do not edit.\n';

/** The chart looks each key of its `settings` up here, so that a misspelt one is refused. */
const variablesYaml = ({ shape }: z.ZodObject): string =>
  stringify(Object.fromEntries(Object.keys(shape).map((key) => [key, variableOf(key)])));

const withCrds = MODULES.filter(({ definitions }) => definitions.length > 0);

/** Each folder holds its generated files and nothing else. */
const FOLDERS: Record<string, Files> = {
  'deploy/crds-chart/generated': withCrds.map((module) => [
    `${module.name}.yaml`,
    YAML_NOTICE + crdsYaml([module]),
  ]),
  'deploy/chart/generated/rbac': MODULES.map((module) => [
    `${module.name}.yaml`,
    YAML_NOTICE + rbacYaml([module]),
  ]),
  'deploy/chart/generated/settings': [{ name: 'worker', settings: workerSettings }, ...MODULES].map(
    ({ name, settings }) => [`${name}.yaml`, YAML_NOTICE + variablesYaml(settings)],
  ),
  'docs/reference': referencePages(MODULES),
};

function filesIn(folder: string): string[] {
  if (!existsSync(join(ROOT, folder))) return [];
  return readdirSync(join(ROOT, folder), { recursive: true, encoding: 'utf8' })
    .map((name) => join(folder, name))
    .filter((path) => statSync(join(ROOT, path)).isFile());
}

const wanted = new Map(
  Object.entries(FOLDERS).flatMap(([folder, files]) =>
    files.map(([name, text]) => [join(folder, name), text]),
  ),
);
const present = new Map(
  Object.keys(FOLDERS)
    .flatMap(filesIn)
    .map((path) => [path, readFileSync(join(ROOT, path), 'utf8')]),
);
const stale = [...new Set([...wanted.keys(), ...present.keys()])].filter(
  (path) => wanted.get(path) !== present.get(path),
);

if (!process.argv.includes('--check')) {
  for (const path of stale) {
    const content = wanted.get(path);
    mkdirSync(dirname(join(ROOT, path)), { recursive: true });
    if (content === undefined) rmSync(join(ROOT, path));
    else writeFileSync(join(ROOT, path), content);
    console.log(`${content === undefined ? 'Removed' : 'Wrote'} ${path}`);
  }
} else if (stale.length > 0) {
  console.error(`These files no longer match the source. Run \`npm run generate\`.\n  ${stale.join('\n  ')}`);
  process.exitCode = 1;
}
