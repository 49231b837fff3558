import { fingerprintOf } from '../../src/api/fingerprint.ts';
import { isPaused, isRemoving, needsUs, type Kind } from '../../src/api/kind.ts';
import { typeOf, type KubeObject } from '../../src/api/resource.ts';
import { isSettled, nextCheckOf, recordOf } from '../../src/api/run.ts';
import { unlessUnserved } from '../../src/clients/kube/kube.ts';
import type { Context, ModuleActivities } from './module.ts';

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

const hasConsent = ({ status }: KubeObject): boolean =>
  Object.values(status?.sharedUses ?? {}).some((consent) => consent !== 'Refused');

export function sweepActivities(
  { kube, runs }: Pick<Context, 'kube' | 'runs'>,
  scope: { kinds: Kind[]; modules: ModuleActivities[]; namespace?: string },
): { reads: SweepReads; effects: SweepEffects } {
  const checks = scope.modules.flatMap(({ drift = [] }) => drift);

  async function sweep(kind: Kind): Promise<SweepResult> {
    const all =
      (await unlessUnserved(kube.list(kind, { namespace: kind.namespaced ? scope.namespace : undefined }))) ??
      [];
    const objects = all.filter((object) => needsUs(kind, object) && !isPaused(object, kind));
    const converged = (object: KubeObject): boolean => {
      const record = recordOf(object);
      const isCurrent = record?.self === fingerprintOf(kind, object) && nextCheckOf(object) > Date.now();
      return isCurrent && isSettled(record.state) && !isRemoving(kind, object);
    };

    const unconverged = objects.filter((object) => !converged(object));
    const open = unconverged.length > 0 ? await runs.openIds(kind) : new Set();
    const lost = unconverged.filter(({ metadata }) => !open.has(runs.idOf(kind, metadata)));
    for (const { metadata } of lost) await runs.wake(kind, metadata);

    const candidates = objects.filter(converged);
    const check = checks.find((candidate) => candidate.kind === kind);
    const drifted = check && candidates.length > 0 ? await check.find(candidates) : [];
    for (const { metadata } of drifted) await runs.wake(kind, metadata);

    // A tenant can edit the record by which the adapter would wake these for a withdrawn consent.
    for (const object of all.filter((one) => isPaused(one, kind) && hasConsent(one)))
      await runs.wake(kind, object.metadata);
    return { objects: objects.length, drifted: drifted.length, lost: lost.length };
  }

  return {
    reads: { listSweptKinds: async () => scope.kinds.map(typeOf) },
    effects: {
      async sweepKind(type) {
        const kind = scope.kinds.find((candidate) => typeOf(candidate) === type);
        return kind ? sweep(kind) : { objects: 0, drifted: 0, lost: 0 };
      },
      async sweepOrphans() {
        await Promise.all(scope.modules.map(async (module) => module.sweepOrphans?.()));
      },
    },
  };
}
