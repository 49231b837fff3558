// Runs one Helm command in a process of its own, so that its limits hold when the worker is killed.
import { spawn } from 'node:child_process';
import { rmSync } from 'node:fs';
import {
  KILL_GRACE_MS,
  SILENCE_LIMIT_MS,
  type GuardedCommand,
  type GuardMessage,
  type GuardResult,
} from './protocol.ts';

const OUTPUT_LIMIT = 20_000;

function guard({ args, input, folder, deadlineMs }: GuardedCommand): void {
  const helm = spawn('helm', args, { cwd: folder, stdio: ['pipe', 'ignore', 'pipe'] });
  const result: GuardResult = { succeeded: false, errors: '' };

  // Helm records a release as failed on SIGTERM, but leaves it pending on SIGKILL.
  const stop = (cause: GuardResult['stopped']) => (): void => {
    result.stopped ??= cause;
    helm.kill('SIGTERM');
    setTimeout(() => helm.kill('SIGKILL'), KILL_GRACE_MS);
  };
  const silence = setTimeout(stop('interrupted'), SILENCE_LIMIT_MS);
  setTimeout(stop('deadline'), deadlineMs);
  process.on('message', (message: GuardMessage) =>
    message === 'stop' ? stop('interrupted')() : silence.refresh(),
  );
  for (const event of ['disconnect', 'SIGTERM', 'SIGINT']) process.on(event, stop('interrupted'));

  helm.stdin.on('error', () => undefined).end(input);
  helm.stderr.on(
    'data',
    (chunk: Buffer) => (result.errors = (result.errors + chunk.toString()).slice(0, OUTPUT_LIMIT)),
  );
  helm.on('error', (error) => (result.errors = error.message));
  helm.on('close', (code, signal) => {
    rmSync(folder, { recursive: true, force: true });
    if (!process.connected) process.exit();
    const stopped = result.stopped ?? (signal ? 'interrupted' : undefined);
    process.send?.({ ...result, stopped, succeeded: code === 0 }, () => process.exit());
  });
}

process.once('message', guard);
