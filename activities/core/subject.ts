import { CRD } from '../../src/api/builtin.ts';
import { fingerprintOf } from '../../src/api/fingerprint.ts';
import { crdNameOf, hasFinalizer, isPaused, needsUs, refOf, type Kind } from '../../src/api/kind.ts';
import { describe, type KubeObject, type Name } from '../../src/api/resource.ts';
import { MOST_INPUTS, RECORD_FORMAT, recordOf, requestOf, type RunRecord } from '../../src/api/record.ts';
import { RECORD, type Draft, type Inputs, type Outcome, type Subject } from '../../src/api/run.ts';
import { unlessUnserved, type Kube } from '../../src/clients/kube/kube.ts';
import { untracked } from '../../src/clients/kube/tracking.ts';
import { patchMetadata, retryOnConflict } from '../../src/clients/kube/update.ts';
import { log } from '../../src/clients/log.ts';
import { presentKstatus } from '../../src/plan/conditions.ts';
import { sharedUsesAfter, splitInputs } from '../../src/plan/consent.ts';
import { mergeFindings } from '../../src/plan/plan.ts';
import { wishOf } from '../../src/plan/purpose.ts';
import { mergeConditions, mergePatch } from '../../src/plan/status.ts';
import { emit, timestamp } from './events.ts';
import type { Planner } from './module.ts';
import { plannerOf } from './observe.ts';

export interface Report {
  subject: Subject;
  /** Absent where only the draft is to be written. */
  outcome?: Outcome;
  draft: Draft;
  inputs: Inputs;
}

export type SubjectActivities = {
  /** Reads the object and adds the finalizer. Null when there is nothing left to do for it. */
  beginPass(type: string, name: Name): Promise<Subject | null>;
  /** Writes status and the run record, or lets the object go. Returns the fingerprint that it recorded. */
  writeStatus(type: string, report: Report): Promise<string>;
};

/** Deleting a CRD deletes its objects, which is no request to delete what they made. */
export async function goesWithItsCrd(kube: Kube, kind: Kind, { metadata }: KubeObject): Promise<boolean> {
  if (kind.foreign || !metadata.deletionTimestamp) return false;
  const crd = await untracked(() => kube.get(CRD, { name: crdNameOf(kind) }));
  return !crd || crd.metadata.deletionTimestamp !== undefined;
}

export function subjectActivities(kube: Kube, planners: Planner[]): SubjectActivities {
  const read = (kind: Kind, name: Name): Promise<KubeObject | undefined> =>
    untracked(() => unlessUnserved(kube.get(kind, name)));

  return {
    beginPass: (type, name) =>
      retryOnConflict(async () => {
        const { kind } = plannerOf(planners, type);
        const object = await read(kind, name);
        if (!object || !needsUs(kind, object)) return null;
        if (kind.finalizer && !hasFinalizer(kind, object) && !isPaused(object, kind)) {
          const finalizers = [...(object.metadata.finalizers ?? []), kind.finalizer];
          await patchMetadata(kube, kind, object, { finalizers });
        }
        const wish = wishOf(kind, object);
        const record = recordOf(object);
        return {
          ref: refOf(object),
          fingerprint: fingerprintOf(kind, object),
          ...wish,
          orphan: wish.orphan || (await goesWithItsCrd(kube, kind, object)),
          deletedAt: object.metadata.deletionTimestamp,
          wasReady: record?.state === 'Ready',
          request: requestOf(object),
          repeated: record?.repeated,
        };
      }),

    async writeStatus(type, given) {
      const { kind, present = presentKstatus } = plannerOf(planners, type);
      const { subject, outcome, draft } = given;
      let { fingerprint } = subject;
      let announced = false;
      return retryOnConflict(async () => {
        const found = await read(kind, subject.ref);
        if (found?.metadata.uid !== subject.ref.uid) return fingerprint;
        // An earlier write let it go and was heard as failed. No later pass would take this report off again.
        if (subject.removing && outcome?.state !== 'Removed' && !needsUs(kind, found)) return fingerprint;

        const told = outcome && present(outcome, { draft, removing: subject.removing, object: found });
        const report = { ...given, draft: mergeFindings(draft, told) };
        // First, since no later pass would tell what an object that is let go leaves behind.
        if (!announced) await Promise.all(report.draft.events.map((event) => emit(kube, kind, found, event)));
        announced = true;
        // Our own writes must not look like a change, and anyone else's must.
        const undisturbed = fingerprintOf(kind, found) === fingerprint;
        const labelled = await labelBeforeReady(kube, kind, found, report);
        if (undisturbed) fingerprint = fingerprintOf(kind, labelled);
        const object = await patchStatus(kube, kind, labelled, report);
        if (undisturbed) fingerprint = fingerprintOf(kind, object);
        const marked = withMarks(object, report.draft);
        const self = undisturbed ? fingerprintOf(kind, marked) : fingerprint;

        await patchRecord(kube, kind, { before: object, marked }, { ...report, self });
        if (outcome) await announce(kube, kind, found, outcome);
        return self;
      });
    },
  };
}

/** Whoever waits for Ready reads an object's ID from its labels next. */
async function labelBeforeReady(
  kube: Kube,
  kind: Kind,
  object: KubeObject,
  { outcome, draft }: Report,
): Promise<KubeObject> {
  const { labels = {}, annotations = {} } = object.metadata;
  const { metadata } = withMarks(object, draft);
  if (outcome?.state !== 'Ready' || !mergePatch(labels, metadata.labels)) return object;
  const marks = { labels: metadata.labels, annotations: metadata.annotations };
  return patchMetadata(kube, kind, object, mergePatch({ labels, annotations }, marks) as object);
}

async function patchStatus(kube: Kube, kind: Kind, object: KubeObject, report: Report): Promise<KubeObject> {
  const { subject, outcome, draft, inputs } = report;
  if (outcome?.state === 'Removed' && !kind.foreign && object.metadata.deletionTimestamp) return object;

  const { generation } = subject.ref;
  const now = timestamp();
  const current = object.status ?? {};
  const conditions = mergeConditions(current.conditions ?? [], draft.conditions, { generation, now });
  if (!kind.foreign) conditions.sort((a, b) => (a.type < b.type ? -1 : 1));
  const observed =
    kind.foreign || !outcome || outcome.state === 'Paused' ? {} : { observedGeneration: generation };
  const listed = conditions.length > 0 || current.conditions ? { conditions } : {};
  const sharedUses = sharedUsesAfter(
    current.sharedUses,
    splitInputs(inputs).uses,
    outcome?.state ?? 'Reconciling',
  );

  const changes = mergePatch(current, { ...current, ...draft.status, ...observed, ...listed, sharedUses });
  if (!changes) return object;
  const status = { ...changes, ...(kind.timestampField && { [kind.timestampField]: now }) };
  const { resourceVersion } = object.metadata;
  return kube.patch(kind, object.metadata, { metadata: { resourceVersion }, status }, 'status');
}

function withMarks(object: KubeObject, { labels, annotations }: Draft): KubeObject {
  const merge = (current: object | undefined, changes: object): Record<string, string> => {
    const kept = Object.entries({ ...current, ...changes }).filter(([, value]) => value !== null);
    return Object.fromEntries(kept) as Record<string, string>;
  };
  const { metadata } = object;
  const marks = {
    labels: merge(metadata.labels, labels),
    annotations: merge(metadata.annotations, annotations),
  };
  return { ...object, metadata: { ...metadata, ...marks } };
}

async function patchRecord(
  kube: Kube,
  kind: Kind,
  { before, marked }: { before: KubeObject; marked: KubeObject },
  { subject, outcome, inputs, self }: Report & { self: string },
): Promise<void> {
  const record: RunRecord | undefined = outcome && {
    format: RECORD_FORMAT,
    state: outcome.state,
    reason: outcome.reason,
    awaits: outcome.awaits,
    self,
    generation: subject.ref.generation,
    request: subject.request,
    repeated: subject.repeated,
    inputs: Object.fromEntries(Object.entries(splitInputs(inputs).versions).slice(0, MOST_INPUTS)),
  };
  const { labels = {}, annotations = {}, finalizers = [] } = before.metadata;
  const removed = outcome?.state === 'Removed';
  const changes = mergePatch(
    { labels, annotations, finalizers },
    {
      labels: marked.metadata.labels,
      annotations: {
        ...marked.metadata.annotations,
        ...(record && { [RECORD]: removed ? null : JSON.stringify(record) }),
      },
      finalizers: finalizers.filter((name) => !removed || name !== kind.finalizer),
    },
  );
  if (changes) await patchMetadata(kube, kind, before, changes);
}

async function announce(kube: Kube, kind: Kind, before: KubeObject, outcome: Outcome): Promise<void> {
  const { state, reason, message } = outcome;
  const last = recordOf(before);
  if (last?.state === state && last.reason === reason) return;
  const type = state === 'Retrying' || state === 'Stalled' ? 'Warning' : 'Normal';
  log[type === 'Warning' ? 'warn' : 'info'](
    { object: describe(kind, before.metadata), state, reason },
    message,
  );
  await emit(kube, kind, before, { type, reason, message });
}
