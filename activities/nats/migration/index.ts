import type { Ref } from '../../../src/api/kind.ts';
import { MIGRATION, NATS_CLUSTER } from '../../../src/api/nats/kinds.ts';
import type { Migration, Move } from '../../../src/api/nats/migration-schema.ts';
import type { MigrationEffects, MigrationProgress, MoveStep } from '../../../src/api/nats/steps.ts';
import type { Plan } from '../../../src/api/plan.ts';
import { tried, unlessProblem, wait } from '../../../src/api/problem.ts';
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
  progressOf,
  withMoves,
} from '../../../src/plan/nats/migration.ts';
import { someOf } from '../../../src/plan/plan.ts';
import { timestamp } from '../../core/events.ts';
import { load, planner, type Activities, type ModuleActivities } from '../../core/module.ts';
import type { System } from '../resolver.ts';
import { mapAll, mapSome, type Services } from '../services.ts';
import { checkMigration, findRepeat } from './checks.ts';
import { MigrationContext } from './context.ts';
import { awaitHold, copy, fence, hold, mirror, prove, recordDone, switchOver, verify } from './forward.ts';
import { clientsAtSource, removeAgain, removeAtSource } from './source.ts';
import { createTarget, targetOf, targetRefusal, unusedTargetsOf } from './target.ts';
import { awaitReturn, cleanTarget, giveBack } from './undo.ts';
import { acknowledged, retryFor } from './waiting.ts';

// A plan has to be quick, and a cluster of servers takes half a second to list an account's streams.
const MOST_ACCOUNTS_ASKED_ABOUT = 200;

const isEarly = (migration: Migration): boolean =>
  ['planning', 'moving'].includes(progressOf(migration).stage);

type Act<Result> = (context: MigrationContext, move: Move) => Promise<Result>;

/** One step, for one account. */
interface MoveAction {
  /** Where it leaves the account, unless `act` says so. */
  state?: Move['state'];
  act?: Act<Partial<Move>> | Act<void>;
  /** Runs once `act` has for the whole batch, so that the waits overlap. */
  settle?: Act<void>;
  /** One account's Problem does not keep the others from being acted on. */
  forAll?: boolean;
}

const MOVE_ACTIONS: Record<MoveStep, MoveAction> = {
  holdNatsAccounts: { state: 'Held', act: hold, settle: awaitHold },
  pushNatsAccounts: { state: 'Pushed', act: mirror },
  proveNatsAccounts: { state: 'Proved', act: prove },
  fenceNatsAccounts: { state: 'Fenced', act: fence, settle: acknowledged },
  copyNatsStreams: { state: 'Copied', act: copy },
  verifyNatsAccounts: { state: 'Verified', act: verify },
  switchNatsAccounts: { state: 'Switched', act: switchOver },
  // The Account's own run takes down the fence on the target, and applies any edit that has waited.
  awaitNatsAccounts: { state: 'Served', settle: acknowledged },
  removeNatsSourceAccounts: { act: removeAtSource, settle: removeAgain },
  returnNatsAccounts: { act: giveBack, settle: awaitReturn, forAll: true },
  cleanNatsTarget: { state: 'RolledBack', act: cleanTarget },
};

/** Takes the next batch of accounts through one step. */
async function advance(context: MigrationContext, step: MoveStep): Promise<MigrationProgress> {
  const { state, act, settle, forAll } = MOVE_ACTIONS[step];
  const moves = dueFor(context.migration, step).slice(0, batchOf(step));
  const changes = new Map<string, Partial<Move>>();
  await (forAll ? mapAll : mapSome)(moves, async (move) =>
    changes.set(move.name, { ...(state && { state }), ...(await act?.(context, move)) }),
  );
  if (settle) await mapSome(moves, (move) => settle(context, move));
  return context.record((now) => withMoves(now, step, changes));
}

async function countClients(context: MigrationContext): Promise<MigrationProgress> {
  const step = 'removeNatsSourceAccounts';
  const moves = dueFor(context.migration, step);
  const counts = await mapSome(moves, async (move) => (await clientsAtSource(context, move)) || undefined);
  const changes = new Map(moves.map(({ name }, at) => [name, { clients: counts[at] }]));
  const progress = await context.record((now) => ({ ...withMoves(now, step, changes), phase: 'Running' }));
  const busy = someOf(moves.filter((_, at) => counts[at]).map(({ name }) => name));
  if (!busy) return progress;
  throw wait('ClientsAtSource', `The source still has clients of ${busy}. Point them at ${progress.target}.`);
}

function migrationEffects(services: Services): Activities {
  const { kube } = services;
  const contextOf = async (ref: Ref): Promise<MigrationContext> =>
    new MigrationContext(services, await load(kube, MIGRATION, ref));

  /** Before the switch a failure ends the migration, so there it gets its time. Later the loop retries. */
  const step =
    <T>(work: (context: MigrationContext) => Promise<T>) =>
    async (ref: Ref): Promise<T> => {
      const { migration } = await contextOf(ref);
      const seconds = isEarly(migration) ? migration.spec.retrySeconds : undefined;
      return retryFor(seconds, async () => work(await contextOf(ref)));
    };
  const names = Object.keys(MOVE_ACTIONS) as MoveStep[];
  const batches = names.map((name) => [name, step((context) => advance(context, name))]);

  const others: Omit<MigrationEffects, MoveStep> = {
    createNatsTarget: step(async ({ migration }) => {
      if (!(await findRepeat(services, migration))) await createTarget(services, migration);
    }),
    async removeCreatedNatsTarget(ref) {
      for (const { metadata } of await unusedTargetsOf(services, await load(kube, MIGRATION, ref)))
        await kube.delete(NATS_CLUSTER, metadata);
    },
    checkNatsMigration: step(async (context) => {
      const { migration } = context;
      if (progressOf(migration).stage !== 'planning') return progressOf(migration);
      const checked = await checkMigration(services, migration);
      const phase = migration.spec.dryRun ? 'Planned' : 'Running';
      const fresh = { attempt: attemptOf(migration), failure: undefined, repeated: undefined, ...checked };
      return context.record((now) => (progressOf(now).stage === 'planning' ? { ...fresh, phase } : {}));
    }),
    commitNatsMigration: step(async (context) => {
      const { switchedAt, repeated } = context.migration.status ?? {};
      if (!switchedAt && !repeated) await (await context.allowedTarget()).check();
      return context.record(({ status }) => {
        if (status?.failure) throw superseded();
        return { switchedAt: status?.switchedAt ?? timestamp() };
      });
    }),
    recordNatsMigration: step(async (context) => {
      await mapSome(context.migration.status?.accounts ?? [], (move) => recordDone(context, move));
      return context.record(() => ({ recorded: true }));
    }),
    countNatsSourceClients: step(countClients),
    abandonNatsMigration: async (ref, failure) =>
      void (await (await contextOf(ref)).record((now) => abandoned(now, failure))),
    endNatsMigration: async (ref, phase) => void (await (await contextOf(ref)).record(() => ({ phase }))),
  };
  return { ...Object.fromEntries(batches), ...others };
}

export function migrationActivities(services: Services): ModuleActivities {
  const madeTarget = async (migration: Migration): Promise<boolean> =>
    migration.spec.createTarget && (await untracked(() => unusedTargetsOf(services, migration))).length > 0;

  async function apply(migration: Migration): Promise<Plan> {
    const { stage } = progressOf(migration);
    // The checks report whatever else is wrong with the target.
    const lookUp = (): Promise<System | undefined> => services.resolver.lookUp(targetOf(services, migration));
    const target = isEarly(migration) && unlessProblem(await tried(lookUp));
    const refusal = target && (await targetRefusal(migration, target));
    // A refusal before the start is no failure: the migration begins once the owner allows it.
    if (refusal && stage === 'planning' && !(await untracked(() => findRepeat(services, migration))))
      throw refusal;
    // As a dry run, for which a target that is yet to be made is no obstacle.
    const dryRun = { ...migration, spec: { ...migration.spec, dryRun: true } };
    const check = (): ReturnType<typeof checkMigration> =>
      untracked(() => checkMigration(services, dryRun, MOST_ACCOUNTS_ASKED_ABOUT));
    const checked = needsChecks(migration) ? await tried(check) : undefined;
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
