import { once } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import pRetry from 'p-retry';
import type { Context } from '../activities/core/module.ts';
import { kindsOf, type Module } from '../src/api/module.ts';
import { messageOf } from '../src/api/problem.ts';
import { defaultClusterName } from '../src/clients/kube/cluster-name.ts';
import { Kube } from '../src/clients/kube/kube.ts';
import { TrackedKube } from '../src/clients/kube/tracking.ts';
import { log } from '../src/clients/log.ts';
import {
  temporalClient,
  temporalConfig,
  temporalTrouble,
  type TemporalConfig,
} from '../src/clients/temporal/connect.ts';
import { replaceOlderRuns } from '../src/clients/temporal/older-runs.ts';
import { Runs } from '../src/clients/temporal/runs.ts';
import { ensureSearchAttributes, ensureSweepSchedule } from '../src/clients/temporal/setup.ts';
import { setZitadelRate } from '../src/clients/zitadel/rate.ts';
import { Adapter } from '../src/watch/adapter.ts';
import { wireActivities } from './activities.ts';
import { startEmbeddedTemporal } from './embedded-temporal.ts';
import { Health } from './health.ts';
import { keepHeapSmall } from './heap.ts';
import { followLogins } from './logins.ts';
import { metricsOf } from './metrics.ts';
import { probe, serve } from './probes.ts';
import { parseSettings, workerSettings, type WorkerSettings } from './settings.ts';

const START_RETRY_MS = 1000;
const UPKEEP_MS = 30_000;
const LOGINS_MS = 3_600_000;
const OLDER_RUNS_MS = 2000;

interface Process {
  settings: WorkerSettings;
  modules: Module[];
  context: Context;
  temporal: TemporalConfig;
  health: Health;
  /** When each module's own login expires. */
  logins: Map<string, string | undefined>;
  stop: AbortSignal;
}

/** At start, whatever the worker needs may be starting too. */
function onceUp<T>(what: string, signal: AbortSignal, work: () => Promise<T>): Promise<T> {
  let said = '';
  const onFailedAttempt = ({ error: { message } }: { error: Error }): void => {
    if (said !== message) log.warn(`Waiting for ${what}: ${message}`);
    said = message;
  };
  return pRetry(work, { retries: Infinity, factor: 1, minTimeout: START_RETRY_MS, signal, onFailedAttempt });
}

const stopped = async (stop: AbortSignal): Promise<unknown> => stop.aborted || once(stop, 'abort');

async function prepareTemporal({ context: { runs }, settings, health }: Process): Promise<void> {
  try {
    await ensureSearchAttributes(runs);
    if (settings.role !== 'watch') await ensureSweepSchedule(runs, settings.sweepInterval);
    health.temporalTrouble = undefined;
  } catch (error) {
    health.temporalTrouble = temporalTrouble(runs.client, error);
    throw new Error(health.temporalTrouble, { cause: error });
  }
}

/** Someone may delete the Schedule, or Temporal may lose its database. */
async function keepTemporalPrepared(self: Process): Promise<void> {
  const everyMs = Math.min(UPKEEP_MS, self.settings.sweepInterval);
  while (await sleep(everyMs, true, { signal: self.stop }).catch(() => false)) {
    await prepareTemporal(self).catch((error: unknown) =>
      log.warn(`Cannot prepare Temporal: ${messageOf(error)}`),
    );
  }
}

/** The other release may start runs for as long as it lives, so this never ends. */
async function keepReplacingOlderRuns({ context: { runs }, modules, stop }: Process): Promise<void> {
  for (let pauseMs = 0; await sleep(pauseMs, true, { signal: stop }).catch(() => false);) {
    const noneLeft = await replaceOlderRuns(runs, modules.flatMap(kindsOf)).catch((error: unknown) => {
      log.warn(`Cannot look for runs of another release: ${messageOf(error)}`);
      return true;
    });
    pauseMs = noneLeft ? UPKEEP_MS : OLDER_RUNS_MS;
  }
}

async function runAdapter({ context, modules, settings, health, stop }: Process): Promise<void> {
  const adapter = new Adapter({
    kube: context.kube,
    signaller: context.runs,
    kinds: modules.flatMap(kindsOf),
    watches: modules.flatMap(({ watches }) => watches),
    namespace: settings.namespace,
    watchTimeoutMs: settings.watchTimeout,
    remindMs: settings.sweepInterval,
  });
  health.adapter = adapter;
  await Promise.all([adapter.run(), stopped(stop).then(() => adapter.stop())]);
}

async function startWorkers(self: Process): Promise<{ ended: Promise<void> }> {
  const { context, modules, settings, temporal, health, stop } = self;
  const { createWorkers, installRuntime } = await import('./temporal-workers.ts');
  installRuntime();
  const wiring = await wireActivities(context, modules, settings.namespace);
  const options = { taskQueue: context.runs.taskQueue, shutdownGraceMs: settings.shutdownGrace };
  health.workers = await onceUp('Temporal', stop, () => createWorkers(temporal, options, wiring));
  const running = health.workers.map((worker) => worker.runUntil(stopped(stop)));
  await wiring.started();
  void followLogins(wiring.logins, self.logins, {
    everyMs: Math.min(settings.sweepInterval, LOGINS_MS),
    stop,
  });
  return { ended: Promise.all(running).then(() => wiring.close()) };
}

async function serveCluster(self: Process): Promise<void> {
  const { settings, modules, context, health, stop } = self;
  await onceUp('Temporal', stop, () => prepareTemporal(self));
  const workers = settings.role === 'watch' ? undefined : await startWorkers(self);
  const adapter = settings.role === 'worker' ? undefined : runAdapter(self);
  health.started = true;
  log.info(
    { cluster: context.runs.cluster, modules: modules.map(({ name }) => name), role: settings.role },
    'Started',
  );
  await Promise.all([
    workers?.ended,
    adapter,
    keepTemporalPrepared(self),
    workers && keepReplacingOlderRuns(self),
  ]);
}

/** `authloom run`: returns after SIGINT or SIGTERM, once the running steps have finished. */
export async function run(modules: Module[], flags: Record<string, unknown>): Promise<void> {
  const settings = parseSettings(workerSettings, flags);
  for (const module of modules) parseSettings(module.settings, flags);
  log.level = settings.logLevel;
  setZitadelRate(settings.zitadelRate);
  keepHeapSmall();

  const stopping = new AbortController();
  const stop = stopping.signal;
  for (const signal of ['SIGINT', 'SIGTERM']) process.once(signal, () => stopping.abort());
  stop.addEventListener('abort', () => log.info('Stopping once the running steps have finished'));

  const kube = new TrackedKube(Kube.load({ file: settings.kubeconfig, context: settings.context }).transport);
  const temporal = temporalConfig();
  const embedded = temporal.connectionOptions.address
    ? undefined
    : await startEmbeddedTemporal(temporal.namespace ?? 'default', settings.dataDir);
  if (embedded) temporal.connectionOptions.address = embedded.address;

  try {
    const health = new Health(settings.watchTimeout, stop);
    const logins: Process['logins'] = new Map();
    const metrics = metricsOf(modules.flatMap(kindsOf), () => health.adapter, logins);
    await serve('--health-probe-bind-address', settings.healthProbeBindAddress, {
      '/healthz': probe(() => health.stuck()),
      '/readyz': probe(() => health.notReady()),
    });
    await serve('--metrics-bind-address', settings.metricsBindAddress, {
      '/metrics': async () => ({ status: 200, body: await metrics.metrics() }),
    });

    const cluster =
      settings.clusterName ?? (await onceUp('Kubernetes', stop, () => defaultClusterName(kube)));
    const runs = new Runs(temporalClient(temporal), cluster);
    const context: Context = {
      kube,
      runs,
      inUse: (kind) => health.adapter?.mayHave(kind) ?? true,
      settings: (schema) => parseSettings(schema, flags),
    };
    const serving = serveCluster({ settings, modules, context, temporal, health, logins, stop });
    await Promise.race([serving, embedded?.ended.then(() => serving) ?? serving]);
  } catch (error) {
    if (!stop.aborted) throw error;
  } finally {
    await embedded?.stop();
  }
}
