import { retry } from '../../src/api/problem.ts';
import type { Inputs } from '../../src/api/run.ts';
import { currentInputs, resetInputs } from './steps.ts';

const ROUNDS = 4;

/**
 * Observes, plans and runs the steps, until a fresh observation needs none, and returns that one.
 * Only its reads count as inputs, so the steps' own writes do not cause another pass.
 */
export async function converge<Seen, Step, Done = unknown>(procedure: {
  observe(): Promise<Seen>;
  plan(seen: Seen): Step[];
  run(step: Step, seen: Seen): Promise<Done>;
  /** Spares that observation where the last step can tell what it would see, and the versions that it wrote. */
  settled?(done: Done): { seen: Seen; written: Inputs } | undefined;
}): Promise<Seen> {
  const earlier = currentInputs();
  for (let round = 0; ; round++) {
    resetInputs(earlier);
    const seen = await procedure.observe();
    const steps = procedure.plan(seen);
    if (steps.length === 0) return seen;
    if (round === ROUNDS) {
      throw retry(
        'NotConverging',
        'A change was accepted but does not show yet. If this lasts, look for another writer.',
      );
    }
    let settled;
    for (const step of steps) {
      const done = await procedure.run(step, seen);
      settled = procedure.settled?.(done);
    }
    if (settled) {
      resetInputs({ ...currentInputs(), ...settled.written });
      return settled.seen;
    }
  }
}
