import { readFileSync } from 'node:fs';
import { messageOf } from '../src/api/problem.ts';
import { scrub } from '../src/clients/secrecy.ts';
import { Command } from './command.ts';
import { addCredentialCommands } from './credential-commands.ts';
import { addDemoCommand } from './demo.ts';
import { addExportCommand } from './export/command.ts';
import { addManifestCommands } from './manifests.ts';
import { addMigrateCommand } from './migrate.ts';
import { addCheckingCommands, addReadingCommands, addSteeringCommands } from './operate.ts';
import { addRunCommand } from './run.ts';
import { addSandboxCommands } from './sandbox.ts';
import { addStackCommands } from './stack-commands.ts';

export async function main(argv: string[]): Promise<void> {
  const { version } = JSON.parse(readFileSync(new URL('../../package.json', import.meta.url), 'utf8')) as {
    version: string;
  };
  // A reader such as `head` may leave early.
  process.stdout.on('error', (error: NodeJS.ErrnoException) => {
    if (error.code !== 'EPIPE') throw error;
  });
  const program = new Command('authloom')
    .description("Runs a Kubernetes platform's identity layer as durable workflows.")
    .version(version)
    .showHelpAfterError('Add --help for usage.');
  addReadingCommands(program);
  addCheckingCommands(program);
  addSteeringCommands(program);
  addCredentialCommands(program);
  addExportCommand(program);
  addMigrateCommand(program);
  addStackCommands(program);
  addRunCommand(program);
  addManifestCommands(program);
  addSandboxCommands(program);
  addDemoCommand(program);

  try {
    await program.parseAsync(argv);
  } catch (error) {
    console.error(`authloom: ${scrub(messageOf(error))}`);
    process.exit(1);
  }
}
