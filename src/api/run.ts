import type { Ref } from './kind.ts';
import { retry, type Problem } from './problem.ts';
import { pathOf, typeOf, type Condition, type KubeObject, type Name, type Resource } from './resource.ts';

/** The only signal. It carries nothing: the run reads fresh state. */
export const LOOK_AGAIN = 'lookAgain';

export const SEARCH_ATTRIBUTES = {
  kind: 'AuthloomKind',
  namespace: 'AuthloomNamespace',
  name: 'AuthloomName',
  state: 'AuthloomState',
} as const;

export const entryWorkflowOf = ({ kind }: Resource): string => `reconcile${kind}`;
export const workflowIdOf = (cluster: string, type: Resource, name: Name): string =>
  `${cluster}/${typeOf(type)}/${pathOf(name)}`;
export const taskQueueOf = (cluster: string): string => `authloom-${cluster}`;
export const helmQueueOf = (taskQueue: string): string => `${taskQueue}-helm`;

export type State = 'Reconciling' | 'Ready' | 'Waiting' | 'Retrying' | 'Stalled' | 'Paused' | 'Removed';

/** Whether a run ends in this state. */
export const isSettled = (state: State): boolean =>
  state === 'Ready' || state === 'Paused' || state === 'Removed';

export interface Outcome {
  state: State;
  reason: string;
  message: string;
}

/** What a pass relied on, by key: the version of all that it read (fingerprint.ts), and each consent (plan/consent.ts). */
export type Inputs = Record<string, string>;

/** What the last pass saw. The adapter signals when the cluster no longer matches it. */
export interface RunRecord {
  /** Absent in format 1. */
  format?: number;
  state: State;
  reason: string;
  self: string;
  inputs: Inputs;
}

export const RECORD = 'authloom.io/observed';
/** Raise it when a release must look at every object once, converged or not. */
export const RECORD_FORMAT = 2;

export function recordOf(object: KubeObject): RunRecord | undefined {
  try {
    const record = JSON.parse(object.metadata.annotations?.[RECORD] ?? '') as RunRecord;
    if (typeof record.self !== 'string' || !Object.keys(record.inputs)) return undefined;
    // No fingerprint is empty, so a pass of an earlier format never counts as current.
    return (record.format ?? 1) < RECORD_FORMAT ? { ...record, self: '' } : record;
  } catch {
    return undefined;
  }
}

/** A pass writes this annotation when the object needs another at a time at which nothing else changes. */
export const NEXT_CHECK_AT = 'authloom.io/next-check-at';

/** In milliseconds, and Infinity if nothing is due. */
export function nextCheckOf(object: KubeObject): number {
  const time = Date.parse(object.metadata.annotations?.[NEXT_CHECK_AT] ?? '');
  return Number.isNaN(time) ? Infinity : time;
}

/** All that the loop knows of an object. Specs may hold secrets, so they stay out of history. */
export interface Subject {
  ref: Ref;
  fingerprint: string;
  paused: boolean;
  orphan: boolean;
  /** Its deletion policy is neither of the two that exist. */
  unknownPolicy?: boolean;
  /** Its status has a use of something outside its namespace. */
  usesShared?: boolean;
  /** Deleted, or no longer asking for our work. */
  removing: boolean;
  deletedAt?: string;
  /** The reason on its Ready condition when the pass began. */
  readyReason?: string;
  /** The RECORD_FORMAT of the worker that began the pass. Absent in format 1. */
  format?: number;
}

export interface RunEvent {
  type: 'Normal' | 'Warning';
  reason: string;
  message: string;
}

export type ConditionFacts = Pick<Condition, 'status' | 'reason' | 'message'>;

/** What a pass has to say about its object. What it leaves out stays as it is; null removes. */
export interface Draft {
  status: Record<string, unknown>;
  conditions: Record<string, ConditionFacts | null>;
  labels: Record<string, string | null>;
  annotations: Record<string, string | null>;
  events: RunEvent[];
}

/** An undo step is known by its summary, in history and in the metrics. */
export const isUndo = (summary: string): boolean => summary.startsWith('Undo');

/** What workflows tell their worker's metrics. A replay tells nothing again. */
export type MetricSinks = { metrics: { countUndo(outcome: 'done' | 'failed'): void } };

export const SUPERSEDED = 'Superseded';

/** Ends a pass without a word in status; the next one starts at once. */
export const superseded = (): Problem => retry(SUPERSEDED, 'The object changed during this pass.');
