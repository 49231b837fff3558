import type { Ref } from '../../../src/api/kind.ts';
import { MIGRATION, NATS_CLUSTER } from '../../../src/api/nats/kinds.ts';
import type { Migration, MigrationStatus, Move } from '../../../src/api/nats/migration-schema.ts';
import type { MigrationEffects, MigrationProgress, MoveStep } from '../../../src/api/nats/steps.ts';
import type { Plan } from '../../../src/api/plan.ts';
import { wait } from '../../../src/api/problem.ts';
import { superseded } from '../../../src/api/run.ts';
import { untracked } from '../../../src/clients/kube/tracking.ts';
import {
  needsChecks,
  planMigration,
  planMigrationOrphan,
  planMigrationRemoval,
} from '../../../src/plan/nats/migration-plan.ts';
import {
  abandoned,
  attemptOf,
  batchOf,
  dueFor,
  nextStep,
  progressOf,
} from '../../../src/plan/nats/migration.ts';
import { unlessProblem } from '../../../src/plan/nats/steps.ts';
import { someOf } from '../../../src/plan/plan.ts';
import { timestamp } from '../../core/events.ts';
import { load, planner, type ModuleActivities } from '../../core/module.ts';
import type { System } from '../resolver.ts';
import { mapAll, mapSome, orProblem, type Services } from '../services.ts';
import { checkMigration, findRepeat } from './checks.ts';
import { MigrationContext, type MoveAction } from './context.ts';
import { copy, fence, hold, prove, push, recordDone, serve, switchOver, verify } from './forward.ts';
import { record, retryFor } from './record.ts';
import { clientsAtSource, removeSource } from './source.ts';
import { createTarget, targetOf, targetRefusal, unusedTargetsOf } from './target.ts';
import { cleanTarget, giveBack } from './undo.ts';

// A plan has to be quick, and a cluster of servers takes half a second to list an account's streams.
const MOST_ACCOUNTS_ASKED_ABOUT = 200;

const isEarly = (migration: Migration): boolean =>
  ['planning', 'moving'].includes(progressOf(migration).stage);

type Changed = [name: string, Partial<Move>];

function migrationEffects(services: Services): MigrationEffects {
  const { kube } = services;
  const read = (ref: Ref): Promise<Migration> => load(kube, MIGRATION, ref);

  /** Before the switch a failure ends the migration, so there it gets its time. Later the loop retries. */
  const step =
    <T>(work: (context: MigrationContext, ref: Ref) => Promise<T>) =>
    async (ref: Ref): Promise<T> => {
      const migration = await read(ref);
      const seconds = isEarly(migration) ? migration.spec.retrySeconds : 0;
      return retryFor(seconds, async () => work(new MigrationContext(services, await read(ref)), ref));
    };

  /** An attempt that Temporal has given up on may still be running, so only moves that are as they were change. */
  function recordMoves(
    ref: Ref,
    name: MoveStep,
    changes: Changed[],
    also?: MigrationStatus,
  ): Promise<MigrationProgress> {
    const byName = new Map(changes);
    return record(kube, ref, ({ status = {} }) => ({
      ...also,
      accounts: status.accounts?.map((move) =>
        nextStep(move, status) === name ? { ...move, ...byName.get(move.name) } : move,
      ),
    }));
  }

  /** Takes the next batch of accounts through one step. */
  const advance = (name: MoveStep, { act, settle, forAll }: MoveAction): MigrationEffects[MoveStep] =>
    step(async (context, ref) => {
      const moves = dueFor(context.migration, name).slice(0, batchOf(name));
      const actOn = async (move: Move): Promise<Changed> => [move.name, await act(context, move)];
      const changes = await (forAll ? mapAll : mapSome)(moves, actOn);
      if (settle) await mapSome(moves, (move) => settle(context, move));
      return recordMoves(ref, name, changes);
    });

  return {
    createNatsTarget: step(async ({ migration }) => {
      if (!(await findRepeat(services, migration))) await createTarget(services, migration);
    }),
    async removeCreatedNatsTarget(ref) {
      for (const { metadata } of await unusedTargetsOf(services, await read(ref)))
        await kube.delete(NATS_CLUSTER, metadata);
    },

    checkNatsMigration: step(async ({ migration }, ref) => {
      if (progressOf(migration).stage !== 'planning') return progressOf(migration);
      const checked = await checkMigration(services, migration);
      const phase = migration.spec.dryRun ? 'Planned' : 'Running';
      const fresh = { attempt: attemptOf(migration), failure: undefined, repeated: undefined, ...checked };
      return record(kube, ref, (now) => (progressOf(now).stage === 'planning' ? { ...fresh, phase } : {}));
    }),

    holdNatsAccounts: advance('holdNatsAccounts', hold),
    pushNatsAccounts: advance('pushNatsAccounts', push),
    proveNatsAccounts: advance('proveNatsAccounts', prove),
    fenceNatsAccounts: advance('fenceNatsAccounts', fence),
    copyNatsStreams: advance('copyNatsStreams', copy),
    verifyNatsAccounts: advance('verifyNatsAccounts', verify),

    commitNatsMigration: step(async (context, ref) => {
      const { switchedAt, repeated } = context.migration.status ?? {};
      if (!switchedAt && !repeated) await (await context.allowedTarget()).check();
      return record(kube, ref, ({ status }) => {
        if (status?.failure) throw superseded();
        return { switchedAt: status?.switchedAt ?? timestamp() };
      });
    }),
    switchNatsAccounts: advance('switchNatsAccounts', switchOver),
    awaitNatsAccounts: advance('awaitNatsAccounts', serve),
    recordNatsMigration: step(async (context, ref) => {
      await mapSome(context.migration.status?.accounts ?? [], (move) => recordDone(context, move));
      return record(kube, ref, () => ({ recorded: true }));
    }),

    countNatsSourceClients: step(async (context, ref) => {
      const count = async (move: Move): Promise<Changed> => [
        move.name,
        { clients: (await clientsAtSource(context, move)) || undefined },
      ];
      const counts = await mapSome(dueFor(context.migration, 'removeNatsSourceAccounts'), count);
      const progress = await recordMoves(ref, 'removeNatsSourceAccounts', counts, { phase: 'Running' });
      const busy = someOf(counts.filter(([, { clients }]) => clients).map(([name]) => name));
      const message = `The source still has clients of ${busy}. Point them at ${progress.target}.`;
      if (busy) throw wait('ClientsAtSource', message);
      return progress;
    }),
    removeNatsSourceAccounts: advance('removeNatsSourceAccounts', removeSource),

    returnNatsAccounts: advance('returnNatsAccounts', giveBack),
    cleanNatsTarget: advance('cleanNatsTarget', cleanTarget),
    abandonNatsMigration: async (ref, failure) =>
      void (await record(kube, ref, (now) => abandoned(now, failure))),
    endNatsMigration: async (ref, phase) => void (await record(kube, ref, () => ({ phase }))),
  };
}

export function migrationActivities(services: Services): ModuleActivities {
  const madeTarget = async (migration: Migration): Promise<boolean> =>
    migration.spec.createTarget && (await untracked(() => unusedTargetsOf(services, migration))).length > 0;

  async function apply(migration: Migration): Promise<Plan> {
    const { stage } = progressOf(migration);
    // The checks report whatever else is wrong with the target.
    const lookUp = (): Promise<System | undefined> => services.resolver.lookUp(targetOf(services, migration));
    const target = isEarly(migration) && unlessProblem(await orProblem(lookUp));
    const refusal = target && (await targetRefusal(migration, target));
    // A refusal before the start is no failure: the migration begins once the owner allows it.
    if (refusal && stage === 'planning' && !(await untracked(() => findRepeat(services, migration))))
      throw refusal;
    // As a dry run, for which a target that is yet to be made is no obstacle.
    const dryRun = { ...migration, spec: { ...migration.spec, dryRun: true } };
    const check = (): ReturnType<typeof checkMigration> =>
      untracked(() => checkMigration(services, dryRun, MOST_ACCOUNTS_ASKED_ABOUT));
    const checked = needsChecks(migration) ? await orProblem(check) : undefined;
    return planMigration(migration, await madeTarget(migration), checked);
  }

  const migrations = planner<Migration>({
    kind: MIGRATION,
    apply,
    remove: async (migration) => planMigrationRemoval(migration, await madeTarget(migration)),
    orphan: async (migration) => planMigrationOrphan(migration),
    watched: true,
  });
  return { planners: [migrations], effects: migrationEffects(services) };
}
