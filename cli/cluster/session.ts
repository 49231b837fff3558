import { closeModules, openModules, type ModuleActivities } from '../../activities/core/module.ts';
import { setZitadelRate } from '../../src/clients/zitadel/rate.ts';
import { UsageError, parseSettings, workerSettings } from '../../worker/settings.ts';
import type { Module } from '../../src/api/module.ts';
import { messageOf, problemsAmong, tried, unlessProblem } from '../../src/api/problem.ts';
import { describe } from '../../src/api/resource.ts';
import { namespaceName } from '../../src/api/schema.ts';
import { defaultClusterName } from '../../src/clients/kube/cluster-name.ts';
import { hasReason } from '../../src/clients/kube/errors.ts';
import { Kube } from '../../src/clients/kube/kube.ts';
import { log } from '../../src/clients/log.ts';
import type { Runs } from '../../src/clients/temporal/runs.ts';
import { clusterSettings, temporalSettings } from '../options.ts';
import type { Format } from '../output.ts';
import { AsIfApplied } from './as-if-applied.ts';
import type { Found } from './objects.ts';
import { onlyOne, targetsOf, type Target } from './targets.ts';

export interface Flags extends Record<string, unknown> {
  namespace?: string;
  allNamespaces?: boolean;
  filename?: string[];
  output?: Format;
}

/** The clients word a refusal for the worker; here it is the person at the keyboard who was refused. */
export const explain = (error: unknown): string =>
  hasReason(error, 'Forbidden')
    ? messageOf(error).replace('The worker may not', 'You may not').replace('Grant it', 'You need')
    : messageOf(error);

/** Makes a few calls to Temporal, and says what to do if it does not answer. */
async function ask<T>(runs: Runs, calls: (runs: Runs) => Promise<T>): Promise<T> {
  try {
    return await runs.inTime(() => calls(runs));
  } catch (error) {
    const { temporalTrouble } = await import('../../src/clients/temporal/connect.ts');
    throw new UsageError(temporalTrouble(runs.client, error));
  }
}

/** One command's connections, as the user's own kubeconfig and TEMPORAL_* settings give them. */
export class Session {
  readonly kube: Kube;
  readonly namespace: string;
  private connecting?: Promise<Runs>;

  constructor(readonly flags: Flags) {
    log.level = 'silent';
    const { kubeconfig: file, context } = parseSettings(clusterSettings, flags);
    this.kube = Kube.load({ file, context });
    const { config } = this.kube.transport;
    this.namespace =
      flags.namespace ?? config.getContextObject(config.currentContext)?.namespace ?? 'default';
    if (!namespaceName.safeParse(this.namespace).success)
      throw new UsageError(`"${this.namespace}" is not the name of a namespace.`);
  }

  /** The one of these that exists, if any does. A user may be allowed to read only some kinds of one name. */
  async lookUp(meant: Target[]): Promise<(Found & Target) | undefined> {
    const objects = await Promise.all(meant.map(({ kind, name }) => tried(() => this.kube.get(kind, name))));
    const found = meant.flatMap((target, at) => {
      const object = unlessProblem(objects[at]);
      return object ? { ...target, object } : [];
    });
    const problems = problemsAmong(...objects);
    const failure = problems.find(({ reason }) => reason !== 'Forbidden' && reason !== 'CrdMissing');
    if (failure) throw failure;
    if (found.length > 0 || problems.length < meant.length) return onlyOne(found);
    throw problems.find(({ reason }) => reason === 'Forbidden') ?? problems[0];
  }

  async require(...meant: Target[]): Promise<Found & Target> {
    const found = await this.lookUp(meant);
    if (found) return found;
    const named = meant[0] && describe(meant[0].kind, meant[0].name);
    throw new UsageError(`${named} does not exist. See what does with: authloom status -A`);
  }

  /** All are looked up first, so that a slip in one name changes nothing. */
  find(words: string[]): Promise<(Found & Target)[]> {
    return Promise.all(targetsOf(words, this.namespace).map((meant) => this.require(...meant)));
  }

  /** With an object, its runs can tell the cluster's name to someone who may not read kube-system. */
  runs(of?: Target): Promise<Runs> {
    return (this.connecting ??= this.connect(of));
  }

  private async connect(of?: Target): Promise<Runs> {
    const { temporalClient, temporalConfig } = await import('../../src/clients/temporal/connect.ts');
    const { Runs } = await import('../../src/clients/temporal/runs.ts');
    const client = temporalClient(temporalConfig());
    const cluster =
      parseSettings(temporalSettings, this.flags).clusterName ??
      (await defaultClusterName(this.kube).catch((error: unknown) => {
        if (!hasReason(error, 'Forbidden')) throw error;
        if (of) return this.clusterOf(new Runs(client, ''), of);
        throw new UsageError(`${explain(error)} Or give --cluster-name.`);
      }));
    return new Runs(client, cluster);
  }

  private async clusterOf(runs: Runs, target: Target): Promise<string> {
    const { clusterOf } = await import('../../src/clients/temporal/cluster-of.ts');
    const { kind, name, object } = await this.require(target);
    const cluster = await ask(runs, ({ client }) => clusterOf(client, kind, object.metadata));
    if (cluster) return cluster;
    throw new UsageError(
      `Temporal lists no run of ${describe(kind, name)}. Its runs may be older than the retention. If not, ` +
        "check that TEMPORAL_NAMESPACE is the worker's, or give --cluster-name.",
    );
  }

  async askTemporal<T>(calls: (runs: Runs) => Promise<T>): Promise<T> {
    return ask(await this.runs(), calls);
  }

  /** The address of a page of Temporal's UI, if --temporal-ui-url is set. */
  uiLink({ client }: Runs, ...path: string[]): string | undefined {
    const base = parseSettings(temporalSettings, this.flags).temporalUiUrl?.replace(/\/$/, '');
    return (
      base && [base, ...['namespaces', client.options.namespace, ...path].map(encodeURIComponent)].join('/')
    );
  }

  /** Lends the modules' planners and checks, with the settings that a worker would have here. They cannot write. */
  async withModules<T>(
    modules: Module[],
    work: (opened: ModuleActivities[]) => Promise<T>,
    kube = new AsIfApplied(this.kube),
  ): Promise<T> {
    // Here -n chooses objects. It is not the worker's --namespace.
    const flags = { ...this.flags, namespace: undefined };
    setZitadelRate(parseSettings(workerSettings.pick({ zitadelRate: true }), flags).zitadelRate);
    const runs = await this.runs();
    const opened = await openModules(modules, {
      kube,
      runs,
      settings: (schema) => parseSettings(schema, flags),
    });
    return work(opened).finally(() => closeModules(opened));
  }
}
