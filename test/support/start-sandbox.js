import { mkdtempSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';

/** The sandbox is tied to this process: however jest ends, the sandbox ends too. */
export default async function startSharedSandbox() {
  if (process.env.AUTHLOOM_TEST_SANDBOX) return;
  const { startSandbox } = await import('../../dist/sandbox/index.js');
  const dir = mkdtempSync(join(tmpdir(), 'authloom-test-'));
  console.log(`\nStarting a sandbox in ${dir}`);
  globalThis.ownSandbox = await startSandbox({
    dir,
    worker: false,
    report: (line) => console.log(`  ${line}`),
  });
  process.env.AUTHLOOM_TEST_SANDBOX = dir;
}
