import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';

/** Writes each YAML block of docs/sso.md to a file in `dir`, and gives their paths in order. */
export const tasksIn = (dir: string) =>
  [...readFileSync('docs/sso.md', 'utf8').matchAll(/^```yaml\n([^]*?)^```/gm)].map(([, yaml], at) => {
    const file = join(dir, `sso-task-${at + 1}.yaml`);
    writeFileSync(file, yaml!);
    return file;
  });
