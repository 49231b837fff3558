import { expect, test } from '@jest/globals';
import { median } from '../../bench/scenarios.ts';
import { targets, verdict } from '../../bench/targets.ts';

const cost = (more = {}) => ({
  seconds: 1,
  cpu: {},
  requests: { 'GET secrets': 9 },
  calls: {},
  runs: {},
  ...more,
});
const batch = (parents: number, seconds: number) => ({
  ...cost({ seconds }),
  parents,
  children: 10 * parents,
});
const converged = (sweep: object) => ({
  converged: { restart: cost(), sweep: cost(sweep), parents: 100, objects: 1100 },
});

function judge(changes: object, work: RegExp) {
  const loop = { one: 0.1, inOrder: 1, reversed: 1, large: batch(100, 100), peakMemory: 100 };
  const authloom = { ...loop, small: batch(10, 10), repair: 0.1, ...converged({}), ...changes };
  const rows = targets({ suites: { zitadel: { 'loop-1': loop, authloom } } }).filter((row) =>
    work.test(row.work),
  );
  return rows.map(verdict);
}

test.each([
  [/^1000 OIDCApps in 100 Projects$/, { large: batch(100, 131) }, 'missed by 20%'],
  [/^One OIDCApp/, { one: 0.299 }, 'missed by 50%'],
  [/then their Project/, { reversed: 3 }, 'missed by 50%'],
  [/deleted Secret/, { repair: 0.4 }, 'missed by 100%'],
  [/runs and writes/, converged({ runs: { reconcileOIDCApp: { runs: 1 } } }), 'missed'],
  [/runs and writes/, converged({ requests: { 'PATCH oidcapps/status': 1 } }), 'missed'],
  [/runs and writes/, converged({ calls: { UpdateApplication: 1 } }), 'missed'],
  [/Zitadel reads/, converged({ calls: { GetAppByID: 620 } }), 'missed by 100%'],
  [/against 100/, { small: batch(10, 5) }, 'missed by 82%'],
  [/Peak memory/, { peakMemory: 675 }, 'missed by 50%'],
])('the row %s is met by a good run, and not by %j', (work, changes, expected) => {
  expect([judge({}, work), judge(changes, work)]).toEqual([['met'], [expected]]);
});

test('a target whose reference was not run is not called met', () => {
  expect(verdict({ work: '', measured: 1, unit: 's', target: '' })).toBe('no reference');
});

test('a median orders by value, and takes the mean of two middles', () => {
  expect([median([10, 9, 100]), median([4, 1, 2, 3])]).toEqual([10, 2.5]);
});

test.each([
  [11, 'met'],
  [18, 'missed by 50%'],
])("the provider's kinds in %d s against the zitadel module's 10 s: %s", (seconds, expected) => {
  const took = (time: number): any => ({ authloom: { small: batch(10, time) } });
  expect(targets({ suites: { zitadel: took(10), provider: took(seconds) } }).map(verdict)).toEqual([
    expected,
  ]);
});
