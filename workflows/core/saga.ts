import { CancellationScope } from '@temporalio/workflow';
import { retry } from '../../src/api/problem.ts';
import { attempt, problemOf } from './failure.ts';
import { asUndo } from './steps.ts';

export interface Saga {
  /** Call it before the step: a step that timed out may still have happened. The undo must be harmless if it did not. */
  undoWith(undo: () => Promise<unknown>): void;
  /** From here on, only forward: what was registered will not be undone. */
  commit(): void;
}

/**
 * Runs a procedure and, if it fails or is cancelled, its undo steps in reverse. It then throws what
 * the procedure threw, or UndoFailed naming both.
 */
export async function saga<Value>(procedure: (saga: Saga) => Promise<Value>): Promise<Value> {
  let undos: (() => Promise<unknown>)[] = [];
  try {
    return await procedure({
      undoWith: (undo) => void undos.unshift(undo),
      commit: () => void (undos = []),
    });
  } catch (error) {
    const failures: string[] = [];
    await CancellationScope.nonCancellable(async () => {
      for (const undo of undos) {
        const problem = await attempt(() => asUndo(undo));
        if (problem) failures.push(problem.message);
      }
    });
    if (failures.length === 0) throw error;
    throw retry(
      'UndoFailed',
      `${problemOf(error).message} Undoing the change failed too: ${failures.join(' ')}`,
    );
  }
}
