import { entryWorkflowOf } from '../../src/clients/temporal/ids.ts';
import type { Counts } from './counts.ts';
import type { Result } from './scenarios.ts';
import { SUITES, type ModuleName, type Suite } from './suites.ts';
import { describeBatch, isApiRead, targets, total, verdict, type Measured, type Results } from './targets.ts';

type Cell = string | number | undefined;

const figure = (value: number) => String(value >= 100 ? Math.round(value) : Number(value.toPrecision(3)));

function table(rows: Cell[][]) {
  const texts = rows.map((row) =>
    row.map((cell) => (typeof cell === 'number' ? figure(cell) : (cell ?? ''))),
  );
  const widths = texts[0]!.map((_, at) => Math.max(...texts.map((row) => row[at]!.length)));
  const line = (row: string[]) => `| ${row.map((cell, at) => cell.padEnd(widths[at]!)).join(' | ')} |`;
  return [texts[0]!, widths.map((width) => '-'.repeat(width)), ...texts.slice(1)].map(line).join('\n');
}

const listed = (counts: Counts) =>
  Object.entries(counts)
    .map(([name, count]) => `${count} ${name}`)
    .join(', ') || 'none';

function comparison(suite: Suite, results: Results) {
  const columns = Object.values(results);
  const row = (title: string, cell: (result: Result) => Cell) => [title, ...columns.map(cell)];
  const each = ({ large }: Result, count: number) => count / (large.parents + large.children);
  const processes = [...new Set(columns.flatMap(({ large }) => Object.keys(large.cpu)))];
  return table([
    [suite.module, ...Object.keys(results)],
    row(`One ${suite.kinds[1].kind}, s`, ({ one }) => one),
    row('A parent, then five children, s', ({ inOrder }) => inOrder),
    row('Five children, then their parent, s', ({ reversed }) => reversed),
    row(`${describeBatch(suite, columns[0]!.large)}, s`, ({ large }) => large.seconds),
    row('  API reads an object', (one) => each(one, total(one.large.requests, isApiRead))),
    row('  API writes an object', (one) =>
      each(
        one,
        total(one.large.requests, (key) => !isApiRead(key)),
      ),
    ),
    ...processes.map((name) => row(`  CPU of ${name}, s`, ({ large }) => large.cpu[name])),
    row('  Peak memory, MB', ({ peakMemory }) => peakMemory),
  ]);
}

function details(suite: Suite, { large, counted, converged, actions = {} }: Result) {
  if (!counted || !converged) return [];
  // Kinds that share a workflow type are counted together.
  const objects = new Map<string, number>();
  for (const [at, kind] of suite.kinds.entries()) {
    const type = entryWorkflowOf(kind);
    objects.set(type, (objects.get(type) ?? 0) + (at === 0 ? large.parents : large.children));
  }
  const perObject = [...objects].map(([type, count]) => [
    type.replace('reconcile', ''),
    ...Object.values(large.runs[type] ?? {}).map((all) => all / count),
  ]);
  const titles = ['Runs', 'Events', 'Passes', 'Workflow tasks', 'Activities', 'Local activities', 'Signals'];
  const calls = [
    `Temporal's actions for ${describeBatch(suite, large)}: ${listed(actions)}`,
    `Outside calls for ${describeBatch(suite, counted)}: ${listed(counted.calls)}`,
    `API requests for the same: ${listed(counted.requests)}`,
    ...(['restart', 'sweep'] as const).map((name) => {
      const { seconds, calls, requests } = converged[name];
      return `A ${name} took ${figure(seconds)} s. Outside calls: ${listed(calls)}. API reads: ${total(requests, isApiRead)}`;
    }),
  ];
  return [table([['For each', ...titles], ...perObject]), calls.map((line) => `- ${line}.`).join('\n')];
}

/** As Markdown. */
export function report(measured: Measured) {
  const suites = Object.entries(measured.suites).flatMap(([name, results]) => {
    const suite = SUITES[name as ModuleName];
    if (Object.keys(results).length === 0) return [];
    return [comparison(suite, results), ...(results.authloom ? details(suite, results.authloom) : [])];
  });
  const rows = targets(measured).map((row) => {
    const shown = (value?: number) => (value === undefined ? '' : `${figure(value)} ${row.unit}`.trim());
    return [row.work, shown(row.measured), row.target, shown(row.limit), verdict(row)];
  });
  const judged =
    rows.length > 0 ? [table([['Work', 'Authloom', 'Target', 'Limit', 'Verdict'], ...rows])] : [];
  const moves = measured.streams?.map(({ megabytes, seconds, before, peak }) => [
    megabytes,
    seconds,
    before,
    peak,
  ]);
  const moved = moves
    ? [table([['Stream, MB', 'Migration, s', 'Memory before, MB', 'Peak, MB'], ...moves])]
    : [];
  return [...suites, ...moved, ...judged].join('\n\n');
}
