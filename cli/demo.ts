import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import type { Command } from 'commander';
import { UsageError } from '../worker/settings.ts';
import { interruptible } from './sandbox.ts';

async function demo(names: string[], options: { dir?: string }): Promise<void> {
  const { SCENES } = await import('../sandbox/demo/scenes.ts');
  const unknown = names.find((name) => !Object.hasOwn(SCENES, name));
  if (unknown !== undefined)
    throw new UsageError(`"${unknown}" is no scene. Choose from ${Object.keys(SCENES).join(', ')}.`);
  const scenes = Object.entries(SCENES).flatMap(([name, scene]) =>
    names.length === 0 || names.includes(name) ? scene : [],
  );

  await interruptible('\nInterrupted.', async (signal) => {
    const { runDemo } = await import('../sandbox/demo/run.ts');
    const dir = options.dir ? resolve(options.dir) : mkdtempSync(join(tmpdir(), 'authloom-demo-'));
    try {
      process.exitCode = (await runDemo({ dir, scenes, signal, stayUp: process.stdout.isTTY })) ? 0 : 1;
    } finally {
      if (!options.dir) rmSync(dir, { recursive: true, force: true });
    }
  });
  // A scene's idle connections would keep the process alive.
  process.exit();
}

export function addDemoCommand(program: Command): void {
  program
    .command('demo')
    .description('start a sandbox, apply the examples, show each step and prove each result')
    .argument('[scenes...]', 'the scenes to play (default: all)')
    .option('--dir <dir>', "the sandbox's folder; one that is running there is used, and left running")
    .action(demo);
}
