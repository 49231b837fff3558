import type { Managed } from '../../src/api/provider/schema.ts';
import { SHOWN } from '../../src/api/provider/steps.ts';
import { blockedBy, combine, orBlocked } from '../../src/plan/plan.ts';
import { configMissing, requireLive } from '../../src/plan/provider/managed.ts';
import { presentManaged } from '../../src/plan/provider/present.ts';
import { planner, type Planner } from '../core/module.ts';
import type { Connector } from './connection.ts';

/** The planner of a kind that names a ProviderConfig, with Crossplane's conditions. */
export const managedPlanner = <T extends Managed>(connector: Connector, own: Planner<T>): Planner =>
  planner<T>({
    ...own,
    present: presentManaged,
    shows: SHOWN,
    async apply(object) {
      const via = await connector.configOf(object);
      requireLive(object, via);
      if (via.config) return own.apply(object);
      // `authloom plan` has to hear of both, since the files may bring only one of the two.
      return combine(await orBlocked(() => own.apply(object)), blockedBy(configMissing(via)));
    },
  });
