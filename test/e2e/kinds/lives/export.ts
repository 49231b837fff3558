import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { expect, test } from '@jest/globals';
import { AdminServiceDefinition } from '@zitadel/node/dist/api/generated/zitadel/admin.js';
import { InstanceServiceDefinition } from '@zitadel/node/dist/api/generated/zitadel/instance/v2/instance_service.js';
import { ManagementServiceDefinition } from '@zitadel/node/dist/api/generated/zitadel/management.js';
import { OrganizationServiceDefinition } from '@zitadel/node/dist/api/generated/zitadel/org/v2/org_service.js';
import { ProjectServiceDefinition } from '@zitadel/node/dist/api/generated/zitadel/project/v2/project_service.js';
import { parseAllDocuments } from 'yaml';
import { Connector } from '../../../../activities/provider/connection.ts';
import { exportFrom } from '../../../../activities/provider/export.ts';
import { admit } from '../../../../cli/input/admission.ts';
import { asYaml } from '../../../../cli/output.ts';
import { definitions } from '../../../../src/api/provider/module.ts';
import { MANAGED_KINDS, kindsWith } from '../../../../src/api/provider/objects/index.ts';
import { apiVersionOf } from '../../../../src/api/resource.ts';
import { unique } from '../../../support/cluster.ts';
import { eventually } from '../../../support/eventually.ts';
import { whoIs, zitadelClient, zitadelFetch } from '../../../support/zitadel.ts';
import { Team, asAdmin, credentialsOf, kube, writesDuring, type Resource } from '../world.ts';

const providerConfigRef = { kind: 'ProviderConfig', name: 'zitadel' } as const;
const WEB = {
  name: 'Web',
  devMode: true,
  redirectUris: ['https://shop.example.com/back'],
  grantTypes: ['OIDC_GRANT_TYPE_AUTHORIZATION_CODE', 'OIDC_GRANT_TYPE_REFRESH_TOKEN'],
};
const TARGETS = '/v2/actions/targets';
const PAST_ONE_PAGE = 103;
const many = (prefix: string) => Array.from({ length: PAST_ONE_PAGE }, (_, at) => `${prefix}-${at}`);
const management = (orgId: string) => zitadelClient(ManagementServiceDefinition, asAdmin({ orgId }));
const projectService = () => zitadelClient(ProjectServiceDefinition, asAdmin());
const definitionOf = (object: any) =>
  definitions.find(({ kind }) => kind.kind === object.kind && apiVersionOf(kind) === object.apiVersion)!;
const keyOf = ({ kind, apiVersion }: any) => `${kind}.${apiVersion.split('.')[0]}`;

/** As the command does it, and read back from the text that it prints. */
async function exportOf({ namespace }: Team, options: { orgId?: string; own?: boolean } = {}) {
  const connector = new Connector(kube);
  const zitadel = await connector.connect({
    metadata: { name: '', namespace },
    spec: { providerConfigRef },
  } as any);
  const lists = MANAGED_KINDS.map(async (kind) =>
    (await kube.list(kind)).map((object: any) => ({ kind, object })),
  );
  const resources = (await Promise.all(lists)).flat();
  const { manifests, omissions } = await exportFrom(zitadel, {
    namespace,
    providerConfigRef,
    resources,
    ...options,
  }).finally(() => connector.pool.close());
  const text = asYaml(manifests);
  const objects: any[] = parseAllDocuments(text, { version: '1.1' }).map((document) => document.toJS());
  const named = (key: string) =>
    Object.fromEntries(
      objects.filter((one) => keyOf(one) === key).map((one) => [one.metadata.name, one.spec.forProvider]),
    );
  return { text, objects, omissions, named };
}

/** Children first, so that each has to wait for what it refers to. */
async function apply(team: Team, objects: any[]) {
  const resources: Resource[] = [];
  for (const object of objects.toReversed()) {
    const definition = definitionOf(object);
    expect([keyOf(object), admit(definition, structuredClone(object))]).toEqual([keyOf(object), []]);
    const more = { metadata: object.metadata, spec: { writeConnectionSecretToRef: undefined } };
    resources.push(await team.put(definition.kind, object.spec.forProvider, more));
  }
  for (let left = resources; left.length > 0;) {
    const outcomes = await Promise.all(left.map((resource) => resource.pass()));
    const waiting = left.filter((_, at) => outcomes[at]!.state !== 'Ready');
    if (waiting.length === left.length) throw new Error(outcomes.map(({ message }) => message).join('\n'));
    left = waiting;
  }
  return resources;
}

const addOrganization = async (name: string) =>
  (await zitadelClient(OrganizationServiceDefinition, asAdmin()).addOrganization({ name })).organizationId;

/** An organization that no resource stands for. */
async function setUpCompany() {
  const name = unique('Acme');
  const orgId = await addOrganization(name);
  const [api, maker] = [management(orgId), await Team.with()];
  /** Where the stand-in has only the product's calls, a resource makes the thing and then lets go of it. */
  async function orphan(key: string, spec: object) {
    const metadata = { annotations: { 'authloom.io/deletion-policy': 'orphan' } };
    const kind = kindsWith([key])[0]!;
    const resource = await maker.make(kind, { orgId, ...spec }, { metadata });
    const thing = {
      id: await resource.id(),
      secret: kind.details && (await resource.secret()).client_secret,
    };
    await resource.remove();
    return thing;
  }

  const addProject = (more: object) => projectService().createProject({ organizationId: orgId, ...more });
  const { projectId } = await addProject({ name: 'Shop Zürich', authorizationRequired: true });
  for (const other of ['店', 'shop zurich!']) await addProject({ name: other });
  for (const roleKey of ['admin', 'no'])
    await projectService().addProjectRole({ projectId, roleKey, displayName: '0o17' });
  const app = await orphan('Oidc.application', { projectId, ...WEB });
  const { id: appId } = await orphan('API.application', {
    projectId,
    name: 'Orders',
    authMethodType: 'API_AUTH_METHOD_TYPE_PRIVATE_KEY_JWT',
  });
  const expirationDate = new Date('2099-01-01');
  await api.addAppKey({ projectId, appId, type: 1, expirationDate });
  const { userId } = await api.addMachineUser({ userName: `robot-${orgId}`, name: 'on' });
  const { token } = await api.addPersonalAccessToken({ userId, expirationDate });
  await api.addOrgMember({ userId, roles: ['ORG_OWNER'] });
  await api.addUserGrant({ userId, projectId, roleKeys: ['admin'] });
  await api.setOrgMetadata({ key: 'plan', value: Buffer.from(' 1e3\u2028\n') });
  await api.addCustomLockoutPolicy({ maxPasswordAttempts: 4 });
  const { id: actionId } = await api.createAction({
    name: 'groups',
    script: 'function groups() {\n\treturn;\n}\n',
  });
  await api.setTriggerActions({ flowType: '2', triggerType: '4', actionIds: [actionId] });
  const provider = await api.addGoogleProvider({
    name: 'Google',
    clientId: '1234',
    clientSecret: 'hush-hush',
  });
  await api.addCustomLoginPolicy({
    allowUsernamePassword: true,
    allowExternalIdp: true,
    idps: [{ idpId: provider.id, ownerType: 2 }],
  });

  await orphan('HumanUser.user', {
    userName: `alice@${orgId}.example.com`,
    firstName: 'Alice',
    lastName: 'Null',
    email: 'alice@example.com',
    isEmailVerified: true,
  });
  await orphan('MessageText.init', { language: 'de', subject: 'Grüezi' });
  await orphan('Policy.label', { primaryColor: '#112233', setActive: true });
  return {
    orgId,
    name: name.toLowerCase(),
    projectId,
    userId,
    token,
    secrets: [token, app.secret!, 'hush-hush'],
  };
}

let made: ReturnType<typeof setUpCompany> | undefined;
/** The first test leaves it as it was. */
const company = () => (made ??= setUpCompany());

const COMPANY = {
  ...{ 'Organization.org': 1, 'Metadata.org': 1, 'Member.org': 1, 'Project.project': 3, 'Role.project': 2 },
  ...{
    'Oidc.application': 1,
    'API.application': 1,
    'Key.application': 1,
    'Grant.user': 1,
    'AccessToken.user': 1,
  },
  ...{
    'HumanUser.user': 1,
    'MachineUser.user': 1,
    'IdpGoogle.org': 1,
    'Action.zitadel': 1,
    'Actions.trigger': 1,
  },
  ...{ 'Policy.login': 1, 'Policy.lockout': 1, 'Policy.label': 1, 'MessageText.init': 1 },
};

/** Lists trail. */
const exportOfCompany = (team: Team, options: object) =>
  eventually(async () => {
    const exported = await exportOf(team, options);
    const counts = Object.keys(COMPANY).map((key) => [key, Object.keys(exported.named(key)).length]);
    expect(Object.fromEntries(counts)).toEqual(COMPANY);
    return exported;
  });

test("export: an organization's owner takes it over and lets it go, with no write", async () => {
  const { orgId, name, userId, token, secrets } = await company();
  const team = await Team.with(credentialsOf(asAdmin({ token })));
  const { text, objects, omissions, named } = await exportOfCompany(team, {});

  for (const secret of secrets) expect(text + omissions.join()).not.toContain(secret);
  expect(omissions.join('\n')).toMatch(/may not read the instance[^]*IdpGoogle.org.*clientSecret/);
  const projects = named('Project.project');
  const shop = Object.keys(projects).find((one) => projects[one].name === 'Shop Zürich')!;
  expect(Object.keys(projects)).toEqual([
    'project',
    expect.stringMatching(/^shop-zurich-\w{6}$/),
    expect.stringMatching(/^shop-zurich-\w{6}$/),
  ]);
  const orgIdRef = { kind: 'Organization', name };
  expect(named('Oidc.application')).toEqual({
    'shop-zurich-web': { orgIdRef, projectIdRef: { name: shop }, ...WEB },
  });
  expect(named('Grant.user')).toMatchObject({
    [`robot-${orgId}-shop-zurich`]: { userIdRef: { kind: 'MachineUser', name: `robot-${orgId}` } },
  });
  expect(named('Policy.login')[name].idpsRefs).toEqual([{ kind: 'IdpGoogle', name: 'google' }]);
  expect(named('Policy.label')[name]).toEqual({ orgIdRef, primaryColor: '#112233', setActive: true });
  expect(named('Metadata.org').plan.value).toBe(' 1e3\u2028\n');

  const writes = await writesDuring(async () => {
    const resources = await apply(team, objects);
    const again = await exportOf(team);
    expect(again.objects).toEqual([]);
    expect(again.omissions).toContain(`The project Shop Zürich: Project ${team.namespace}/${shop} holds it.`);
    await Promise.all(resources.map((resource) => resource.remove()));
  });
  expect(writes).toEqual([]);
  expect((await exportOf(team)).text).toBe(text);
  expect(await whoIs(asAdmin({ token }))).toBe(userId);
});

test('export: with --own a deletion deletes, and what is added later refers to the resources that are there', async () => {
  const { orgId, projectId, token } = await company();
  const team = await Team.with();
  const { objects } = await exportOfCompany(team, { orgId, own: true });
  let resources: Resource[] = [];
  expect(await writesDuring(async () => (resources = await apply(team, objects)))).toEqual([]);

  await resources.find(({ kind }) => kind.key === 'AccessToken.user')!.remove();
  await eventually(async () => expect(await whoIs(asAdmin({ token }))).toBeUndefined());

  await projectService().addProjectRole({ projectId, roleKey: 'admin!', displayName: 'Another' });
  await eventually(async () =>
    expect((await exportOf(team, { orgId })).objects).toMatchObject([
      {
        spec: {
          forProvider: { roleKey: 'admin!', projectIdRef: { name: expect.stringMatching(/^shop-zurich/) } },
        },
      },
    ]),
  );
  const names = objects.filter(({ kind }) => kind === 'Role').map(({ metadata }) => metadata.name);
  expect(names).not.toContain((await exportOf(team, { orgId })).objects[0].metadata.name);
  await expect(exportOf(team, { orgId: '1' })).rejects.toThrow('no organization 1 ');
});

test("export: the instance's own settings and a list of two pages", async () => {
  const instance = zitadelClient(InstanceServiceDefinition, asAdmin());
  const prefix = unique('page');
  const hook = createServer().listen(0, '127.0.0.1').unref();
  await once(hook, 'listening');
  const host = `127.0.0.1:${(hook.address() as AddressInfo).port}`;
  async function target(name: string, endpoint = `http://${host}/`) {
    const body = JSON.stringify({ name, endpoint, restWebhook: {}, timeout: '1s' });
    const headers = { 'content-type': 'application/json' };
    return (await zitadelFetch(asAdmin(), TARGETS, { method: 'POST', body, headers })).json() as any;
  }
  const targets = [await target(`${prefix}-login`, `http://me:hush-hush@${host}/`)];
  for (const name of many(prefix)) {
    targets.push(await target(name));
  }
  const { instance: { id: instanceId } = {} } = await zitadelClient(
    AdminServiceDefinition,
    asAdmin(),
  ).getMyInstance({});
  await instance.addTrustedDomain({ instanceId, trustedDomain: `${prefix}.example.com` });

  await zitadelClient(AdminServiceDefinition, asAdmin()).addGitHubProvider({
    name: 'Staff',
    clientId: 'a',
    clientSecret: 'hush-hush',
  });

  const team = await Team.with();
  const { text, objects, omissions } = await eventually(async () => {
    const exported = await exportOf(team);
    expect(Object.keys(exported.named('Target.action'))).toEqual(expect.arrayContaining(many(prefix)));
    expect(exported.named('TrustedDomain.instance')[`${prefix}-example-com`]).toEqual({
      domain: `${prefix}.example.com`,
    });
    return exported;
  });
  expect(text).not.toContain('hush-hush');
  expect(omissions).toContain(`The target ${prefix}-login: its endpoint looks as if it held a credential.`);

  // An organization's things have had their turn, but the instance's members refer to users.
  const isWanted = (object: any) => !object.spec.forProvider.orgIdRef || object.kind.endsWith('User');
  const rest = objects.filter((one) => isWanted(one) && !one.metadata.name.startsWith(prefix));
  expect(rest.map(keyOf)).toEqual(expect.arrayContaining(['Member.instance', 'Github.idp']));
  const takeover = async () => Promise.all((await apply(team, rest)).map((resource) => resource.remove()));
  expect(await writesDuring(takeover)).toEqual([]);
  for (const { id } of targets) await zitadelFetch(asAdmin(), `${TARGETS}/${id}`, { method: 'DELETE' });
  hook.close();
});
