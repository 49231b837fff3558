import { afterAll, expect, test } from '@jest/globals';
import { InstanceServiceDefinition } from '@zitadel/node/dist/api/generated/zitadel/instance/v2/instance_service.js';
import { CRD } from '../../src/api/builtin.ts';
import { crdOf } from '../../src/api/crd.ts';
import { crdNameOf } from '../../src/api/kind.ts';
import { MODULES } from '../../src/api/modules.ts';
import { EXTERNAL_NAME, TRUSTED_DOMAIN } from '../../src/api/provider/kinds.ts';
import { MANAGED_KINDS } from '../../src/api/provider/objects/index.ts';
import { PROJECT as MANAGED_PROJECT } from '../../src/api/provider/objects/projects.ts';
import { ORGANIZATION, PROJECT } from '../../src/api/zitadel/kinds.ts';
import { unique } from '../support/cluster.ts';
import { eventually } from '../support/eventually.ts';
import { cluster, sandbox } from '../support/sandbox.ts';
import { TestStack } from '../support/stacks.ts';
import { TestWorker } from '../support/worker.ts';
import { sandboxZitadel, whoIs, zitadelClient } from '../support/zitadel.ts';
import { Server, Space, cleanUp } from './nats/support.ts';
import { Tenant, thing } from './zitadel/harness.ts';

const modules = MODULES.filter(({ name }) => name !== 'trust');
// The managed kinds share their code, so one stands for them all.
const definitions = modules
  .flatMap((module) => module.definitions)
  .filter(({ kind }) => kind === MANAGED_PROJECT || !MANAGED_KINDS.includes(kind as any));
const worker = new TestWorker(
  sandbox,
  modules.map(({ name }) => name),
);
const installCrds = () => sandbox.apply(JSON.parse(JSON.stringify(definitions.map(crdOf))));

afterAll(async () => {
  await installCrds();
  await TestStack.removeAll();
  await worker.close();
  await cleanUp();
});

test('deleting every CRD deletes nothing that the objects made, and applying them again finds it all', async () => {
  await worker.start();
  const [stack, space, server] = await Promise.all([
    TestStack.prepare(),
    Space.create(),
    new Server().start(),
  ]);
  const tenant = new Tenant(space.namespace);
  const org = thing(ORGANIZATION, { displayName: unique('org') });
  const project = thing(PROJECT, { organizationRef: org.name.name });
  const app = tenant.app(project.name.name);
  const user = tenant.machine({ projectRef: project.name.name });
  const token = tenant.token({ userRef: user.name.name });
  const domain = { name: 'login', namespace: stack.home };
  const forProvider = { domain: 'login.example.com' };

  const shop = { name: 'shop', namespace: stack.home };

  async function applyAll(annotations = {}) {
    await stack.apply(stack.discovery);
    const { providerConfigRef } = stack.discovery.instanceDiscovery;
    await cluster.apply(TRUSTED_DOMAIN, domain, { spec: { providerConfigRef, forProvider } });
    await cluster.apply(
      MANAGED_PROJECT,
      { ...shop, annotations },
      { spec: { providerConfigRef, forProvider: { name: 'Shop' } } },
    );
    const statuses = await Promise.all([org, project, app, user, token].map((one) => one.sync()));
    const { ref: natsClusterRef } = await space.system('main', server);
    const account = await space.account('orders', { natsClusterRef });
    await space.user('api', { accountName: 'orders' });
    await Promise.all([stack.ready(), cluster.ready(TRUSTED_DOMAIN, domain)]);
    const [{ organizationId }, { projectId }, { clientId }, { userId }] = statuses;
    const shopId = (await cluster.ready(MANAGED_PROJECT, shop)).status.atProvider.id;
    return {
      shopId,
      organizationId,
      projectId,
      clientId,
      userId,
      account,
      instance: await stack.instanceId(),
    };
  }
  const before = await applyAll();
  const [pat, creds] = [(await token.secret()).token, await space.creds('api')];

  const crds = definitions.map(({ kind }) => ({ name: crdNameOf(kind) }));
  await Promise.all(crds.map((name) => cluster.kube.delete(CRD, name)));
  for (const name of crds) await cluster.gone(CRD, name);

  expect(await stack.instanceId()).toBe(before.instance);
  const instance = zitadelClient(InstanceServiceDefinition, await stack.zitadel());
  expect((await instance.listTrustedDomains({})).trustedDomain).toMatchObject([forProvider]);
  expect(await whoIs({ ...sandboxZitadel(), token: pat })).toBe(before.userId);
  expect(await server.admits(creds)).toBe(true);
  expect([(await token.secret()).token, await space.creds('api')]).toEqual([pat, creds]);

  await installCrds();
  await worker.restart();
  expect(await applyAll({ [EXTERNAL_NAME]: before.shopId })).toEqual(before);
  expect(await server.admits(await space.creds('api'))).toBe(true);
  await eventually(async () => {
    expect(await whoIs({ ...sandboxZitadel(), token: (await token.secret()).token })).toBe(before.userId);
  });

  await Promise.all([cluster.remove(TRUSTED_DOMAIN, domain), cluster.remove(MANAGED_PROJECT, shop)]);
  await Promise.all([token, user, app, project, org].map((one) => one.remove()));
});
