import { WorkflowNotFoundError, type Client } from '@temporalio/client';
import { defineSearchAttributeKey, type SearchAttributePair } from '@temporalio/common';
import { describe, type Name, type Resource } from '../../api/resource.ts';
import { LOOK_AGAIN, SEARCH_ATTRIBUTES, entryWorkflowOf, taskQueueOf, workflowIdOf } from '../../api/run.ts';

const CALL_TIMEOUT_MS = 10_000;

/** The workflow runs of one cluster's objects. */
export class Runs {
  /** False where the search attributes are not registered and the worker may not register them. */
  searchable = true;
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
  async wake(kind: Resource, { name, namespace }: Name): Promise<void> {
    await this.inTime(() =>
      this.client.workflow.signalWithStart(entryWorkflowOf(kind), {
        workflowId: this.idOf(kind, { name, namespace }),
        taskQueue: this.taskQueue,
        args: [{ name, namespace }],
        signal: LOOK_AGAIN,
        signalArgs: [],
        staticSummary: `Reconcile ${describe(kind, { name, namespace })}`.slice(0, 200),
        typedSearchAttributes: this.searchable ? searchAttributesOf(kind, { name, namespace }) : undefined,
      }),
    );
  }

  /** Signals the object's open run if there is one. */
  async nudge(kind: Resource, name: Name): Promise<void> {
    try {
      await this.inTime(() => this.client.workflow.getHandle(this.idOf(kind, name)).signal(LOOK_AGAIN));
    } catch (error) {
      if (!(error instanceof WorkflowNotFoundError)) throw error;
    }
  }

  /** Unlike a list, this does not trail. */
  async isOpen(workflowId: string): Promise<boolean> {
    try {
      const { status } = await this.inTime(() => this.client.workflow.getHandle(workflowId).describe());
      return status.name === 'RUNNING';
    } catch (error) {
      if (error instanceof WorkflowNotFoundError) return false;
      throw error;
    }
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
}

function searchAttributesOf({ kind }: Resource, { name, namespace }: Name): SearchAttributePair[] {
  const values = { kind, name, namespace, state: 'Reconciling' };
  return (Object.keys(values) as (keyof typeof values)[]).flatMap((field) => {
    const value = values[field];
    return value ? [{ key: defineSearchAttributeKey(SEARCH_ATTRIBUTES[field], 'KEYWORD'), value }] : [];
  });
}
