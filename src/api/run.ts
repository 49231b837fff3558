import type { Ref } from './kind.ts';
import { retry, type Problem } from './problem.ts';
import type { Condition } from './resource.ts';

/** It carries only its Cause: the run reads fresh state. */
export const LOOK_AGAIN = 'lookAgain';
/** From a step or a job to those above it: what holds it, or with no text that it goes on. */
export const HELD_UP = 'heldUp';

export const SEARCH_ATTRIBUTES = {
  kind: 'AuthloomKind',
  namespace: 'AuthloomNamespace',
  name: 'AuthloomName',
  state: 'AuthloomState',
  cause: 'AuthloomCause',
} as const;

/** Raise it when stored histories no longer replay: see docs/faults.md. */
export const PROTOCOL = 2;

export const taskQueueOf = (cluster: string): string => `authloom-${cluster}@v${PROTOCOL}`;
/** Polled only by the workers that have this module, or Helm. */
export const subqueueOf = (taskQueue: string, part: string): string => `${taskQueue}-${part}`;
export const HELM_QUEUE = 'helm';

export const STATES = [
  'Reconciling',
  'Ready',
  'Waiting',
  'Retrying',
  'Stalled',
  'Paused',
  'Removed',
] as const;
export type State = (typeof STATES)[number];

/** Whether a run ends in this state. */
export const isSettled = (state: State): boolean =>
  state === 'Ready' || state === 'Paused' || state === 'Removed';

export interface Outcome {
  state: State;
  reason: string;
  message: string;
  awaits?: string;
}

/** What a pass relied on, by key: the version of all that it read (fingerprint.ts), and each consent (plan/consent.ts). */
export type Inputs = Record<string, string>;

export const RECORD = 'authloom.io/observed';

/** A pass writes this annotation when the object needs another at a time at which nothing else changes. */
export const NEXT_CHECK_AT = 'authloom.io/next-check-at';

/** How often in a row the same steps have succeeded, and when they last did. */
export interface Repeated {
  steps: string;
  times: number;
  at: number;
}

/** All that the loop knows of an object. Specs may hold secrets, so they stay out of history. */
export interface Subject {
  ref: Ref;
  fingerprint: string;
  paused: boolean;
  orphan: boolean;
  /** Its deletion policy is neither of the two that exist. */
  unknownPolicy?: boolean;
  /** Deleted, or no longer asking for our work. */
  removing: boolean;
  deletedAt?: string;
  /** From its run record. */
  wasReady?: boolean;
  request?: string;
  repeated?: Repeated;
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

/** Begins the activity ID of a step that takes back a failed change. */
export const UNDO_ID = 'undo-';

/** What workflows tell their worker's metrics. A replay tells nothing again. */
export type MetricSinks = {
  metrics: { countUndo(outcome: 'done' | 'failed'): void; countDrift(kind: string): void };
};

export const INTERRUPTED = 'StepInterrupted';
export const MODULE_OFF = 'ModuleOff';

export const SUPERSEDED = 'Superseded';

/** Ends a pass without a word in status; the next one starts at once. */
export const superseded = (): Problem => retry(SUPERSEDED, 'The object changed during this pass.');

/** The reasons for trouble of Kubernetes or of the worker, which says nothing about an object. */
export const OUTAGES = [
  ...['KubernetesUnavailable', 'WriteConflict', 'NotFound', 'Forbidden', 'Refused', 'CrdMissing'],
  ...[SUPERSEDED, INTERRUPTED, MODULE_OFF, 'InternalError'],
];
