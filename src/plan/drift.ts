import type { Plan } from '../api/plan.ts';
import { conditionOf, type KubeObject } from '../api/resource.ts';
import { presentKstatus, type Presenter } from './conditions.ts';
import { READY, mergeFindings } from './plan.ts';
import { mergePatch } from './status.ts';

/** Whether a plan for a Ready object has a step, a problem or a changed status. */
export function needsPass(object: KubeObject, plan: Plan, present: Presenter = presentKstatus): boolean {
  if (plan.steps?.length || plan.problems?.length) return true;
  const draft = mergeFindings(plan.now, plan.afterwards);
  const told = present({ state: 'Ready', ...READY, ...plan.ready }, { draft, removing: false, object });
  const { status, conditions, labels, annotations } = mergeFindings(draft, told);
  const changes = (current: object = {}, fields: object): boolean =>
    mergePatch(current, { ...current, ...fields }) !== undefined;
  return (
    changes(object.status, status) ||
    changes(object.metadata.labels, labels) ||
    changes(object.metadata.annotations, annotations) ||
    Object.entries(conditions).some(([type, facts]) => {
      const current = conditionOf(object, type);
      return current?.status !== facts?.status || current?.reason !== facts?.reason;
    })
  );
}
