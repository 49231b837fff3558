import { afterAll, beforeAll, expect, test } from '@jest/globals';
import { CONTROL_PLANE } from '../../../src/api/trust/kinds.ts';
import { authloom } from '../../support/cli.ts';
import { eventually } from '../../support/eventually.ts';
import { sandbox } from '../../support/sandbox.ts';
import { describeSlow } from '../../support/slow.ts';
import { TestWorker } from '../../support/worker.ts';
import {
  SECOND_SERVER,
  annotate,
  answersDuring,
  cleanUp,
  cluster,
  createPlane,
  kubeconfigOf,
  loaded,
  notTrusted,
  publisherSays,
  readConfig,
  trusted,
  userOf,
} from './support.ts';
import { serveTenants } from './tenants.ts';

describeSlow('without the mirror', () => {
  const worker = new TestWorker(sandbox, ['trust'], { AUTHLOOM_TRUST_MIRROR_URL: 'none' });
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

  test('a ControlPlane that is deleted while its grant is being loaded is not admitted once it is gone', async () => {
    await loaded(() => undefined);
    const tenant = tenants.add();
    const plane = await createPlane(workspace, { kubeconfig: kubeconfigOf(tenant) });
    await annotate(plane);
    await eventually(() => expect(readConfig()).toContain(plane.uid));
    await cluster.remove(CONTROL_PLANE, plane);
    // A later grant shows that the API server is past every file that had the entry.
    expect(await answersDuring(() => userOf(tenant.token()), grant)).toEqual([undefined]);
  });

  test('a mirror that cannot be read changes no entry and holds up no revocation; a good one takes over', async () => {
    const [stayer, leaver] = established;
    // The second cluster lets no anonymous caller read copies.
    worker.env.AUTHLOOM_TRUST_MIRROR_URL = SECOND_SERVER;
    await worker.restart();
    await cluster.remove(CONTROL_PLANE, leaver.plane);
    await eventually(async () => expect(await userOf(leaver.tenant.token())).toBeUndefined());
    expect(readConfig()).not.toContain('discoveryURL');
    expect(await userOf(stayer.tenant.token())).toBe(stayer.plane.user);
    await publisherSays('MirrorUnreadable');
    const doctor = await authloom(['doctor', '--modules', 'trust'], { ...sandbox.env, ...worker.env });
    expect(doctor.stdout).toContain('mirror-reader-role.yaml');

    worker.env = {};
    await worker.restart();
    await publisherSays('Mirrored');
    await loaded((text) => expect(text).toContain(`/issuermirrors/controlplane-${stayer.plane.uid}`));
    await worker.kill();
    stayer.tenant.goDown();
    expect(await userOf(stayer.tenant.token())).toBe(stayer.plane.user);
  });
});
