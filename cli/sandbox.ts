import { constants } from 'node:os';
import { join } from 'node:path';
import type { Command } from 'commander';

export const INTERRUPTS = ['SIGINT', 'SIGTERM', 'SIGHUP'] as const;

async function up({ dir, worker }: { dir: string; worker: boolean }): Promise<void> {
  const interrupt = new AbortController();
  for (const name of INTERRUPTS) process.on(name, () => interrupt.abort(name));
  const { signal } = interrupt;
  const { startSandbox } = await import('../sandbox/index.ts');
  const { shellQuote } = await import('../sandbox/env.ts');
  try {
    const report = (line: string): void => console.log(`  ${line}`);
    const sandbox = await startSandbox({ dir, worker, signal, report, detach: true });
    console.log(`The sandbox is ready. Use it with: source ${shellQuote(join(sandbox.dir, 'env'))}`);
  } catch (error) {
    if (!signal.aborted) throw error;
    console.error('Interrupted. Nothing is left running.');
    process.exit(128 + constants.signals[signal.reason as (typeof INTERRUPTS)[number]]);
  }
}

async function down({ dir }: { dir: string }): Promise<void> {
  const { stopSandbox } = await import('../sandbox/lifecycle.ts');
  console.log(
    (await stopSandbox(dir)) ? `Stopped the sandbox in ${dir}.` : `No sandbox is running in ${dir}.`,
  );
}

export function addSandboxCommands(program: Command): void {
  const sandbox = program.command('sandbox').description('Run a local stack to try Authloom in');
  const folder = (command: Command): Command =>
    command.addOption(
      command
        .createOption('--dir <dir>', "the folder for the sandbox's data, logs and env file")
        .env('AUTHLOOM_DIR')
        .makeOptionMandatory(),
    );

  const upCommand = folder(sandbox.command('up'));
  upCommand
    .description('Start the stack in the background, and return when it is ready')
    .addOption(
      upCommand.createOption('--no-worker', 'leave the worker for you to run').env('AUTHLOOM_NO_WORKER'),
    )
    .action(up);
  folder(sandbox.command('down')).description('Stop what "up" started').action(down);
}
