import type { Ref } from '../../../src/api/kind.ts';
import { MIGRATION } from '../../../src/api/nats/kinds.ts';
import type { Migration, MigrationStatus, Move } from '../../../src/api/nats/migration-schema.ts';
import { Problem } from '../../../src/api/problem.ts';
import { superseded } from '../../../src/api/run.ts';
import { nextStep, type Step } from '../../../src/plan/nats/migration.ts';
import { timestamp } from '../../core/events.ts';
import { load, type Change, type Preview } from '../../core/module.ts';
import { mapAll, mapSome, orProblem, type Services } from '../services.ts';
import { planMigration, planRepeat } from './checks.ts';
import { copy, fence, hold, prove, push, recordDone, serve, switchOver, verify } from './forward.ts';
import { Journey, type MoveStep } from './journey.ts';
import { attemptOf, persistently, record, standingOf, type Standing } from './record.ts';
import { clientsAtSource, removeSource } from './source.ts';
import { createTarget, removeCreatedTarget, targetOf, targetRefusal } from './target.ts';
import { cleanTarget, giveBack } from './undo.ts';

/** Accounts for each activity: few enough to resume cheaply, many enough to keep history short. */
export const BATCH = 50;

export type Failure = NonNullable<MigrationStatus['failure']>;
export type MigrationReads = { observeNatsMigration(ref: Ref): Promise<Standing> };

export type MigrationEffects = Record<
  | 'checkNatsMigration'
  | 'holdNatsAccounts'
  | 'pushNatsAccounts'
  | 'proveNatsAccounts'
  | 'fenceNatsAccounts'
  | 'copyNatsStreams'
  | 'verifyNatsAccounts'
  | 'commitNatsMigration'
  | 'switchNatsAccounts'
  | 'awaitNatsAccounts'
  | 'recordNatsMigration'
  | 'removeNatsSourceAccounts'
  | 'returnNatsAccounts'
  | 'cleanNatsTarget',
  (ref: Ref) => Promise<Standing>
> &
  Record<'createNatsTarget' | 'removeCreatedNatsTarget', (ref: Ref) => Promise<void>> & {
    /** Gives the accounts that still have some. */
    countNatsSourceClients(ref: Ref): Promise<{ accounts: number; first: string[] }>;
    abandonNatsMigration(ref: Ref, failure: Failure): Promise<Standing>;
    endNatsMigration(ref: Ref, phase: 'Succeeded' | 'RolledBack'): Promise<Standing>;
  };

const dueFor = ({ status = {} }: Migration, step: Step): Move[] =>
  (status.accounts ?? []).filter((move) => nextStep(move, status) === step);

function changesOf(moves: Move[], { spec }: Migration, target: string): Change[] {
  return moves.flatMap(({ name, action, state, streams = [] }): Change[] => {
    const change = (verb: Change['action'], what: string): Change => ({
      action: verb,
      system: 'NATS',
      target: what,
    });
    const moving = action === 'Move' && state === 'Planned';
    return [
      ...(moving ? [change('create', `account ${name} on ${target}`)] : []),
      ...(moving
        ? streams.map((stream) => change('create', `stream ${stream.name} of ${name} on ${target}`))
        : []),
      ...(state === 'Planned'
        ? [{ ...change('update', `the binding of Account ${name}`), system: 'Kubernetes' as const }]
        : []),
      ...(action === 'Move' && spec.removeSource && state !== 'SourceRemoved'
        ? [change('delete', `account ${name} at its source`)]
        : []),
    ];
  });
}

export function migrationActivities(services: Services): {
  reads: MigrationReads;
  effects: MigrationEffects;
  preview: Preview;
} {
  const { kube } = services;
  const read = (ref: Ref): Promise<Migration> => load(kube, MIGRATION, ref);

  /** Before the switch a failure ends the migration, so there it gets its time. Later the loop retries. */
  async function patiently<T>(ref: Ref, work: (migration: Migration) => Promise<T>): Promise<T> {
    const migration = await read(ref);
    const { stage } = standingOf(migration);
    const seconds = stage === 'planning' || stage === 'moving' ? migration.spec.retrySeconds : 0;
    return persistently(seconds, async () => work(await read(ref)));
  }

  /** An attempt that Temporal has given up on may still be running, so only moves that are as they were change. */
  function recordMoves(
    ref: Ref,
    step: Step,
    changes: Map<string, Partial<Move>>,
    also: MigrationStatus = {},
  ): Promise<Standing> {
    return record(kube, ref, ({ status = {} }) => ({
      ...also,
      accounts: status.accounts?.map((move) =>
        nextStep(move, status) === step ? { ...move, ...changes.get(move.name) } : move,
      ),
    }));
  }

  /** Takes the next batch of accounts through one step. */
  const advance =
    (step: Step, { act, settle, batch = BATCH, forAll }: MoveStep) =>
    (ref: Ref): Promise<Standing> =>
      patiently(ref, async (migration) => {
        const journey = new Journey(services, migration);
        const moves = dueFor(migration, step).slice(0, batch);
        const map = forAll ? mapAll : mapSome;
        const changes = await map(moves, async (move) => [move.name, await act(journey, move)] as const);
        if (settle) await mapSome(moves, (move) => settle(journey, move));
        return recordMoves(ref, step, new Map(changes));
      });

  /** A refusal before the start is no failure: the migration begins once the owner allows it. */
  async function observe(migration: Migration): Promise<Standing> {
    const standing = standingOf(migration);
    if (migration.metadata.deletionTimestamp || !['planning', 'moving'].includes(standing.stage))
      return standing;
    // The checks report whatever else is wrong with the target.
    const target = await orProblem(() => services.resolver.lookUp(targetOf(services, migration)));
    const refusal = target && !(target instanceof Problem) && (await targetRefusal(migration, target));
    if (refusal && standing.stage === 'planning' && !(await planRepeat(services, migration))) throw refusal;
    return standing;
  }

  return {
    reads: { observeNatsMigration: async (ref) => observe(await read(ref)) },

    effects: {
      createNatsTarget: (ref) =>
        patiently(ref, async (migration) => {
          if (!(await planRepeat(services, migration))) await createTarget(services, migration);
        }),
      removeCreatedNatsTarget: async (ref) => removeCreatedTarget(services, await read(ref)),

      checkNatsMigration: (ref) =>
        patiently(ref, async (migration) => {
          if (standingOf(migration).stage !== 'planning') return standingOf(migration);
          const { target, moves, repeated } = await planMigration(services, migration);
          const phase = migration.spec.dryRun ? 'Planned' : 'Running';
          const plan = {
            phase,
            attempt: attemptOf(migration),
            target,
            accounts: moves,
            failure: undefined,
            repeated,
          } as const;
          return record(kube, ref, (current) => (standingOf(current).stage === 'planning' ? plan : {}));
        }),

      holdNatsAccounts: advance('hold', hold),
      pushNatsAccounts: advance('push', push),
      proveNatsAccounts: advance('prove', prove),
      fenceNatsAccounts: advance('fence', fence),
      copyNatsStreams: advance('copy', copy),
      verifyNatsAccounts: advance('verify', verify),

      commitNatsMigration: (ref) =>
        patiently(ref, async (migration) => {
          const { switchedAt, repeated } = migration.status ?? {};
          if (!switchedAt && !repeated)
            await (await new Journey(services, migration).allowedTarget()).check();
          return record(kube, ref, ({ status }) => {
            if (status?.failure) throw superseded();
            return { switchedAt: status?.switchedAt ?? timestamp() };
          });
        }),
      switchNatsAccounts: advance('switch', switchOver),
      awaitNatsAccounts: advance('serve', serve),
      recordNatsMigration: (ref) =>
        patiently(ref, async (migration) => {
          const journey = new Journey(services, migration);
          await mapSome(migration.status?.accounts ?? [], (move) => recordDone(journey, move));
          return record(kube, ref, () => ({ recorded: true }));
        }),

      countNatsSourceClients: (ref) =>
        patiently(ref, async (migration) => {
          const journey = new Journey(services, migration);
          const count = async (move: Move): Promise<[string, Partial<Move>]> => [
            move.name,
            { clients: (await clientsAtSource(journey, move)) || undefined },
          ];
          const counts = await mapSome(dueFor(migration, 'removeSource'), count);
          await recordMoves(ref, 'removeSource', new Map(counts), { phase: 'Running' });
          const busy = counts.filter(([, { clients }]) => clients).map(([name]) => name);
          return { accounts: busy.length, first: busy.slice(0, 5) };
        }),
      removeNatsSourceAccounts: advance('removeSource', removeSource),

      // The switch may have been recorded although its reply was lost. Then there is no way back.
      abandonNatsMigration: (ref, failure) =>
        record(kube, ref, (migration) => {
          const { stage } = standingOf(migration);
          const attempt = attemptOf(migration);
          if (stage === 'planning')
            return { phase: 'Failed', failure, attempt, accounts: undefined, target: undefined };
          return stage === 'moving' ? { failure, attempt } : {};
        }),
      returnNatsAccounts: advance('return', giveBack),
      cleanNatsTarget: advance('cleanTarget', cleanTarget),
      endNatsMigration: (ref, phase) => record(kube, ref, () => ({ phase })),
    },

    preview: {
      kind: MIGRATION,
      async changes(object) {
        const migration = object as Migration;
        const { stage, target: name } = standingOf(migration);
        if (stage === 'rollingBack' || stage === 'ended') return [];
        if (stage !== 'planning') return changesOf(migration.status?.accounts ?? [], migration, name);
        const { target, moves } = await planMigration(services, {
          ...migration,
          spec: { ...migration.spec, dryRun: true },
        });
        return migration.spec.dryRun ? [] : changesOf(moves, migration, target.name);
      },
    },
  };
}
