import { readFileSync } from 'node:fs';
import { afterAll, beforeAll, describe, expect, test } from '@jest/globals';
import { certificateFiles } from '../../../sandbox/certificates.ts';
import * as kinds from '../../../src/api/zitadel/kinds.ts';
import { unique } from '../../support/cluster.ts';
import { sandbox } from '../../support/sandbox.ts';
import * as api from './api.ts';
import { adminKey, cluster, thing, useWorker } from './harness.ts';
import { Proxy, refusal } from './proxy.ts';

const { worker, proxy, tenant, keySecret } = useWorker({ start: false });
const putKey = (keyFile: string) => cluster.putSecret(keySecret, { 'worker-key.json': keyFile });
const newKey = async (userId: string) =>
  (await api.users.addKey({ userId, expirationDate: api.inDays(1) })).keyContent.toString();

describe('split horizon, over TLS with an authority of its own', () => {
  const { certFile, keyFile, caFile } = certificateFiles(sandbox.dir);
  const secure = new Proxy(api.access.url, {
    cert: readFileSync(certFile, 'utf8'),
    key: readFileSync(keyFile, 'utf8'),
  });
  const tokenRequests = () => secure.calls.filter(({ method }) => method === '/oauth/v2/token');
  const project = thing(kinds.PROJECT, {});
  const domain = new URL(api.access.url).hostname;

  beforeAll(async () => {
    await secure.start();
    await cluster.putSecret(keySecret, {});
    // Zitadel knows no instance by the name localhost.
    const address = [
      '--zitadel-domain',
      'localhost',
      '--zitadel-port',
      String(secure.port),
      '--external-domain',
      domain,
    ];
    await worker.start([
      ...address,
      '--zitadel-insecure=false',
      '--zitadel-ca-file',
      caFile,
      '--leader-elect',
    ]);
  });
  afterAll(() => secure.stop());

  test('waits for a usable key, then names the instance on one token request and on every call', async () => {
    await project.apply();
    expect(await project.is('Waiting', 'SecretMissing')).toContain('worker-key.json');
    await putKey('{}');
    await project.is('Stalled', 'InvalidCredentials');
    await putKey(adminKey);
    expect((await api.projects.getProject(await project.ready())).project!.name).toBe(project.name.name);
    expect(new Set(secure.calls.map(({ headers }) => headers['x-zitadel-instance-host']))).toEqual(
      new Set([domain]),
    );
    expect(tokenRequests()).toHaveLength(1);
  });

  test('renews a token that is refused, and takes up a rotated key without a restart', async () => {
    secure.inject(/GetProject/, '', () => refusal(16, 'Errors.Token.Invalid'), 1);
    await project.reconcile();
    expect(tokenRequests()).toHaveLength(2);

    const rotated = await newKey(JSON.parse(adminKey).userId);
    await putKey(rotated);
    await project.reconcile();
    const assertion = new URLSearchParams(tokenRequests().at(-1)!.body.toString()).get('assertion')!;
    expect(JSON.parse(Buffer.from(assertion.split('.')[0]!, 'base64url').toString()).kid).toBe(
      JSON.parse(rotated).keyId,
    );
    await project.remove();
    await api.users.removeKey(JSON.parse(rotated));
  });
});

describe('project-owner mode, with an account from another organization that holds only that role', () => {
  let own: any;
  let other: any;
  let workerId: string;

  beforeAll(async () => {
    const orgId = await api.handMadeOrg();
    [own, other] = await Promise.all([
      api.handMadeProject(orgId, ['a', 'b'], unique('Own Project')),
      api.handMadeProject(orgId),
    ]);
    const { userId } = await api.handMadeMachine();
    workerId = userId;
    // It could write to both projects, so only the mode keeps it out of one.
    for (const { projectId } of [own, other])
      await api.management(orgId).addProjectMember({ projectId, userId, roles: ['PROJECT_OWNER'] });
    await putKey(await newKey(userId));
    await worker.restart([
      '--mode',
      'project-owner',
      '--project',
      own.name,
      '--external-domain',
      new URL(api.access.url).host,
      '--zitadel-domain',
      'localhost',
    ]);
  });

  test('creates, updates and deletes its five kinds', async () => {
    const email = `${unique('person')}@example.com`;
    const [userId, grantedOrgId] = await Promise.all([
      api.handMadePerson(own.orgId, email),
      api.handMadeOrg(),
    ]);
    const projectRef = own.name;
    const [app, keyed] = [tenant.app(projectRef), tenant.app(projectRef, { authMethod: 'private_key_jwt' })];
    const key = tenant.appKey({ projectRef, appRef: keyed.name.name });
    const grant = tenant.thing(kinds.PROJECT_GRANT, { projectRef, grantedOrgId, roleKeys: ['a'] });
    const userGrant = tenant.thing(kinds.USER_GRANT, { projectRef, userEmail: email, roleKeys: ['a'] });
    const member = tenant.thing(kinds.PROJECT_MEMBER, { projectRef, userId, roles: ['PROJECT_OWNER'] });
    const all = [app, keyed, key, grant, userGrant, member];
    await Promise.all(all.map((each) => each.sync()));
    await Promise.all([
      app.sync({ redirectUris: ['https://b.example/'] }),
      key.sync({ expirationDays: 50 }),
      grant.sync({ roleKeys: ['b'] }),
      userGrant.sync({ roleKeys: ['b'] }),
      member.sync({ roles: ['PROJECT_OWNER_VIEWER'] }),
    ]);

    const management = api.management(own.orgId);
    const state = async () => [
      (await api.appsIn(own)).flatMap(({ oidcConfig }) => oidcConfig!.redirectUris).sort(),
      (await management.listProjectGrants(own)).result.flatMap(({ grantedRoleKeys }) => grantedRoleKeys),
      (await management.listUserGrants({})).result.flatMap(({ roleKeys }) => roleKeys),
      await api.memberRoles(own, userId),
    ];
    await api.soon(state, [
      ['https://a.example/cb', 'https://b.example/'],
      ['b'],
      ['b'],
      ['PROJECT_OWNER_VIEWER'],
    ]);
    const secret = await app.secret();
    await api.soon(() => api.clientSecretWorks(secret.client_id, secret.client_secret), true);
    await api.soon(async () => api.appKeyWorks((await key.secret())['key.json']), true);
    expect(Object.values(await worker.sweep()).filter(({ drifted }: any) => drifted > 0)).toEqual([]);

    await keyed.remove();
    await Promise.all(all.map((each) => each.remove()));
    await api.soon(state, [[], [], [], undefined]);
  });

  test("neither demotes nor removes the worker's own membership", async () => {
    const spec = { projectRef: own.name, userId: workerId, roles: ['PROJECT_OWNER'] };
    const member = tenant.thing(kinds.PROJECT_MEMBER, spec).adopting();
    await member.sync();
    await member.apply({ roles: ['PROJECT_OWNER_VIEWER'] });
    expect(await member.is('Stalled', 'InvalidSpec')).toContain("the worker's own account");
    await member.sync({ userId: (await api.handMadeMachine()).userId });
    await member.remove();
    expect(proxy.writes(workerId)).toEqual([]);
    expect(await api.memberRoles(own, workerId)).toEqual(['PROJECT_OWNER']);
  });

  test('binds to the instance, and gives no role to someone who only claims an address', async () => {
    const userEmail = `${unique('claimed')}@example.com`;
    await api.handMadePerson(own.orgId, userEmail, { isVerified: false });
    const grant = tenant.thing(kinds.USER_GRANT, { projectRef: own.name, userEmail, roleKeys: ['a'] });
    await (await grant.apply()).is('Waiting', 'UserPending');
    const userId = await api.handMadePerson(own.orgId, userEmail);
    expect(await grant.reconcile()).toMatchObject({
      userId,
      instanceId: (await api.admin.getMyInstance({})).instance!.id,
    });
    await grant.remove();
  });

  test('makes anew what it had in another project, and leaves that alone', async () => {
    const { appId, projectId, orgId } = await api.handMadeApp(other, unique('app'));
    const app = await tenant.app(own.name).inherit({ appId, projectId, orgId, origin: 'Created' });
    await app.resume();
    expect((await app.ready()).projectId).toBe(own.projectId);
    expect(proxy.writes(appId)).toEqual([]);
  });

  test('refuses other kinds and other projects, deletes included', async () => {
    const made = await api.handMadeApp(other, unique('app'));
    proxy.calls = [];
    const fresh = [
      tenant.app(other.name),
      tenant.machine({ projectRef: own.name }),
      thing(kinds.LOGIN_POLICY, {}),
    ];
    const holding = [
      await thing(kinds.PROJECT, {}).inherit({ projectId: own.projectId }),
      await tenant
        .app(own.name)
        .inherit({ appId: made.appId, projectId: other.projectId, orgId: other.orgId, origin: 'Created' }),
    ];
    await Promise.all([
      ...fresh.map(async (each) => {
        await (await each.apply()).is('Stalled', 'OutOfScope');
        await each.remove();
      }),
      ...holding.map(async (each) => {
        await each.startDeleting();
        await each.resume();
        expect(await each.is('Stalled', 'OutOfScope')).toContain('deletion-policy=orphan');
      }),
    ]);
    expect(proxy.writes()).toEqual([]);
  });
});
