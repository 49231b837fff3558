import type { Flags } from './cluster/session.ts';
import type { Command } from './command.ts';
import { waitSettings } from './options.ts';

const onStack = (parent: Command, verb: string): Command =>
  parent
    .command(verb)
    .argument('<STACK>', 'an AuthStack, as NAME or NAMESPACE/NAME')
    .inNamespace("the stack's")
    .option('--url <url>', 'reach Zitadel here, such as through a port-forward (default: as the worker does)')
    .onCluster();

export function addStackCommands(program: Command): void {
  onStack(program.command('smtp').description("work with a stack's mail"), 'test')
    .description('have Zitadel send a mail through its active provider')
    .requiredOption('--to <address>', 'the recipient')
    .examples('authloom smtp test platform/identity --to me@example.com')
    .action(async (stack: string, flags: Flags & { to: string }) =>
      (await import('./stack-admin.ts')).testSmtp(stack, flags),
    );

  onStack(program.command('pat').description("work with a stack's admin PAT"), 'renew')
    .description("have the worker put a new PAT into the stack's Secret, and wait for it")
    .settings(waitSettings)
    .option('--days <number>', 'how long it lasts', '365')
    .examples('authloom pat renew platform/identity --days 730')
    .action(async (stack: string, flags: Flags & { days: string }) =>
      (await import('./stack-admin.ts')).renewPat(stack, flags),
    );
}
