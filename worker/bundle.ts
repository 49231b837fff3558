// Run by the build, so that the worker starts without webpack.
import { readFile, readdir, writeFile } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { DefaultLogger, bundleWorkflowCode } from '@temporalio/worker';

const folder = fileURLToPath(new URL('../workflows', import.meta.url));

/** What workflows import from src. It has no state, so runs share one frozen copy and need not evaluate it. */
async function pureImports(): Promise<string[]> {
  const files = (await readdir(folder, { recursive: true })).filter((file) => file.endsWith('.js'));
  const imports = files.map(async (file) => {
    const found = (await readFile(join(folder, file), 'utf8')).match(/(?<=from ')[./]+\/src\/[^']+/g) ?? [];
    return found.map((path) => join(folder, dirname(file), path));
  });
  return (await Promise.all(imports)).flat();
}

const { code } = await bundleWorkflowCode({
  workflowsPath: join(folder, 'index.js'),
  preloadModules: [
    '@temporalio/common',
    '@temporalio/workflow',
    join(folder, 'core/no-stacks.js'),
    ...(await pureImports()),
  ],
  logger: new DefaultLogger('WARN'),
});
await writeFile(new URL('../workflow-bundle.js', import.meta.url), code);
