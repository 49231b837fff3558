import { ApplicationFailure } from '@temporalio/workflow';
import type { SweepEffects, SweepReads, SweepResult } from '../../activities/core/sweep.ts';
import { attempt } from './failure.ts';
import { effects, reads } from './steps.ts';

const { listSweptKinds } = reads<SweepReads>();
const { sweepKind, sweepOrphans } = effects<SweepEffects>({ startToCloseTimeout: '15 minutes' });

/** Signals the objects that have drifted or lost their run. One kind's trouble does not stop the others. */
export async function sweep(): Promise<Record<string, SweepResult>> {
  const results: Record<string, SweepResult> = {};
  const failures: string[] = [];
  const tolerate = async (step: () => Promise<unknown>): Promise<void> => {
    const problem = await attempt(step);
    if (problem) failures.push(problem.message);
  };

  let types: string[] = [];
  await tolerate(async () => (types = await listSweptKinds('List the kinds that this worker serves')));
  await Promise.all([
    ...types.map((type) =>
      tolerate(async () => (results[type] = await sweepKind(`Look for drift in ${type}`, type))),
    ),
    tolerate(() => sweepOrphans('Remove what no object stands for any more')),
  ]);

  if (failures.length > 0)
    throw ApplicationFailure.nonRetryable(failures.join(' '), 'SweepIncomplete', results);
  return results;
}
