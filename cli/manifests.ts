import { crdOf } from '../src/api/crd.ts';
import type { Module } from '../src/api/module.ts';
import { clusterRoleOf } from '../src/api/rbac.ts';
import type { Command } from './command.ts';
import { chosenModules, moduleSettings } from './options.ts';
import { asYaml } from './output.ts';

export const crdsYaml = (modules: Module[]): string =>
  asYaml(modules.flatMap(({ definitions }) => definitions.map(crdOf)));
export const rbacYaml = (modules: Module[]): string =>
  asYaml(modules.flatMap((module) => [clusterRoleOf(module), ...(module.grants ?? [])]));

export function addManifestCommands(program: Command): void {
  program
    .command('crds')
    .settings(moduleSettings)
    .description('print the CRDs of the chosen modules')
    .examples('authloom crds | kubectl apply --server-side -f -')
    .action((flags: Record<string, unknown>) => void process.stdout.write(crdsYaml(chosenModules(flags))));

  program
    .command('rbac')
    .settings(moduleSettings)
    .description('print a ClusterRole for each chosen module')
    .examples('authloom rbac --modules nats | kubectl apply -f -')
    .action((flags: Record<string, unknown>) => void process.stdout.write(rbacYaml(chosenModules(flags))));
}
