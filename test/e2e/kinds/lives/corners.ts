// The shared mechanics where two things meet: a kill and a hand-over, a withdrawal and a new grant, two modules.
import { afterEach, describe, expect, jest, test } from '@jest/globals';
import { organization } from '../../../../activities/zitadel/kinds/organization.ts';
import { plannerOf } from '../../../../activities/zitadel/planner.ts';
import { Session } from '../../../../activities/zitadel/session.ts';
import { SECRET } from '../../../../src/api/builtin.ts';
import { ADOPT, ALLOWED_NAMESPACES, DELETION_POLICY } from '../../../../src/api/kind.ts';
import { retry } from '../../../../src/api/problem.ts';
import { CLUSTER_PROVIDER_CONFIG, EXTERNAL_NAME } from '../../../../src/api/provider/kinds.ts';
import { SENT } from '../../../../src/api/provider/managed-steps.ts';
import { kindsWith } from '../../../../src/api/provider/objects/index.ts';
import * as older from '../../../../src/api/zitadel/kinds.ts';
import { zitadelSettings } from '../../../../src/api/zitadel/settings.ts';
import { unanswered } from '../../../../src/clients/zitadel/errors.ts';
import { unique } from '../../../support/cluster.ts';
import { eventually } from '../../../support/eventually.ts';
import { whoIs } from '../../../support/zitadel.ts';
import { inOrg, newAccount, newOrg, newProject } from '../accounts.ts';
import { byHand } from '../life.ts';
import { Team, asAdmin, cluster, kube, wire, writesDuring, type Resource } from '../world.ts';

const [ORG, PROJECT, APP, GRANT, MACHINE, TOKEN, KEY, MEMBER, GOOGLE, LOGIN, MAIL] = kindsWith([
  ...['Organization.org', 'Project.project', 'API.application', 'Grant.user', 'MachineUser.user'],
  ...['AccessToken.user', 'Key.user', 'Member.org', 'IdpGoogle.org', 'Policy.login', 'ProviderSMTP.email'],
]);

const OBSERVE = { managementPolicies: ['Observe'] };
const finding = (id: string, spec = {}) => ({ metadata: { annotations: { [EXTERNAL_NAME]: id } }, spec });
const orphan = async (resource: Resource) =>
  (await resource.annotate({ [DELETION_POLICY]: 'orphan' })).remove();
const tokenWorks = async (token?: string) => (await whoIs(asAdmin({ token }))) !== undefined;

async function place() {
  const orgId = await newOrg();
  const { userId, token } = await newAccount(orgId);
  const roles = async () =>
    (await inOrg(orgId).listOrgMembers({})).result.find((one) => one.userId === userId)?.roles.sort();
  const expectRoles = (expected?: string[]) =>
    eventually(async () => expect(await roles()).toEqual(expected));
  return { team: await Team.with(), orgId, userId, token, expectRoles };
}

/** A ClusterProviderConfig that the guest may use until `withdraw`. */
async function lend(home: Team) {
  const [guest, name] = [await Team.with(), { name: unique('admin') }];
  const secretRef = { name: 'zitadel', namespace: home.namespace, key: 'credentials' };
  await cluster.apply(CLUSTER_PROVIDER_CONFIG, name, {
    spec: { credentials: { source: 'Secret', secretRef } },
  });
  const allow = (list: string) =>
    cluster.annotate(CLUSTER_PROVIDER_CONFIG, name, { [ALLOWED_NAMESPACES]: list });
  await allow(guest.namespace);
  const providerConfigRef = { kind: 'ClusterProviderConfig', ...name };
  return { guest, spec: { providerConfigRef }, withdraw: () => allow('') };
}

/** Leaves only what Crossplane's provider would have left. */
const inherit = ({ kind, name }: Resource) =>
  kube.patch(kind, name, {
    metadata: { annotations: { [SENT]: null } },
    status: { zitadel: null, references: null, connectionSecret: null },
  });

/** From now on its CRD is Crossplane's, which keeps none of Authloom's status fields. */
async function underTheirCrd(resource: Resource) {
  await inherit(resource);
  const patch = kube.patch.bind(kube);
  jest.spyOn(kube, 'patch').mockImplementation((type: any, name: any, body: any) => {
    const { atProvider, conditions, observedGeneration } = body.status ?? {};
    const isIt = name.name === resource.name.name && body.status;
    return patch(
      type,
      name,
      isIt ? { ...body, status: { atProvider, conditions, observedGeneration } } : body,
    );
  });
}

function loseOnce(method: RegExp) {
  wire.fate = (called) => {
    if (!method.test(called)) return undefined;
    wire.fate = () => undefined;
    return unanswered('http://127.0.0.1', 'the reply was lost');
  };
}

const google = async (team: Team, orgId: string) => ({
  orgId,
  name: unique('Google'),
  clientId: 'client',
  clientSecretSecretRef: await team.secretRef('a-secret'),
});

const mail = async (team: Team) => ({
  description: unique('mail'),
  host: '127.0.0.1:9',
  senderAddress: 'one@example.com',
  senderName: 'One',
  user: 'one',
  passwordSecretRef: await team.secretRef('a-password'),
});

afterEach(() => {
  wire.fate = () => undefined;
  jest.restoreAllMocks();
});

describe('corners: one thing, one resource', () => {
  test("an observer that comes to write neither changes nor deletes another's thing", async () => {
    const { team, orgId } = await place();
    const owner = await team.make(PROJECT, { orgId, name: 'Shop' });
    const observer = () => owner.id().then((id) => team.make(PROJECT, { orgId }, finding(id, OBSERVE)));
    const [first, second] = [await observer(), await observer()];
    const writes = await writesDuring(async () => {
      for (const one of [first, second]) {
        await one.annotate({ [ADOPT]: 'true' });
        await one.edit({ name: 'Mine' }, { spec: { managementPolicies: ['*'] } });
      }
      await first.until({ reason: 'AlreadyExists' });
      await first.remove();
      await second.remove();
    });
    expect(writes).toEqual([]);
  });

  test('a hand-over that is cut short does not delete what the heir has', async () => {
    const { team, orgId } = await place();
    const spec = { orgId, name: 'Robot', userName: unique('robot') };
    const [old, heir] = [await team.make(MACHINE, spec), await team.put(MACHINE, spec)];
    await heir.until({ reason: 'AlreadyExists' });
    await kube.patch(MACHINE, old.name, { metadata: { finalizers: [MACHINE!.finalizer, 'test/held'] } });
    await kube.delete(MACHINE, old.name);
    expect((await old.pass()).steps).toEqual(['handOver']);
    await heir.ready();
    // As if the worker had been killed before it took its finalizer off.
    await kube.patch(MACHINE, old.name, { metadata: { finalizers: [MACHINE!.finalizer] } });
    expect(await old.remove()).toEqual([]);
  });

  test.each(['the same', 'another'])('a renamed app keeps its client secret, in %s Secret', async (which) => {
    const { team, orgId } = await place();
    const spec = { orgId, projectId: await newProject(orgId), name: 'api' };
    const old = await team.make(APP, spec);
    const secret = await old.secret();
    const name = which === 'another' ? 'another' : old.name.name;
    const heir = await team.put(APP, spec, { spec: { writeConnectionSecretToRef: { name } } });
    await heir.until({ reason: 'AlreadyExists' });
    expect(await writesDuring(async () => [await old.remove(), await heir.ready()])).toEqual([]);
    expect(await heir.secret()).toEqual(secret);
  });

  test('a resource that waits for a membership does not make it while the holder is yet to', async () => {
    const { team, orgId, userId, expectRoles } = await place();
    await team.make(MEMBER, { orgId, userId, roles: ['ORG_OWNER_VIEWER'] });
    const second = await team.put(MEMBER, { orgId, userId, roles: ['ORG_OWNER'] });
    await second.until({ reason: 'AlreadyExists' });
    await inOrg(orgId).removeOrgMember({ userId });
    await expectRoles(undefined);
    expect(await second.pass()).toMatchObject({ reason: 'AlreadyExists', steps: [] });
  });

  test("a resource does not take over what one of the zitadel module's has", async () => {
    const { team, orgId } = await place();
    const projectId = await newProject(orgId);
    const name = { name: unique('shop') };
    await cluster.apply(older.PROJECT, name, { spec: {}, status: { projectId, origin: 'Created' } });
    const project = await team.put(PROJECT, { orgId, name: 'Mine' }, finding(projectId));
    await project.annotate({ [ADOPT]: 'true' });
    expect((await project.until({ reason: 'AlreadyExists' })).message).toContain(name.name);
    await kube.delete(older.PROJECT, name);
    expect(await project.ready()).toEqual(['adopt', 'update']);
  });

  test('a resource of the zitadel module does not adopt what a managed resource has', async () => {
    const [team, displayName] = [await Team.with(), unique('Acme')];
    const org = await team.make(ORG, { name: displayName });
    const { zitadel, account } = await byHand(org);
    const settings = zitadelSettings.parse({});
    const planner = plannerOf(organization, async () =>
      Object.assign(new Session(kube, {} as any, settings, zitadel), { instanceId: account.instanceId }),
    );
    const object = { kind: 'Organization', metadata: { name: 'acme', uid: 'uid' }, spec: { displayName } };
    const plan = () => planner.apply(object as any);
    await eventually(async () =>
      expect((await plan()).problems).toMatchObject([{ message: expect.stringContaining(org.name.name) }]),
    );
    await orphan(org);
    expect((await plan()).steps).toMatchObject([{ verb: 'adopt' }]);
  });
});

describe('corners: access', () => {
  test('a role that the spec drops ends although Zitadel refuses the one that it adds', async () => {
    const { team, orgId, userId, expectRoles } = await place();
    const member = await team.make(MEMBER, { orgId, userId, roles: ['ORG_OWNER', 'ORG_OWNER_VIEWER'] });
    await member.edit({ roles: ['ORG_OWNER_VIEWER', 'ORG_MISTYPED'] });
    expect((await member.pass()).state).not.toBe('Ready');
    await expectRoles(['ORG_OWNER_VIEWER']);
    await (await member.edit({ roles: ['ORG_MISTYPED'] })).pass();
    await expectRoles(undefined);
  });

  test('a role that it added to a found membership ends beside a refusal, and with no field left', async () => {
    const { team, orgId, userId, expectRoles } = await place();
    const [found, added, later] = ['ORG_OWNER_VIEWER', 'ORG_OWNER', 'ORG_USER_MANAGER'];
    await inOrg(orgId).addOrgMember({ userId, roles: [found] });
    await expectRoles([found]);
    const member = await team.make(
      MEMBER,
      { orgId, userId, roles: [found, added] },
      finding(`${orgId}_${userId}`),
    );
    await inOrg(orgId).updateOrgMember({ userId, roles: [found, added, later] });
    await expectRoles([added, found, later]);
    await (await member.edit({ roles: [found] })).until({ reason: 'AdoptionRequired' });
    await expectRoles([found, later]);

    await (await member.edit({ roles: [found, added, later] })).ready();
    await member.edit({ roles: null }, { spec: { initProvider: { roles: [found] } } });
    await member.remove();
    await expectRoles([found, later]);
  });

  test('a withdrawal ends a membership once, and spares the one that the owner gives afterwards', async () => {
    const { team, orgId, userId, expectRoles } = await place();
    const { guest, spec, withdraw } = await lend(team);
    const member = await guest.make(MEMBER, { orgId, userId, roles: ['ORG_OWNER'] }, { spec });
    await withdraw();
    expect((await member.pass()).steps).toEqual(['delete']);
    await team.make(MEMBER, { orgId, userId, roles: ['ORG_OWNER_VIEWER'] });
    expect([(await member.pass()).steps, await member.remove()]).toEqual([[], []]);
    await expectRoles(['ORG_OWNER_VIEWER']);
  });

  test('a withdrawal spares a machine user that Crossplane only observed', async () => {
    const { team, orgId, userId, token } = await place();
    const { guest, spec, withdraw } = await lend(team);
    const status = { atProvider: { id: userId, orgId } };
    const observer = await guest.make(MACHINE, {}, { ...finding(userId, { ...spec, ...OBSERVE }), status });
    await withdraw();
    expect([(await observer.pass()).steps, await tokenWorks(token)]).toEqual([[], true]);
  });

  test('a deletion amid the replacement of a token ends both', async () => {
    const { team, orgId, userId } = await place();
    const token = await team.make(TOKEN, { orgId, userId });
    const tokens = async () => (await inOrg(orgId).listPersonalAccessTokens({ userId })).result.length;
    await kube.delete(SECRET, token.name);
    loseOnce(/AddPersonalAccessToken/);
    expect(await token.pass()).toMatchObject({ state: 'Retrying' });
    await token.remove();
    await eventually(async () => expect(await tokens()).toBe(1));
  });
});

describe('corners: what was found', () => {
  test('an app stays confidential, and its Secret outlives the resource', async () => {
    const { team, orgId } = await place();
    const spec = { orgId, projectId: await newProject(orgId), name: 'api' };
    const made = await team.make(APP, spec);
    const [id, secret, { name }] = [await made.id(), await made.secret(), made.name];
    await orphan(made);
    const authMethodType = 'API_AUTH_METHOD_TYPE_PRIVATE_KEY_JWT';
    const app = await team.put(
      APP,
      { ...spec, authMethodType },
      finding(id, { writeConnectionSecretToRef: { name } }),
    );
    expect(await app.pass()).toMatchObject({ reason: 'AdoptionRequired', steps: [] });
    await (await app.edit({ authMethodType: null })).ready();
    await app.remove();
    expect((await cluster.secret(made.name))?.['attribute.client_secret']).toBe(secret.client_secret);
  });

  test('an import ID says which organization it is in', async () => {
    const { team, orgId } = await place();
    const id = await newProject(orgId);
    const { name } = (await inOrg(orgId).getProjectByID({ id })).project!;
    const project = await team.make(PROJECT, { name }, finding(`${id}:${orgId}`));
    expect([await project.ready(), await project.held()]).toMatchObject([[], { id, orgId }]);
  });

  test('a deletion does not wait for what Zitadel cannot empty again', async () => {
    const { team, orgId } = await place();
    const spec = await google(team, orgId);
    const made = await team.make(GOOGLE, spec);
    const id = await made.id();
    await orphan(made);
    const provider = await team.make(GOOGLE, { ...spec, scopes: ['openid'] }, finding(id));
    await kube.delete(GOOGLE, provider.name);
    expect(await provider.pass()).toMatchObject({ state: 'Removed' });
  });
});

describe('corners: after Crossplane', () => {
  test('a first pass that fails does not have the next one send every secret again', async () => {
    const team = await Team.with();
    const server = await team.make(MAIL, await mail(team), {
      spec: { writeConnectionSecretToRef: { name: 'mail' } },
    });
    await inherit(server);
    await kube.delete(SECRET, { ...server.name, name: 'mail' });
    const create = kube.create.bind(kube);
    jest
      .spyOn(kube, 'create')
      .mockImplementation((type: any, object: any) =>
        type === SECRET ? Promise.reject(retry('KubernetesUnavailable', 'No answer.')) : create(type, object),
      );
    expect(await server.pass()).toMatchObject({ state: 'Retrying' });
    jest.restoreAllMocks();
    expect(await writesDuring(() => server.ready())).toEqual([]);
    await server.remove();
  });

  test('under its CRDs, a token whose Secret is lost is not revoked for nothing', async () => {
    const { team, orgId, userId } = await place();
    const token = await team.make(TOKEN, { orgId, userId });
    await underTheirCrd(token);
    await kube.delete(SECRET, token.name);
    expect(await writesDuring(() => token.until({ reason: 'CrdOutdated' }))).toEqual([]);
  });

  test('under its CRDs, a role that the spec drops ends while another is waited for', async () => {
    const { team, orgId, userId } = await place();
    const projectId = await newProject(orgId, 'read', 'write');
    const grant = await team.make(GRANT, { orgId, userId, projectId, roleKeys: ['read', 'write'] });
    await underTheirCrd(grant);
    await grant.edit({ roleKeys: ['read', 'audit'] });
    expect(await grant.pass()).toMatchObject({ reason: 'RoleMissing', steps: ['narrow'] });
  });

  test('under its CRDs, a secret that is first named later is sent', async () => {
    const { team, orgId } = await place();
    const provider = await (
      await team.make(GOOGLE, await google(team, orgId))
    ).edit({ clientSecretSecretRef: null });
    await underTheirCrd(provider);
    await provider.ready();
    await provider.edit({ clientSecretSecretRef: await team.secretRef('a-new-secret') });
    expect(await provider.ready()).toEqual(['update']);
  });
});

describe('corners: Ready', () => {
  test('a mail server whose creation lost its reply is replaced at the first try', async () => {
    const team = await Team.with();
    loseOnce(/AddEmailProviderSMTP/);
    const server = await team.put(MAIL, await mail(team));
    expect(await server.pass()).toMatchObject({ state: 'Retrying' });
    // The loop saves nothing of a pass whose first step starts it over, so a second try would be the same.
    expect(await server.ready()).toEqual(['create']);
    await server.remove();
  });

  test('a public key that is added to a key is refused, and its key file stays', async () => {
    const { team, orgId, userId } = await place();
    const key = await team.make(KEY, { orgId, userId });
    const secret = await key.secret();
    await (await key.edit({ publicKey: 'a key' })).until({ reason: 'FixedFieldChanged' });
    expect(await key.secret()).toEqual(secret);
  });

  test('a policy goes on without an optional provider that was deleted', async () => {
    const { team, orgId } = await place();
    const provider = await team.make(GOOGLE, await google(team, orgId));
    const idpsRefs = [{ name: provider.name.name, policy: { resolution: 'Optional' } }];
    const policy = await team.make(LOGIN, { orgId, idpsRefs });
    await provider.remove();
    await (await policy.edit({ forceMfa: true })).ready();
    expect((await policy.held()).forceMfa).toBe(true);
  });

  test('a resource that may not update says that the thing differs', async () => {
    const { team, orgId } = await place();
    const project = await team.make(PROJECT, { orgId, name: 'Shop' });
    await project.edit({ name: 'Store' }, { spec: OBSERVE });
    expect(await project.pass()).toMatchObject({
      state: 'Ready',
      message: expect.stringMatching(/differs.* name/),
    });
  });
});
