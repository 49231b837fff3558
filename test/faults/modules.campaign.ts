import { afterAll, beforeAll } from '@jest/globals';
import { managed } from './scenarios/managed.ts';
import { legacy, migration, nats } from './scenarios/nats.ts';
import { provider } from './scenarios/provider.ts';
import { trust } from './scenarios/trust.ts';
import { zitadel } from './scenarios/zitadel.ts';
import { campaign, isStackWorkflow } from './support/campaign.ts';
import { Saboteur } from './support/saboteur.ts';
import { OwnSite } from './support/site.ts';

const modules = ['provider', 'zitadel', 'trust', 'nats'];
const own = new OwnSite();
let saboteur: Saboteur;

beforeAll(async () => {
  await own.start();
  saboteur = new Saboteur(own.site, modules, own.trustSettings);
  await saboteur.start();
});
afterAll(() => Promise.all([saboteur?.close(), own.close()]));

campaign(() => saboteur, {
  modules,
  scenarios: [zitadel, provider, managed, nats, migration, legacy, trust],
  fileOf: (workflow) => !isStackWorkflow(workflow) && workflow,
});
