import { afterAll, afterEach, beforeAll, expect, test } from '@jest/globals';
import { CONTROL_PLANE } from '../../../src/api/trust/kinds.ts';
import { describeUpgrade } from '../../support/released.ts';
import { sandbox } from '../../support/sandbox.ts';
import { describeSlow } from '../../support/slow.ts';
import { TestWorker } from '../../support/worker.ts';
import {
  annotate,
  answersDuring,
  cleanUp,
  cluster,
  createPlane,
  kubeconfigOf,
  loaded,
  publisherSays,
  refused,
  trusted,
  userOf,
} from './support.ts';
import { serveTenants } from './tenants.ts';

describeSlow('the trust module', () => {
  describeUpgrade('after the upgrade from the released worker', () => {
    let tenants: Awaited<ReturnType<typeof serveTenants>>;
    let workspace: string;
    let worker: TestWorker;

    beforeAll(async () => {
      tenants = await serveTenants(sandbox.dir);
      workspace = await cluster.namespace('project-f--ws');
    });
    afterEach(async () => {
      await worker.close();
      await cleanUp([workspace]);
    });
    afterAll(() => tenants.close());

    test.each([
      ['without', ''],
      ['with', sandbox.kube.transport.server],
    ])('%s the mirror set, a token works throughout, with its prefix', async (_case, url) => {
      worker = new TestWorker(sandbox, ['trust'], { AUTHLOOM_TRUST_MIRROR_URL: url });
      const tenant = tenants.add();
      const plane = await createPlane(workspace, { kubeconfig: kubeconfigOf(tenant) });
      await annotate(plane);
      await worker.startReleased();
      await trusted(plane);
      const longLived = await tenant.token({ lifetime: '1y' });
      expect(await userOf(longLived)).toBe(plane.user);

      const look = async () => {
        const { status } = await cluster.get(CONTROL_PLANE, plane);
        return `${status.oidcIssuer?.prefix} ${await userOf(tenant.token())}`;
      };
      const answers = await answersDuring(look, async () => {
        await worker.upgrade();
        await publisherSays('Mirrored');
        await refused(() => longLived);
        await loaded((text) => expect(text).toContain(`/issuermirrors/controlplane-${plane.uid}`));
        await cluster.ready(CONTROL_PLANE, plane);
      });
      expect(answers).toEqual([`${plane.prefix} ${plane.user}`]);
      expect(tenant.otherRequests > 0).toBe(url === '');

      await annotate(plane, null);
      await refused(() => tenant.token());
    });
  });
});
