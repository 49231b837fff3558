import { createHash } from 'node:crypto';
import { afterAll, beforeAll, expect, test } from '@jest/globals';
import { CONTROL_PLANE } from '../../../src/api/trust/kinds.ts';
import { OnboardingServer } from '../../../src/clients/trust/onboarding.ts';
import { authloom } from '../../support/cli.ts';
import { eventually } from '../../support/eventually.ts';
import { sandbox } from '../../support/sandbox.ts';
import { TestWorker } from '../../support/worker.ts';
import {
  SECOND_SERVER,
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

let established: Awaited<ReturnType<typeof grant>>[];

test('an issuer that is down is left out, so that a revocation lands, and returns unaided', async () => {
  const [down, leaver, other] = await Promise.all([grant(), grant(), grant()]);
  established = [down, other];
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

test('a mirror that cannot be read changes no entry and holds up no revocation; a good one takes over', async () => {
  const [stayer, leaver] = established;
  // The second cluster lets no anonymous caller read copies.
  worker.env.AUTHLOOM_TRUST_MIRROR_URL = SECOND_SERVER;
  await worker.restart();
  await cluster.remove(CONTROL_PLANE, leaver.plane);
  await eventually(async () => expect(await userOf(leaver.tenant.token())).toBeUndefined());
  expect(readConfig()).not.toContain('discoveryURL');
  expect(await userOf(stayer.tenant.token())).toBe(stayer.plane.user);
  const doctor = await authloom(['doctor', '--modules', 'trust'], { ...sandbox.env, ...worker.env });
  expect(doctor.stdout).toContain('mirror-reader-role.yaml');

  worker.env = {};
  await worker.restart();
  await eventually(async () => {
    const hash = createHash('sha256').update(readConfig()).digest('hex');
    expect(readConfig()).toContain('discoveryURL');
    expect((await new OnboardingServer(sandbox.kube).reloads())?.hash).toBe(`sha256:${hash}`);
  });
  await worker.kill();
  stayer.tenant.goDown();
  expect(await userOf(stayer.tenant.token())).toBe(stayer.plane.user);
});
