import type { Command } from 'commander';
import { stringify } from 'yaml';
import { crdOf } from '../src/api/crd.ts';
import type { Module } from '../src/api/module.ts';
import { clusterRoleOf } from '../src/api/rbac.ts';
import type { Manifest } from '../src/api/resource.ts';
import { addSettings, chosenModules, moduleSettings } from './options.ts';

// Kubernetes reads YAML 1.1, where an unquoted "on" or "y" is no string.
const asYaml = (objects: Manifest[]): string =>
  objects
    .map(
      (object) => `---\n${stringify(object, { version: '1.1', aliasDuplicateObjects: false, lineWidth: 0 })}`,
    )
    .join('');

export const crdsYaml = (modules: Module[]): string =>
  asYaml(modules.flatMap(({ definitions }) => definitions.map(crdOf)));
export const rbacYaml = (modules: Module[]): string =>
  asYaml(modules.flatMap((module) => [clusterRoleOf(module), ...(module.grants ?? [])]));

export function addManifestCommands(program: Command): void {
  addSettings(program.command('crds'), moduleSettings)
    .description('print the CRDs of the chosen modules')
    .addHelpText('after', '\nExample:\n  authloom crds | kubectl apply --server-side -f -')
    .action((flags: Record<string, unknown>) => void process.stdout.write(crdsYaml(chosenModules(flags))));

  addSettings(program.command('rbac'), moduleSettings)
    .description('print a ClusterRole for each chosen module')
    .addHelpText('after', '\nExample:\n  authloom rbac --modules nats | kubectl apply -f -')
    .action((flags: Record<string, unknown>) => void process.stdout.write(rbacYaml(chosenModules(flags))));
}
