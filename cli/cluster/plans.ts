import PQueue from 'p-queue';
import type { ModuleActivities } from '../../activities/core/module.ts';
import { planFor } from '../../activities/core/observe.ts';
import { deletionPolicyOf, isPaused, isRemoving } from '../../src/api/kind.ts';
import type { Plan, Purpose } from '../../src/api/plan.ts';
import type { Inputs } from '../../src/api/run.ts';
import { withInputs } from '../../src/clients/kube/tracking.ts';
import { withSecrecy } from '../../src/clients/secrecy.ts';
import { withSharedReads } from '../../src/clients/shared-reads.ts';
import { purposeOf } from '../../src/plan/purpose.ts';
import type { Found } from './objects.ts';

const CONCURRENCY = 8;

function dueFor({ kind, object }: Found): Purpose {
  const policy = deletionPolicyOf(object);
  const [removing, paused] = [isRemoving(kind, object), isPaused(object, kind)];
  return purposeOf(kind, {
    removing,
    paused,
    orphan: policy === 'orphan',
    unknownPolicy: policy === 'unknown',
  });
}

/** Each object with the plan that a pass would make for it, and what that plan read. */
export function withPlans<T extends Found>(
  modules: ModuleActivities[],
  objects: T[],
  purposeFor: (found: Found) => Purpose = dueFor,
): Promise<(T & { purpose: Purpose; plan: Plan; inputs: Inputs })[]> {
  const planners = modules.flatMap(({ planners }) => planners);
  const tasks = objects.map((found) => async () => {
    const planner = planners.find(({ kind }) => kind === found.kind);
    const [purpose, inputs] = [purposeFor(found), {}];
    const ask = async (): Promise<Plan> => (planner ? planFor(planner, found.object, purpose) : {});
    const plan = await withSecrecy(() => withInputs(inputs, () => withSharedReads({ many: false }, ask)));
    return { ...found, purpose, plan, inputs };
  });
  return new PQueue({ concurrency: CONCURRENCY }).addAll(tasks, { throwOnTimeout: true });
}
