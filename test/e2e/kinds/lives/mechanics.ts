// What every kind gets from the shared mechanics, each shown on one or two of them.
import { afterEach, describe, expect, test } from '@jest/globals';
import { ApplicationServiceDefinition } from '@zitadel/node/dist/api/generated/zitadel/application/v2/application_service.js';
import { ManagementServiceDefinition } from '@zitadel/node/dist/api/generated/zitadel/management.js';
import { ProjectServiceDefinition } from '@zitadel/node/dist/api/generated/zitadel/project/v2/project_service.js';
import { SECRET } from '../../../../src/api/builtin.ts';
import { ADOPT, ALLOWED_NAMESPACES, DELETION_POLICY, PAUSED } from '../../../../src/api/kind.ts';
import { CLUSTER_PROVIDER_CONFIG, EXTERNAL_NAME } from '../../../../src/api/provider/kinds.ts';
import { kindsWith } from '../../../../src/api/provider/objects/index.ts';
import { ZitadelError, unanswered } from '../../../../src/clients/zitadel/errors.ts';
import { unique } from '../../../support/cluster.ts';
import { eventually } from '../../../support/eventually.ts';
import { whoIs, zitadelClient, zitadelFetch } from '../../../support/zitadel.ts';
import { Team, asAdmin, cluster, kube, wire, writesDuring, type Resource } from '../world.ts';

const [ORG, PROJECT, ROLE, APP, GRANT, MACHINE, HUMAN, TOKEN, MEMBER, ACTION] = kindsWith([
  ...['Organization.org', 'Project.project', 'Role.project', 'Oidc.application', 'Grant.user'],
  ...['MachineUser.user', 'HumanUser.user', 'AccessToken.user', 'Member.org', 'Action.zitadel'],
]);

const WEB = {
  name: 'web',
  redirectUris: ['https://shop.example/callback'],
  grantTypes: ['OIDC_GRANT_TYPE_AUTHORIZATION_CODE'],
  responseTypes: ['OIDC_RESPONSE_TYPE_CODE'],
};
const ref = ({ name: { name } }: Resource) => ({ name });
const named = (name: string, more = {}) => ({ metadata: { name, ...more } });
const management = (orgId: string) => zitadelClient(ManagementServiceDefinition, asAdmin({ orgId }));
const projects = () => zitadelClient(ProjectServiceDefinition, asAdmin());
const namesOfProjects = async (orgId: string) =>
  (await management(orgId).listProjects({})).result.map(({ name }) => name);
const tokenWorks = async (token?: string) => (await whoIs(asAdmin({ token }))) !== undefined;

async function secretWorks({ client_id: id, client_secret: secret }: Record<string, string>) {
  const init = {
    method: 'POST',
    headers: { authorization: `Basic ${btoa(`${id}:${secret}`)}` },
    body: new URLSearchParams({ token: 'none' }),
  };
  return (await zitadelFetch({ url: asAdmin().url }, '/oauth/v2/introspect', init)).ok;
}

async function shop() {
  const team = await Team.with();
  const orgId = await team.org();
  const project = await team.make(PROJECT, { orgId, name: 'Shop' });
  return { team, orgId, project, projectIdRef: ref(project) };
}

const machineIn = (team: Team, orgId: string, more = {}) =>
  team.make(MACHINE, { orgId, name: 'Robot', userName: unique('robot') }, more);

function loseOnce(method: RegExp) {
  wire.fate = (called) => {
    if (!method.test(called)) return undefined;
    wire.fate = () => undefined;
    return unanswered('http://127.0.0.1', 'the reply was lost');
  };
}

afterEach(() => void (wire.fate = () => undefined));

describe('mechanics: references', () => {
  test('a child waits for its parent, takes its organization, and writes nothing to its spec', async () => {
    const team = await Team.with();
    const app = await team.put(APP, { ...WEB, projectIdSelector: { matchLabels: { site: 'shop' } } });
    const { spec } = await app.object();
    expect(await writesDuring(() => app.until({ reason: 'ReferenceMissing' }))).toEqual([]);
    const project = await team.put(
      PROJECT,
      { name: 'Shop', orgIdRef: { name: 'acme' } },
      named('shop', { labels: { site: 'shop' } }),
    );
    await app.until({ reason: 'ReferenceNotReady' });
    // Not in the account's own organization, for want of another.
    expect(await writesDuring(() => project.until({ reason: 'ReferenceMissing' }))).toEqual([]);
    const org = await team.make(ORG, { name: unique('Acme') }, named('acme'));
    await project.ready();
    await app.ready();
    expect(await app.held()).toMatchObject({ orgId: await org.id(), projectId: await project.id() });
    expect((await app.object()).spec).toEqual(spec);
    expect((await app.secret()).issuer).toBe(asAdmin().url);
  });

  test('a reference follows its own target to a new ID, and never a namesake', async () => {
    const { team, orgId, project, projectIdRef } = await shop();
    const app = await team.make(APP, { ...WEB, projectIdRef });
    await projects().deleteProject({ projectId: await project.id() });
    await eventually(async () => expect((await project.pass()).steps).toEqual(['create']));
    await eventually(async () =>
      expect([await app.ready(), (await app.held()).projectId][1]).toBe(await project.id()),
    );

    await (await project.annotate({ [DELETION_POLICY]: 'delete' })).remove();
    const namesake = await team.make(PROJECT, { orgId, name: 'Shop' }, named(projectIdRef.name));
    expect(await writesDuring(() => app.until({ reason: 'ReferenceGone' }))).toEqual([]);
    await (await app.edit({ projectIdRef: { policy: { resolve: 'Always' } } })).ready();
    expect((await app.held()).projectId).toBe(await namesake.id());
  });

  test('a name that two kinds have needs its kind', async () => {
    const team = await Team.with();
    const orgId = await team.org();
    const machine = await machineIn(team, orgId, named('sam'));
    await team.make(
      HUMAN,
      {
        orgId,
        userName: unique('sam'),
        firstName: 'S',
        lastName: 'M',
        email: 's@example.com',
        isEmailVerified: true,
      },
      named('sam'),
    );
    const member = await team.put(MEMBER, { orgId, userIdRef: { name: 'sam' }, roles: ['ORG_OWNER'] });
    expect((await member.until({ reason: 'InvalidSpec' })).message).toContain('Set its kind');
    await (await member.edit({ userIdRef: { kind: 'MachineUser' } })).ready();
    expect((await member.held()).userId).toBe(await machine.id());
  });

  test('a grant waits for its role, and loses a role that the spec drops meanwhile', async () => {
    const { team, orgId, projectIdRef } = await shop();
    for (const roleKey of ['read', 'write'])
      await team.make(ROLE, { projectIdRef, roleKey, displayName: roleKey });
    const user = await machineIn(team, orgId);
    const grant = await team.make(GRANT, {
      projectIdRef,
      userIdRef: ref(user),
      roleKeys: ['write', 'read', ''],
    });
    const roles = async () =>
      (
        await management(orgId).getUserGrantByID({ userId: await user.id(), grantId: await grant.id() })
      ).userGrant!.roleKeys.sort();
    await (await grant.edit({ roleKeys: ['read', 'audit'] })).until({ state: 'Waiting' });
    await eventually(async () => expect(await roles()).toEqual(['read']));
    await team.make(ROLE, { projectIdRef, roleKey: 'audit', displayName: 'Audit' });
    await grant.ready();
    expect(await roles()).toEqual(['audit', 'read']);
  });
});

describe('mechanics: consent', () => {
  test('a ClusterProviderConfig serves another namespace only while it is listed, also a paused one', async () => {
    const [home, guest] = [await Team.with(), await Team.with()];
    const config = { name: unique('admin') };
    const secretRef = { name: 'zitadel', namespace: home.namespace, key: 'credentials' };
    await cluster.apply(CLUSTER_PROVIDER_CONFIG, config, {
      spec: { credentials: { source: 'Secret', secretRef } },
    });
    const shared = { spec: { providerConfigRef: { kind: 'ClusterProviderConfig', ...config } } };
    const orgId = await home.org();
    const project = await guest.put(PROJECT, { orgId, name: 'Guest' }, shared);
    const from = wire.calls.length;
    expect((await project.until({ reason: 'NamespaceNotAllowed' })).message).toContain(
      `${ALLOWED_NAMESPACES}=${guest.namespace}`,
    );
    expect(wire.calls.slice(from)).toEqual([]);

    await cluster.annotate(CLUSTER_PROVIDER_CONFIG, config, { [ALLOWED_NAMESPACES]: guest.namespace });
    await project.ready();
    const token = await guest.make(
      TOKEN,
      { orgId, userId: await (await machineIn(home, orgId)).id() },
      shared,
    );
    const { token: value } = await token.secret();
    expect(await tokenWorks(value)).toBe(true);

    await token.annotate({ [PAUSED]: 'true' });
    await token.edit({}, { spec: { providerConfigRef: { kind: 'ProviderConfig', name: 'elsewhere' } } });
    await cluster.annotate(CLUSTER_PROVIDER_CONFIG, config, { [ALLOWED_NAMESPACES]: '' });
    expect((await token.pass()).steps).toEqual(['delete']);
    await eventually(async () => expect(await tokenWorks(value)).toBe(false));
    expect(await project.remove()).toEqual([]);
    expect([await namesOfProjects(orgId), await project.events()]).toEqual([
      ['Guest'],
      expect.arrayContaining(['LeftBehind']),
    ]);
  });

  test("a reference into another namespace needs its target's consent", async () => {
    const { project } = await shop();
    const guest = await Team.with();
    const app = await guest.put(APP, { ...WEB, projectIdRef: project.name });
    await app.until({ reason: 'NamespaceNotAllowed' });
    await project.annotate({ [ALLOWED_NAMESPACES]: guest.namespace });
    await app.ready();
    await project.annotate({ [ALLOWED_NAMESPACES]: null });
    await app.until({ reason: 'NamespaceNotAllowed' });
  });

  test("a token's Secret is a ProviderConfig's, whose account gets its own organization and no other", async () => {
    const platform = await Team.with();
    const [orgId, other] = [await platform.org(), await platform.org()];
    const userIdRef = ref(await machineIn(platform, orgId));
    await platform.make(MEMBER, { orgId, userIdRef, roles: ['ORG_OWNER'] });
    const team = await Team.with((await (await platform.make(TOKEN, { userIdRef })).secret()).credentials);
    const project = await team.make(PROJECT, { name: 'Ours' });
    expect([(await project.held()).orgId, (await project.object()).status.zitadel.url]).toEqual([
      orgId,
      asAdmin().url,
    ]);
    await (
      await team.put(PROJECT, { orgId: other, name: 'Theirs' })
    ).until({ reason: 'ZitadelPermissionDenied' });
    expect(await project.remove()).toEqual(['delete']);
  });
});

describe('mechanics: what was there before', () => {
  test('a namesake is not adopted; by its external name it is added to, loses nothing, and is put back', async () => {
    const { team, orgId, project, projectIdRef } = await shop();
    const projectId = await project.id();
    const made = await team.make(APP, { ...WEB, projectIdRef });
    const [appId, secret] = [await made.id(), await made.secret()];
    await (await made.annotate({ [DELETION_POLICY]: 'orphan' })).remove();
    const uris = async () =>
      (await management(orgId).getAppByID({ projectId, appId })).app!.oidcConfig!.redirectUris.sort();

    const more = 'https://shop.example/more';
    const app = await team.put(
      APP,
      { ...WEB, projectIdRef, redirectUris: [more] },
      { spec: { writeConnectionSecretToRef: undefined } },
    );
    const writes = await writesDuring(async () => {
      expect((await app.until({ reason: 'AlreadyExists' })).message).toContain(`${EXTERNAL_NAME}=${appId}`);
      await app.annotate({ [EXTERNAL_NAME]: `${appId}:${projectId}:${orgId}` });
      expect((await app.until({ reason: 'AdoptionRequired' })).message).toContain(
        `would lose ${WEB.redirectUris}`,
      );
    });
    expect(writes).toEqual([]);
    await (await app.edit({ redirectUris: [...WEB.redirectUris, more] })).ready();
    expect(await uris()).toEqual([...WEB.redirectUris, more]);
    await (
      await app.edit({}, { spec: { writeConnectionSecretToRef: { name: 'new' } } })
    ).until({ reason: 'AdoptionRequired' });

    expect(await app.remove()).toEqual(['restore']);
    expect([await uris(), await secretWorks(secret), await app.events()]).toEqual([
      WEB.redirectUris,
      true,
      expect.arrayContaining(['LeftBehind']),
    ]);
  });

  test('a resource that waits for the same thing gets it, with all that is in it', async () => {
    const { team, orgId, project, projectIdRef } = await shop();
    const [id, app] = [await project.id(), await team.make(APP, { ...WEB, projectIdRef })];
    const renamed = await team.put(PROJECT, { orgId, name: 'Shop' });
    await renamed.until({ reason: 'AlreadyExists' });
    expect(
      await writesDuring(async () => [await project.remove(), await renamed.ready(), await app.ready()]),
    ).toEqual([]);
    expect(await renamed.id()).toBe(id);
    await app.remove();
    expect(await renamed.remove()).toEqual(['delete']);
  });

  test('an external name that is changed to another thing is refused', async () => {
    const { team, orgId, project } = await shop();
    const other = await team.make(PROJECT, { orgId, name: 'Other' });
    await project.annotate({ [EXTERNAL_NAME]: await other.id(), [ADOPT]: 'true' });
    expect(await writesDuring(() => project.until({ reason: 'FixedFieldChanged' }))).toEqual([]);
    await project.remove();
    await eventually(async () => expect(await namesOfProjects(orgId)).toEqual(['Other']));
  });

  test('management policies say what may be done, and initProvider counts once', async () => {
    const { team, orgId, project } = await shop();
    const policies = (...managementPolicies: string[]) => ({ spec: { managementPolicies } });
    const annotations = { [EXTERNAL_NAME]: `${await project.id()}:${orgId}` };
    const writes = await writesDuring(async () => {
      const observer = await team.make(PROJECT, {}, { ...policies('Observe'), metadata: { annotations } });
      expect(await observer.held()).toMatchObject({ name: 'Shop', orgId });
      await observer.remove();
      await (
        await team.put(PROJECT, { orgId, name: 'None' }, policies('Observe'))
      ).until({ reason: 'NotInZitadel' });
      await (
        await team.put(PROJECT, { orgId, name: 'None' }, policies('Create'))
      ).until({ reason: 'InvalidSpec' });
      await (await project.edit({ name: 'Store' }, policies('Observe', 'Create'))).ready();
      expect((await project.plan()).heldBack).toMatchObject([{ changes: [{ field: 'name' }] }]);
      await project.remove();
    });
    expect(writes).toEqual([]);

    const first = await team.make(PROJECT, { orgId }, { spec: { initProvider: { name: 'First' } } });
    await projects().updateProject({ projectId: await first.id(), name: 'By hand' });
    await eventually(async () =>
      expect([await first.ready(), (await first.held()).name]).toEqual([[], 'By hand']),
    );
  });

  test('another Zitadel behind the ProviderConfig is neither written to nor taken for empty', async () => {
    const { project } = await shop();
    await kube.patch(PROJECT, project.name, { status: { zitadel: { instanceId: '1' } } });
    await project.until({ reason: 'InstanceIdMismatch' });
    await kube.delete(PROJECT, project.name);
    expect(await writesDuring(() => project.until({ reason: 'InstanceIdMismatch' }))).toEqual([]);
  });

  test('a project waits while it holds anything, and names it', async () => {
    const { team, orgId, project, projectIdRef } = await shop();
    const app = await team.make(APP, { ...WEB, projectIdRef });
    await projects().addProjectRole({
      projectId: await project.id(),
      roleKey: 'by-hand',
      displayName: 'x',
    });
    await kube.delete(PROJECT, project.name);
    await eventually(async () =>
      expect((await project.pass()).message).toMatch(new RegExp(`${app.name.name}.*by-hand`)),
    );
    await app.remove();
    expect(await project.pass()).toMatchObject({ reason: 'InUse' });
    await (await project.annotate({ [DELETION_POLICY]: 'delete' })).until({ state: 'Removed' });
    await eventually(async () => expect(await namesOfProjects(orgId)).toEqual([]));
  });
});

describe('mechanics: Secrets', () => {
  test('a renamed Secret keeps its credential, and a lost or dead one is issued again', async () => {
    const { team, project, projectIdRef } = await shop();
    const app = await team.make(APP, { ...WEB, projectIdRef });
    const first = await app.secret();
    await app.edit({}, { spec: { writeConnectionSecretToRef: { name: 'renamed' } } });
    expect(await writesDuring(() => app.ready())).toEqual([]);
    expect([await app.secret(), await cluster.secret(app.name)]).toEqual([first, undefined]);

    await kube.delete(SECRET, { ...app.name, name: 'renamed' });
    expect(await app.ready()).toEqual(['reissue']);
    await eventually(async () =>
      expect([await secretWorks(first), await secretWorks(await app.secret())]).toEqual([false, true]),
    );

    await zitadelClient(ApplicationServiceDefinition, asAdmin()).generateClientSecret({
      projectId: await project.id(),
      applicationId: await app.id(),
    });
    await eventually(async () => expect(await app.ready()).toEqual(['reissue']));
    await eventually(async () => expect(await secretWorks(await app.secret())).toBe(true));
  });

  test("nothing is made while its Secret is someone else's, or its password is missing", async () => {
    const { team, orgId, projectIdRef } = await shop();
    const { name } = await team.secretRef('theirs');
    const person = {
      orgId,
      userName: unique('kim'),
      firstName: 'Kim',
      lastName: 'Canary',
      email: 'canary@example.com',
      isEmailVerified: true,
    };
    const user = await team.put(HUMAN, {
      ...person,
      initialPasswordSecretRef: { name: 'later', key: 'password' },
    });
    const writes = await writesDuring(async () => {
      await (
        await team.put(APP, { ...WEB, projectIdRef }, { spec: { writeConnectionSecretToRef: { name } } })
      ).until({ reason: 'Conflict' });
      await user.until({ reason: 'SecretMissing' });
    });
    expect(writes).toEqual([]);

    await cluster.putSecret({ ...user.name, name: 'later' }, { password: 'Canary-1234!\n' });
    const plan = await user.plan();
    await user.ready();
    await user.edit({ lastName: 'Canary Two' });
    expect(JSON.stringify([plan, await user.plan(), (await user.object()).status])).not.toMatch(/canary/i);
    await kube.delete(SECRET, { ...user.name, name: 'later' });
    await user.ready();
  });
});

describe('mechanics: a lost reply', () => {
  test('leaves one project, and one app whose secret works', async () => {
    const team = await Team.with();
    const orgId = await team.org();
    loseOnce(/CreateProject/);
    const project = await team.make(PROJECT, { orgId, name: 'Shop' });
    loseOnce(/CreateApplication/);
    const app = await team.make(APP, { ...WEB, projectIdRef: ref(project) });
    await eventually(async () =>
      expect([await namesOfProjects(orgId), await secretWorks(await app.secret())]).toEqual([['Shop'], true]),
    );
    expect([await app.remove(), await project.remove()]).toEqual([['delete'], ['delete']]);
  });

  test('leaves no token that nobody has, and spares one that was made by hand', async () => {
    const team = await Team.with();
    const orgId = await team.org();
    const userId = await (await machineIn(team, orgId)).id();
    const tokens = async () =>
      (await management(orgId).listPersonalAccessTokens({ userId })).result.map(({ id }) => id).sort();
    const { tokenId } = await management(orgId).addPersonalAccessToken({ userId });
    await eventually(async () => expect(await tokens()).toEqual([tokenId]));
    loseOnce(/AddPersonalAccessToken/);
    const token = await team.make(TOKEN, { orgId, userId });
    await eventually(async () => expect(await tokens()).toEqual([tokenId, await token.id()].sort()));
    expect(await tokenWorks((await token.secret()).token)).toBe(true);
  });

  test('or a creation that never shows does not keep the name for good', async () => {
    const team = await Team.with();
    const orgId = await team.org();
    const skipped = new ZitadelError(5, undefined, {
      handling: 'retry',
      reason: 'ZitadelNotFound',
      message: 'Not found.',
    });
    wire.fate = (method) => (method === 'GetProject' ? skipped : undefined);
    const project = await team.put(PROJECT, { orgId, name: 'Shop' });
    expect(await writesDuring(() => project.pass())).toEqual(['CreateProject', 'DeleteProject']);
    wire.fate = () => undefined;
    await project.ready();
    await eventually(async () => expect(await namesOfProjects(orgId)).toEqual(['Shop']));
  });

  test('is cleaned up by a deletion that follows it', async () => {
    const team = await Team.with();
    const orgId = await team.org();
    loseOnce(/CreateAction/);
    const action = await team.put(ACTION, {
      orgId,
      name: 'noop',
      script: 'function noop() {}',
      timeout: '1.5s',
    });
    expect(await action.pass()).toMatchObject({ state: 'Retrying' });
    expect(await action.remove()).toEqual(['delete']);
  });
});
