import { existsSync, readFileSync } from 'node:fs';
import { z } from 'zod';
import { natsSettings } from '../../src/api/nats/module.ts';
import type { TrackedKube } from '../../src/clients/kube/tracking.ts';
import { NatsPool } from '../../src/clients/nats/connection.ts';
import type { Context, ModuleActivities } from '../core/module.ts';
import { endUsesOfOrphans } from './access.ts';
import { accountActivities } from './account.ts';
import { childPlanners } from './children.ts';
import { serverBackends, type Legacy, type ProviderFactory } from './factories.ts';
import { examine } from './inspection.ts';
import { migrationActivities } from './migration/index.ts';
import { NodeWatcher } from './node-watch.ts';
import { Resolver } from './resolver.ts';
import { signingKeyActivities } from './signing-key.ts';
import { legacyUserOf } from './system-user.ts';
import { systemPlanners } from './system.ts';
import { userActivities } from './user.ts';

const POD_NAMESPACE_FILE = '/var/run/secrets/kubernetes.io/serviceaccount/namespace';

const podNamespace = (): string | undefined =>
  existsSync(POD_NAMESPACE_FILE) ? readFileSync(POD_NAMESPACE_FILE, 'utf8').trim() : undefined;

const settingsSchema = natsSettings.extend({ namespace: z.string().optional() });

/** Finds NATS systems as the worker's settings say. */
export function resolverFor(
  kube: TrackedKube,
  pool: NatsPool,
  settings: z.output<typeof settingsSchema>,
  moreFactories: ProviderFactory[] = [],
): { resolver: Resolver; legacy: Legacy } {
  const legacy = {
    url: settings.natsUrl,
    namespace: settings.natsOperatorNamespace ?? settings.namespace ?? podNamespace(),
  };
  const backends = serverBackends(kube, pool, legacy);
  const resolver = new Resolver(kube, {
    ...backends,
    factories: [...backends.factories, ...moreFactories],
    defaultCluster: settings.natsClusterRef,
    othersAllowed: settings.natsClusterRefOptional,
  });
  return { resolver, legacy };
}

/** A further back end is one more factory. No workflow knows of any. */
export function activities(context: Context, moreFactories: ProviderFactory[] = []): ModuleActivities {
  const { kube, runs } = context;
  const settings = context.settings(settingsSchema);
  const pool = new NatsPool();
  const { namespace, natsOperatorVersion: operatorVersion } = settings;
  const { resolver, legacy } = resolverFor(kube, pool, settings, moreFactories);
  const nodes = new NodeWatcher({ kube, runs, resolver, namespace });
  const services = { kube, runs, resolver, legacy, nodes, operatorVersion, namespace };

  const kinds = [accountActivities, userActivities, signingKeyActivities, migrationActivities].map((build) =>
    build(services),
  );
  return {
    planners: [
      ...systemPlanners(services),
      ...childPlanners(services),
      ...kinds.flatMap(({ planners = [] }) => planners),
    ],
    effects: Object.assign({}, ...kinds.map(({ effects }) => effects)),
    sweepOrphans() {
      nodes.renewLegacy();
      return endUsesOfOrphans(services);
    },
    started: async () => nodes.start(),
    examine: () => examine(services),
    login: () => legacyUserOf(kube, legacy),
    async close() {
      nodes.stop();
      pool.open.clear();
    },
  };
}
