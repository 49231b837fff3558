import type { Command } from 'commander';
import type { Flags } from './cluster/session.ts';
import { addSettings, clusterSettings } from './options.ts';
import { examples } from './output.ts';

function onStack(parent: Command, verb: string): Command {
  const command = parent
    .command(verb)
    .argument('<STACK>', 'an AuthStack, as NAME or NAMESPACE/NAME')
    .option('-n, --namespace <name>', "the stack's namespace (default: that of the context)")
    .option(
      '--url <url>',
      'reach Zitadel here, such as through a port-forward (default: as the worker does)',
    );
  return addSettings(command, clusterSettings, 'Connection:');
}

export function addStackCommands(program: Command): void {
  onStack(program.command('smtp').description("work with a stack's mail"), 'test')
    .description('have Zitadel send a mail through its active provider')
    .requiredOption('--to <address>', 'the recipient')
    .addHelpText('after', examples('authloom smtp test platform/identity --to me@example.com'))
    .action(async (stack: string, flags: Flags & { to: string }) =>
      (await import('./stack-admin.ts')).testSmtp(stack, flags),
    );

  onStack(program.command('pat').description("work with a stack's admin PAT"), 'renew')
    .description("put a new PAT into the stack's Secret")
    .option('--days <number>', 'how long it lasts', '365')
    .addHelpText('after', examples('authloom pat renew platform/identity --days 730'))
    .action(async (stack: string, flags: Flags & { days: string }) =>
      (await import('./stack-admin.ts')).renewPat(stack, flags),
    );
}
