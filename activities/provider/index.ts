import { MANAGED_KINDS } from '../../src/api/provider/objects/index.ts';
import type { Context, ModuleActivities } from '../core/module.ts';
import { Connector } from './connection.ts';
import { examineProviderConfigs } from './examine.ts';
import { instancePlanner } from './instance.ts';
import { managedEffects } from './managed/effects.ts';
import { managedPlanner } from './managed/planner.ts';
import { providerConfigPlanners } from './provider-config.ts';
import { smtpPlanner } from './smtp-config.ts';
import { smtpEffects } from './smtp-effects.ts';
import { domainEffects, domainPlanner } from './trusted-domain.ts';

export function activities({ kube, runs, inUse = () => true }: Context): ModuleActivities {
  const services = { kube, connector: new Connector(kube), cluster: runs.cluster, inUse };
  return {
    planners: [
      ...providerConfigPlanners(services),
      instancePlanner(services),
      domainPlanner(services),
      smtpPlanner(services),
      ...MANAGED_KINDS.map((kind) => managedPlanner(services, kind)),
    ],
    effects: { ...domainEffects(services), ...smtpEffects(services), ...managedEffects(services) },
    examine: () => examineProviderConfigs(services),
    close: async () => services.connector.pool.close(),
  };
}
