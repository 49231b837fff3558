import { fork } from 'node:child_process';
import { mkdtemp, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { execa, type Result } from 'execa';
import { LRUCache } from 'lru-cache';
import type { ChartFacts, ChartWish } from '../../api/authstack/release.ts';
import { digest } from '../../api/fingerprint.ts';
import { Problem, messageOf, retry } from '../../api/problem.ts';
import { yamlSafeJson } from '../json.ts';
import type { Kube } from '../kube/kube.ts';
import { callServer } from '../servers.ts';
import { runningStep, throwIfAborted } from '../step.ts';
import { chartArgs, factsIn, onlyChartAt, remedyFor, type ChartSource } from './chart.ts';
import { causeIn, refusalOf } from './failures.ts';
import type { GuardedCommand, GuardMessage, GuardResult } from './protocol.ts';

const HISTORY_LIMIT = 3;
// Helm's timeout is for each wait: two hooks and the rollout.
const WAITS = 3;
const OVERHEAD_MS = 60_000;
const FETCH_TIMEOUT_MS = 30_000;
const FACTS_KEPT_MS = 300_000;
const SILENT = new Error('no answer in time.');

export interface Release {
  name: string;
  namespace: string;
  kube: Kube;
}

export interface HelmRun {
  result: Promise<GuardResult>;
  ended: boolean;
  /** Helm is stopped unless it is told to go on every few seconds. */
  tell(message: GuardMessage): void;
}

/** Nothing in the worker's environment may point Helm at another cluster or store, or make it print values. */
function environment(folder: string): NodeJS.ProcessEnv {
  const inherited = Object.entries(process.env).filter(
    ([name]) => !/^(HELM_(KUBE|DRIVER|DEBUG|NAMESPACE)|KUBECONFIG$)/.test(name),
  );
  return { HELM_CACHE_HOME: folder, KUBECACHEDIR: folder, ...Object.fromEntries(inherited) };
}

const scratchFolder = (): Promise<string> => mkdtemp(join(tmpdir(), 'authloom-helm-'));

/** For the commands that touch no cluster. */
async function unguarded(args: string[], input = ''): Promise<Result<{ reject: boolean }>> {
  const cwd = await scratchFolder();
  const options = { cwd, env: environment(cwd), extendEnv: false, timeout: FETCH_TIMEOUT_MS, reject: false };
  return execa('helm', args, { ...options, input }).finally(() => rm(cwd, { recursive: true, force: true }));
}

/** Helm 3 or 4, from PATH. Values go through its input, never through a command line or a file. */
export class Helm {
  /** No command of ours outlives this. */
  readonly deadlineMs: number;
  private knownVersion?: string;
  private readonly renderings = new LRUCache<string, string>({ max: 20, ttl: FACTS_KEPT_MS });
  /** Plans that ask at once share one fetch. */
  private readonly facts = new LRUCache<string, ChartFacts>({
    max: 100,
    ttl: FACTS_KEPT_MS,
    fetchMethod: (version) => this.fetchFacts(version),
  });

  constructor(readonly settings: ChartSource & { helmTimeout: number; helmSkipSchemaValidation: boolean }) {
    this.deadlineMs = WAITS * settings.helmTimeout + OVERHEAD_MS;
  }

  async version(): Promise<string> {
    this.knownVersion ||= (await unguarded(['version', '--template={{.Version}}'])).stdout;
    if (this.knownVersion) return this.knownVersion;
    throw retry('HelmMissing', 'The worker cannot run helm. Put Helm 3.16 or later on its PATH.');
  }

  readonly onlyChart = (): Promise<ChartFacts | undefined> => onlyChartAt(this.settings.chart);

  async chartFacts(version: string): Promise<ChartFacts> {
    const known = (await this.onlyChart()) ?? this.facts.get(version);
    if (known) return known;
    await this.version();
    const fetch = (): Promise<ChartFacts> => this.facts.forceFetch(version);
    const problemOf = (error: unknown): Problem =>
      retry(
        'ChartUnavailable',
        `Cannot fetch chart ${version}: ${messageOf(error)} ${remedyFor(this.settings, messageOf(error))}`,
      );
    const isUnanswered = (error: unknown): boolean => error === SILENT;
    const repository = { key: this.settings.chart, probe: fetch, isUnanswered, problemOf };
    return callServer(repository, fetch).catch((error: unknown) => {
      throw error instanceof Problem ? error : problemOf(error);
    });
  }

  private async fetchFacts(version: string): Promise<ChartFacts> {
    const shown = await unguarded(['show', 'chart', ...chartArgs(this.settings, version)]);
    if (!shown.failed) return factsIn(shown.stdout);
    throw shown.timedOut ? SILENT : new Error(causeIn(shown.stderr));
  }

  /** The chart's objects and hooks as YAML, made without a cluster. Throws what `upgrade` would for values that it refuses. */
  async render({ name, namespace }: Release, wish: ChartWish, kubeVersion: string): Promise<string> {
    const args = ['template', name, `--namespace=${namespace}`, `--kube-version=${kubeVersion}`];
    const key = digest([args, wish]);
    const known = this.renderings.get(key);
    if (known) return known;
    await this.version();
    // A repository that is down is told as such, and holds up no more than its share of the worker.
    await this.chartFacts(wish.chartVersion);
    const rendered = await unguarded([...args, ...this.wishArgs(wish)], yamlSafeJson(wish.values));
    if (rendered.failed) throw refusalOf({ succeeded: false, errors: rendered.stderr }, name);
    this.renderings.set(key, rendered.stdout);
    return rendered.stdout;
  }

  async upgrade(release: Release, wish: ChartWish & { labels: object; wait: boolean }): Promise<HelmRun> {
    const args = [
      ...['upgrade', '--install', '--reset-values', release.name, ...this.wishArgs(wish)],
      ...Object.entries(wish.labels).map(([key, value]) => `--labels=${key}=${value}`),
      ...(wish.wait ? ['--wait'] : []),
      ...(await this.revisionArgs()),
    ];
    return this.start(release, args, yamlSafeJson(wish.values));
  }

  async rollBack(release: Release, revision: number): Promise<HelmRun> {
    return this.start(release, ['rollback', release.name, String(revision), ...(await this.revisionArgs())]);
  }

  /** Without hooks: the chart's cleanup would delete the only credentials of a database that lives on. */
  async uninstall(release: Release): Promise<HelmRun> {
    await this.version();
    return this.start(release, ['uninstall', release.name, '--no-hooks', '--ignore-not-found']);
  }

  private wishArgs({ chartVersion }: ChartWish): string[] {
    const skip = this.settings.helmSkipSchemaValidation ? ['--skip-schema-validation'] : [];
    return [...chartArgs(this.settings, chartVersion), '--values=-', ...skip];
  }

  /** Helm 4 applies on the server by default, and would then fight the earlier owner of an adopted release. */
  private async revisionArgs(): Promise<string[]> {
    const isHelm3 = (await this.version()).startsWith('v3.');
    return [`--history-max=${HISTORY_LIMIT}`, ...(isHelm3 ? [] : ['--server-side=false'])];
  }

  private async start({ namespace, kube }: Release, command: string[], input = ''): Promise<HelmRun> {
    throwIfAborted();
    const folder = await scratchFolder();
    const args = [...command, `--namespace=${namespace}`, `--timeout=${this.settings.helmTimeout}ms`];
    const { config } = kube.transport;
    // In a pod, Helm finds the service account by itself.
    if (config.getCurrentContext() !== 'inClusterContext') {
      await writeFile(join(folder, 'kubeconfig'), config.exportConfig(), { mode: 0o600 });
      args.push(`--kubeconfig=${join(folder, 'kubeconfig')}`);
    }

    const guard = fork(new URL('./guard.js', import.meta.url), {
      detached: true,
      env: environment(folder),
      execArgv: [],
      stdio: 'ignore',
    });
    const send = (message: GuardedCommand | GuardMessage): void => void guard.send(message, () => undefined);
    const result = new Promise<GuardResult>((resolve) => {
      const lost = (): void => resolve({ succeeded: false, stopped: 'interrupted', errors: '' });
      guard.once('message', resolve).once('error', lost).once('close', lost);
    });
    guard.once('exit', (_code, signal) => {
      if (signal && guard.pid) endGroup(guard.pid);
      void rm(folder, { recursive: true, force: true });
    });
    send({ args, input, folder, deadlineMs: this.deadlineMs });
    const step = runningStep()?.signal();
    if (step?.aborted) send('stop');
    step?.addEventListener('abort', () => send('stop'));
    const run: HelmRun = { result: result.finally(() => (run.ended = true)), ended: false, tell: send };
    return run;
  }
}

/** Helm must not outlive a guard that was killed. */
function endGroup(leader: number): void {
  try {
    process.kill(-leader, 'SIGKILL');
  } catch {
    // It has ended already.
  }
}
