import type { Plan } from '../../src/api/plan.ts';
import type { Managed } from '../../src/api/provider/schema.ts';
import { SHOWN } from '../../src/api/provider/steps.ts';
import { blockedBy, combine, orBlocked } from '../../src/plan/plan.ts';
import { configMissing, requireLive, type NamedConfig } from '../../src/plan/provider/config-use.ts';
import { presentManaged } from '../../src/plan/provider/present.ts';
import { planner, type Planner } from '../core/module.ts';
import type { Connector } from './connection.ts';

type Planning<T> = (object: T, via: NamedConfig) => Promise<Plan>;

/** The planner of a kind that names a ProviderConfig, with Crossplane's conditions. Each plan is given that config. */
export const configUserPlanner = <T extends Managed>(
  connector: Connector,
  own: Pick<Planner<T>, 'kind' | 'shows' | 'orphan' | 'credentials'> & {
    apply: Planning<T>;
    remove?: Planning<T>;
    revoke?: Planning<T>;
  },
): Planner =>
  planner<T>({
    kind: own.kind,
    present: presentManaged,
    shows: own.shows ?? SHOWN,
    orphan: own.orphan,
    credentials: own.credentials,
    async apply(object) {
      const via = await connector.configOf(object);
      requireLive(object, via);
      if (via.config) return own.apply(object, via);
      // `authloom plan` has to hear of both, since the files may bring only one of the two.
      return combine(await orBlocked(() => own.apply(object, via)), blockedBy(configMissing(via)));
    },
    remove: async (object) => own.remove?.(object, await connector.configOf(object)) ?? {},
    revoke: async (object) => own.revoke?.(object, await connector.configOf(object)) ?? {},
  });
