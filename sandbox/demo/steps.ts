import { WorkflowNotFoundError, type Client } from '@temporalio/client';
import { stepsOf, type Step } from '../../src/clients/temporal/history.ts';

interface Run {
  workflowId: string;
  stepsGiven: number;
  ended: boolean;
}

/** The steps of one object's runs and jobs, as Temporal records them. */
export class StepFeed {
  /** Whether a step was under way at the last look. History trails what a step does. */
  busy = false;
  private readonly runs = new Map<string, Run>();

  constructor(
    private readonly client: Client,
    private readonly workflowId: string,
    private readonly since: Date,
  ) {}

  /** The steps that no earlier call has given, in order. */
  async next(): Promise<Step[]> {
    await this.findRuns();
    const steps: Step[] = [];
    this.busy = false;
    // Jobs join the map while it is walked.
    for (const [runId, run] of this.runs) {
      if (run.ended) continue;
      const handle = this.client.workflow.getHandle(run.workflowId, runId);
      const { closeTime, raw } = await handle.describe();
      run.ended = closeTime !== undefined;
      this.busy ||= Boolean(raw.pendingWorkflowTask || raw.pendingActivities?.length);
      const history = await handle.fetchHistory();
      for (const event of history.events ?? [])
        this.note(event.childWorkflowExecutionStartedEventAttributes?.workflowExecution ?? {});
      const all = stepsOf(history);
      steps.push(...all.slice(run.stepsGiven));
      run.stepsGiven = all.length;
    }
    return steps.filter(({ at }) => at >= this.since.getTime()).sort((a, b) => a.at - b.at);
  }

  /** The list has the runs that came and went between two looks, but trails behind the latest. */
  private async findRuns(): Promise<void> {
    const query = `WorkflowId = '${this.workflowId}' AND StartTime >= '${this.since.toISOString()}'`;
    for await (const run of this.client.workflow.list({ query })) this.note(run);
    try {
      this.note(await this.client.workflow.getHandle(this.workflowId).describe());
    } catch (error) {
      if (!(error instanceof WorkflowNotFoundError)) throw error;
    }
  }

  private note({ workflowId, runId }: { workflowId?: string | null; runId?: string | null }): void {
    if (workflowId && runId && !this.runs.has(runId))
      this.runs.set(runId, { workflowId, stepsGiven: 0, ended: false });
  }
}
