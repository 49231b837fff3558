// Loaded into a worker before its own code. Around every activity it asks the saboteur what is to go wrong.
/* global clearInterval, fetch, setInterval */
import { AsyncLocalStorage } from 'node:async_hooks';
import { Buffer } from 'node:buffer';
import { isMainThread } from 'node:worker_threads';

async function ask(context, moment, step) {
  const init = { method: 'POST', body: JSON.stringify(step) };
  // The saboteur may hold a step, and Temporal must not take that for a dead worker.
  const beating = setInterval(() => step.local || context.heartbeat(), 2000);
  try {
    return await (await fetch(`${process.env.SABOTEUR_URL}/${moment}`, init)).text();
  } finally {
    clearInterval(beating);
  }
}

async function install() {
  const { ApplicationFailure } = await import('@temporalio/common');
  const { Worker } = await import('@temporalio/worker');
  const { Transport } = await import('../../../dist/src/clients/kube/transport.js');
  const steps = new AsyncLocalStorage();

  const injected = (nonRetryable) => {
    const details = [{ handling: 'retry' }];
    const failure = ApplicationFailure.create({
      type: 'Injected',
      message: 'A fault.',
      nonRetryable,
      details,
    });
    return Object.assign(failure, { stack: '' });
  };

  const { open } = Transport.prototype;
  Transport.prototype.open = function (request) {
    const step = steps.getStore();
    if (step && request.method !== 'GET' && !request.path.endsWith('/events')) {
      const first = !step.wrote;
      step.wrote = true;
      if (first && step.fault === 'cut') return Promise.reject(this.unreachable('the connection was cut'));
    }
    return open.call(this, request);
  };

  const intercept = (context) => ({
    inbound: {
      async execute(input, next) {
        const { info } = context;
        const state = info.activityType === 'writeStatus' && (input.args[1].outcome?.state ?? 'record');
        const step = {
          token: Buffer.from(info.taskToken).toString('base64'),
          workflowId: info.workflowExecution.workflowId,
          runId: info.workflowExecution.runId,
          workflow: info.workflowType,
          activity: state ? `writeStatus(${state})` : info.activityType,
          local: info.isLocal,
        };
        step.fault = await ask(context, 'before', step);
        if (step.fault === 'fail') throw injected(true);
        const result = await steps
          .run(step, () => next(input))
          .catch(async (error) => {
            await ask(context, 'failed', step);
            throw error;
          });
        const fault = await ask(context, 'done', step);
        if (fault) throw injected(fault === 'unheard');
        return result;
      },
    },
  });

  const create = Worker.create.bind(Worker);
  Worker.create = ({ interceptors, ...options }) =>
    create({
      ...options,
      interceptors: { ...interceptors, activity: [...interceptors.activity, intercept] },
    });
}

// The worker's threads and child processes inherit NODE_OPTIONS.
if (isMainThread && process.argv[1]?.endsWith('authloom.js')) await install();
