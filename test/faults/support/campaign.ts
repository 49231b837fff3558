import { afterAll, describe, expect, test } from '@jest/globals';
import { record } from '../../replay/recorder.ts';
import { FAULTS, Run, type Fault, type Scenario } from './run.ts';
import type { Saboteur } from './saboteur.ts';

const MANAGED_KEY =
  /(?<=^(create|adopt|update|narrow|restore|reissue|delete|handOver|\w+SecretOf))[A-Z]\w*\.\w+$/;

const chosen = (variable: string, all: string[]) => {
  const names = process.env[variable]?.split(',') ?? all;
  return all.filter((name) => names.includes(name));
};

interface Campaign {
  /** Those that the scenarios are about. */
  modules: string[];
  scenarios: Scenario[];
  /** The file for a workflow's histories, if they are to be stored. */
  fileOf(workflow: string): string | false;
}

/** Names the effects that a module has and no scenario leads to. */
async function reportReach(module: string, runs: Run[]) {
  const { activities } = await import(`../../../activities/${module}/index.ts`);
  const { effects, helm } = activities({ kube: {}, runs: {}, settings: (schema: any) => schema.parse({}) });
  // The managed kinds share the code of their effects, so those count by their verbs.
  const verbOf = (name = '') => name.replace(MANAGED_KEY, '');
  const reached = runs.flatMap((run) =>
    [...run.effects.keys()].map((effect) => verbOf(effect.split('/')[1])),
  );
  const all = [...new Set(Object.keys({ ...effects, ...helm }).map(verbOf))];
  const rest = all.filter((name) => !reached.includes(name));
  report(
    `${module}: ${all.length - rest.length} of ${all.length} effects reached. Not: ${rest.join(' ') || 'none'}`,
  );
}

const play = (run: Run) =>
  run.play().catch((error) => {
    report(`${run.scenario.name}, ${run.fault ?? 'clean'}, ${run.tag} FAILED: ${error.stack}`);
    throw error;
  });

/** Plays the scenarios side by side on one worker: first clean, then once for each fault. */
export function campaign(saboteur: () => Saboteur, { modules, scenarios: all, fileOf }: Campaign) {
  const names = chosen(
    'AUTHLOOM_TEST_SCENARIOS',
    all.map(({ name }) => name),
  );
  const scenarios = all.filter(({ name }) => names.includes(name));
  const faults = chosen('AUTHLOOM_TEST_FAULTS', Object.keys(FAULTS)) as Fault[];
  const cleanRuns = new Map<Scenario, Run>();
  const passed: Run[] = [];
  if (scenarios.length === 0) return test.skip('no scenario is chosen', () => undefined);

  describe('with no fault', () => {
    test.concurrent.each(scenarios)('$name', async (scenario) => {
      const run = await play(new Run(scenario, saboteur()));
      expect(run.effects.size).toBeGreaterThan(0);
      cleanRuns.set(scenario, run);
    });
    afterAll(() => Promise.all(modules.map((module) => reportReach(module, [...cleanRuns.values()]))));
  });

  for (const fault of faults) {
    describe(`${fault}: each effect ${FAULTS[fault]}`, () => {
      test.concurrent.each(scenarios)('$name', async (scenario) => {
        const clean = cleanRuns.get(scenario);
        if (!clean) throw new Error('The clean run failed.');
        const run = await play(new Run(scenario, saboteur(), fault, clean));
        report(
          `${scenario.name}, ${fault}: ${run.injected} faults at ${run.hit.size} of ${run.targets.length} effects, ` +
            `${run.undosChecked} undos checked, ${saboteur().kills} kills so far. ` +
            `Spared: ${run.targets.filter((effect) => !run.hit.has(effect)).join(' ') || 'none'}`,
        );
        expect(run.missed).toEqual([]);
        expect(run.injected).toBeGreaterThan(0);
        if (run.hasUndoChecks && /fail|unheard/.test(fault)) expect(run.undosChecked).toBeGreaterThan(0);
        passed.push(run);
      });
    });
  }

  if (!process.env.AUTHLOOM_TEST_RECORD) return;
  test('the histories are stored', async () => {
    expect(passed).toHaveLength(scenarios.length * faults.length);
    await record(saboteur().worker, fileOf);
  });
}

/** Jest holds back console.log until a file has ended, which takes minutes here. */
export const report = (line: string) => void process.stderr.write(`${line}\n`);

/** Those whose histories come from the AuthStack scenarios. */
export const isStackWorkflow = (workflow: string) => /AuthStack$|^enableSmtp$|^sweep$/.test(workflow);
