import { constants } from 'node:os';
import { join } from 'node:path';
import { Option, type Command } from 'commander';

/** Ctrl-C and its like abort the work, so that it can stop what it has started. */
export async function interruptible(
  goodbye: string,
  work: (signal: AbortSignal) => Promise<void>,
): Promise<void> {
  const interrupt = new AbortController();
  for (const name of ['SIGINT', 'SIGTERM', 'SIGHUP']) process.on(name, () => interrupt.abort(name));
  const { signal } = interrupt;
  await work(signal).catch((error: unknown) => {
    if (!signal.aborted) throw error;
    console.error(goodbye);
    process.exit(128 + constants.signals[signal.reason as NodeJS.Signals]);
  });
}

const up = ({ dir, worker }: { dir: string; worker: boolean }): Promise<void> =>
  interruptible('Interrupted. Nothing is left running.', async (signal) => {
    const { startSandbox } = await import('../sandbox/index.ts');
    const { shellQuote } = await import('../sandbox/env.ts');
    const report = (line: string): void => console.log(`  ${line}`);
    const sandbox = await startSandbox({ dir, worker, signal, report, detach: true });
    console.log(`The sandbox is ready. Use it with: source ${shellQuote(join(sandbox.dir, 'env'))}`);
  });

async function down({ dir }: { dir: string }): Promise<void> {
  const { stopSandbox } = await import('../sandbox/lifecycle.ts');
  console.log(
    (await stopSandbox(dir)) ? `Stopped the sandbox in ${dir}.` : `No sandbox is running in ${dir}.`,
  );
}

export function addSandboxCommands(program: Command): void {
  const sandbox = program.command('sandbox').description('Run a local stack to try Authloom in');
  const inFolder = (verb: string): Command =>
    sandbox
      .command(verb)
      .addOption(
        new Option('--dir <dir>', "the folder for the sandbox's data, logs and env file")
          .env('AUTHLOOM_DIR')
          .makeOptionMandatory(),
      );
  inFolder('up')
    .description('Start the stack in the background, and return when it is ready')
    .addOption(new Option('--no-worker', 'leave the worker for you to run').env('AUTHLOOM_NO_WORKER'))
    .action(up);
  inFolder('down').description('Stop what "up" started').action(down);
}
