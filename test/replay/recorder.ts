import { hostname } from 'node:os';
import { historyToJSON } from '@temporalio/common/proto-utils';
import { stepOf } from '../../src/clients/temporal/history.ts';
import type { TestWorker } from '../support/worker.ts';
import { LOCAL_PATH, store, type Stored } from './stored.ts';

const MOST_OF_A_WORKFLOW = 4;

interface Found {
  workflow: string;
  workflowId: string;
  history: any;
}

/** The paths that a history takes through its workflow: which step or event follows which. */
function turnsOf({ events }: any): string[] {
  const marks = events.flatMap((event: any) => {
    const kind = Object.keys(event).find((key) => key.endsWith('EventAttributes') && event[key])!;
    return (
      stepOf(event)?.name ?? (/^timerStarted|Failed|ExecutionCompleted|ContinuedAsNew/.test(kind) ? kind : [])
    );
  });
  return marks.map((mark: string, at: number) => `${marks[at - 1]}>${mark}`);
}

/** A few short histories that take as many new turns as possible. */
function mostVaried(candidates: Found[], taken: Set<string>): Found[] {
  const chosen = [];
  const all = candidates.map((found) => ({ found, turns: [...new Set(turnsOf(found.history))] }));
  const news = ({ turns, found }: (typeof all)[number]) =>
    turns.filter((turn) => !taken.has(turn)).length / Math.sqrt(found.history.events.length);
  while (chosen.length < MOST_OF_A_WORKFLOW) {
    const [best] = all.sort((a, b) => news(b) - news(a));
    if (!best || (chosen.length > 0 && news(best) === 0)) break;
    chosen.push(best.found);
    for (const turn of best.turns) taken.add(turn);
  }
  return chosen;
}

const cleaned = (text: string) => text.replace(new RegExp(LOCAL_PATH, 'g'), '/path');

/** Takes out who recorded it and where, also from the payloads. */
function scrubbed(history: any) {
  return JSON.parse(historyToJSON(history), (key, value) => {
    if (['identity', 'stackTrace', 'binaryChecksum', 'workerVersion', 'requestId'].includes(key))
      return undefined;
    if (typeof value !== 'string') return value;
    if (key === 'data')
      return Buffer.from(cleaned(Buffer.from(value, 'base64').toString())).toString('base64');
    return cleaned(value).replaceAll(`@${hostname()}`, '@host');
  });
}

const waitsAt = (event: any) =>
  event.timerStartedEventAttributes ??
  event.activityTaskStartedEventAttributes ??
  event.childWorkflowExecutionStartedEventAttributes;

/** A history only grows, so its beginning is what the run had while it was open and waiting for the last time. */
function whileOpen({ history: { events }, ...found }: Found): Found {
  const wait = events.findLastIndex(waitsAt);
  const next = events.findIndex(
    (event: any, at: number) =>
      at >= wait && (event.activityTaskStartedEventAttributes ?? event.workflowTaskScheduledEventAttributes),
  );
  return { ...found, history: { events: events.slice(0, next) } };
}

/** Stores, for each workflow that this worker has run and that has a file, one open history and a few closed ones. */
export async function record(worker: TestWorker, fileOf: (workflow: string) => string | false) {
  const closed: Found[] = [];
  for (const { type: workflow, workflowId, runId, status } of await worker.runs()) {
    if (!fileOf(workflow) || !/COMPLETED|FAILED|CONTINUED/.test(status.name)) continue;
    const history = await worker.temporal.workflow.getHandle(workflowId, runId).fetchHistory();
    closed.push({ workflow, workflowId, history });
  }
  const entry = ({ workflowId, history }: Found): Stored => ({ workflowId, history: scrubbed(history) });
  const taken = new Set<string>();
  for (const workflow of new Set(closed.map((found) => found.workflow))) {
    const candidates = closed.filter((found) => found.workflow === workflow);
    const waited = candidates.filter(({ history }) => history.events.some(waitsAt));
    const open = waited.sort((a, b) => a.history.events.length - b.history.events.length).slice(0, 1);
    store(fileOf(workflow) as string, [...open.map(whileOpen), ...mostVaried(candidates, taken)].map(entry));
  }
}
