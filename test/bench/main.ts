import { existsSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { availableParallelism, cpus, loadavg, tmpdir } from 'node:os';
import { join } from 'node:path';
import { Command, InvalidArgumentError, Option } from 'commander';
import { Sandbox, startSandbox } from '../../sandbox/index.ts';
import { realZitadel } from '../../sandbox/zitadel/program.ts';
import { messageOf } from '../../src/api/problem.ts';
import { CONTENDERS, type ContenderName } from './contenders.ts';
import { report } from './report.ts';
import { crowd, measure } from './scenarios.ts';
import { moveStreams } from './stream.ts';
import { SUITES, type ModuleName } from './suites.ts';
import type { Measured, Results } from './targets.ts';
import { Trial } from './trial.ts';

interface Options {
  modules: ModuleName[];
  contenders: ContenderName[];
  against?: string;
  againstModule: ModuleName;
  parents: number;
  samples: number;
  users: number;
  stream: number;
  sandbox?: string;
  profile?: string;
  json?: string;
}

const atLeast = (least: number) => (text: string) => {
  if (/^\d+$/.test(text) && Number(text) >= least) return Number(text);
  throw new InvalidArgumentError(`Give a whole number from ${least}.`);
};

const someOf = (known: readonly string[]) => (text: string) => {
  const names = text.split(',');
  if (names.every((name) => known.includes(name))) return names;
  throw new InvalidArgumentError(`Choose from ${known.join(', ')}.`);
};

function parseOptions() {
  const modules = Object.keys(SUITES);
  const command = new Command('npm run bench --')
    .description('Times Authloom against a plain loop and any other controller. See docs/performance.md.')
    .option('--modules <list>', 'the modules to measure', someOf(modules), modules)
    .option(
      '--contenders <list>',
      `from ${CONTENDERS.join(', ')}`,
      someOf(CONTENDERS),
      CONTENDERS.slice(0, 4),
    )
    .option('--against <command>', 'a shell command that runs another controller for the same manifests')
    .addOption(
      new Option('--against-module <name>', 'the module that it stands for').choices(modules).default('nats'),
    )
    .option('--parents <n>', 'projects, with 10 apps each, and Accounts, with 9 Users each', atLeast(1), 100)
    .option('--samples <n>', 'samples for a median', atLeast(1), 20)
    .option('--users <n>', 'Users for the last memory row; 0 leaves it out', atLeast(0), 10_000)
    .option('--stream <MB>', 'the size of the stream that is migrated; 0 leaves it out', atLeast(0), 1000)
    .option('--sandbox <dir>', 'use a running sandbox, in which no worker serves these modules')
    .option('--profile <dir>', "write the worker's CPU profiles here, which slows it")
    .option('--json <file>', 'write every measurement here as it is made')
    .parse();
  const options = command.opts<Options>();
  if (!existsSync('/proc/self/stat')) command.error('The benchmark reads /proc, so it needs Linux.');
  if (options.sandbox && options.contenders.includes('untuned'))
    command.error('The contender "untuned" restarts Temporal, so it cannot be used with --sandbox.');
  return options;
}

async function measureAll(sandbox: Sandbox, options: Options, measured: Measured) {
  const { modules, contenders, against, againstModule, users, stream, profile, json } = options;
  const setting = { sandbox, shared: Boolean(options.sandbox), against, profile };
  const interrupted = new Promise<never>((_, reject) => {
    for (const signal of ['SIGINT', 'SIGTERM']) process.on(signal, () => reject(new Error('Interrupted.')));
  });
  interrupted.catch(() => console.error('Cleaning up.'));
  const save = () => json && writeFileSync(json, JSON.stringify(measured, null, 2));
  const announce = (what: string) => console.error(`${process.uptime().toFixed(0).padStart(5)} s  ${what}`);

  for (const module of modules) {
    const results: Results = (measured.suites[module] = {});
    for (const name of contenders) {
      if (name === 'against' && !(against && module === againstModule)) continue;
      announce(`${module}: ${name}`);
      const trial = new Trial(SUITES[module], name, setting);
      results[name] = await trial.run(() => Promise.race([interrupted, measure(trial, options)]));
      save();
    }
  }
  if (stream > 0 && modules.includes('nats')) {
    announce(`nats: a stream of ${stream} MB`);
    const trial = new Trial(SUITES.nats, 'authloom', setting);
    measured.streams = await trial.run(() => Promise.race([interrupted, moveStreams(trial, stream)]));
    save();
  }
  if (users === 0 || !modules.includes('nats')) return;
  announce(`nats: ${users} Users`);
  const trial = new Trial(SUITES.nats, 'authloom', setting);
  measured.crowd = await trial.run(() => Promise.race([interrupted, crowd(trial, users)]), {
    discard: !setting.shared,
  });
  save();
}

async function ownSandbox() {
  const dir = mkdtempSync(join(tmpdir(), 'authloom-bench-'));
  return startSandbox({ dir, worker: false, report: console.error });
}

const options = parseOptions();
const measured: Measured = { suites: {} };
const zitadel = realZitadel()
  ? 'Real Zitadel'
  : "Zitadel's stand-in, whose times say nothing of the real one";
const machine = `${availableParallelism()} cores (${cpus()[0]?.model}), load ${loadavg()[0]!.toFixed(1)} at the start`;

let sandbox: Sandbox | undefined;
try {
  sandbox = options.sandbox ? new Sandbox(options.sandbox) : await ownSandbox();
  await measureAll(sandbox, options, measured);
} catch (error) {
  console.error(`bench: ${messageOf(error)}${sandbox ? `\nThe logs are in ${sandbox.dir}/logs.` : ''}`);
  process.exitCode = 1;
}
const servers = options.sandbox ? `The servers of ${options.sandbox}` : zitadel;
console.log(`${machine}. Node ${process.version}. ${servers}.\n\n${report(measured)}`);
if (sandbox && !options.sandbox) {
  await sandbox.stop();
  if (!process.exitCode) rmSync(sandbox.dir, { recursive: true });
}
process.exit();
