import type { ModuleActivities } from '../core/module.ts';

export function activities(): ModuleActivities {
  return { reads: {}, effects: {} };
}
