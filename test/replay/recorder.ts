import { hostname } from 'node:os';
import { historyToJSON } from '@temporalio/common/proto-utils';
import { stepOf } from '../../src/clients/temporal/history.ts';
import type { Saboteur } from '../faults/support/saboteur.ts';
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

/** Collects histories while a campaign runs. */
export class Recorder {
  private readonly open = new Map<string, Found>();
  private readonly looks = new Map<string, number>();

  constructor(private readonly wanted: (workflow: string) => boolean) {}

  /** A run is open while one of its steps is held. The longest such history of each workflow is kept. */
  follow(saboteur: Saboteur) {
    saboteur.onStep = async ({ workflow, workflowId, local }) => {
      const known = this.open.get(workflow)?.history.events.length ?? 0;
      const looks = this.looks.get(workflow) ?? 0;
      if (!this.wanted(workflow) || (known > 20 && (local || looks > 10))) return;
      if (!local) this.looks.set(workflow, looks + 1);
      const history = await saboteur.worker.temporal.workflow.getHandle(workflowId).fetchHistory();
      if (history.events!.length > known) this.open.set(workflow, { workflow, workflowId, history });
    };
  }

  async store({ worker }: Saboteur) {
    const closed: Found[] = [];
    for (const { type: workflow, workflowId, runId, status } of await worker.runs()) {
      if (!this.wanted(workflow) || status.name === 'RUNNING') continue;
      const history = await worker.temporal.workflow.getHandle(workflowId, runId).fetchHistory();
      closed.push({ workflow, workflowId, history });
    }
    const entry = ({ workflowId, history }: Found): Stored => ({ workflowId, history: scrubbed(history) });
    const taken = new Set<string>();
    for (const [workflow, open] of this.open) {
      const candidates = closed.filter((found) => found.workflow === workflow);
      store(workflow, [open, ...mostVaried(candidates, taken)].map(entry));
    }
  }
}
