import { expect, test } from '@jest/globals';
import type { MoveStep } from '../../src/api/nats/steps.ts';
import { retry, wait } from '../../src/api/problem.ts';
import { planMigration } from '../../src/plan/nats/migration-plan.ts';
import { abandoned, batchOf, countsOf, dueFor, progressOf } from '../../src/plan/nats/migration.ts';
import { client, execute } from './stubbed.ts';

// Where Temporal begins to suggest a new run. Its limits are more than ten times these.
const MOST_EVENTS = 4096;
const MOST_BYTES = 4 * 1024 * 1024;

/** The real workflows, planner and batch sizes, over activities that only record each step as done. */
function migrating(count: number) {
  const accounts: any[] = Array.from({ length: count }, (_, at) => ({
    name: `account-${at}`,
    action: 'Move',
    state: 'Planned',
    fence: at < count / 10,
  }));
  const migration: any = { metadata: {}, spec: { to: { name: 'beta' }, removeSource: true }, status: {} };
  const recording = (change: object) => async () => {
    Object.assign(migration.status, change);
    return progressOf(migration);
  };
  const states: Partial<Record<MoveStep, string>> = {
    holdNatsAccounts: 'Held',
    pushNatsAccounts: 'Pushed',
    proveNatsAccounts: 'Proved',
    fenceNatsAccounts: 'Fenced',
    copyNatsStreams: 'Copied',
    verifyNatsAccounts: 'Verified',
    switchNatsAccounts: 'Switched',
    awaitNatsAccounts: 'Served',
    removeNatsSourceAccounts: 'SourceRemoved',
  };
  const advancing = (step: MoveStep) => async () => {
    for (const move of dueFor(migration, step).slice(0, batchOf(step))) move.state = states[step] as any;
    return progressOf(migration);
  };
  const reads = {
    beginPass: async () => ({ ref: { name: 'move', uid: '1', generation: 1 }, fingerprint: 'same' }),
    writeStatus: async () => 'same',
    async observe() {
      const checked = migration.status.phase ? undefined : { target: { uid: '', name: 'beta' }, accounts };
      return planMigration(migration, false, checked);
    },
  };
  const effects: any = {
    ...Object.fromEntries(Object.keys(states).map((step) => [step, advancing(step as MoveStep)])),
    checkNatsMigration: recording({ phase: 'Running', accounts }),
    commitNatsMigration: recording({ switchedAt: 'now' }),
    recordNatsMigration: recording({ recorded: true }),
    countNatsSourceClients: recording({}),
    endNatsMigration: recording({ phase: 'Succeeded' }),
    abandonNatsMigration: (_: unknown, failure: any) => recording(abandoned(migration, failure))(),
  };
  return { accounts, migration, reads, effects };
}

test("1,000 accounts, 100 of them with streams, stay within Temporal's history limits", async () => {
  const { accounts, migration, reads, effects } = migrating(1000);
  // Neither Kubernetes nor the worker's own trouble rolls it back, in a step or between two.
  const { pushNatsAccounts } = effects;
  const troubles = [wait('Forbidden', '', 1), wait('StepInterrupted', '', 1)];
  effects.pushNatsAccounts = () => (troubles[0] ? Promise.reject(troubles.shift()) : pushNatsAccounts());
  const { beginPass } = reads;
  let outages = 2;
  reads.beginPass = () =>
    accounts[0].state === 'Proved' && outages-- > 0
      ? Promise.reject(retry('KubernetesUnavailable', ''))
      : beginPass();

  const run = await execute('reconcileSystemMigration', [{ name: 'move' }], { reads, effects });
  expect([run.result, countsOf(accounts), migration.status.failure]).toEqual([
    'Ready',
    '1000 SourceRemoved',
    undefined,
  ]);

  for (const id of [run.id, `${run.id}/migrateNatsAccounts`, `${run.id}/removeNatsSource`]) {
    const { historyLength, historySize } = await client.workflow.getHandle(id).describe();
    expect(historyLength).toBeLessThan(MOST_EVENTS);
    expect(historySize).toBeLessThan(MOST_BYTES);
  }
});
