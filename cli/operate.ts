// Each command's code is loaded when it runs, so that help and the other commands start quickly.
import type { Command } from 'commander';
import { MODULES } from '../src/api/modules.ts';
import type { Flags } from './cluster/session.ts';
import { LIMITS } from './input/files.ts';
import {
  addSettings,
  clusterSettings,
  doctorSettings,
  historySettings,
  moduleSettings,
  moduleSettingsWith,
  temporalSettings,
  waitSettings,
} from './options.ts';
import { examples, finish, outputOption } from './output.ts';

const onCluster = (command: Command): Command => addSettings(command, clusterSettings, 'Connection:');
const onTemporal = (command: Command): Command =>
  addSettings(onCluster(command), temporalSettings, 'Connection:');
const inNamespace = (command: Command): Command =>
  command.option('-n, --namespace <name>', "the objects' namespace (default: that of the context)");

function asWorker(command: Command): Command {
  for (const { name, settings } of MODULES)
    addSettings(command, settings, `Module ${name}, as for the worker:`);
  return onTemporal(command);
}

function withFiles(command: Command, { required }: { required: boolean }): Command {
  const files = command
    .createOption('-f, --filename <path...>', 'files or folders of manifests, or - for standard input')
    .makeOptionMandatory(required);
  return command.addOption(files).option('-R, --recursive', 'accepted: subfolders are always read');
}

function addReading(program: Command): void {
  onTemporal(inNamespace(program.command('status [KIND[/NAME]...]')))
    .description('show each object with its state, its current step and what it waits for')
    .option('-A, --all-namespaces', 'show every namespace')
    .option('-w, --watch', 'go on showing changes')
    .addOption(outputOption())
    .addHelpText(
      'after',
      examples('authloom status -A', 'authloom status authstack/identity -n platform --watch'),
    )
    .action(async (words: string[], flags: Flags) =>
      finish((await import('./status.ts')).status(words, flags)),
    );

  addSettings(onTemporal(inNamespace(program.command('history <KIND/NAME...>'))), historySettings)
    .description("show an object's runs and their steps")
    .option('--reads', 'give every read a line of its own')
    .addOption(outputOption())
    .addHelpText('after', examples('authloom history authstack/identity -n platform --last 1'))
    .action(async (words: string[], flags: Flags) =>
      finish((await import('./history.ts')).history(words, flags)),
    );
}

function addChecking(program: Command): void {
  withFiles(program.command('validate'), { required: true })
    .description('check manifests without a cluster')
    .addOption(outputOption())
    .addHelpText(
      'after',
      `\nExits 0 if all are valid, else 1. A file may have ${LIMITS.fileMiB} MiB and ${LIMITS.depth} levels.\n` +
        examples('authloom validate -f clusters/production', 'kubectl kustomize . | authloom validate -f -'),
    )
    .action(async (flags: Flags & { filename: string[] }) =>
      finish((await import('./validate.ts')).validate(flags)),
    );

  asWorker(addSettings(withFiles(program.command('plan'), { required: false }), moduleSettingsWith('all')))
    .description('show what manifests would change, or with no file what has drifted')
    .option(
      '-n, --namespace <name>',
      'the namespace of manifests that name none, or the one to look for drift in',
    )
    .option('-A, --all-namespaces', 'look for drift everywhere (the default)')
    .addOption(outputOption())
    .addHelpText(
      'after',
      '\nWrites nothing. Exits 0 for no change, 2 for changes and 1 for errors.\n' +
        examples('authloom plan -f clusters/production', 'authloom plan -n platform'),
    )
    .action(async (flags: Flags) => finish((await import('./plan/index.ts')).plan(flags)));

  asWorker(addSettings(addSettings(program.command('doctor'), moduleSettings), doctorSettings))
    .description('check Temporal, CRDs, RBAC, Helm, credentials, consent and other controllers')
    .addOption(outputOption())
    .addHelpText(
      'after',
      '\nExits 1 if a check finds an error.\n' +
        examples(
          'authloom doctor --modules all',
          'kubectl -n authloom exec deploy/authloom -- authloom doctor',
        ),
    )
    .action(async (flags: Flags) => finish((await import('./doctor/index.ts')).doctor(flags)));
}

function addSteering(program: Command): void {
  const steer = (
    verb: 'pause' | 'resume' | 'orphan' | 'reconcile',
    description: string,
    more = '',
  ): Command =>
    onCluster(inNamespace(program.command(`${verb} <KIND/NAME...>`)))
      .description(description)
      .addHelpText('after', examples(`authloom ${verb} authstack/identity -n platform${more}`))
      .action(async (words: string[], flags: Flags) =>
        finish((await import('./steer.ts'))[verb](words, flags)),
      );

  steer('pause', 'stop work on objects until they are resumed');
  steer('resume', 'take up work on paused objects');
  steer('orphan', 'have the deletion of objects leave in place what they made');
  addSettings(
    steer('reconcile', 'ask for a pass now, also over a stalled object', ' --wait'),
    waitSettings,
  ).option('--wait', 'exit 0 once the object is Ready, or 1 if it stalls or the time is up');
}

export function addOperatorCommands(program: Command): void {
  addReading(program);
  addChecking(program);
  addSteering(program);
}
