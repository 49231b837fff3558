import { CRD } from '../../src/api/builtin.ts';
import { fingerprintOf } from '../../src/api/fingerprint.ts';
import {
  crdNameOf,
  deletionPolicyOf,
  hasFinalizer,
  isPaused,
  isRemoving,
  needsUs,
  refOf,
  type Kind,
} from '../../src/api/kind.ts';
import { conditionOf, describe, typeOf, type KubeObject, type Name } from '../../src/api/resource.ts';
import {
  RECORD,
  RECORD_FORMAT,
  recordOf,
  type Draft,
  type Inputs,
  type Outcome,
  type RunEvent,
  type RunRecord,
  type Subject,
} from '../../src/api/run.ts';
import { wait } from '../../src/api/problem.ts';
import { unlessUnserved, type Kube } from '../../src/clients/kube/kube.ts';
import { untracked } from '../../src/clients/kube/tracking.ts';
import { patchMetadata, retryOnConflict } from '../../src/clients/kube/update.ts';
import { log } from '../../src/clients/log.ts';
import { sharedUsesAfter, splitInputs } from '../../src/plan/consent.ts';
import { mergeConditions, mergePatch } from '../../src/plan/status.ts';
import { emit, timestamp } from './events.ts';

export interface Report {
  subject: Subject;
  outcome: Outcome;
  draft: Draft;
  inputs: Inputs;
}

export type SubjectActivities = {
  /** Reads the object and adds the finalizer. Null when there is nothing left to do for it. */
  beginPass(type: string, name: Name): Promise<Subject | null>;
  /** Writes status and the run record, or lets the object go. Returns the fingerprint that it recorded. */
  writeStatus(type: string, report: Report): Promise<string>;
};

export function subjectActivities(kube: Kube, kinds: Kind[]): SubjectActivities {
  function kindOf(type: string): Kind {
    const kind = kinds.find((candidate) => typeOf(candidate) === type);
    if (kind) return kind;
    throw wait('ModuleOff', `No module that is switched on serves ${type}. Add it to --modules.`);
  }
  const read = (kind: Kind, name: Name): Promise<KubeObject | undefined> =>
    untracked(() => unlessUnserved(kube.get(kind, name)));

  /** Deleting a CRD deletes its objects, which is no request to delete what they made. */
  async function goesWithItsCrd(kind: Kind, { metadata }: KubeObject): Promise<boolean> {
    if (kind.foreign || !metadata.deletionTimestamp) return false;
    const crd = await untracked(() => kube.get(CRD, { name: crdNameOf(kind) }));
    return !crd || crd.metadata.deletionTimestamp !== undefined;
  }

  return {
    beginPass: (type, name) =>
      retryOnConflict(async () => {
        const kind = kindOf(type);
        const object = await read(kind, name);
        if (!object || !needsUs(kind, object)) return null;
        if (kind.finalizer && !hasFinalizer(kind, object) && !isPaused(object, kind)) {
          const finalizers = [...(object.metadata.finalizers ?? []), kind.finalizer];
          await patchMetadata(kube, kind, object, { finalizers });
        }
        const policy = deletionPolicyOf(object);
        return {
          ref: refOf(object),
          fingerprint: fingerprintOf(kind, object),
          paused: isPaused(object, kind),
          orphan: policy === 'orphan' || (await goesWithItsCrd(kind, object)),
          unknownPolicy: policy === 'unknown' || undefined,
          usesShared: kind.usesShared ?? (object.status?.sharedUses && true),
          removing: isRemoving(kind, object),
          deletedAt: object.metadata.deletionTimestamp,
          readyReason: conditionOf(object, 'Ready')?.reason,
          format: RECORD_FORMAT,
        };
      }),

    async writeStatus(type, report) {
      const kind = kindOf(type);
      let { fingerprint } = report.subject;
      return retryOnConflict(async () => {
        const found = await read(kind, report.subject.ref);
        if (found?.metadata.uid !== report.subject.ref.uid) return fingerprint;
        // An earlier write let it go and was heard as failed. No later pass would take this report off again.
        if (report.subject.removing && report.outcome.state !== 'Removed' && !needsUs(kind, found))
          return fingerprint;

        // Our own writes must not look like a change, and anyone else's must.
        const undisturbed = fingerprintOf(kind, found) === fingerprint;
        const object = await patchStatus(kube, kind, found, report);
        if (undisturbed) fingerprint = fingerprintOf(kind, object);
        const marked = withMarks(object, report.draft);
        const self = undisturbed ? fingerprintOf(kind, marked) : fingerprint;

        await patchRecord(kube, kind, { before: object, marked }, { ...report, self });
        await announce(kube, kind, found, report);
        return self;
      });
    },
  };
}

async function patchStatus(kube: Kube, kind: Kind, object: KubeObject, report: Report): Promise<KubeObject> {
  const { subject, outcome, draft, inputs } = report;
  if (outcome.state === 'Removed' && !kind.foreign && object.metadata.deletionTimestamp) return object;

  const { generation } = subject.ref;
  const now = timestamp();
  const current = object.status ?? {};
  const conditions = mergeConditions(current.conditions ?? [], draft.conditions, { generation, now });
  if (!kind.foreign) conditions.sort((a, b) => (a.type < b.type ? -1 : 1));
  const observed = kind.foreign || outcome.state === 'Paused' ? {} : { observedGeneration: generation };
  const listed = conditions.length > 0 || current.conditions ? { conditions } : {};
  const sharedUses = sharedUsesAfter(current.sharedUses, splitInputs(inputs).uses, outcome.state);

  const changes = mergePatch(current, { ...current, ...draft.status, ...observed, ...listed, sharedUses });
  if (!changes) return object;
  const status = { ...changes, ...(kind.timestampField && { [kind.timestampField]: now }) };
  const { resourceVersion } = object.metadata;
  return kube.patch(kind, object.metadata, { metadata: { resourceVersion }, status }, 'status');
}

function withMarks(object: KubeObject, { labels, annotations }: Draft): KubeObject {
  const merge = (current: object | undefined, changes: object): Record<string, string> =>
    Object.fromEntries(
      Object.entries({ ...current, ...changes }).filter(([, value]) => value !== null),
    ) as Record<string, string>;
  const { metadata } = object;
  return {
    ...object,
    metadata: {
      ...metadata,
      labels: merge(metadata.labels, labels),
      annotations: merge(metadata.annotations, annotations),
    },
  };
}

async function patchRecord(
  kube: Kube,
  kind: Kind,
  { before, marked }: { before: KubeObject; marked: KubeObject },
  { subject, outcome: { state, reason }, inputs, self }: Report & { self: string },
): Promise<void> {
  const record: RunRecord = {
    // A pass that an earlier release began has not done all that this one's would.
    format: subject.format,
    state,
    reason,
    self,
    inputs: splitInputs(inputs).versions,
  };
  const { labels = {}, annotations = {}, finalizers = [] } = before.metadata;
  const removed = state === 'Removed';
  const changes = mergePatch(
    { labels, annotations, finalizers },
    {
      labels: marked.metadata.labels,
      annotations: { ...marked.metadata.annotations, [RECORD]: removed ? null : JSON.stringify(record) },
      finalizers: finalizers.filter((name) => !removed || name !== kind.finalizer),
    },
  );
  if (changes) await patchMetadata(kube, kind, before, changes);
}

async function announce(
  kube: Kube,
  kind: Kind,
  before: KubeObject,
  { outcome, draft }: Report,
): Promise<void> {
  const { state, reason, message } = outcome;
  const last = recordOf(before);
  const events: RunEvent[] = [...draft.events];
  if (last?.state !== state || last.reason !== reason) {
    const type = state === 'Retrying' || state === 'Stalled' ? 'Warning' : 'Normal';
    events.push({ type, reason, message });
    log[type === 'Warning' ? 'warn' : 'info'](
      { object: describe(kind, before.metadata), state, reason },
      message,
    );
  }
  await Promise.all(events.map((event) => emit(kube, kind, before, event)));
}
