// A short, seeded part of the campaign. Each half has its own worker, so that one's kills spare the other.
import { expect, test } from '@jest/globals';
import fc from 'fast-check';
import { sandbox } from '../support/sandbox.ts';
import { install } from './scenarios/authstack.ts';
import { nats } from './scenarios/nats.ts';
import { Run, type Fault } from './support/run.ts';
import { Saboteur } from './support/saboteur.ts';
import { SEED } from './support/seed.ts';

const draw = <T>(arbitrary: fc.Arbitrary<T>) => fc.sample(arbitrary, { seed: SEED, numRuns: 1 })[0]!;
const oneOf = (...faults: Fault[]) => draw(fc.constantFrom(...faults));

test.concurrent.each([
  {
    scenario: install,
    modules: ['authstack', 'provider'],
    fault: oneOf('killBefore', 'killAfter'),
    count: 2,
  },
  {
    scenario: { ...nats, chapters: 2 },
    modules: ['nats'],
    fault: oneOf('fail', 'lose', 'unheard', 'cut'),
    count: 3,
  },
])(
  `$scenario.name ends as a clean run does, with $fault at $count steps (seed ${SEED})`,
  async ({ scenario, modules, fault, count }) => {
    const saboteur = new Saboteur(sandbox, modules);
    try {
      await saboteur.start();
      const run = new Run(scenario, saboteur, fault, await new Run(scenario, saboteur).play());
      run.only = draw(fc.subarray(run.certain, { minLength: count, maxLength: count }));
      await run.play();
      expect([...run.hit].sort()).toEqual(run.only);
    } finally {
      await saboteur.close();
    }
  },
);
