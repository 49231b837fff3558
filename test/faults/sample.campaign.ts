// A short, seeded part of the campaign.
import { afterAll, beforeAll, expect, test } from '@jest/globals';
import fc from 'fast-check';
import { sandbox } from '../support/sandbox.ts';
import { install } from './scenarios/authstack.ts';
import { nats } from './scenarios/nats.ts';
import { Run } from './support/run.ts';
import { Saboteur } from './support/saboteur.ts';
import { SEED } from './support/seed.ts';

const saboteur = new Saboteur(sandbox, ['authstack', 'provider', 'nats']);
let [cleanInstall, cleanNats]: Run[] = [];

beforeAll(async () => {
  await saboteur.start();
  [cleanInstall, cleanNats] = await Promise.all([install, nats].map((one) => new Run(one, saboteur).play()));
});
afterAll(() => saboteur.close());

test('an AuthStack whose worker is killed before each step of its install ends as a clean one', async () => {
  const run = new Run(install, saboteur, 'killBefore', cleanInstall);
  run.only = run.targets.filter((effect) => effect.startsWith('installAuthStack/'));
  expect(run.only).toContain('installAuthStack/installRelease');
  await run.play();
  expect(run.missed).toEqual([]);
  expect(saboteur.kills).toBeGreaterThanOrEqual(run.hit.size);
});

const [fault] = fc.sample(fc.constantFrom('lose', 'unheard', 'cut', 'fail'), { seed: SEED, numRuns: 1 });

test(`NATS accounts and users end as in a clean run with the fault ${fault} (seed ${SEED})`, async () => {
  const run = new Run(nats, saboteur, fault, cleanNats);
  const steps = run.targets.filter((effect) => !cleanNats!.effects.get(effect)!.local);
  [run.only] = fc.sample(fc.subarray(steps, { minLength: 4, maxLength: 4 }), { seed: SEED, numRuns: 1 });
  await run.play();
  expect(run.missed).toEqual([]);
});
