import type { Context } from '@temporalio/activity';
import type { ActivityInterceptors } from '@temporalio/worker';
import { stepSeconds } from './metrics.ts';

// Time for a step that Temporal has given up on to notice, and end.
const OVERRUN_MS = 120_000;

const running = new Set<{ name: string; overdueAt: number }>();

/** Steps that run on long after their time limit. Each holds a slot until the process ends. */
export const overdueSteps = (now = Date.now()): string[] =>
  [...running].filter(({ overdueAt }) => now > overdueAt).map(({ name }) => name);

function outcomeOf(error: unknown): string {
  return (error as { category?: string } | undefined)?.category === 'BENIGN' ? 'held' : 'failed';
}

/** Times every attempt at a step. */
export function watchSteps({ info }: Pick<Context, 'info'>): ActivityInterceptors {
  return {
    inbound: {
      async execute(input, next) {
        const step = {
          name: info.activityType,
          overdueAt: Date.now() + info.startToCloseTimeoutMs + OVERRUN_MS,
        };
        const stopTimer = stepSeconds.startTimer({ step: step.name });
        running.add(step);
        try {
          const result = await next(input);
          stopTimer({ outcome: 'done' });
          return result;
        } catch (error) {
          stopTimer({ outcome: outcomeOf(error) });
          throw error;
        } finally {
          running.delete(step);
        }
      },
    },
  };
}
