import { CancelledFailure } from '@temporalio/common';
import { digest } from '../../src/api/fingerprint.ts';
import type { Ref } from '../../src/api/kind.ts';
import type { Plan, Purpose } from '../../src/api/plan.ts';
import { Problem, messageOf, retry, wait } from '../../src/api/problem.ts';
import { typeOf, type KubeObject } from '../../src/api/resource.ts';
import { MODULE_OFF, NEXT_CHECK_AT, superseded } from '../../src/api/run.ts';
import type { Kube } from '../../src/clients/kube/kube.ts';
import { log } from '../../src/clients/log.ts';
import { scrub } from '../../src/clients/secrecy.ts';
import { withSharedReads } from '../../src/clients/shared-reads.ts';
import { blockedBy, combine, firstOf, inOrder, mergeFindings } from '../../src/plan/plan.ts';
import { deletionRefusal } from '../../src/plan/purpose.ts';
import { shownPlan } from '../../src/plan/shown.ts';
import { load, type Planner } from './module.ts';
import { withRotations } from './rotation/observe.ts';

/** A plan, and a name for its steps by which a pass sees that it has run them before. */
export type Observed = Plan & { key?: string };

export type ObserveReads = { observe(type: string, ref: Ref, purpose: string): Promise<Observed> };

export const moduleOff = (what: string): Problem =>
  wait(MODULE_OFF, `No module that is switched on serves ${what}. Add it to --modules.`);

export function plannerOf(planners: Planner[], type: string): Planner {
  const planner = planners.find(({ kind }) => typeOf(kind) === type);
  if (!planner) throw moduleOff(type);
  return planner;
}

/** What a planner throws. A fault of ours must not keep access from ending either. */
function blockedByError(error: unknown): Plan {
  if (error instanceof CancelledFailure) throw error;
  if (error instanceof Problem) return blockedBy(error);
  log.error({ stack: error instanceof Error && error.stack }, 'A planner broke');
  return blockedBy(retry('InternalError', messageOf(error)));
}

async function onlyRevocations(planner: Planner, object: KubeObject, cause?: Plan): Promise<Plan> {
  return combine(cause, await (async () => planner.revoke?.(object))().catch(blockedByError));
}

async function askKind(
  planner: Planner,
  object: KubeObject,
  purpose: string,
): Promise<Plan & { broke?: boolean }> {
  if (purpose === 'revoke')
    return combine(await onlyRevocations(planner, object), deletionRefusal(planner.kind, object));
  try {
    return (await (planner.forJobs?.[purpose] ?? planner[purpose as Purpose]?.bind(planner))?.(object)) ?? {};
  } catch (error) {
    const cause = blockedByError(error);
    if (purpose !== 'apply' && purpose !== 'remove') return cause;
    // What was due before stays due.
    return { ...(await onlyRevocations(planner, object, cause)), broke: true };
  }
}

async function askPlanner(planner: Planner, object: KubeObject, purpose: string): Promise<Plan> {
  const { broke, ...own } = await askKind(planner, object, purpose);
  const plan = await withRotations(planner, object, purpose, own).catch((error: unknown) =>
    combine(own, blockedByError(error)),
  );
  const isDated = plan.nextCheckAt ?? (!broke && object.metadata.annotations?.[NEXT_CHECK_AT]);
  if (purpose !== 'apply' || !isDated) return plan;
  const due = { annotations: { [NEXT_CHECK_AT]: plan.nextCheckAt ?? null } };
  return { ...plan, afterwards: mergeFindings(plan.afterwards, due) };
}

/** A stream of edits must not keep access from being taken away. */
async function afterEdit(planner: Planner, object: KubeObject): Promise<Plan> {
  const own = await onlyRevocations(planner, object, blockedBy(superseded()));
  return withRotations(planner, object, 'revoke', own);
}

const finished = ({ shows }: Planner, plan: Plan): Plan =>
  shownPlan({ ...plan, steps: inOrder(plan.steps) }, { shows, scrub });

/** The only way to a plan, for the run, the sweep and `authloom plan`. A Problem is part of it, and is not thrown. */
export const planFor = async (planner: Planner, object: KubeObject, purpose: string): Promise<Plan> =>
  finished(planner, await askPlanner(planner, object, purpose));

export function observeReads(kube: Kube, planners: Planner[]): ObserveReads {
  return {
    async observe(type, ref, purpose) {
      const planner = plannerOf(planners, type);
      const object = await load(kube, planner.kind, { ...ref, anyGeneration: true });
      const { generation = 0 } = object.metadata;
      const plan = await withSharedReads({ many: false }, async () =>
        generation === ref.generation || purpose === 'revoke'
          ? planFor(planner, object, purpose)
          : finished(planner, await afterEdit(planner, object)),
      );
      const [problem, ...later] = plan.problems ?? [];
      const hasFindings = Object.values(mergeFindings(plan.now, plan.afterwards)).some(
        (part) => Object.keys(part).length > 0,
      );
      // History shows a look that came to nothing else as failed.
      if (problem && !plan.steps?.length && !hasFindings) throw firstOf([problem, ...later]);
      // Only `authloom plan` has a use for these.
      const { makes: _makes, heldBack: _heldBack, ...forTheRun } = plan;
      return { ...forTheRun, key: plan.steps?.length ? digest([generation, plan.steps]) : undefined };
    },
  };
}
