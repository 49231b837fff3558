import type { Client, WorkflowExecutionDescription } from '@temporalio/client';
import { defineSearchAttributeKey } from '@temporalio/common';
import { describeCause, type Cause } from '../../api/cause.ts';
import type { Change, Plan, StepContext } from '../../api/plan.ts';
import { SEARCH_ATTRIBUTES, SUPERSEDED, UNDO_ID } from '../../api/run.ts';
import { decode, stepOf, type HistoryEvent, type Step } from './history.ts';
import { unlessClosed } from './runs.ts';

type Failure = NonNullable<NonNullable<HistoryEvent['activityTaskFailedEventAttributes']>['failure']>;
type Payloads = NonNullable<NonNullable<HistoryEvent['activityTaskScheduledEventAttributes']>['input']>;

export interface TimedStep extends Pick<Step, 'name' | 'summary'> {
  type: Step['type'] | 'wait';
  /** A step is `held` if it found that it must wait, or that its object had changed. */
  outcome: 'running' | 'done' | 'held' | 'failed' | 'cancelled' | 'interrupted';
  undo: boolean;
  startedAt: string;
  durationMs: number;
  attempts: number;
  /** Of its last failed attempt, also if a later one succeeded. */
  error?: string;
  /** In full, where the summary had to be cut. */
  changes?: Change[];
  /** What a running step has reported. */
  holdUp?: string;
  job?: Timeline;
}

export interface Timeline {
  workflowId: string;
  runId: string;
  workflow: string;
  /** Temporal's word, such as RUNNING or COMPLETED. */
  status: string;
  /** Why it began. */
  cause?: string;
  startedAt: string;
  durationMs: number;
  steps: TimedStep[];
}

interface Ending {
  scheduledEventId?: unknown;
  initiatedEventId?: unknown;
  startedEventId?: unknown;
  failure?: Failure | null;
}

const ENDINGS = {
  activityTaskCompletedEventAttributes: 'done',
  activityTaskFailedEventAttributes: 'failed',
  activityTaskTimedOutEventAttributes: 'failed',
  activityTaskCanceledEventAttributes: 'cancelled',
  childWorkflowExecutionCompletedEventAttributes: 'done',
  childWorkflowExecutionFailedEventAttributes: 'failed',
  childWorkflowExecutionTimedOutEventAttributes: 'failed',
  childWorkflowExecutionCanceledEventAttributes: 'cancelled',
  childWorkflowExecutionTerminatedEventAttributes: 'cancelled',
  startChildWorkflowExecutionFailedEventAttributes: 'failed',
  timerFiredEventAttributes: 'done',
  timerCanceledEventAttributes: 'done',
} as const;

const CAUSE_KEY = defineSearchAttributeKey(SEARCH_ATTRIBUTES.cause, 'KEYWORD');

const millisOf = (time?: { seconds?: unknown; nanos?: number | null } | null): number =>
  Number(time?.seconds ?? 0) * 1000 + Math.floor((time?.nanos ?? 0) / 1e6);

function noteFailure(step: TimedStep, failure: Failure | null | undefined): void {
  if (!failure) return;
  const { applicationFailureInfo: info, cause, message } = failure;
  if (!info && cause) return noteFailure(step, cause);
  step.error = [info?.type, message].filter(Boolean).join(': ');
  const details = decode(info?.details?.payloads?.[0]) as { handling?: string } | undefined;
  const expected = details?.handling === 'wait' || info?.type === SUPERSEDED;
  if (step.outcome === 'failed' && expected) step.outcome = 'held';
}

function beginning(event: HistoryEvent): Pick<TimedStep, 'name' | 'summary' | 'type'> | undefined {
  if (!event.timerStartedEventAttributes) return stepOf(event);
  return { name: 'wait', summary: String(decode(event.userMetadata?.summary) ?? ''), type: 'wait' };
}

/** Gathers the events of each step, which history keeps apart. */
class StepLog {
  /** By the ID of the event that began the step. */
  readonly steps = new Map<string, TimedStep>();
  readonly jobs = new Map<TimedStep, { workflowId: string; runId: string }>();
  readonly byActivityId = new Map<string, TimedStep>();
  /** When the next local activity began: when its workflow task did, or when the one before it ended. */
  private localClock = 0;

  add(event: HistoryEvent): void {
    const at = millisOf(event.eventTime);
    if (event.workflowTaskStartedEventAttributes) this.localClock = at;
    const begun = beginning(event);
    if (begun) {
      const { name, summary, type } = begun;
      const times = { startedAt: new Date(at).toISOString(), durationMs: 0, attempts: 1 };
      const scheduled = event.activityTaskScheduledEventAttributes;
      const activityId = scheduled?.activityId ?? '';
      const { changes } = (decode(scheduled?.input?.payloads?.[2]) ?? {}) as Partial<StepContext>;
      const undo = activityId.startsWith(UNDO_ID);
      const step: TimedStep = { name, summary, type, outcome: 'running', undo, changes, ...times };
      this.steps.set(String(event.eventId), step);
      this.byActivityId.set(activityId, step);
      if (type === 'read') this.endLocal(step, event, at);
    }

    const attempt = event.activityTaskStartedEventAttributes;
    if (attempt) this.noteAttempt(this.steps.get(String(attempt.scheduledEventId)), attempt);

    const { initiatedEventId, workflowExecution } = event.childWorkflowExecutionStartedEventAttributes ?? {};
    const job = this.steps.get(String(initiatedEventId));
    if (job)
      this.jobs.set(job, {
        workflowId: workflowExecution?.workflowId ?? '',
        runId: workflowExecution?.runId ?? '',
      });

    for (const [field, outcome] of Object.entries(ENDINGS)) {
      const ending: Ending | null | undefined = event[field as keyof typeof ENDINGS];
      const began = ending?.scheduledEventId ?? ending?.initiatedEventId ?? ending?.startedEventId;
      const step = this.steps.get(String(began));
      if (!step) continue;
      Object.assign(step, { outcome, durationMs: at - Date.parse(step.startedAt) });
      noteFailure(step, ending?.failure);
    }
  }

  noteAttempt(
    step: TimedStep | undefined,
    facts: { attempt?: number | null; lastFailure?: Failure | null; heartbeatDetails?: Payloads | null },
  ): void {
    if (!step) return;
    step.attempts = facts.attempt ?? 1;
    step.holdUp = (decode(facts.heartbeatDetails?.payloads?.[0]) as string | null) ?? undefined;
    noteFailure(step, facts.lastFailure);
  }

  /** A local activity leaves one marker, when the whole workflow task is over. */
  private endLocal(
    step: TimedStep,
    { markerRecordedEventAttributes: marker }: HistoryEvent,
    at: number,
  ): void {
    const { attempt = 1, complete_time: end } = decode(marker?.details?.data?.payloads?.[0]) as {
      attempt?: number;
      complete_time?: { seconds: number; nanos: number };
    };
    const began = this.localClock;
    this.localClock = Math.max(began, end ? millisOf(end) : at);
    step.startedAt = new Date(began).toISOString();
    step.durationMs = this.localClock - began;
    step.attempts = attempt;
    step.outcome = marker?.failure ? 'failed' : 'done';
    noteFailure(step, marker?.failure);

    // A plan that has findings to report returns its problem.
    const { value: plan } = (decode(marker?.details?.result?.payloads?.[0]) ?? {}) as { value?: Plan | null };
    const [problem] = plan?.steps?.length ? [] : (plan?.problems ?? []);
    if (!problem) return;
    step.outcome = problem.handling === 'wait' ? 'held' : 'failed';
    step.error = `${problem.reason}: ${problem.message}`;
  }
}

const describeRun = (
  client: Client,
  workflowId: string,
  runId?: string,
): Promise<WorkflowExecutionDescription | undefined> =>
  unlessClosed(client.workflow.getHandle(workflowId, runId).describe());

/** A run that a signal started has it right after its first event. */
function causeIn([, second]: HistoryEvent[]): string | undefined {
  const cause = decode(second?.workflowExecutionSignaledEventAttributes?.input?.payloads?.[0]) as
    Cause | undefined;
  return cause && describeCause(cause);
}

/** One run, by default the latest, with the runs of its jobs. Undefined if Temporal has none. */
export async function timelineOf(
  client: Client,
  workflowId: string,
  runId?: string,
): Promise<Timeline | undefined> {
  const run = await describeRun(client, workflowId, runId);
  if (!run) return undefined;
  const log = new StepLog();
  const { events } = await client.workflow.getHandle(workflowId, run.runId).fetchHistory();
  for (const event of events ?? []) log.add(event);
  // Attempts reach history only when the last of them is over.
  for (const pending of run.raw.pendingActivities ?? [])
    log.noteAttempt(log.byActivityId.get(pending.activityId ?? ''), pending);
  for (const [step, job] of log.jobs) step.job = await timelineOf(client, job.workflowId, job.runId);

  const end = run.closeTime?.getTime() ?? Date.now();
  const steps = [...log.steps.values()];
  for (const step of steps.filter(({ outcome }) => outcome === 'running')) {
    step.durationMs = Math.max(0, end - Date.parse(step.startedAt));
    if (run.closeTime) step.outcome = 'interrupted';
  }
  return {
    workflowId,
    runId: run.runId,
    workflow: run.type,
    status: run.status.name,
    cause: causeIn(events ?? []) ?? run.typedSearchAttributes.get(CAUSE_KEY),
    startedAt: run.startTime.toISOString(),
    durationMs: end - run.startTime.getTime(),
    steps,
  };
}

function runningIn(timeline: Timeline | undefined): TimedStep | undefined {
  const step = timeline?.steps.findLast(({ outcome, type }) => outcome === 'running' && type !== 'wait');
  return step?.job ? runningIn(step.job) : step;
}

/** The summary of the step that an open run is in, if it is in one. */
export async function currentStep(client: Client, workflowId: string): Promise<string | undefined> {
  const { raw } = (await describeRun(client, workflowId)) ?? {};
  if (!raw?.pendingActivities?.length && !raw?.pendingChildren?.length) return undefined;
  const step = runningIn(await timelineOf(client, workflowId));
  const attempt = step && step.attempts > 1 ? ` (attempt ${step.attempts})` : '';
  return step && step.summary + attempt + (step.holdUp ? `. ${step.holdUp}` : '');
}
