import { WorkflowNotFoundError, type Client, type WorkflowExecutionDescription } from '@temporalio/client';
import { defineSearchAttributeKey, type SearchAttributePair } from '@temporalio/common';
import { PRIORITY, describeCause, type Cause } from '../../api/cause.ts';
import { runArgumentsOf } from '../../api/kind.ts';
import { describe, type Name, type Resource } from '../../api/resource.ts';
import { LOOK_AGAIN, SEARCH_ATTRIBUTES, taskQueueOf } from '../../api/run.ts';
import { entryWorkflowOf, workflowIdOf } from './ids.ts';

const CALL_TIMEOUT_MS = 10_000;

/** The workflow runs of one cluster's objects. */
export class Runs {
  /** Fewer where some are not registered and the worker may not register them. */
  searchAttributes: string[] = Object.values(SEARCH_ATTRIBUTES);
  readonly taskQueue: string;

  constructor(
    readonly client: Client,
    readonly cluster: string,
  ) {
    this.taskQueue = taskQueueOf(cluster);
  }

  idOf(kind: Resource, name: Name): string {
    return workflowIdOf(this.cluster, kind, name);
  }

  /** Signals the object's open run, or starts one. */
  async wake(kind: Resource, { name, namespace }: Name, cause: Cause): Promise<void> {
    const values = { kind: kind.kind, name, namespace, state: 'Reconciling', cause: cause.type };
    await this.inTime(() =>
      this.client.workflow.signalWithStart(entryWorkflowOf(kind), {
        workflowId: this.idOf(kind, { name, namespace }),
        taskQueue: this.taskQueue,
        args: runArgumentsOf(kind, { name, namespace }),
        signal: LOOK_AGAIN,
        signalArgs: [cause],
        staticSummary: `${describeCause(cause)}: ${describe(kind, { name, namespace })}`.slice(0, 300),
        priority: { priorityKey: PRIORITY[cause.type] },
        typedSearchAttributes: this.pairsOf(values),
      }),
    );
  }

  /** Signals a run if it is open. */
  async signal(workflowId: string, signal: string, ...args: unknown[]): Promise<void> {
    await unlessClosed(this.inTime(() => this.client.workflow.getHandle(workflowId).signal(signal, ...args)));
  }

  /** Signals the object's run if it is open. */
  nudge(kind: Resource, name: Name, cause: Cause): Promise<void> {
    return this.signal(this.idOf(kind, name), LOOK_AGAIN, cause);
  }

  /** By default the latest. Undefined if Temporal has none. */
  describe(workflowId: string, runId?: string): Promise<WorkflowExecutionDescription | undefined> {
    return unlessClosed(this.inTime(() => this.client.workflow.getHandle(workflowId, runId).describe()));
  }

  /** Unlike a list, this does not trail. */
  async isOpen(workflowId: string): Promise<boolean> {
    return (await this.describe(workflowId))?.status.name === 'RUNNING';
  }

  async openIds(kind: Resource): Promise<Set<string>> {
    const query = `WorkflowType = '${entryWorkflowOf(kind)}' AND ExecutionStatus = 'Running'`;
    const ids = new Set<string>();
    for await (const { workflowId } of this.client.workflow.list({ query })) ids.add(workflowId);
    return ids;
  }

  inTime<T>(call: () => Promise<T>): Promise<T> {
    return this.client.withDeadline(Date.now() + CALL_TIMEOUT_MS, call);
  }

  private pairsOf(values: Record<keyof typeof SEARCH_ATTRIBUTES, string | undefined>): SearchAttributePair[] {
    return Object.entries(SEARCH_ATTRIBUTES).flatMap(([field, attribute]) => {
      const value = values[field as keyof typeof values];
      const isKnown = value && this.searchAttributes.includes(attribute);
      return isKnown ? [{ key: defineSearchAttributeKey(attribute, 'KEYWORD'), value }] : [];
    });
  }
}

/** Undefined where Temporal has no such run, or none that is still open. */
export const unlessClosed = <T>(call: Promise<T>): Promise<T | undefined> =>
  call.catch((error: unknown) =>
    error instanceof WorkflowNotFoundError ? undefined : Promise.reject(error),
  );
