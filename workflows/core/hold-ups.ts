// What holds a step or a job travels up to the object's run, which is the one that people open.
import {
  condition,
  defineSignal,
  getExternalWorkflowHandle,
  setHandler,
  workflowInfo,
} from '@temporalio/workflow';
import type { StepProgress } from '../../src/api/plan.ts';
import { HELD_UP, type State } from '../../src/api/run.ts';
import { attempt } from './failure.ts';
import type { Pass } from './pass.ts';

const heldUp = defineSignal<[message?: string, state?: State]>(HELD_UP);

export const onHoldUp = (listen: (message?: string, state?: State) => void): void =>
  setHandler(heldUp, listen);

export function tellRun(message?: string, state?: State): void {
  const { parent } = workflowInfo();
  if (!parent) return;
  const run = getExternalWorkflowHandle(parent.workflowId, parent.runId);
  run.signal(heldUp, message, state).catch(() => undefined);
}

/** Runs a slow step. Meanwhile status and the run's details show what it reports. */
export async function showingProgress<T>(
  pass: Pass,
  { reason, message, heldReason = reason }: StepProgress,
  step: () => Promise<T>,
): Promise<T> {
  await pass.progress(reason, message);
  let [holdUp, shown, ended] = ['', '', false];
  onHoldUp((text = '') => void (holdUp = text));
  const running = step().finally(() => (ended = true));
  const show = async (): Promise<void> => {
    while ((await condition(() => ended || holdUp !== shown), !ended)) {
      shown = holdUp;
      const text = `${message} ${shown}`.trim();
      tellRun(text);
      await attempt(() => pass.progress(shown ? heldReason : reason, text));
    }
  };
  // Also a cancelled step is waited for, or its undo could overtake it.
  await Promise.allSettled([running, show()]);
  return running;
}
