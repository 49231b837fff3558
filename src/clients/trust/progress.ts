import { manifest, type KubeObject } from '../../api/resource.ts';
import type { ConditionFacts } from '../../api/run.ts';
import { ISSUER_PUBLISHER, THE_PUBLISHER } from '../../api/trust/kinds.ts';
import type { Progress } from '../../api/trust/schema.ts';
import { mergeConditions, mergePatch } from '../../plan/status.ts';
import { unlessUnserved, type Kube } from '../kube/kube.ts';
import { untracked } from '../kube/tracking.ts';

export type Publisher = KubeObject<unknown, Progress>;

export const readPublisher = (kube: Kube): Promise<Publisher | undefined> =>
  untracked(() => unlessUnserved(kube.get<Publisher>(ISSUER_PUBLISHER, THE_PUBLISHER)));

/** Undefined until the writer has recorded something. */
export async function readProgress(kube: Kube): Promise<Progress | undefined> {
  const { status } = (await readPublisher(kube)) ?? {};
  if (!status?.conditions) return undefined;
  const { mirror, trial, failure, obstacle, writtenAt } = status;
  return { mirror, trial, failure, obstacle, writtenAt };
}

/** Says whether the condition's reason is new. A missing CRD must not hold up a revocation, so nothing is kept then. */
export async function saveProgress(kube: Kube, progress: Progress, Ready: ConditionFacts): Promise<boolean> {
  const publisher =
    (await readPublisher(kube)) ??
    (await unlessUnserved(
      kube.create<Publisher>(ISSUER_PUBLISHER, manifest(ISSUER_PUBLISHER, THE_PUBLISHER)),
    ));
  if (!publisher) return false;
  const { generation = 0 } = publisher.metadata;
  const before = publisher.status?.conditions ?? [];
  const conditions = mergeConditions(before, { Ready }, { generation, now: new Date().toISOString() });
  const status = mergePatch(publisher.status ?? {}, {
    ...progress,
    conditions,
    observedGeneration: generation,
  });
  if (status) await kube.patch(ISSUER_PUBLISHER, THE_PUBLISHER, { status }, 'status');
  return before[0]?.reason !== Ready.reason;
}
