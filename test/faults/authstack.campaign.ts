import { afterAll, beforeAll } from '@jest/globals';
import { sandbox } from '../support/sandbox.ts';
import { authstack, generated } from './scenarios/authstack.ts';
import { campaign, isStackWorkflow } from './support/campaign.ts';
import { Saboteur } from './support/saboteur.ts';

const saboteur = new Saboteur(sandbox, ['authstack', 'provider']);
beforeAll(() => saboteur.start());
afterAll(() => saboteur.close());

campaign(() => saboteur, {
  modules: ['authstack'],
  scenarios: [authstack, generated],
  fileOf: (workflow) => isStackWorkflow(workflow) && workflow,
});
