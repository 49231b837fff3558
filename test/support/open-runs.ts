import { Client, Connection } from '@temporalio/client';
import { sandbox } from './sandbox.ts';

const LAST_EVENTS = 4;

/** For a failure's message: where each open run of a namespace stands. */
export async function openRuns(namespace: string) {
  const connection = await Connection.connect({ address: sandbox.env.TEMPORAL_ADDRESS });
  const { workflow } = new Client({ connection, namespace: sandbox.env.TEMPORAL_NAMESPACE });
  const query = `AuthloomNamespace = '${namespace}' AND ExecutionStatus = 'Running'`;
  const lines = [`at ${new Date().toISOString()}`];
  for await (const { workflowId, type } of workflow.list({ query })) {
    const run = workflow.getHandle(workflowId);
    const { pendingWorkflowTask, pendingActivities } = (await run.describe()).raw;
    const last = (await run.fetchHistory()).events!.slice(-LAST_EVENTS).map((event) => {
      const name = Object.keys(event).find((key) => key.endsWith('EventAttributes'))!;
      return `${event.eventId} ${name.replace('EventAttributes', '')} ${new Date(Number(event.eventTime!.seconds) * 1000).toISOString().slice(11, 19)}`;
    });
    const pending = pendingActivities?.map(({ activityType }) => activityType?.name);
    lines.push(
      `${type}: task attempt ${pendingWorkflowTask?.attempt}, activities [${pending}], ${last.join(', ')}`,
    );
  }
  await connection.close();
  return lines.join('\n');
}
