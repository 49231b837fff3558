import { Argument } from 'commander';
import { natsSettings } from '../../src/api/nats/module.ts';
import { workerSettings } from '../../worker/settings.ts';
import type { Command } from '../command.ts';
import { finish } from '../output.ts';
import type { ExportFlags } from './job.ts';

export function addExportCommand(program: Command): void {
  program
    .command('export')
    .addArgument(new Argument('[system]', 'what to read').choices(['zitadel', 'nats']).default('zitadel'))
    .description('print manifests that take over what a Zitadel or a NATS server has')
    .inNamespace("the manifests'")
    .option('--own', 'have the deletion of a resource delete what it stands for')
    .optionsGroup('Zitadel:')
    .option(
      '--provider-config <[kind/]name>',
      'a ProviderConfig of that namespace, or a ClusterProviderConfig',
    )
    .option('--org <id>', "only this organization, and nothing of the instance's")
    .settings(workerSettings.pick({ zitadelRate: true }), 'Zitadel:')
    .optionsGroup('NATS:')
    .option('--from <[namespace/]name>', "the NatsCluster (default: the worker's default, else --nats-url)")
    .option('--from-kind <kind[.group]>', 'its kind, if that is another')
    .settings(natsSettings.omit({ natsOperatorVersion: true }), 'NATS:')
    .onCluster()
    .note('Writes nothing, and prints no secret. What it cannot export is listed on standard error.')
    .examples(
      'authloom export -n sso --provider-config admin > sso.yaml',
      'authloom export nats -n shop --from nats/main > accounts.yaml',
    )
    .action(async (system: 'zitadel' | 'nats', flags: ExportFlags) =>
      finish((await import('./index.ts')).exportManifests(system, flags)),
    );
}
