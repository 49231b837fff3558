import { rm } from 'node:fs/promises';

export default async function stopSharedSandbox() {
  const sandbox = globalThis.ownSandbox;
  if (!sandbox) return;
  await sandbox.stop();
  await rm(sandbox.dir, { recursive: true, force: true });
  delete globalThis.ownSandbox;
  delete process.env.AUTHLOOM_TEST_SANDBOX;
}
