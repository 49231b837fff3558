import { existsSync, readFileSync } from 'node:fs';
import { z } from 'zod';
import { natsSettings } from '../../src/api/nats/module.ts';
import { NatsPool } from '../../src/clients/nats/connection.ts';
import type { Context, ModuleActivities } from '../core/module.ts';
import { accountActivities } from './account.ts';
import { pausedAccountActivities } from './account-paused.ts';
import { accountRemovalActivities } from './account-removal.ts';
import { childReads, importPreview } from './children.ts';
import { ServerFactories, type ProviderFactory } from './factories.ts';
import { accountDrift, examine } from './inspection.ts';
import { migrationActivities } from './migration/index.ts';
import { Resolver } from './resolver.ts';
import type { Services } from './services.ts';
import { signingKeyActivities } from './signing-key.ts';
import { systemActivities } from './system.ts';
import { userActivities } from './user.ts';
import { userRemovalActivities } from './user-removal.ts';
import { endWithdrawnUses } from './withdrawals.ts';

const POD_NAMESPACE_FILE = '/var/run/secrets/kubernetes.io/serviceaccount/namespace';

const podNamespace = (): string | undefined =>
  existsSync(POD_NAMESPACE_FILE) ? readFileSync(POD_NAMESPACE_FILE, 'utf8').trim() : undefined;

/** A further back end is one more factory. No workflow knows of any. */
export function activities(context: Context, moreFactories: ProviderFactory[] = []): ModuleActivities {
  const { kube } = context;
  const settings = context.settings(natsSettings.extend({ namespace: z.string().optional() }));
  const pool = new NatsPool();
  const servers = new ServerFactories(kube, pool, {
    url: settings.natsUrl,
    namespace: settings.natsOperatorNamespace ?? settings.namespace ?? podNamespace(),
  });
  const resolver = new Resolver(kube, {
    factories: [...servers.all, ...moreFactories],
    buildLegacy: () => servers.buildLegacy(),
    defaultCluster: settings.natsClusterRef,
    othersAllowed: settings.natsClusterRefOptional,
  });
  const services: Services = {
    kube,
    resolver,
    servers,
    operatorVersion: settings.natsOperatorVersion,
    namespace: settings.namespace,
  };

  const systems = systemActivities(services);
  const previewed = [accountActivities, userActivities, signingKeyActivities, migrationActivities].map(
    (build) => build(services),
  );
  const all = [
    ...previewed,
    ...[pausedAccountActivities, accountRemovalActivities, userRemovalActivities].map((build) =>
      build(services),
    ),
  ];
  return {
    reads: Object.assign({}, systems.reads, childReads(services), ...all.map(({ reads }) => reads)),
    effects: Object.assign({}, ...all.map(({ effects }) => effects)),
    drift: [...systems.drift, accountDrift(services)],
    previews: [systems.preview, importPreview(services), ...previewed.map(({ preview }) => preview)],
    sweepOrphans: () => endWithdrawnUses(services),
    examine: () => examine(services),
    close: () => pool.close(),
  };
}
