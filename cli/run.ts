import type { Command } from 'commander';
import { workerSettings } from '../worker/settings.ts';
import { MODULES } from '../src/api/modules.ts';
import { addSettings, chosenModules, moduleSettings } from './options.ts';

export function addRunCommand(program: Command): void {
  const command = program.command('run').description('run the worker and the watch adapter');
  addSettings(addSettings(command, moduleSettings), workerSettings);
  for (const { name, settings } of MODULES) addSettings(command, settings, `Module ${name}:`);
  command
    .addHelpText(
      'after',
      '\nEvery flag has a variable: --sweep-interval is AUTHLOOM_SWEEP_INTERVAL.\n' +
        'Temporal is found by TEMPORAL_ADDRESS; without it, an embedded server is started.\n\n' +
        'Example:\n  authloom run --modules zitadel,nats --auth-stack platform/identity',
    )
    .action(async (flags: Record<string, unknown>) => {
      const modules = chosenModules(flags);
      const { run } = await import('../worker/run.ts');
      await run(modules, flags);
      // Idle connections and probe servers would keep the process alive.
      process.exit(0);
    });
}
