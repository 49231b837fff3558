import type { Flags } from './cluster/session.ts';
import type { Command } from './command.ts';
import { moduleSettingsWith, waitSettings } from './options.ts';
import { finish } from './output.ts';

export interface RotateFlags extends Flags {
  selector?: string;
  overlap?: string;
  wait?: boolean;
}

export function addCredentialCommands(program: Command): void {
  program
    .command('rotate [KIND[/NAME]...]')
    .description("replace objects' credentials, and revoke the old ones after an overlap")
    .inNamespace()
    .option('-l, --selector <labels>', 'choose objects by label, of KIND or of every kind with a credential')
    .option('-A, --all-namespaces', 'with -l, look in every namespace')
    .option(
      '--overlap <duration>',
      'how long the old one goes on working, such as 30m; 0 ends it at once (default: authloom.io/rotate-overlap, else 1h)',
    )
    .option('--wait', 'wait until the new one is stored, and with no overlap until the old one is refused')
    .settings(waitSettings)
    .onCluster()
    .note('Exits 1 if an object is refused, or with --wait if its rotation fails or the time is up.')
    .examples(
      'authloom rotate user/checkout -n shop --wait',
      'authloom rotate user/checkout -n shop --overlap 0 --wait',
      'authloom rotate -l team=payments -A --overlap 12h',
    )
    .action(async (words: string[], flags: RotateFlags) =>
      finish((await import('./rotate.ts')).rotate(words, flags)),
    );

  program
    .command('credentials')
    .description('list the credentials that Authloom has issued or signs in with, and never a value')
    .inNamespace()
    .option('-A, --all-namespaces', "list every namespace, ClusterProviderConfigs and the worker's own")
    .option('--expiring <duration>', 'only those that expire within this time, such as 30d, or have expired')
    .settings(moduleSettingsWith('all'))
    .printsData()
    .moduleSettings(', as for the worker')
    .onCluster()
    .note('Writes nothing. A credential that cannot be read is listed with the reason.')
    .examples(
      'authloom credentials -n shop',
      'kubectl -n authloom exec deploy/authloom -- authloom credentials -A --expiring 30d',
    )
    .action(async (flags: Flags & { expiring?: string }) =>
      finish((await import('./credentials.ts')).credentials(flags)),
    );
}
