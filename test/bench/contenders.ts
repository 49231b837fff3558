import { spawn, type ChildProcess } from 'node:child_process';
import { once } from 'node:events';
import { closeSync, openSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import getPort from 'get-port';
import { logFile } from '../../sandbox/folder.ts';
import type { Sandbox } from '../../sandbox/index.ts';
import { projectFile } from '../../sandbox/project.ts';
import { signalGroup } from '../../sandbox/supervisor/record.ts';
import { until } from '../../sandbox/wait.ts';
import type { ModuleName } from './suites.ts';

export const CONTENDERS = ['loop-1', 'loop-8', 'against', 'authloom', 'two-workers', 'untuned'] as const;
export type ContenderName = (typeof CONTENDERS)[number];

/** Temporal's own defaults, in place of the sandbox's settings. */
export const UNTUNED = [
  'system.enableActivityEagerExecution=false',
  'history.transferProcessorMaxPollRPS=20',
  'matching.numTaskqueueReadPartitions=4',
  'matching.numTaskqueueWritePartitions=4',
];

const STOP_MS = 10_000;

export interface Setting {
  sandbox: Sandbox;
  module: ModuleName;
  namespace: string;
  /** In a sandbox that others use, the worker serves one module and one namespace. */
  shared: boolean;
  against?: string;
  /** A folder for the worker's CPU profiles. */
  profile?: string;
}

const beside = (file: string) => fileURLToPath(new URL(file, import.meta.url));

const running = new Set<ChildProcess>();
process.on('exit', () => running.forEach(({ pid }) => signalGroup(pid!, 'SIGKILL')));

/** The processes of whatever serves the objects. */
export class Contender {
  private children: ChildProcess[] = [];

  constructor(
    readonly name: ContenderName,
    private readonly setting: Setting,
  ) {}

  get usesTemporal() {
    return ['authloom', 'two-workers', 'untuned'].includes(this.name);
  }

  get pids() {
    return this.children.map(({ pid }) => pid!);
  }

  /** Rejects if one of its processes ends before it is told to. */
  async during<T>(work: Promise<T>) {
    const stop = new AbortController();
    const deaths = this.children.map(async (child) => {
      if (running.has(child)) await once(child, 'exit', { signal: stop.signal });
      throw new Error(`${this.name} ended early. See ${this.log}.`);
    });
    return Promise.race([work, ...deaths]).finally(() => stop.abort());
  }

  async start(more: Record<string, string> = {}) {
    const { sandbox, module, namespace, shared, against } = this.setting;
    const { NODE_OPTIONS: _clusterDns, ...ofSandbox } = sandbox.env;
    const common = { ...process.env, ...ofSandbox, ...more };
    if (this.name === 'against')
      return this.spawn('sh', ['-c', against!], { ...common, NAMESPACE: namespace });

    const env = {
      ...common,
      KUBECONFIG: await sandbox.workerKubeconfig('all'),
      AUTHLOOM_CLUSTER_NAME: namespace,
      ...(shared && { AUTHLOOM_MODULES: module, AUTHLOOM_NAMESPACE: namespace }),
    };
    if (!this.usesTemporal) {
      const atOnce = this.name.replace('loop-', '');
      const args = ['--import', beside('typescript.js'), beside('plain-loop.ts'), module, atOnce];
      return this.spawn(process.execPath, args, env);
    }
    await this.startWorker('all', env);
    if (this.name === 'two-workers') await this.startWorker('worker', env);
  }

  async stop() {
    for (const child of this.children.splice(0).filter((one) => running.has(one))) {
      const overdue = setTimeout(() => signalGroup(child.pid!, 'SIGKILL'), STOP_MS);
      signalGroup(child.pid!, 'SIGTERM');
      await once(child, 'exit');
      clearTimeout(overdue);
    }
  }

  private get log() {
    return logFile(this.setting.sandbox.dir, `bench-${this.setting.module}-${this.name}`);
  }

  private async startWorker(role: string, env: NodeJS.ProcessEnv) {
    const { profile } = this.setting;
    const health = `127.0.0.1:${await getPort({ host: '127.0.0.1' })}`;
    const args = [
      ...(profile ? ['--cpu-prof', '--cpu-prof-interval=4000', `--cpu-prof-dir=${profile}`] : []),
      ...[projectFile('bin/authloom.js'), 'run', `--role=${role}`, `--health-probe-bind-address=${health}`],
      // The benchmark starts the sweep itself. This interval next ends in the year 2084.
      ...['--metrics-bind-address=0', '--sweep-interval=1000000h', '--shutdown-grace=1s'],
    ];
    this.spawn(process.execPath, args, env);
    const ready = async () => (await fetch(`http://${health}/readyz`).catch(() => undefined))?.ok;
    await this.during(until('the worker to be ready', ready));
  }

  private spawn(command: string, args: string[], env: NodeJS.ProcessEnv) {
    const log = openSync(this.log, 'a');
    const child = spawn(command, args, { env, stdio: ['ignore', log, log], detached: true });
    closeSync(log);
    running.add(child.on('exit', () => running.delete(child)));
    this.children.push(child);
  }
}
