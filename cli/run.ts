import { workerSettings } from '../worker/settings.ts';
import type { Command } from './command.ts';
import { chosenModules, moduleSettings } from './options.ts';

export function addRunCommand(program: Command): void {
  program
    .command('run')
    .description('run the worker and the watch adapter')
    .settings(moduleSettings)
    .settings(workerSettings)
    .moduleSettings()
    .note('Every flag has a variable: --sweep-interval is AUTHLOOM_SWEEP_INTERVAL.')
    .note('Temporal is found by TEMPORAL_ADDRESS; without it, an embedded server is started.')
    .examples('authloom run --modules zitadel,nats --auth-stack platform/identity')
    .action(async (flags: Record<string, unknown>) => {
      const modules = chosenModules(flags);
      const { run } = await import('../worker/run.ts');
      await run(modules, flags);
      // Idle connections and probe servers would keep the process alive.
      process.exit(0);
    });
}
