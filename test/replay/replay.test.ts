import { hostname } from 'node:os';
import { expect, test } from '@jest/globals';
import { historyFromJSON } from '@temporalio/common/proto-utils';
import { execa } from 'execa';
import { PROTOCOL } from '../../src/api/run.ts';
import { timelineOf } from '../../src/clients/temporal/timeline.ts';
import * as workflows from '../../workflows/index.ts';
import { LOCAL_PATH, storedHistories, type Stored } from './stored.ts';

const stored = storedHistories();
const all = Object.values(stored).flat();
const typeOf = ({ history }: Stored) =>
  history.events[0].workflowExecutionStartedEventAttributes.workflowType.name;
const isClosed = ({ history }: Stored) =>
  /WORKFLOW_EXECUTION_(COMPLETED|FAILED|CONTINUED_AS_NEW)$/.test(history.events.at(-1).eventType);

/** Gives an entry for each history: its error, or null if the built workflows would carry it on. */
async function replay(histories: Stored[]): Promise<unknown[]> {
  const input = JSON.stringify(histories);
  return JSON.parse((await execa(process.execPath, ['test/replay/replay.js'], { input })).stdout);
}

test('every stored history replays; if one does not, see "Changing a workflow" in docs/faults.md', async () => {
  const errors = await replay(all);
  expect(errors.filter(Boolean)).toEqual([]);
  expect(errors).toHaveLength(all.length);
});

test.each(['addSmtpProvider', 'writeStatus'])(
  'a history in which %s was another step does not',
  async (name) => {
    const renamed = (text: string) => text.replaceAll(`"${name}"`, '"earlierName"');
    const histories = JSON.parse(renamed(JSON.stringify(stored.switchSmtpProvider)), (key, value) =>
      key === 'data' && typeof value === 'string' ? btoa(renamed(atob(value))) : value,
    );
    expect(await replay(histories)).toContainEqual(expect.stringContaining('DeterminismViolationError'));
  },
);

test.each([
  ['a closed', isClosed],
  ['an open', (one: Stored) => !isClosed(one)],
])('every workflow has %s history: npm run record:histories makes them', (_which, wanted) => {
  const covered = all.filter(wanted).map(typeOf);
  expect(Object.keys(workflows).filter((name) => !covered.includes(name))).toEqual([]);
});

test("the histories are those of today's protocol number", () => {
  const queues = all.map(
    ({ history }) => history.events[0].workflowExecutionStartedEventAttributes.taskQueue.name,
  );
  expect(queues.filter((name) => !name.endsWith(`@v${PROTOCOL}`))).toEqual([]);
});

test.each(Object.entries(storedHistories('test/replay/closed')))(
  'the closed histories of %s stay readable',
  async (_, histories) => {
    for (const { workflowId, history } of histories.filter(isClosed)) {
      const run = {
        runId: '',
        raw: {},
        typedSearchAttributes: new Map(),
        status: { name: 'COMPLETED' },
        startTime: new Date(),
        closeTime: new Date(),
      };
      const handleOf = (id: string) => ({
        describe: async () => (id === workflowId ? run : undefined),
        fetchHistory: async () => historyFromJSON(history),
      });
      const { steps } = (await timelineOf({ workflow: { getHandle: handleOf } } as any, workflowId))!;
      expect(steps.length).toBeGreaterThan(0);
      expect(steps.filter(({ summary, outcome }) => !summary || outcome === 'interrupted')).toEqual([]);
    }
  },
);

test('no history tells of the machine that recorded it', () => {
  const texts: string[] = [];
  JSON.stringify(all, (key, value) => {
    if (typeof value === 'string') texts.push(key === 'data' ? atob(value) : value);
    return value;
  });
  expect(texts.filter((text) => LOCAL_PATH.test(text) || text.includes(`@${hostname()}:`))).toEqual([]);
  expect(texts.filter((text) => /\d+@(?!host|v\d)[\w-]+(-|$)/.test(text))).toEqual([]);
});
