import { expect, test } from '@jest/globals';
import { copy } from '../../activities/nats/migration/forward.ts';
import { BATCH } from '../../activities/nats/migration/index.ts';
import { standingOf } from '../../activities/nats/migration/record.ts';
import { nextStep, progressOf, type Step } from '../../src/plan/nats/migration.ts';
import { client, execute } from './stubbed.ts';

// Where Temporal begins to suggest a new run. Its limits are more than ten times these.
const MOST_EVENTS = 4096;
const MOST_BYTES = 4 * 1024 * 1024;

/** The real workflows, planner and batch sizes, over activities that only record each step as done. */
test("1,000 accounts, 100 of them with streams, stay within Temporal's history limits", async () => {
  const accounts: any[] = Array.from({ length: 1000 }, (_, at) => ({
    name: `account-${at}`,
    action: 'Move',
    state: 'Planned',
    fence: at < 100,
  }));
  const migration: any = { metadata: {}, spec: { to: { name: 'beta' }, removeSource: true }, status: {} };
  const recording = (change: object) => async () => {
    Object.assign(migration.status, change);
    return standingOf(migration);
  };
  const advancing =
    (step: Step, state: string, batch = BATCH) =>
    async () => {
      const due = accounts.filter((move) => nextStep(move, migration.status) === step);
      for (const move of due.slice(0, batch)) move.state = state;
      return standingOf(migration);
    };
  const reads = {
    beginPass: async () => ({ ref: { name: 'move', uid: '1', generation: 1 }, fingerprint: 'same' }),
    writeStatus: async () => 'same',
    observeNatsMigration: recording({}),
  };
  const effects = {
    checkNatsMigration: recording({ phase: 'Running', accounts }),
    holdNatsAccounts: advancing('hold', 'Held'),
    pushNatsAccounts: advancing('push', 'Pushed'),
    proveNatsAccounts: advancing('prove', 'Proved'),
    fenceNatsAccounts: advancing('fence', 'Fenced'),
    copyNatsStreams: advancing('copy', 'Copied', copy.batch),
    verifyNatsAccounts: advancing('verify', 'Verified'),
    commitNatsMigration: recording({ switchedAt: 'now' }),
    switchNatsAccounts: advancing('switch', 'Switched'),
    awaitNatsAccounts: advancing('serve', 'Served'),
    recordNatsMigration: recording({ recorded: true }),
    countNatsSourceClients: async () => ({ accounts: 0, first: [] }),
    removeNatsSourceAccounts: advancing('removeSource', 'SourceRemoved'),
    endNatsMigration: recording({ phase: 'Succeeded' }),
  };

  const run = await execute('reconcileSystemMigration', [{ name: 'move' }], { reads, effects });
  expect(run.result).toBe('Ready');
  expect(progressOf(accounts)).toBe('1000 SourceRemoved');

  for (const id of [run.id, `${run.id}/migrateNatsAccounts`]) {
    const { historyLength, historySize } = await client.workflow.getHandle(id).describe();
    expect(historyLength).toBeLessThan(MOST_EVENTS);
    expect(historySize).toBeLessThan(MOST_BYTES);
  }
});
