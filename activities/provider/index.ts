import type { Context, ModuleActivities } from '../core/module.ts';
import { Connector } from './connection.ts';
import { examineProviderConfigs } from './examine.ts';
import { instancePlanner } from './instance.ts';
import { providerConfigPlanners } from './provider-config.ts';
import { smtpPlanner } from './smtp-config.ts';
import { smtpEffects } from './smtp-effects.ts';
import { domainEffects, domainPlanner } from './trusted-domain.ts';

export function activities({ kube, runs }: Context): ModuleActivities {
  const services = { kube, connector: new Connector(kube), cluster: runs.cluster };
  return {
    planners: [
      ...providerConfigPlanners(services),
      instancePlanner(services),
      domainPlanner(services),
      smtpPlanner(services),
    ],
    effects: { ...domainEffects(services), ...smtpEffects(services) },
    examine: () => examineProviderConfigs(services),
    close: async () => services.connector.pool.close(),
  };
}
