import type { Ref } from '../../../src/api/kind.ts';
import { MIGRATION } from '../../../src/api/nats/kinds.ts';
import type { Migration, MigrationStatus } from '../../../src/api/nats/migration-schema.ts';
import { isWorkerTrouble, type MigrationProgress } from '../../../src/api/nats/steps.ts';
import { Problem, wait } from '../../../src/api/problem.ts';
import type { Kube } from '../../../src/clients/kube/kube.ts';
import { retryOnConflict } from '../../../src/clients/kube/update.ts';
import { poll } from '../../../src/clients/step.ts';
import { countsOf, progressOf } from '../../../src/plan/nats/migration.ts';
import { required } from '../../../src/plan/nats/steps.ts';
import { mergePatch } from '../../../src/plan/status.ts';
import { load } from '../../core/module.ts';
import { orProblem } from '../services.ts';

const RETRY_PAUSE_MS = 500;
const POLL_MS = 3000;

/** Changes status, unless the migration has been edited or deleted since the pass began. */
export function record(
  kube: Kube,
  ref: Ref,
  change: (migration: Migration) => MigrationStatus,
): Promise<MigrationProgress> {
  return retryOnConflict(async () => {
    const migration = await load<Migration>(kube, MIGRATION, ref);
    const after = { ...migration.status, ...change(migration) };
    const status = mergePatch(migration.status ?? {}, {
      ...after,
      progress: after.accounts && countsOf(after.accounts),
    });
    const metadata = { resourceVersion: migration.metadata.resourceVersion };
    return progressOf(status ? await kube.patch(MIGRATION, ref, { metadata, status }, 'status') : migration);
  });
}

/**
 * Tries until the work has been failing for this long. The time is counted here and not by Temporal,
 * so that a worker's absence never looks like a lasting failure.
 */
export async function retryFor<T>(seconds: number, work: () => Promise<T>): Promise<T> {
  const mayPass = (result: T | Problem): result is Problem =>
    result instanceof Problem && result.handling !== 'stall' && !isWorkerTrouble(result);
  let result = await orProblem(work);
  const tryAgain = async (): Promise<boolean> => !mayPass((result = await orProblem(work)));
  if (mayPass(result) && seconds > 0)
    await poll(tryAgain, { timeoutMs: seconds * 1000, everyMs: RETRY_PAUSE_MS });
  // As a wait, which Temporal does not try again.
  if (mayPass(result)) throw wait(result.reason, result.message, POLL_MS);
  return required(result);
}
