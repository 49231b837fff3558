import { afterAll, beforeAll, expect, test } from '@jest/globals';
import { INSTANCE, PROVIDER_CONFIG } from '../../../src/api/provider/kinds.ts';
import { silentServer } from '../../support/proxies.ts';
import { sandbox } from '../../support/sandbox.ts';
import { describeSlow } from '../../support/slow.ts';
import { TestWorker } from '../../support/worker.ts';
import {
  annotate,
  cleanUp,
  cluster,
  createPlane,
  kubeconfigOf,
  refused,
  released,
  trusted,
  userOf,
} from './support.ts';
import { serveTenants } from './tenants.ts';

const INSTANCES = 120;

describeSlow('beside a Zitadel that never answers', () => {
  const worker = new TestWorker(sandbox, ['trust', 'provider'], { AUTHLOOM_TRUST_MIRROR_URL: '' });
  let tenants: Awaited<ReturnType<typeof serveTenants>>;
  let silent: Awaited<ReturnType<typeof silentServer>>;
  let namespace: string;

  beforeAll(async () => {
    [tenants, silent] = await Promise.all([serveTenants(sandbox.dir), silentServer()]);
    namespace = await cluster.namespace('project-silent--ws');
    await worker.start();
  });
  afterAll(async () => {
    await worker.close();
    for (const kind of [INSTANCE, PROVIDER_CONFIG]) {
      for (const { metadata } of await sandbox.kube.list(kind, { namespace })) {
        await sandbox.kube.patch(kind, metadata, { metadata: { finalizers: null } });
        await sandbox.kube.delete(kind, metadata);
      }
    }
    await cleanUp([namespace]);
    tenants.close();
    silent.close();
  });

  test('more Instances than the worker has slots wait, and trust is revoked', async () => {
    const tenant = tenants.add();
    const plane = await createPlane(namespace, { kubeconfig: kubeconfigOf(tenant) });
    await annotate(plane);
    await trusted(plane);
    expect(await userOf(tenant.token())).toBe(plane.user);

    const config = { namespace, name: 'zitadel' };
    const [domain, port] = silent.address.split(':');
    const credentials = JSON.stringify({ domain, port, insecure: true, access_token: 'never-checked' });
    await cluster.putSecret(config, { credentials });
    const secretRef = { ...config, key: 'credentials' };
    await cluster.apply(PROVIDER_CONFIG, config, { spec: { credentials: { source: 'Secret', secretRef } } });
    const spec = { providerConfigRef: { kind: 'ProviderConfig', name: config.name } };
    const names = Array.from({ length: INSTANCES }, (_, at) => ({ namespace, name: `instance-${at}` }));
    for (const name of names) await cluster.apply(INSTANCE, name, { spec });

    await annotate(plane, null);
    await refused(() => tenant.token());
    await released(plane);
    // Waiting, they hold no slot. Calls that ran into their deadline would be Retrying.
    for (const name of names) await cluster.reaches(INSTANCE, name, 'Waiting', 'ZitadelUnavailable');
    expect(silent.accepted.count).toBeGreaterThan(0);
  }, 600_000);
});
