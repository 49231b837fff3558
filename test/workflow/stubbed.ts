import { afterAll } from '@jest/globals';
import { DefaultLogger, NativeConnection, Runtime, Worker } from '@temporalio/worker';
import { asEffects, asReads } from '../../activities/core/boundary.ts';
import { temporalClient } from '../../src/clients/temporal/connect.ts';
import { Runs } from '../../src/clients/temporal/runs.ts';
import { unique } from '../support/cluster.ts';
import { sandbox } from '../support/sandbox.ts';

const { TEMPORAL_ADDRESS: address, TEMPORAL_NAMESPACE: namespace } = sandbox.env;
Runtime.install({ logger: new DefaultLogger('ERROR'), shutdownSignals: [] });
export const client = temporalClient({ connectionOptions: { address }, namespace });
const runs = new Runs(client, 'stubbed');
const connection = await NativeConnection.connect({ address });
afterAll(() => Promise.all([connection.close(), client.connection.close()]));

/** Runs one of the built workflows to its end, over these activities. */
export async function execute(workflow: string, args: unknown[], { reads, effects }: any) {
  const id = unique('stubbed');
  const worker = await Worker.create({
    connection,
    namespace,
    taskQueue: id,
    workflowBundle: { codePath: 'dist/workflow-bundle.js' },
    activities: { ...asReads(reads, runs), ...asEffects(effects, runs) },
  });
  const options = { taskQueue: id, workflowId: id, args };
  return { id, result: await worker.runUntil(client.workflow.execute(workflow, options)) };
}
