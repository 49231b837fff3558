import PQueue from 'p-queue';
import type { ModuleActivities } from '../../activities/core/module.ts';
import { planFor, plannerOf } from '../../activities/core/observe.ts';
import type { Plan, Purpose } from '../../src/api/plan.ts';
import { typeOf } from '../../src/api/resource.ts';
import type { Inputs } from '../../src/api/run.ts';
import { withInputs } from '../../src/clients/kube/tracking.ts';
import { withSecrecy } from '../../src/clients/secrecy.ts';
import { withSharedReads } from '../../src/clients/shared-reads.ts';
import { purposeOf, wishOf } from '../../src/plan/purpose.ts';
import type { Found } from './objects.ts';

const CONCURRENCY = 8;

const dueFor = ({ kind, object }: Found): Purpose => purposeOf(kind, wishOf(kind, object));

/** Each object with the plan that a pass would make for it, and what that plan read. */
export function withPlans<T extends Found>(
  modules: ModuleActivities[],
  objects: T[],
  purposeFor: (found: Found) => Purpose = dueFor,
): Promise<(T & { purpose: Purpose; plan: Plan; inputs: Inputs })[]> {
  const planners = modules.flatMap(({ planners }) => planners);
  const tasks = objects.map((found) => async () => {
    const planner = plannerOf(planners, typeOf(found.kind));
    const [purpose, inputs] = [purposeFor(found), {}];
    const ask = (): Promise<Plan> => planFor(planner, found.object, purpose);
    const plan = await withSecrecy(() => withInputs(inputs, () => withSharedReads({ many: false }, ask)));
    return { ...found, purpose, plan, inputs };
  });
  return new PQueue({ concurrency: CONCURRENCY }).addAll(tasks, { throwOnTimeout: true });
}
