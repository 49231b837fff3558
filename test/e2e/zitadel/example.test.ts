import { beforeAll, expect, test } from '@jest/globals';
import { SECRET } from '../../../src/api/builtin.ts';
import * as kinds from '../../../src/api/zitadel/kinds.ts';
import { authloom } from '../../support/cli.ts';
import { eventually } from '../../support/eventually.ts';
import { sandbox } from '../../support/sandbox.ts';
import { describeSlow } from '../../support/slow.ts';
import { leaked } from '../../support/worker.ts';
import * as api from './api.ts';
import { KINDS, Thing, adminKey, cluster, useWorker } from './harness.ts';

const { worker, proxy } = useWorker();
const namespace = 'acme';
const one = (kind: any, name: string) =>
  new Thing(kind, { name, namespace: kind.namespaced ? namespace : undefined }, {});
const secret = (name: string): Promise<any> => cluster.secret({ name, namespace });
const cli = (...args: string[]) =>
  authloom([...args, '--modules', 'zitadel', '--cluster-name', worker.cluster], {
    ...sandbox.env,
    ...worker.env,
  });

const everything = async (): Promise<any[]> =>
  (
    await Promise.all(
      KINDS.map(async (kind) => (await cluster.kube.list(kind)).map((object) => ({ ...object, type: kind }))),
    )
  ).flat();

async function settled() {
  for (const { type, metadata } of await everything()) await cluster.ready(type, metadata);
  await eventually(async () =>
    expect((await worker.runs()).filter(({ status }) => status.name === 'RUNNING')).toEqual([]),
  );
}

async function proveCredentials() {
  await api.soon(async () => {
    const web = await secret('web-oidc');
    return Promise.all([
      api.clientSecretWorks(web.client_id, web.client_secret),
      api.appKeyWorks((await secret('orders-key'))['key.json']),
      api.machineKeyWorks((await secret('deployer-key'))['key.json']),
      api.tokenWorks((await secret('deployer-token')).token),
    ]);
  }, [true, true, true, true]);
}

async function proveTenant() {
  const project = await one(kinds.PROJECT, 'storefront').status();
  const { userId, grantId } = await one(kinds.USER_GRANT, 'deployer-orders').status();
  const { idpId } = await one(kinds.IDENTITY_PROVIDER, 'github').status();
  const grant = await one(kinds.PROJECT_GRANT, 'courier-reads-orders').status();
  const management = api.management(project.orgId);

  expect((await api.admin.getOrgByID({ id: project.orgId })).org).toMatchObject({ name: 'Acme', state: 1 });
  expect((await management.listOrgDomains({})).result.map(({ domainName }) => domainName)).toContain(
    'acme.example',
  );
  expect((await api.projects.getProject(project)).project).toMatchObject({
    name: 'storefront',
    projectRoleAssertion: true,
  });
  expect(await api.rolesIn(project)).toEqual(['orders.read', 'orders.write']);
  expect((await api.appIn(await one(kinds.OIDC_APP, 'web').status())).oidcConfig!.redirectUris).toEqual([
    'https://shop.acme.example/callback',
  ]);
  expect((await management.getUserGrantByID({ userId, grantId })).userGrant!.roleKeys).toEqual([
    'orders.read',
    'orders.write',
  ]);
  expect((await management.getProjectGrantByID(grant)).projectGrant).toMatchObject({
    grantedOrgName: 'Courier',
    grantedRoleKeys: ['orders.read'],
  });
  expect(await api.memberRoles(project, userId)).toEqual(['PROJECT_OWNER_VIEWER']);
  expect((await management.getPasswordComplexityPolicy({})).policy!.minLength.toNumber()).toBe(14);
  expect((await management.getLockoutPolicy({})).policy!.maxPasswordAttempts.toNumber()).toBe(10);
  expect((await api.admin.getLoginPolicy({})).policy!.allowRegister).toBe(false);
  expect(await api.linkedProviders()).toEqual([idpId]);
  await proveCredentials();
}

const sweepUntil = (check: () => Promise<unknown>) =>
  eventually(async () => {
    await worker.sweep();
    await settled();
    await check();
  });

beforeAll(async () => {
  await sandbox.kubectl(['apply', '-R', '-f', 'examples/zitadel']);
  await settled();
});

describeSlow('the example', () => {
  test('one apply, with children before their parents, builds a tenant whose credentials work', async () => {
    expect(new Set((await everything()).map(({ type }) => type)).size).toBe(13);
    await proveTenant();
    expect(await one(kinds.OIDC_APP, 'web').status()).toMatchObject({
      ready: true,
      clientId: (await secret('web-oidc')).client_id,
      lastSyncTime: expect.any(String),
      conditions: [{ type: 'Ready', status: 'True', reason: 'Synced' }],
    });
    expect(await worker.effects(worker.idOf(kinds.MACHINE_USER, { namespace, name: 'deployer' }))).toEqual([
      'createMachineUser',
      'issueMachineKey',
    ]);
  });

  test('a second pass writes nothing, and a sweep, a restart and a plan find nothing to do', async () => {
    const statuses = async () => (await everything()).map(({ status }) => status);
    const versions = async () =>
      (await cluster.kube.list(SECRET, { namespace })).map(({ metadata }) => metadata.resourceVersion);
    const before = [await statuses(), await versions()];
    proxy.calls = [];
    await Promise.all((await everything()).map(({ type, metadata }) => cluster.reconcile(type, metadata)));
    await settled();

    const runs = (await worker.runs()).length;
    await worker.restart();
    expect(
      Object.values(await worker.sweep()).filter(({ drifted, lost }: any) => drifted + lost > 0),
    ).toEqual([]);
    const plan = await cli('plan');
    expect(plan).toMatchObject({ code: 0, stdout: expect.stringMatching(/No changes/i) });

    expect(proxy.writes()).toEqual([]);
    expect([await statuses(), await versions()]).toEqual(before);
    expect((await worker.runs()).filter(({ type }) => type !== 'sweep')).toHaveLength(runs);
  });

  test('expiry is in status and in a metric, and no credential is anywhere but in its Secret', async () => {
    const { expiresAt } = await one(kinds.PERSONAL_ACCESS_TOKEN, 'deployer').status();
    expect(Math.round((Date.parse(expiresAt) - Date.now()) / 86_400_000)).toBe(90);
    expect(await (await fetch(worker.metricsUrl)).text()).toContain(
      `authloom_credential_expiry_timestamp_seconds{kind="PersonalAccessToken",namespace="acme",name="deployer"} ${Date.parse(expiresAt) / 1000}`,
    );

    const lineOf = (keyFile: string) => JSON.parse(keyFile).key.split('\n')[5];
    const canaries = [
      (await secret('web-oidc')).client_secret,
      (await secret('deployer-token')).token,
      (await secret('github-oauth')).secret,
      ...[(await secret('orders-key'))['key.json'], (await secret('deployer-key'))['key.json'], adminKey].map(
        lineOf,
      ),
    ];
    const visible = await worker.everythingVisible(KINDS);
    expect(visible).toContain('Issue a new token into Secret deployer-token');
    expect(leaked(visible, canaries)).toEqual([]);
  });

  test('a plan names, and a sweep repairs, what was changed or removed by hand', async () => {
    const status = (kind: any, name: string) => one(kind, name).status();
    const project = await status(kinds.PROJECT, 'storefront');
    const { projectId, orgId } = project;
    const management = api.management(orgId);
    const web = await status(kinds.OIDC_APP, 'web');
    const token = await status(kinds.PERSONAL_ACCESS_TOKEN, 'deployer');
    const key = await status(kinds.APPLICATION_KEY, 'orders');
    const webSecret = await secret('web-oidc');

    await management.updateOrg({ name: 'Acme by hand' });
    await management.removeOrgDomain({ domain: 'acme.example' });
    await api.projects.updateProject({ projectId, projectRoleAssertion: false });
    await api.projects.addProjectRole({ projectId, roleKey: 'stray', displayName: 'stray' });
    const oidcConfiguration = {
      redirectUris: ['https://other.example/'],
      responseTypes: [1],
      grantTypes: [0],
    };
    await api.apps.updateApplication({ projectId, applicationId: web.appId, oidcConfiguration });
    await management.removeUserGrant(await status(kinds.USER_GRANT, 'deployer-orders'));
    await management.updateProjectGrant({
      ...(await status(kinds.PROJECT_GRANT, 'courier-reads-orders')),
      roleKeys: [],
    });
    await management.updateProjectMember({ projectId, userId: token.userId, roles: ['PROJECT_OWNER'] });
    await management.resetLockoutPolicyToDefault({});
    await management.updateCustomPasswordComplexityPolicy({ minLength: 4 });
    await api.admin.updateLoginPolicy({
      ...(await api.admin.getLoginPolicy({})).policy,
      allowRegister: true,
    });
    await api.admin.deleteProvider({ id: (await status(kinds.IDENTITY_PROVIDER, 'github')).idpId });
    await api.users.removePersonalAccessToken(token);
    await api.users.removeKey(await status(kinds.MACHINE_USER, 'deployer'));
    await api.apps.deleteApplicationKey({ ...key, applicationId: key.appId });

    proxy.calls = [];
    expect((await cli('plan')).stdout).toMatch(
      new RegExp(`app web in instance ${web.instanceId}.*redirectUris`),
    );
    expect(proxy.writes()).toEqual([]);

    await sweepUntil(proveTenant);
    expect(await status(kinds.PROJECT, 'storefront')).toMatchObject({ projectId, orgId });
    expect(await secret('web-oidc')).toEqual(webSecret);
  });

  test('a tenant whose organization was deleted by hand is built again, under fresh IDs', async () => {
    const before = await one(kinds.OIDC_APP, 'web').status();
    await api.admin.removeOrg({ orgId: before.orgId });
    await sweepUntil(proveTenant);
    const after = await one(kinds.OIDC_APP, 'web').status();
    for (const id of ['orgId', 'projectId', 'appId', 'clientId']) expect(after[id]).not.toBe(before[id]);
  });

  test('doctor says whether the account has its role', async () => {
    expect((await cli('doctor')).stdout).toContain('The account has the role IAM_OWNER.');
  });

  test('one delete removes the tenant, with no finalizer stranded', async () => {
    const { orgId } = await one(kinds.ORGANIZATION, 'acme').status();
    const { userId } = await one(kinds.MACHINE_USER, 'deployer').status();
    const { token } = await secret('deployer-token');
    await sandbox.kubectl(['delete', '-R', '-f', 'examples/zitadel', '--wait=false']);

    await api.soon(everything, []);
    await api.soon(
      async () =>
        (await api.organizations.listOrganizations({ queries: [{ idQuery: { id: orgId } }] })).result,
      [],
    );
    await api.soon(() => api.providersNamed('github'), []);
    await api.soon(() => api.tokenWorks(token), false);
    await expect(api.users.getUserByID({ userId })).rejects.toMatchObject(api.NOT_FOUND);
  });
});
