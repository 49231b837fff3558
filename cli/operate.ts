// Each command's code is loaded when it runs, so that help and the other commands start quickly.
import type { Flags } from './cluster/session.ts';
import type { Command } from './command.ts';
import { LIMITS } from './input/files.ts';
import {
  doctorSettings,
  historySettings,
  moduleSettings,
  moduleSettingsWith,
  waitSettings,
} from './options.ts';
import { finish } from './output.ts';

const FILES = ['-f, --filename <path...>', 'files or folders of manifests, or - for standard input'] as const;
const RECURSIVE = ['-R, --recursive', 'accepted: subfolders are always read'] as const;
const AS_FOR_WORKER = ', as for the worker';

export function addReadingCommands(program: Command): void {
  program
    .command('status [KIND[/NAME]...]')
    .description('show each object with its state, its current step and what it waits for')
    .inNamespace()
    .option('-A, --all-namespaces', 'show every namespace')
    .option('-w, --watch', 'go on showing changes')
    .printsData()
    .onTemporal()
    .examples('authloom status -A', 'authloom status authstack/identity -n platform --watch')
    .action(async (words: string[], flags: Flags) =>
      finish((await import('./status.ts')).status(words, flags)),
    );

  program
    .command('history <KIND/NAME...>')
    .description("show an object's runs and their steps")
    .inNamespace()
    .settings(historySettings)
    .option('--reads', 'give every read a line of its own')
    .printsData()
    .onTemporal()
    .examples('authloom history authstack/identity -n platform --last 1')
    .action(async (words: string[], flags: Flags) =>
      finish((await import('./history.ts')).history(words, flags)),
    );
}

export function addCheckingCommands(program: Command): void {
  program
    .command('validate')
    .description('check manifests without a cluster')
    .requiredOption(...FILES)
    .option(...RECURSIVE)
    .printsData()
    .note(
      `Exits 0 if all are valid, else 1. A file may have ${LIMITS.fileMiB} MiB and ${LIMITS.depth} levels.`,
    )
    .examples('authloom validate -f clusters/production', 'kubectl kustomize . | authloom validate -f -')
    .action(async (flags: Flags) => finish((await import('./validate.ts')).validate(flags)));

  program
    .command('plan')
    .description('show what manifests would change, or with no file what has drifted')
    .option(...FILES)
    .option(...RECURSIVE)
    .settings(moduleSettingsWith('all'))
    .option(
      '-n, --namespace <name>',
      'the namespace of manifests that name none, or the one to look for drift in',
    )
    .option('-A, --all-namespaces', 'look for drift everywhere (the default)')
    .printsData()
    .moduleSettings(AS_FOR_WORKER)
    .onTemporal()
    .note('Writes nothing. Exits 0 for no change, 2 for changes and 1 for errors.')
    .examples('authloom plan -f clusters/production', 'authloom plan -n platform')
    .action(async (flags: Flags) => finish((await import('./plan/index.ts')).plan(flags)));

  program
    .command('doctor')
    .description('check Temporal, CRDs, RBAC, Helm, credentials, consent and other controllers')
    .settings(moduleSettings)
    .settings(doctorSettings)
    .printsData()
    .moduleSettings(AS_FOR_WORKER)
    .onTemporal()
    .note('Exits 1 if a check finds an error.')
    .examples('authloom doctor --modules all', 'kubectl -n authloom exec deploy/authloom -- authloom doctor')
    .action(async (flags: Flags) => finish((await import('./doctor/index.ts')).doctor(flags)));
}

export function addSteeringCommands(program: Command): void {
  const steer = (
    verb: 'pause' | 'resume' | 'orphan' | 'reconcile',
    description: string,
    more = '',
  ): Command =>
    program
      .command(`${verb} <KIND/NAME...>`)
      .description(description)
      .inNamespace()
      .onCluster()
      .examples(`authloom ${verb} authstack/identity -n platform${more}`)
      .action(async (words: string[], flags: Flags) =>
        finish((await import('./steer.ts'))[verb](words, flags)),
      );

  steer('pause', 'stop work on objects until they are resumed');
  steer('resume', 'take up work on paused objects');
  steer('orphan', 'have the deletion of objects leave in place what they made');
  steer('reconcile', 'ask for a pass now, also over a stalled object', ' --wait')
    .settings(waitSettings)
    .option('--wait', 'exit 0 once the object is Ready, or 1 if it stalls or the time is up');
}
