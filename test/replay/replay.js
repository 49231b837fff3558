// Replays the histories on its input, and prints an error or null for each. Inside Jest this is many times slower.
import { json } from 'node:stream/consumers';
import { DefaultLogger, Runtime, Worker } from '@temporalio/worker';

Runtime.install({
  logger: new DefaultLogger('ERROR', () => undefined),
  telemetryOptions: { logging: { filter: { core: 'ERROR', other: 'ERROR' }, forward: {} } },
});

const options = { workflowBundle: { codePath: 'dist/workflow-bundle.js' } };
const errors = [];
for await (const { workflowId, error } of Worker.runReplayHistories(options, await json(process.stdin)))
  errors.push(error ? `${workflowId}: ${error.name}: ${error.message}` : null);
console.log(JSON.stringify(errors));
