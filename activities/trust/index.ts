import { messageOf } from '../../src/api/problem.ts';
import { log } from '../../src/clients/log.ts';
import { planner, type Context, type ModuleActivities } from '../core/module.ts';
import { controlPlanePlanner } from './control-plane.ts';
import { patchCrd } from './crd.ts';
import { discoveryEffects } from './discovery.ts';
import { examine } from './examine.ts';
import { sweepOrphans } from './orphans.ts';
import { publisherEffects } from './publisher.ts';
import { registrationEffects, registrationReads } from './registration.ts';
import { servicesOf } from './services.ts';

export function activities(context: Context): ModuleActivities {
  const services = servicesOf(context);
  return {
    planners: [planner(controlPlanePlanner(services))],
    reads: registrationReads(services),
    effects: {
      ...discoveryEffects(services),
      ...registrationEffects(services),
      ...publisherEffects(services),
      patchControlPlaneCrd: () => patchCrd(services),
    },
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
