import type { Client } from '@temporalio/client';

type History = Awaited<ReturnType<ReturnType<Client['workflow']['getHandle']>['fetchHistory']>>;
export type HistoryEvent = NonNullable<History['events']>[number];

export interface Step {
  /** The activity's or the job's name. */
  name: string;
  summary: string;
  type: 'read' | 'effect' | 'job';
  /** When it was recorded, in milliseconds. */
  at: number;
}

export const decode = (payload?: { data?: Uint8Array | null } | null): unknown =>
  payload?.data?.length ? JSON.parse(Buffer.from(payload.data).toString()) : undefined;

export function stepOf(event: HistoryEvent): Step | undefined {
  const summary = String(decode(event.userMetadata?.summary) ?? '');
  const at = Number(event.eventTime?.seconds ?? 0) * 1000 + (event.eventTime?.nanos ?? 0) / 1e6;
  const effect = event.activityTaskScheduledEventAttributes?.activityType?.name;
  if (effect) return { name: effect, summary, type: 'effect', at };
  const job = event.startChildWorkflowExecutionInitiatedEventAttributes?.workflowType?.name;
  if (job) return { name: job, summary, type: 'job', at };
  const marker = event.markerRecordedEventAttributes;
  if (marker?.markerName !== 'core_local_activity') return undefined;
  const { activity_type: name } = decode(marker.details?.data?.payloads?.[0]) as { activity_type: string };
  return { name, summary, type: 'read', at };
}

/** A run's steps in order, as its history names them. */
export const stepsOf = (history: History): Step[] =>
  (history.events ?? []).flatMap((event) => stepOf(event) ?? []);
