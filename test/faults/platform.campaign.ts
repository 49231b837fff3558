// The trust module's other settings need a worker of their own.
import { readFileSync } from 'node:fs';
import { afterAll, beforeAll } from '@jest/globals';
import { minimalCrd } from '../../sandbox/kubernetes/crd.ts';
import { CLUSTER_ROLE_BINDING } from '../../sandbox/trust/control-plane.ts';
import { manifest } from '../../src/api/resource.ts';
import { ACCESS_REQUEST } from '../../src/api/trust/kinds.ts';
import { platform } from './scenarios/trust-platform.ts';
import { campaign, isStackWorkflow } from './support/campaign.ts';
import { Saboteur } from './support/saboteur.ts';
import { OwnSite } from './support/site.ts';

const modules = ['trust'];
const own = new OwnSite();
let saboteur: Saboteur;

beforeAll(async () => {
  await own.start();
  const [name, apiGroup] = ['trust-crd-patcher', CLUSTER_ROLE_BINDING.group];
  const binding = {
    roleRef: { apiGroup, kind: 'ClusterRole', name },
    subjects: [{ apiGroup, kind: 'Group', name: 'system:serviceaccounts:authloom-system' }],
  };
  await own.site.apply(readFileSync('deploy/trust/crd-patcher-role.yaml', 'utf8'));
  await own.site.apply([minimalCrd(ACCESS_REQUEST), manifest(CLUSTER_ROLE_BINDING, { name }, binding)]);
  saboteur = new Saboteur(own.site, modules, {
    ...own.trustSettings,
    AUTHLOOM_TRUST_MIRROR_URL: 'none',
    // The onboarding cluster is the platform cluster too.
    AUTHLOOM_TRUST_PLATFORM_KUBECONFIG: own.site.env.KUBECONFIG!,
  });
  await saboteur.start();
});
afterAll(() => Promise.all([saboteur?.close(), own.close()]));

campaign(() => saboteur, {
  modules,
  scenarios: [platform],
  fileOf: (workflow) => !isStackWorkflow(workflow) && `${workflow}.platform`,
});
