import PQueue from 'p-queue';
import { fingerprintOf, objectKey } from '../../src/api/fingerprint.ts';
import { isPaused, needsUs, type Kind } from '../../src/api/kind.ts';
import { Problem } from '../../src/api/problem.ts';
import { conditionOf, type KubeObject } from '../../src/api/resource.ts';
import { recordOf } from '../../src/api/record.ts';
import type { State } from '../../src/api/run.ts';
import { hasReason } from '../../src/clients/kube/errors.ts';
import { unlessUnserved, type Kube } from '../../src/clients/kube/kube.ts';
import { poll } from '../../src/clients/step.ts';
import type { Target } from './targets.ts';

export interface Found {
  kind: Kind;
  object: KubeObject;
}

export const keyOf = ({ kind, object }: Found): string => objectKey(kind, object.metadata);

export interface Reported {
  /** Pending: no pass has seen the object as it is now. */
  state: State | 'Pending';
  reason: string;
  message: string;
}

const KINDS_AT_ONCE = 12;

/** A few at a time: there are more than a hundred, and each request under way needs a connection of its own. */
export const forKinds = <T>(kinds: Kind[], ask: (kind: Kind) => Promise<T>): Promise<T[]> =>
  new PQueue({ concurrency: KINDS_AT_ONCE }).addAll(
    kinds.map((kind) => () => ask(kind)),
    { throwOnTimeout: true },
  );

/** The objects that ask for our work, and the kinds that the user may not list. */
export async function listObjects(
  kube: Kube,
  kinds: Kind[],
  namespace?: string,
  selector?: string,
): Promise<{ found: Found[]; forbidden: Kind[] }> {
  const forbidden = new Set<Kind>();
  const lists = await forKinds(kinds, async (kind) => {
    const objects = await unlessUnserved(kube.list(kind, { namespace, selector })).catch((error: unknown) => {
      if (!hasReason(error, 'Forbidden')) throw error;
      forbidden.add(kind);
    });
    return (objects ?? [])
      .filter((object) => !kind.wanted || needsUs(kind, object))
      .map((object) => ({ kind, object }));
  });
  const found = lists.flat();
  return { found, forbidden: kinds.filter((kind) => forbidden.has(kind)) };
}

/** Looks at an object, through the API server's passing trouble, until `ending` gives something or the time is up. */
export function followObject<T>(
  kube: Kube,
  { kind, name }: Target,
  timeoutMs: number,
  ending: (object?: KubeObject) => T | undefined,
): Promise<T | undefined> {
  const passOver = (error: unknown): undefined => {
    if (!(error instanceof Problem) || error.handling !== 'retry') throw error;
  };
  return poll(() => kube.get(kind, name).then(ending, passOver), { timeoutMs, everyMs: 250 });
}

/** Kinds name their conditions differently, but one of them tells of the last pass. */
function messageFor(object: KubeObject, state: State, reason: string): string {
  const conditions = object.status?.conditions ?? [];
  const candidates = [
    ...conditions.filter((condition) => condition.reason === reason),
    ...(state === 'Ready' ? [] : conditions.filter(({ status }) => status === 'False')),
    conditionOf(object, 'Ready'),
  ];
  return candidates.find((condition) => condition?.message)?.message ?? '';
}

export function reportedBy({ kind, object }: Found): Reported {
  const record = recordOf(object);
  if (record?.self !== fingerprintOf(kind, object)) {
    const what = object.metadata.deletionTimestamp ? 'its deletion' : record ? 'the last change' : 'it';
    return isPaused(object, kind)
      ? { state: 'Paused', reason: 'Paused', message: '' }
      : { state: 'Pending', reason: '', message: `No worker has reported on ${what} yet.` };
  }
  const { state, reason } = record;
  return { state, reason: String(reason), message: messageFor(object, state, reason) };
}
