import { afterAll, beforeAll, expect, test } from '@jest/globals';
import { ACCOUNT, BINDING, HOLD, MIGRATION } from '../../../src/api/nats/kinds.ts';
import { stepsOf } from '../../../src/clients/temporal/history.ts';
import { eventually } from '../../support/eventually.ts';
import { sandbox } from '../../support/sandbox.ts';
import { describeSlow } from '../../support/slow.ts';
import { TestWorker } from '../../support/worker.ts';
import { Server, Space, cleanUp, cluster, fillStream, range, unread } from './support.ts';

const MOVE = '/migrateNatsAccounts';
const STEPS = [
  ['checkNatsMigration', MOVE],
  ['holdNatsAccounts', MOVE],
  ['pushNatsAccounts', MOVE],
  ['proveNatsAccounts', MOVE],
  ['fenceNatsAccounts', MOVE],
  ['copyNatsStreams', MOVE],
  ['verifyNatsAccounts', MOVE],
  ['commitNatsMigration', MOVE],
  ['switchNatsAccounts', MOVE],
  ['awaitNatsAccounts', MOVE],
  ['countNatsSourceClients', '/removeNatsSource'],
  ['removeNatsSourceAccounts', '/removeNatsSource'],
  ['endNatsMigration', ''],
];
const UNDO_STEPS = ['returnNatsAccounts', 'cleanNatsTarget'];

// Each kill costs a restart and a heartbeat timeout.
describeSlow('a migration', () => {
  const worker = new TestWorker(sandbox, ['nats']);
  const [source, target] = [new Server(), new Server()];
  let from: { ref: any; uid: string };
  let to: { ref: any; uid: string };
  let gate: Awaited<ReturnType<Server['gate']>>;

  beforeAll(async () => {
    const [home] = await Promise.all([Space.create(), worker.start(), source.start(), target.start()]);
    gate = await target.gate();
    [from, to] = await Promise.all([
      home.system('source', source),
      home.system('target', target, { url: gate.url }),
    ]);
  });
  afterAll(async () => {
    await worker.close();
    await cleanUp();
  });

  async function begin() {
    const space = await Space.create();
    const [id, creds] = await Promise.all([
      space.account('shop', { natsClusterRef: from.ref }),
      space.user('app', { accountName: 'shop' }),
    ]);
    await fillStream(source, creds, 10);
    const start = () =>
      space.apply(MIGRATION, 'move', { accounts: ['shop'], to: to.ref, streams: 'Copy', removeSource: true });
    return { space, id, creds, start, workflowId: worker.idOf(MIGRATION, space.at('move')) };
  }

  async function expectMoved({ space, id, creds }: Awaited<ReturnType<typeof begin>>) {
    await space.rests('move', 'Succeeded');
    expect(await unread(target, creds)).toEqual(range(4, 10));
    expect(await source.accounts()).not.toContain(id);
    const { labels, annotations } = (await space.get(ACCOUNT, 'shop')).metadata;
    expect([labels[BINDING], annotations[HOLD]]).toEqual([to.uid, undefined]);
  }

  /** Follows a history as it grows, and returns as soon as this activity has been scheduled. */
  async function scheduled(workflowId: string, activity: string) {
    const { workflowService } = worker.temporal.connection;
    const request = {
      namespace: worker.temporal.options.namespace,
      execution: { workflowId },
      waitNewEvent: true,
    };
    await eventually(async () => {
      let nextPageToken: Uint8Array | undefined;
      do {
        const page = await workflowService.getWorkflowExecutionHistory({ ...request, nextPageToken });
        if (stepsOf(page.history ?? {}).some(({ name }) => name === activity)) return;
        ({ nextPageToken } = page);
      } while (nextPageToken?.length);
      throw new Error(`${activity} has not been scheduled.`);
    });
  }

  test('finishes after its worker is killed, and its history lost, in the middle of a stream', async () => {
    const run = await begin();
    const sending = gate.holdAt(/PUB \$JS\.SNAPSHOT\.RESTORE/);
    await run.start();
    const release = await sending;
    await worker.kill();
    release();
    await worker.temporal.workflow.getHandle(run.workflowId).terminate();
    await worker.start();
    await expectMoved(run);
  });

  test.each(STEPS)('finishes after its worker is killed at %s', async (activity, job) => {
    const run = await begin();
    await run.start();
    await scheduled(run.workflowId + job, activity);
    await worker.restart();
    await expectMoved(run);
  });

  test.each(UNDO_STEPS)('rolls back after its worker is killed at %s', async (activity) => {
    const { space, id, creds, start, workflowId } = await begin();
    const restoring = gate.holdAt(/STREAM\.RESTORE/);
    await start();
    const release = await restoring;
    await space.delete(MIGRATION, 'move');
    release();
    await scheduled(`${workflowId}/rollBackNatsAccounts`, activity);
    await worker.restart();
    await cluster.gone(MIGRATION, space.at('move'));
    expect(await unread(source, creds)).toEqual(range(4, 10));
    expect(await target.accounts()).not.toContain(id);
  });
});
