import type { Client } from '@temporalio/client';
import type { Name, Resource } from '../../api/resource.ts';
import { SEARCH_ATTRIBUTES, type Subject } from '../../api/run.ts';
import { decode } from './history.ts';
import { entryWorkflowOf, workflowIdOf } from './ids.ts';
import { unlessClosed } from './runs.ts';

const INVALID_ARGUMENT = 3;

/** The UID that a run's first pass read. */
async function uidIn(client: Client, workflowId: string, runId: string): Promise<string | undefined> {
  const history = await unlessClosed(client.workflow.getHandle(workflowId, runId).fetchHistory());
  for (const { markerRecordedEventAttributes: marker } of history?.events ?? []) {
    const result = decode(marker?.details?.result?.payloads?.[0]) as { value?: Partial<Subject> } | undefined;
    if (result?.value?.ref) return result.value.ref.uid;
  }
  return undefined;
}

/** The cluster name in an object's runs. Clusters that share a Temporal may have namesakes, so the UID decides. */
export async function clusterOf(
  client: Client,
  kind: Resource,
  object: Name & { uid: string },
): Promise<string | undefined> {
  async function search(query: string): Promise<string | undefined> {
    // A run that found nothing to do has no UID.
    const possible = new Set<string>();
    for await (const { workflowId, runId } of client.workflow.list({ query })) {
      const [cluster = ''] = workflowId.split('/');
      if (workflowId !== workflowIdOf(cluster, kind, object)) continue;
      const uid = await uidIn(client, workflowId, runId);
      if (uid === object.uid) return cluster;
      if (uid === undefined) possible.add(cluster);
    }
    return possible.size === 1 ? [...possible][0] : undefined;
  }
  const ofKind = `WorkflowType = '${entryWorkflowOf(kind)}'`;
  return search(`${ofKind} AND ${SEARCH_ATTRIBUTES.name} = '${object.name}'`).catch((error: unknown) => {
    // The search attribute may not be registered.
    if ((error as { cause?: { code?: number } }).cause?.code === INVALID_ARGUMENT) return search(ofKind);
    throw error;
  });
}
