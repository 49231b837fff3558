import { afterAll, expect, test } from '@jest/globals';
import { AUTH_STACK } from '../../../src/api/authstack/kinds.ts';
import { PROJECT } from '../../../src/api/zitadel/kinds.ts';
import { sandbox } from '../../support/sandbox.ts';
import { TestStack } from '../../support/stacks.ts';
import { TestWorker } from '../../support/worker.ts';
import { whoIs } from '../../support/zitadel.ts';
import { Tenant, cluster, thing } from './harness.ts';

const worker = new TestWorker(sandbox, ['authstack', 'zitadel']);

afterAll(async () => {
  await TestStack.removeAll();
  await worker.close();
});

test('with --auth-stack, resources wait for that install and are then made in it', async () => {
  const stack = await TestStack.prepare();
  await worker.start(['--auth-stack', `${stack.home}/${stack.ref.name}`]);
  const tenant = new Tenant(stack.home);
  const project = thing(PROJECT, {});
  const user = tenant.machine({ projectRef: project.name.name });
  const token = tenant.token({ userRef: user.name.name });
  const all = await Promise.all([token, user, project].map((each) => each.apply()));
  expect(await project.is('Waiting', 'AuthStackNotReady')).toContain(`AuthStack ${stack.home}/identity`);

  await stack.apply({ providerConfig: { url: stack.url } });
  const { userId } = await token.ready();
  expect(await whoIs({ ...(await stack.zitadel()), token: (await token.secret()).token })).toBe(userId);

  const installed = new Tenant((await cluster.get(AUTH_STACK, stack.ref)).status.site.namespace);
  const takers = ['iam-admin-pat', 'iam-admin', 'login-client'].map((name) =>
    installed.machine({ keySecretRef: { name, keys: { clientSecret: 'pat' } } }),
  );
  const before = await takers[0]!.secret();
  await Promise.all(takers.map(async (each) => (await each.apply()).is('Waiting', 'SecretConflict')));
  await Promise.all([...all, ...takers].map((each) => each.remove()));
  expect(await takers[0]!.secret()).toEqual({ ...before, pat: expect.any(String) });
});
