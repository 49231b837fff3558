// Makes a bare clone runnable. It runs before any dependency exists, so it uses Node alone.
import { spawnSync } from 'node:child_process';
import { statSync } from 'node:fs';

function npm(...args) {
  const { status } = spawnSync('npm', args, { stdio: 'inherit' });
  if (status !== 0) process.exit(status ?? 1);
}

const modifiedAt = (path) => statSync(path, { throwIfNoEntry: false })?.mtimeMs ?? 0;

if (modifiedAt('node_modules/.package-lock.json') < modifiedAt('package-lock.json')) {
  npm('ci', '--include=dev', '--no-audit', '--no-fund');
}
npm('run', '--silent', 'build');
