import PQueue from 'p-queue';
import type { Cause } from '../../src/api/cause.ts';
import { hasFinalizer, isPaused, isRemoving, needsUs, type Kind } from '../../src/api/kind.ts';
import { messageOf, retry } from '../../src/api/problem.ts';
import { nextCheckOf, ownCause, recordOf } from '../../src/api/record.ts';
import { describe, typeOf, type KubeObject } from '../../src/api/resource.ts';
import { isSettled } from '../../src/api/run.ts';
import { unlessUnserved } from '../../src/clients/kube/kube.ts';
import { withSecrecy } from '../../src/clients/secrecy.ts';
import { withSharedReads } from '../../src/clients/shared-reads.ts';
import { needsPass } from '../../src/plan/drift.ts';
import type { Context, ModuleActivities, Planner } from './module.ts';
import { planFor } from './observe.ts';

const OBJECTS_AT_ONCE = 6;
// After this an object goes on by itself, so that a silent server holds up no other's objects.
const TURN_MS = 500;

export interface SweepResult {
  objects: number;
  drifted: number;
  lost: number;
}

export type SweepReads = { listSweptKinds(): Promise<string[]> };
export type SweepEffects = {
  sweepKind(type: string): Promise<SweepResult>;
  sweepOrphans(): Promise<void>;
};

function isConverged(kind: Kind, object: KubeObject): boolean {
  const record = recordOf(object);
  const isCurrent = record && !ownCause(kind, object, record) && nextCheckOf(object) > Date.now();
  return !!isCurrent && isSettled(record.state) && !isRemoving(kind, object);
}

async function hasDrifted(planner: Planner, object: KubeObject): Promise<boolean> {
  const { kind, watched, present } = planner;
  const isReady = !isPaused(object, kind) && isConverged(kind, object);
  if (isReady && kind.finalizer && !hasFinalizer(kind, object)) return true;
  if (isReady && !watched) return needsPass(object, await planFor(planner, object, 'apply'), present);
  // A tenant can edit the record by which the adapter would wake it for a withdrawn consent.
  return !!(await planFor(planner, object, 'revoke')).steps?.length;
}

export function sweepActivities(
  { kube, runs, inUse = () => true }: Pick<Context, 'kube' | 'runs' | 'inUse'>,
  scope: { planners: Planner[]; modules: Pick<ModuleActivities, 'sweepOrphans'>[]; namespace?: string },
): { reads: SweepReads; effects: SweepEffects } {
  const turns = new PQueue({ concurrency: OBJECTS_AT_ONCE, timeout: TURN_MS });
  /** Gives what ends the turn. */
  const takeTurn = (): Promise<() => void> =>
    new Promise((begin) => void turns.add(() => new Promise<void>(begin)));

  async function sweep(planner: Planner): Promise<SweepResult> {
    const { kind } = planner;
    const namespace = kind.namespaced ? scope.namespace : undefined;
    const objects = ((await unlessUnserved(kube.list(kind, { namespace }))) ?? []).filter((one) =>
      needsUs(kind, one),
    );
    const needsRun = (object: KubeObject): boolean => !isPaused(object, kind) && !isConverged(kind, object);
    const open = objects.some(needsRun) ? await runs.openIds(kind) : new Set();
    const result = { objects: objects.filter((one) => !isPaused(one, kind)).length, drifted: 0, lost: 0 };

    async function causeFor(object: KubeObject): Promise<Cause | undefined> {
      if (needsRun(object) && !open.has(runs.idOf(kind, object.metadata))) {
        result.lost++;
        return ownCause(kind, object) ?? { type: 'Due', detail: 'its run was lost' };
      }
      if (!(await withSecrecy(() => hasDrifted(planner, object)))) return undefined;
      result.drifted++;
      return { type: 'Drift' };
    }

    const failures: string[] = [];
    const looks: Promise<unknown>[] = [];
    await withSharedReads({ many: true }, async () => {
      for (const object of objects) {
        const endTurn = await takeTurn();
        const look = causeFor(object).then((cause) => cause && runs.wake(kind, object.metadata, cause));
        const note = (error: unknown): unknown =>
          failures.push(`${describe(kind, object.metadata)}: ${messageOf(error)}`);
        looks.push(look.catch(note).finally(endTurn));
      }
    });
    await Promise.all(looks);
    if (failures[0]) throw retry('SweepIncomplete', `Cannot signal ${failures[0]}`);
    return result;
  }

  return {
    reads: {
      // Most of the many kinds that share a workflow have no object.
      listSweptKinds: async () =>
        scope.planners.filter(({ kind }) => !kind.workflow || inUse(kind)).map(({ kind }) => typeOf(kind)),
    },
    effects: {
      async sweepKind(type) {
        const planner = scope.planners.find(({ kind }) => typeOf(kind) === type);
        return planner ? sweep(planner) : { objects: 0, drifted: 0, lost: 0 };
      },
      async sweepOrphans() {
        await Promise.all(scope.modules.map(async (module) => module.sweepOrphans?.()));
      },
    },
  };
}
