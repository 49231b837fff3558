// What the publisher keeps on objects: its own progress, and its verdict on each record.
import PQueue from 'p-queue';
import { manifest } from '../../src/api/resource.ts';
import { ISSUER_PUBLISHER, ISSUER_REGISTRATION, THE_PUBLISHER } from '../../src/api/trust/kinds.ts';
import type { Progress } from '../../src/api/trust/schema.ts';
import { KubeError } from '../../src/clients/kube/errors.ts';
import { unlessUnserved } from '../../src/clients/kube/kube.ts';
import { log } from '../../src/clients/log.ts';
import { readPublisher } from '../../src/clients/trust/config-backend.ts';
import { mergeConditions, mergePatch } from '../../src/plan/status.ts';
import { statusPatchOf, type Mark } from '../../src/plan/trust/marks.ts';
import { mirrorCondition } from '../../src/plan/trust/mirror.ts';
import type { Services } from './services.ts';

const STATUS_WRITES_AT_ONCE = 8;

export async function setMarks({ kube }: Services, marks: Mark[]): Promise<void> {
  const writes = marks.map((mark) => async () => {
    const { metadata } = mark.record;
    const status = statusPatchOf(mark, new Date().toISOString());
    const patch = { metadata: { uid: metadata.uid }, status };
    try {
      if (status) await kube.patch(ISSUER_REGISTRATION, metadata, patch, 'status');
    } catch (error) {
      // The record was deleted or made anew meanwhile.
      if (!(error instanceof KubeError && [404, 409, 422].includes(error.code))) throw error;
    }
  });
  await new PQueue({ concurrency: STATUS_WRITES_AT_ONCE }).addAll(writes);
}

/** A missing CRD must not hold up a revocation, so nothing is kept then. */
export async function saveProgress({ kube, mirror }: Services, progress: Progress): Promise<void> {
  const blank = manifest(ISSUER_PUBLISHER, THE_PUBLISHER);
  const publisher =
    (await readPublisher(kube)) ?? (await unlessUnserved(kube.create(ISSUER_PUBLISHER, blank)));
  if (!publisher) return;
  const { generation = 0 } = publisher.metadata;
  const before = publisher.status?.conditions ?? [];
  const Ready = mirrorCondition(progress, mirror.wanted());
  const conditions = mergeConditions(before, { Ready }, { generation, now: new Date().toISOString() });
  const wanted = { ...progress, conditions, observedGeneration: generation };
  const status = mergePatch(publisher.status ?? {}, wanted);
  if (status) await kube.patch(ISSUER_PUBLISHER, THE_PUBLISHER, { status }, 'status');
  if (before[0]?.reason !== Ready.reason)
    log[Ready.status === 'True' || progress.trial ? 'info' : 'warn'](Ready.message);
}
