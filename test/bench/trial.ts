import { randomBytes } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { Client, Connection } from '@temporalio/client';
import { until } from '../../sandbox/wait.ts';
import { taskQueueOf } from '../../src/api/run.ts';
import { sweepScheduleOf } from '../../src/clients/temporal/setup.ts';
import { Contender, UNTUNED, type ContenderName, type Setting } from './contenders.ts';
import { apiRequests, countRuns, minus, tally, type Counts, type RunCounts } from './counts.ts';
import { Objects } from './objects.ts';
import type { Outside, Suite } from './suites.ts';
import { cpuSeconds, peakMemory, sum } from './usage.ts';

const SERVERS = [
  'temporal',
  'apiserver',
  'etcd',
  'controller-manager',
  'zitadel',
  'postgresql',
  'nats-alpha',
];
const QUIET_MS = 250;
const QUIET_CPU_SECONDS = 0.025;

/** What some work cost, up to the moment at which the controller came to rest. */
export interface Cost {
  seconds: number;
  cpu: Counts;
  requests: Counts;
  calls: Counts;
  runs: Record<string, RunCounts>;
}

/** One contender on one suite, in a namespace of its own. */
export class Trial {
  readonly objects: Objects;
  readonly setting: Setting;
  readonly contender: Contender;
  outside!: Outside;
  private readonly temporal: Client;

  constructor(
    readonly suite: Suite,
    private readonly name: ContenderName,
    setting: Omit<Setting, 'module' | 'namespace'>,
  ) {
    const { kube, env } = setting.sandbox;
    this.objects = new Objects(kube, `bench-${randomBytes(3).toString('hex')}`);
    this.setting = { ...setting, module: suite.module, namespace: this.objects.namespace };
    this.contender = new Contender(name, this.setting);
    const connection = Connection.lazy({ address: env.TEMPORAL_ADDRESS });
    this.temporal = new Client({ connection, namespace: env.TEMPORAL_NAMESPACE });
  }

  /** `discard` leaves the objects, for a sandbox that is about to go. */
  async run<T>(work: () => Promise<T>, { discard = false } = {}) {
    const { sandbox, namespace } = this.setting;
    const args = UNTUNED.flatMap((value) => ['--dynamic-config-value', value]);
    if (this.name === 'untuned')
      await sandbox.processes.restart('temporal', { args, env: { GOGC: '100', GOMAXPROCS: '' } });
    await this.objects.open(this.suite.kinds);
    this.outside = await this.suite.prepare(sandbox, namespace);
    try {
      await this.contender.start();
      return await work();
    } finally {
      await this.contender.stop();
      this.outside.close();
      if (!discard) await this.objects.close(this.outside.made);
      if (this.contender.usesTemporal)
        await this.temporal.schedule.getHandle(sweepScheduleOf(namespace)).delete();
      await this.temporal.connection.close();
      if (this.name === 'untuned') await sandbox.processes.restart('temporal');
    }
  }

  time: Objects['time'] = (...batches) => this.contender.during(this.objects.time(...batches));

  /** Of the largest process, where there are several. */
  get peakMemory() {
    return Math.max(...this.contender.pids.map(peakMemory));
  }

  /** Waits until the controller has stopped working, so that one measurement does not run into the next. */
  async rest() {
    const busy = () => sum(this.contender.pids.map(cpuSeconds));
    await until(`${this.name} to come to rest`, async () => {
      const before = busy();
      await sleep(QUIET_MS);
      // The profiler works even while the worker rests.
      if (busy() - before > QUIET_CPU_SECONDS * (this.setting.profile ? 3 : 1)) return false;
      const open = `${this.ownRuns} AND ExecutionStatus = 'Running'`;
      return !this.contender.usesTemporal || (await this.temporal.workflow.count(open)).count === 0;
    });
  }

  /** `work` gives the seconds that it took. */
  async cost(work: () => Promise<number>): Promise<Cost> {
    const { kube } = this.setting.sandbox;
    const requests = async () => minus(await apiRequests(kube), this.objects.requests);
    await this.rest();
    const before = { requests: await requests(), calls: this.outside.calls().length, cpu: await this.cpu() };
    const since = `${this.ownRuns} AND StartTime >= '${new Date().toISOString()}' AND WorkflowType != 'sweep'`;
    const seconds = await work();
    await this.rest();
    return {
      seconds,
      cpu: minus(await this.cpu(), before.cpu),
      requests: minus(await requests(), before.requests),
      calls: tally(this.outside.calls().slice(before.calls)),
      runs: this.contender.usesTemporal ? await countRuns(this.temporal, since) : {},
    };
  }

  async sweep() {
    const { namespace } = this.setting;
    const options = { workflowId: `${namespace}/sweep-now`, taskQueue: taskQueueOf(namespace) };
    await this.contender.during(this.temporal.workflow.execute('sweep', options));
  }

  private get ownRuns() {
    return `TaskQueue = '${taskQueueOf(this.setting.namespace)}'`;
  }

  private async cpu() {
    const { user, system } = process.cpuUsage();
    const cpu: Counts = {
      controller: sum(this.contender.pids.map(cpuSeconds)),
      benchmark: (user + system) / 1e6,
    };
    for (const server of SERVERS) {
      const pid = await this.setting.sandbox.processes.pid(server);
      if (pid) cpu[server] = cpuSeconds(pid);
    }
    return cpu;
  }
}
