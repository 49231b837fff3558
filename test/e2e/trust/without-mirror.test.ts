import { afterAll, beforeAll, expect, test } from '@jest/globals';
import { CONTROL_PLANE } from '../../../src/api/trust/kinds.ts';
import { eventually } from '../../support/eventually.ts';
import { sandbox } from '../../support/sandbox.ts';
import { TestWorker } from '../../support/worker.ts';
import {
  annotate,
  cleanUp,
  cluster,
  createPlane,
  kubeconfigOf,
  notTrusted,
  readConfig,
  trusted,
  userOf,
} from './support.ts';
import { serveTenants } from './tenants.ts';

const PATIENCE_MS = 480_000;

const worker = new TestWorker(sandbox, ['trust'], { AUTHLOOM_TRUST_MIRROR_URL: '' });
let tenants: Awaited<ReturnType<typeof serveTenants>>;
let workspace: string;

beforeAll(async () => {
  tenants = await serveTenants(sandbox.dir);
  workspace = await cluster.namespace('project-e--ws');
  await worker.start();
});
afterAll(async () => {
  await worker.close();
  await cleanUp([workspace]);
  tenants.close();
});

async function grant() {
  const tenant = tenants.add();
  const plane = await createPlane(workspace, { kubeconfig: kubeconfigOf(tenant) });
  await annotate(plane);
  await trusted(plane);
  return { tenant, plane };
}

test('an issuer that is down is left out, so that a revocation lands, and returns unaided', async () => {
  const [down, leaver] = await Promise.all([grant(), grant()]);
  expect(readConfig()).not.toContain('discoveryURL');
  expect(await userOf(leaver.tenant.token())).toBe(leaver.plane.user);
  down.tenant.goDown();
  await cluster.remove(CONTROL_PLANE, leaver.plane);
  await eventually(async () => expect(await userOf(leaver.tenant.token())).toBeUndefined());
  await notTrusted(down.plane, 'IssuerNotReachable');

  down.tenant.faults = {};
  await eventually(async () => expect(await userOf(down.tenant.token())).toBe(down.plane.user));
});

// The API server takes a minute over each failed reload, so this runs only with AUTHLOOM_TEST_SLOW=1.
(process.env.AUTHLOOM_TEST_SLOW ? test : test.skip)(
  "an issuer that answers only the worker is found and left out, and another tenant's revocation lands",
  async () => {
    const [culprit, innocent, leaver] = await Promise.all([grant(), grant(), grant()]);
    culprit.tenant.answerOnlyTheWorker();
    await cluster.remove(CONTROL_PLANE, leaver.plane);

    await eventually(async () => expect(await userOf(leaver.tenant.token())).toBeUndefined(), PATIENCE_MS);
    await eventually(
      () => notTrusted(culprit.plane, 'IssuerNotReachable', 'although it answers the worker'),
      PATIENCE_MS,
    );
    await eventually(
      async () => expect(await userOf(innocent.tenant.token())).toBe(innocent.plane.user),
      PATIENCE_MS,
    );
    await trusted(innocent.plane);
    expect(readConfig()).not.toContain(culprit.plane.uid);
  },
  PATIENCE_MS,
);
