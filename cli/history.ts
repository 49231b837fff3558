import { UsageError, parseSettings } from '../worker/settings.ts';
import { tried, unlessProblem } from '../src/api/problem.ts';
import { describe } from '../src/api/resource.ts';
import { wholeIdOf } from '../src/clients/temporal/ids.ts';
import type { Runs } from '../src/clients/temporal/runs.ts';
import { timelineOf, type TimedStep, type Timeline } from '../src/clients/temporal/timeline.ts';
import { describeChange } from '../src/plan/plan.ts';
import { Session, type Flags } from './cluster/session.ts';
import { labelOf, onlyOne, targetsOf, type Target } from './cluster/targets.ts';
import { historySettings } from './options.ts';
import { duration, oneLine, paint, print, table, type Colour } from './output.ts';

const COLOURS: Record<TimedStep['outcome'], Colour> = {
  done: 'green',
  running: 'cyan',
  held: 'yellow',
  failed: 'red',
  cancelled: 'red',
  interrupted: 'red',
};

/** Newest first. The list trails a little, so the latest run is asked for by itself. */
async function latestRunIds({ client }: Runs, workflowId: string, count: number): Promise<string[]> {
  const latest = await timelineOf(client, workflowId);
  if (!latest) return [];
  const earlier = [];
  const query = `WorkflowId = '${workflowId}'`;
  for await (const { runId } of client.workflow.list({ query, pageSize: count })) {
    if (earlier.length === count - 1) break;
    if (runId !== latest.runId) earlier.push(runId);
  }
  return [latest.runId, ...earlier];
}

const isStatusWrite = (step?: TimedStep): boolean => step?.name === 'writeStatus' && step.outcome === 'done';
const isPlainRead = (step?: TimedStep): boolean =>
  step?.type === 'read' && step.outcome === 'done' && step.attempts === 1 && !isStatusWrite(step);

/** One line for a row of reads, and one for a wait, which its read and its status write would repeat. */
function folded(steps: TimedStep[]): TimedStep[] {
  const waitsAt = (at: number): boolean => isStatusWrite(steps[at]) && steps[at + 1]?.type === 'wait';
  const kept = steps.filter(
    ({ outcome, type }, at) => !waitsAt(at) && !(type === 'read' && outcome === 'held' && waitsAt(at + 1)),
  );
  let reads: TimedStep[] = [];
  return kept.flatMap((step, at) => {
    if (!isPlainRead(step)) return [step];
    reads.push(step);
    if (isPlainRead(kept[at + 1])) return [];
    const [first = step] = reads;
    const durationMs = reads.reduce((sum, read) => sum + read.durationMs, 0);
    const summary = reads.length > 1 ? `${step.summary} (last of ${reads.length} reads)` : step.summary;
    reads = [];
    return [{ ...first, summary, durationMs }];
  });
}

function rowsOf(steps: TimedStep[], unfolded: boolean, indent = ''): string[][] {
  return (unfolded ? steps : folded(steps)).flatMap((step) => {
    const { type, outcome, attempts, summary, error, job, holdUp } = step;
    const cut = (step.changes ?? []).map(describeChange).filter((change) => !summary.includes(change));
    const word = type === 'wait' && outcome === 'running' ? 'waiting' : type === 'wait' ? 'waited' : outcome;
    const text = paint(
      step.undo ? 'yellow' : type === 'read' ? 'dim' : undefined,
      oneLine(summary || step.name),
    );
    const row = [
      `  ${step.startedAt.slice(11, 19)}`,
      paint(type === 'wait' ? 'yellow' : COLOURS[outcome], word),
      duration(step.durationMs),
      `${indent}${text}${attempts > 1 ? ` (${attempts} attempts)` : ''}`,
    ];
    const cause = error && `${indent}  ${outcome === 'done' ? 'Earlier: ' : ''}${oneLine(error)}`;
    return [
      row,
      ...[...cut, ...(holdUp ? [holdUp] : [])].map((line) => ['', '', '', `${indent}  ${oneLine(line)}`]),
      ...rowsOf(job?.steps ?? [], unfolded, `${indent}│ `),
      ...(cause ? [['', '', '', cause]] : []),
    ];
  });
}

function linesOf(run: Timeline & { url?: string }, unfolded: boolean): string[] {
  const status =
    run.status === 'RUNNING' ? 'open for' : `${run.status.toLowerCase().replaceAll('_', ' ')} after`;
  const began = run.startedAt.replace(/\.\d+Z$/, 'Z');
  return [
    paint(
      'bold',
      `Run of ${began}, ${status} ${duration(run.durationMs)}${run.cause ? `. Cause: ${oneLine(run.cause)}` : ''}`,
    ),
    ...table(rowsOf(run.steps, unfolded)),
    `  ${run.url ?? `temporal workflow show -w ${run.workflowId} -r ${run.runId}`}`,
  ];
}

/** Of several kinds with one name: the one that has the object, or else the one that has had runs of it. */
async function targetAmong(session: Session, meant: Target[]): Promise<Target> {
  const [first, second] = meant;
  if (first && !second) return first;
  const found = unlessProblem(await tried(() => session.lookUp(meant)));
  if (found) return found;
  const latest = await session.askTemporal((runs) =>
    Promise.all(meant.map(({ kind, name }) => timelineOf(runs.client, runs.idOf(kind, name)))),
  );
  return onlyOne(meant.filter((_, at) => latest[at])) ?? session.require(...meant);
}

export async function history(words: string[], flags: Flags): Promise<number> {
  const session = new Session(flags);
  const { last } = parseSettings(historySettings, flags);
  const [meant, extra] = targetsOf(words, session.namespace);
  if (!meant || extra) throw new UsageError('Name one object, as KIND/NAME.');
  const target = await targetAmong(session, meant);

  const temporal = await session.runs(target);
  // Before a very long ID was shortened, its runs had the whole one.
  const ids = [
    temporal.idOf(target.kind, target.name),
    wholeIdOf(temporal.cluster, target.kind, target.name),
  ];
  const [workflowId = ''] = ids;
  const runs: (Timeline & { url?: string })[] = [];
  for (const id of new Set(ids)) {
    // A server that cannot store the whole ID refuses it.
    const runIds = await session.askTemporal(() =>
      latestRunIds(temporal, id, last).catch((error: unknown) =>
        id === workflowId ? Promise.reject(error) : [],
      ),
    );
    for (const runId of runIds.slice(0, last - runs.length)) {
      const run = await session.askTemporal(({ client }) => timelineOf(client, id, runId));
      if (run) runs.push({ ...run, url: session.uiLink(temporal, 'workflows', id, runId, 'timeline') });
    }
  }
  if (runs.length === 0) {
    await session.require(target);
    throw new UsageError(
      `Temporal has no run ${workflowId}. Its runs may be older than the retention. If not, check ` +
        'that TEMPORAL_NAMESPACE and --cluster-name are those of the worker.',
    );
  }
  runs.sort((a, b) => a.startedAt.localeCompare(b.startedAt));

  print(flags.output, { workflowId, runs }, () => [
    `${describe({ kind: labelOf(target.kind) }, target.name)}, oldest first. Times are UTC.`,
    ...runs.flatMap((run) => ['', ...linesOf(run, flags.reads === true)]),
    ...(runs[0]?.url ? [] : ['', "Set --temporal-ui-url for links to Temporal's UI."]),
  ]);
  return 0;
}
