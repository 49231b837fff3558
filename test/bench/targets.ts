import type { ContenderName } from './contenders.ts';
import type { Counts } from './counts.ts';
import type { Batch, Crowd, Result } from './scenarios.ts';
import type { Moved } from './stream.ts';
import { SUITES, type ModuleName, type Suite } from './suites.ts';
import type { Cost } from './trial.ts';
import { sum } from './usage.ts';

export type Results = Partial<Record<ContenderName, Result>>;

export interface Measured {
  suites: Partial<Record<ModuleName, Results>>;
  crowd?: Crowd;
  streams?: [small: Moved, large: Moved];
}

export interface Row {
  work: string;
  measured: number;
  unit: 's' | 'MB' | '';
  target: string;
  /** Undefined if its reference was not run. */
  limit?: number;
}

// A sweep reads a project, its roles and its apps. The rest covers the token and the organization.
const READS_A_PROJECT = 3;
const READS_A_SWEEP = 10;

export const total = (counts: Counts, matches: (key: string) => boolean = () => true) =>
  sum(Object.entries(counts).map(([key, count]) => (matches(key) ? count : 0)));

export const isApiRead = (request: string) => /^(GET|LIST) /.test(request);

export const describeBatch = ({ kinds: [parent, child] }: Suite, { parents, children }: Batch) =>
  `${children} ${child.kind}s in ${parents} ${parent.kind}s`;

const times = (factor: number, value?: number) => (value === undefined ? undefined : factor * value);

function runsAndWrites(suite: Suite, { runs, requests, calls }: Cost) {
  const started = sum(Object.values(runs).map((counts) => counts.runs));
  return started + total(requests, (request) => !isApiRead(request)) + total(calls, suite.isWrite);
}

function rowsOf(suite: Suite, results: Results): Row[] {
  const { authloom: own, against, 'loop-1': loop } = results;
  if (!own?.small || !own.converged) return [];
  const [parent, child] = suite.kinds.map(({ kind }) => kind);
  const { restart, sweep, parents, objects } = own.converged;
  const reference = against ?? loop;
  const rows: Row[] = [];
  const row = (work: string, measured: number, unit: Row['unit'], target: string, limit?: number) =>
    rows.push({ work, measured, unit, target, limit });

  const large = describeBatch(suite, own.large);
  if (suite.module === 'nats')
    row(large, own.large.seconds, 's', 'the other controller', against?.large.seconds);
  else if (suite.module === 'zitadel')
    row(large, own.large.seconds, 's', '1.1 times loop-1', times(1.1, loop?.large.seconds));
  const named = against ? 'the other controller' : 'loop-1';
  row(`One ${child}`, own.one, 's', `${named} and 0.1 s`, reference && reference.one + 0.1);
  row(`Five ${child}s, then their ${parent}`, own.reversed, 's', 'twice the same in order', 2 * own.inOrder);
  if (own.repair) row('A deleted Secret works again', own.repair, 's', `twice one ${child}`, 2 * own.one);
  const idle = runsAndWrites(suite, restart) + runsAndWrites(suite, sweep);
  row(`Restart and sweep, ${objects} converged: runs and writes`, idle, '', 'none', 0);
  if (suite.module !== 'nats') {
    const reads = total(restart.calls) + total(sweep.calls);
    const limit = READS_A_PROJECT * parents + READS_A_SWEEP;
    row(`The same, ${parents} projects: Zitadel reads`, reads, '', 'grow with projects only', limit);
  }
  const growth = 1.1 * (own.large.parents / own.small.parents);
  const against10th = `${large}, against ${own.small.children}`;
  row(against10th, own.large.seconds / own.small.seconds, '', 'linear, and a tenth', growth);
  row(`Peak memory, ${large}`, own.peakMemory, 'MB', 'fixed', 450);
  return rows;
}

export function targets({ suites, crowd, streams }: Measured): Row[] {
  const rows = Object.entries(suites).flatMap(([name, results]) =>
    rowsOf(SUITES[name as ModuleName], results),
  );
  const [ours, older] = [suites.provider?.authloom?.small, suites.zitadel?.authloom?.small];
  if (ours) {
    const work = describeBatch(SUITES.provider, ours);
    const limit = times(1.2, older?.seconds);
    rows.push({ work, measured: ours.seconds, unit: 's', target: '1.2 times the zitadel module', limit });
  }
  if (streams) {
    const [small, large] = streams;
    const work = `Peak memory, moving a stream of ${large.megabytes} MB`;
    const target = `that for ${small.megabytes} MB, and a tenth`;
    rows.push({ work, measured: large.peak, unit: 'MB', target, limit: 1.1 * small.peak });
  }
  if (!crowd) return rows;
  const work = `Peak memory, ${crowd.users} Users`;
  return [...rows, { work, measured: crowd.peakMemory, unit: 'MB', target: 'fixed', limit: 600 }];
}

export function verdict({ measured, limit }: Row) {
  if (limit === undefined) return 'no reference';
  if (measured <= limit) return 'met';
  return limit === 0 ? 'missed' : `missed by ${Math.ceil((measured / limit - 1) * 100)}%`;
}
