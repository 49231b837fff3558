import { sleep } from '@temporalio/activity';
import { digest } from '../../../src/api/fingerprint.ts';
import { RECONCILE_AT, type Ref } from '../../../src/api/kind.ts';
import { MIGRATION, annotationOf } from '../../../src/api/nats/kinds.ts';
import type { Migration, MigrationStatus } from '../../../src/api/nats/migration-schema.ts';
import { Problem, wait } from '../../../src/api/problem.ts';
import { SUPERSEDED } from '../../../src/api/run.ts';
import type { Kube } from '../../../src/clients/kube/kube.ts';
import { retryOnConflict } from '../../../src/clients/kube/update.ts';
import {
  pendingOf,
  progressOf,
  stageOf,
  type Pending,
  type Stage,
} from '../../../src/plan/nats/migration.ts';
import { mergePatch } from '../../../src/plan/status.ts';
import { load } from '../../core/module.ts';
import { orProblem } from '../services.ts';

const RETRY_PAUSE_MS = 500;
const POLL_MS = 5000;

/** All that the workflow knows of a migration. It stays this small however many accounts move. */
export interface Standing extends Pick<MigrationStatus, 'phase' | 'failure'> {
  stage: Stage;
  target: string;
  total: number;
  pending: Pending;
  removeSource: boolean;
  createTarget: boolean;
  repeated?: boolean;
  /** Some Account may not yet record that it has been through this migration. */
  unrecorded?: boolean;
}

export const attemptOf = (migration: Migration): string =>
  digest([migration.spec, annotationOf(migration, RECONCILE_AT)]);

export function standingOf(migration: Migration): Standing {
  const { spec, status = {} } = migration;
  return {
    stage: stageOf(status, attemptOf(migration)),
    phase: status.phase,
    failure: status.failure,
    target: status.target?.name ?? spec.to.name,
    total: status.accounts?.length ?? 0,
    pending: pendingOf(status),
    removeSource: spec.removeSource,
    createTarget: spec.createTarget && !spec.dryRun,
    repeated: status.repeated,
    unrecorded: !status.recorded,
  };
}

/** Changes status, unless the migration has been edited or deleted since the pass began. */
export function record(
  kube: Kube,
  ref: Ref,
  change: (migration: Migration) => MigrationStatus,
): Promise<Standing> {
  return retryOnConflict(async () => {
    const migration = await load<Migration>(kube, MIGRATION, ref);
    const after = { ...migration.status, ...change(migration) };
    const status = mergePatch(migration.status ?? {}, {
      ...after,
      progress: after.accounts && progressOf(after.accounts),
    });
    if (!status) return standingOf(migration);
    const { resourceVersion } = migration.metadata;
    return standingOf(await kube.patch(MIGRATION, ref, { metadata: { resourceVersion }, status }, 'status'));
  });
}

/**
 * Tries until the work has been failing for this long. The time is counted here and not by Temporal,
 * so that a worker's absence never looks like a lasting failure.
 */
export async function persistently<T>(seconds: number, work: () => Promise<T>): Promise<T> {
  for (let deadline; ; await sleep(RETRY_PAUSE_MS)) {
    const result = await orProblem(work);
    if (!(result instanceof Problem)) return result;
    if (result.handling === 'stall' || result.reason === SUPERSEDED) throw result;
    deadline ??= Date.now() + seconds * 1000;
    if (Date.now() >= deadline) throw wait(result.reason, result.message, POLL_MS);
  }
}
