import { afterAll, expect, test } from '@jest/globals';
import { MIGRATION } from '../../../src/api/nats/kinds.ts';
import { eventually } from '../../support/eventually.ts';
import { sandbox } from '../../support/sandbox.ts';
import { TestWorker } from '../../support/worker.ts';
import { Server, Space, cleanUp, range } from './support.ts';

// Takes minutes, so it runs only on request. test/workflow/nats-migration.test.ts always checks history's size.
const MANY = Number(process.env.AUTHLOOM_TEST_MIGRATED_ACCOUNTS ?? 0);
const HOUR_MS = 3_600_000;

const worker = new TestWorker(sandbox, ['nats']);

if (MANY > 0) {
  afterAll(async () => {
    await worker.close();
    await cleanUp();
  }, HOUR_MS);
}

(MANY > 0 ? test : test.skip)(
  'moves as many accounts as AUTHLOOM_TEST_MIGRATED_ACCOUNTS says',
  async () => {
    const [space, source, target] = await Promise.all([
      Space.create(),
      new Server().start(),
      new Server().start(),
    ]);
    worker.env = { AUTHLOOM_NAMESPACE: space.namespace, AUTHLOOM_LOG_LEVEL: 'warn' };
    await worker.start();
    const [from, to] = await Promise.all([space.system('source', source), space.system('target', target)]);
    for (let made = 0; made < MANY; made += 10) {
      const batch = range(made + 1, Math.min(made + 10, MANY));
      await Promise.all(batch.map((number) => space.account(`a${number}`, { natsClusterRef: from.ref })));
    }
    const ids = await source.accounts();

    const began = Date.now();
    await space.apply(MIGRATION, 'move', { selector: {}, to: to.ref, removeSource: true });
    await eventually(
      async () =>
        expect((await space.get(MIGRATION, 'move')).status.phase).toMatch(/Succeeded|RolledBack|Failed/),
      HOUR_MS,
    );
    expect((await space.rests('move', 'Succeeded')).progress).toBe(`${MANY} SourceRemoved`);
    expect([(await target.accounts()).sort(), await source.accounts()]).toEqual([ids.sort(), []]);

    const histories = await worker.histories(worker.idOf(MIGRATION, space.at('move')));
    const events = histories.map((history) => history.events!.length);
    console.log(`${MANY} accounts moved in ${Date.now() - began} ms, with histories of ${events} events.`);
  },
  2 * HOUR_MS,
);
