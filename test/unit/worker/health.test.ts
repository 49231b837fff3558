import { expect, test } from '@jest/globals';
import { Health } from '../../../worker/health.ts';
import { watchSteps } from '../../../worker/step-watch.ts';

const MINUTE = 60_000;
const started = () => Object.assign(new Health(MINUTE, new AbortController().signal), { started: true });

test('a step that hangs long past its time limit makes the worker stuck, until it ends', async () => {
  const health = started();
  const { inbound } = watchSteps({
    info: { activityType: 'addProject', startToCloseTimeoutMs: MINUTE },
  } as any);
  let end!: (value: unknown) => void;
  const step = inbound!.execute!({} as any, () => new Promise((resolve) => (end = resolve)));

  expect(health.stuck(Date.now() + 2 * MINUTE)).toEqual([]);
  expect(health.stuck(Date.now() + 4 * MINUTE)).toEqual([
    'The step addProject runs on long after its time limit.',
  ]);
  end(undefined);
  await step;
  expect(health.stuck(Date.now() + 4 * MINUTE)).toEqual([]);
});

test('a failed poller makes the worker stuck', () => {
  const health = started();
  const status = { runState: 'RUNNING', workflowPollerState: 'FAILED', activityPollerState: 'POLLING' };
  health.workers = [{ getStatus: () => status, options: { taskQueue: 'queue' } } as any];
  expect(health.stuck()).toEqual(['The worker for queue has failed.']);
});

test('without Temporal the worker is not ready, but is not to be restarted', () => {
  const health = Object.assign(started(), { temporalTrouble: 'No answer.' });
  expect([health.stuck(), health.notReady()]).toEqual([[], ['No answer.']]);
});

test('watches make the worker stuck only if none of them gets through', () => {
  const now = Date.now();
  const watch = (kind: string, heardAt: number, failedAt = 0) => ({ type: { kind }, heardAt, failedAt });
  const stuckWith = (...reflectors: object[]) =>
    Object.assign(started(), { adapter: { reflectors } }).stuck(now);
  expect(stuckWith(watch('User', 0), watch('Account', now))).toEqual([]);
  expect(stuckWith(watch('User', 0, now))).toEqual([]);
  expect(stuckWith(watch('User', 0))).toEqual(['The watch of User gets no answer.']);
});
