import { messageOf } from '../../src/api/problem.ts';
import { log } from '../../src/clients/log.ts';
import type { Context, ModuleActivities } from '../core/module.ts';
import { controlPlaneActivities } from './control-plane.ts';
import { discoveryEffects } from './discovery.ts';
import { examine } from './examine.ts';
import { registrationActivities } from './registration.ts';
import { servicesOf } from './services.ts';
import { driftCheck, preview, sweepOrphans, upkeepEffects } from './upkeep.ts';

export function activities(context: Context): ModuleActivities {
  const services = servicesOf(context);
  const planes = controlPlaneActivities(services);

  const registration = registrationActivities(services);
  return {
    reads: { ...planes.reads, ...registration.reads },
    effects: {
      ...planes.effects,
      ...discoveryEffects(services),
      ...registration.effects,
      ...upkeepEffects(services),
    },
    drift: [driftCheck(services)],
    previews: [preview(services)],
    examine: () => examine(services),
    sweepOrphans: () => sweepOrphans(services),
    async started() {
      if (!services.settings.trustRegistrar) log.info('The trust module is waiting for --trust-registrar.');
      // Not awaited: a slow platform cluster must not hold up the other modules.
      sweepOrphans(services).catch((error: unknown) =>
        log.warn(`Cannot look for orphaned trust: ${messageOf(error)}`),
      );
    },
  };
}
