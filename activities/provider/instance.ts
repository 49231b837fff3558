import { INSTANCE } from '../../src/api/provider/kinds.ts';
import type { Instance } from '../../src/api/provider/schema.ts';
import { currentInstance } from '../../src/clients/zitadel/instance.ts';
import { planInstance } from '../../src/plan/provider/instance.ts';
import type { Planner } from '../core/module.ts';
import type { Services } from './connection.ts';
import { configUserPlanner } from './config-user.ts';

/** An Instance only looks, so deleting it needs neither Zitadel nor credentials. */
export const instancePlanner = ({ connector }: Services): Planner =>
  configUserPlanner<Instance>(connector, {
    kind: INSTANCE,
    apply: async (instance) =>
      planInstance(instance, await connector.read(instance, 'instance', currentInstance)),
  });
