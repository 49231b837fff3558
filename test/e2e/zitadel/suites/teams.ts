// Two teams and an administrator share one Zitadel, in which people also work by hand.
import { ManagementServiceDefinition } from '@zitadel/node/dist/api/generated/zitadel/management.js';
import { ApplicationServiceDefinition } from '@zitadel/node/dist/api/generated/zitadel/application/v2/application_service.js';
import { afterAll, beforeAll, describe, expect, test } from '@jest/globals';
import { NAMESPACE, SECRET } from '../../../../src/api/builtin.ts';
import * as kinds from '../../../../src/api/zitadel/kinds.ts';
import { unique } from '../../../support/cluster.ts';
import { sandbox } from '../../../support/sandbox.ts';
import { tokenFromKey, zitadelClient } from '../../../support/zitadel.ts';
import * as api from '../api.ts';
import { Tenant, cluster, openProject, thing, type Thing } from '../harness.ts';
import { refusal } from '../proxy.ts';
import { proxy, suite, trusted } from './shared.ts';

suite('teams', () => {
  const ALLOWED = 'authloom.io/allowed-namespaces';
  const PAUSED = 'authloom.io/paused';
  const POLICY = 'authloom.io/deletion-policy';

  let red: Tenant;
  let blue: Tenant;
  let orgId: string;
  let open: any;

  beforeAll(async () => {
    [red, blue, orgId] = await Promise.all([Tenant.team('red'), Tenant.team('blue'), api.handMadeOrg()]);
    open = await openProject(orgId, ['a', 'b']);
  });
  afterAll(() =>
    Promise.all([red, blue].map(({ namespace: name }) => cluster.kube.delete(NAMESPACE, { name }))),
  );

  async function declared(spec: object = {}) {
    const resource = thing(kinds.PROJECT, { organizationId: orgId, roles: ['a', 'b'], ...spec });
    return { resource, name: resource.name.name, ...(await resource.sync()) };
  }

  const grant = (team: Tenant, projectRef: string, userId: string, roleKeys = ['a']) =>
    team.thing(kinds.USER_GRANT, { projectRef, userId, roleKeys });
  const newUser = async () => (await api.handMadeMachine()).userId;
  const applyAll = (things: Thing[]) => Promise.all(things.map((each) => each.apply()));

  async function secretWorks(app: Thing) {
    const { client_id: id, client_secret: secret } = await app.secret();
    return api.clientSecretWorks(id, secret);
  }

  /** The Zitadel that a team reaches with its machine user's key. */
  async function signedInAs(user: Thing, inOrg: string) {
    const keyFile = (await user.secret())['key.json'];
    await api.soon(() => api.machineKeyWorks(keyFile), true);
    return { url: api.access.url, orgId: inOrg, token: await tokenFromKey({ url: api.access.url }, keyFile) };
  }

  describe("a project is its first namespace's", () => {
    test.concurrent(
      "another team may add an app, but gets no access and cannot regenerate the first's client secret",
      async () => {
        const project = await declared();
        const projectRef = project.name;
        const [web, intruder] = [red.app(projectRef), blue.machine()];
        const [{ appId }, { userId }] = await Promise.all([web.sync(), intruder.sync()]);
        await blue.app(projectRef).sync();
        expect((await project.resource.status()).firstNamespace).toBe(red.namespace);

        const attempts = await applyAll([
          grant(blue, projectRef, userId),
          blue.thing(kinds.PROJECT_MEMBER, {
            projectRef: project.projectId,
            userId,
            roles: ['PROJECT_OWNER'],
          }),
          blue.thing(kinds.PROJECT_GRANT, { projectRef, grantedOrgId: await api.handMadeOrg() }),
        ]);
        attempts.push(await intruder.apply({ projectRef }));
        for (const attempt of attempts)
          expect(await attempt.is('Stalled', 'NamespaceNotAllowed')).toContain(
            `${projectRef} ${ALLOWED}=${blue.namespace},${red.namespace}`,
          );

        const asIntruder = zitadelClient(ApplicationServiceDefinition, await signedInAs(intruder, orgId));
        await expect(
          asIntruder.generateClientSecret({ applicationId: appId, projectId: project.projectId }),
        ).rejects.toMatchObject({ message: expect.stringMatching(/AUTH/) });
        expect(await secretWorks(web)).toBe(true);
        expect(proxy.writes(project.projectId).filter((call) => /Grant|Member/.test(call))).toEqual([]);
      },
    );

    test.concurrent('of two that come at once, one is served', async () => {
      const project = await declared();
      const users = await Promise.all([newUser(), newUser()]);
      const grants = await applyAll([red, blue].map((team, at) => grant(team, project.name, users[at]!)));
      await api.soon(async () => Boolean((await project.resource.status()).firstNamespace), true);
      const first = Number((await project.resource.status()).firstNamespace === blue.namespace);
      await Promise.all([grants[first]!.ready(), grants[1 - first]!.is('Stalled', 'NamespaceNotAllowed')]);
      await api.soon(() => api.grantedRoles(project, users[first]!), ['a']);
      expect(proxy.writes(users[1 - first])).toEqual([]);
    });

    test.concurrent(
      "the refusal's command lets another in, and taking it off the list ends its access",
      async () => {
        const project = await declared();
        const [ours, theirs, partner] = await Promise.all([newUser(), newUser(), api.handMadeOrg()]);
        await grant(red, project.name, ours).sync();
        const projectRef = project.name;
        const [owner, role] = [blue.machine({ projectRef }), grant(blue, projectRef, theirs)];
        const others = [
          blue.thing(kinds.PROJECT_MEMBER, { projectRef, userId: theirs, roles: ['PROJECT_OWNER_VIEWER'] }),
          blue.thing(kinds.PROJECT_GRANT, { projectRef, grantedOrgId: partner }),
        ];
        const all = await applyAll([owner, role, ...others]);
        const message = await role.is('Stalled', 'NamespaceNotAllowed');
        await sandbox.kubectl(message.split('kubectl ')[1]!.split(' '));
        await Promise.all(all.map((each) => each.ready()));
        const asOwner = zitadelClient(ManagementServiceDefinition, await signedInAs(owner, orgId));
        const access = async () => [
          await asOwner.listApps(project).then(
            () => 'owner',
            () => 'refused',
          ),
          await api.grantedRoles(project, theirs),
          await api.memberRoles(project, theirs),
          (await api.management(orgId).listProjectGrants(project)).result.length,
          await api.grantedRoles(project, ours),
        ];
        await api.soon(access, ['owner', ['a'], ['PROJECT_OWNER_VIEWER'], 1, ['a']]);

        // Neither a pause nor a spec that leads nowhere keeps anything.
        await others[0]!.with({ [PAUSED]: 'true' }).apply();
        await cluster.reaches(others[0]!.kind, others[0]!.name, 'Paused');
        await (await role.apply({ projectRef: 'nowhere' })).is('Waiting', 'ProjectMissing');
        await cluster.annotate(kinds.PROJECT, { name: projectRef }, { [ALLOWED]: red.namespace });
        await api.soon(access, ['refused', undefined, undefined, 0, ['a']]);
        await owner.is('Stalled', 'NamespaceNotAllowed');
        expect(await api.machineKeyWorks((await owner.secret())['key.json'])).toBe(true);
        await others[0]!.resume();
        await Promise.all(all.map((each) => each.remove()));
      },
    );

    test.concurrent(
      "one without a resource takes apps from all and grants from trusted namespaces; Zitadel's own takes no app",
      async () => {
        const [project, userId] = [
          await api.handMadeProject((await api.admin.getDefaultOrg({})).org!.id, ['a']),
          await newUser(),
        ];
        const refused = await applyAll([
          grant(red, project.name, userId),
          red.machine({ projectRef: project.name }),
          red.app('ZITADEL'),
        ]);
        await Promise.all(refused.map((each) => each.is('Waiting', 'NotTrusted')));
        expect([
          await api.grantedRoles(project, userId),
          await refused[1]!.secret(),
          await refused[2]!.secret(),
        ]).toEqual([undefined, undefined, undefined]);
        await Promise.all([red.app(project.name).sync(), grant(trusted, project.name, userId).sync()]);
        await api.soon(() => api.grantedRoles(project, userId), ['a']);
      },
    );
  });

  describe('a namespace that is taken off the list', () => {
    async function shared() {
      const [project, userId] = await Promise.all([declared(), newUser()]);
      await project.resource.with({ [ALLOWED]: '*' }).sync();
      const exclude = () => project.resource.with({ [ALLOWED]: red.namespace }).apply();
      return { project, userId, exclude, roles: () => api.grantedRoles(project, userId) };
    }

    test.concurrent('loses a grant whose reply was lost', async () => {
      const { project, userId, exclude, roles } = await shared();
      const role = grant(blue, project.name, userId);
      const pauseFirst = async (pass: () => Promise<unknown>) => {
        await pass();
        await cluster.annotate(role.kind, role.name, { [PAUSED]: 'true' });
        await role.apply({ projectRef: 'nowhere' });
        return refusal(14, 'The reply was lost');
      };
      proxy.inject(/AddUserGrant/, userId, pauseFirst, 1);
      await role.apply();
      await cluster.reaches(role.kind, role.name, 'Paused');
      await api.soon(roles, ['a']);
      await exclude();
      await api.soon(roles, undefined);
    });

    test.concurrent('cannot keep a grant by passing it to a new name', async () => {
      const { project, userId, exclude, roles } = await shared();
      const [role, successor] = [grant(blue, project.name, userId), grant(blue, project.name, userId)];
      await role.sync();
      await api.soon(roles, ['a']);
      await (await successor.apply()).is('Waiting', 'Conflict');
      await role.with({ [PAUSED]: 'true' }).apply();
      await role.startDeleting();
      await exclude();
      await api.soon(roles, undefined);
    });

    test.concurrent('goes on to the project that its spec names by then', async () => {
      const { project, userId, exclude, roles } = await shared();
      const [role, next] = [grant(blue, project.name, userId), thing(kinds.PROJECT, { roles: ['a'] })];
      await role.sync();
      await api.soon(roles, ['a']);
      await (await role.apply({ projectRef: next.name.name })).is('Waiting', 'ProjectMissing');
      await exclude();
      await api.soon(async () => [await roles(), (await role.status()).grantId], [undefined, undefined]);
      const other = await next.sync();
      await api.soon(() => api.grantedRoles(other, userId), ['a']);
    });
  });

  test.concurrent(
    "a Project that is declared again stays its team's, although another's app is older",
    async () => {
      const [found, userId] = await Promise.all([api.handMadeProject(orgId, ['a']), newUser()]);
      const project = thing(kinds.PROJECT, { organizationId: orgId }, found.name);
      await project.sync();
      const [first, role] = [red.app(found.name), grant(red, found.name, userId)];
      await first.sync();
      await blue.app(found.name).sync();
      const [{ grantId }] = await Promise.all([role.sync(), first.remove()]);
      await project.remove();
      await role.is('Waiting', 'NotTrusted');
      await project.sync();
      expect((await role.ready()).grantId).toBe(grantId);
      await (await blue.machine({ projectRef: found.name }).apply()).is('Stalled', 'NamespaceNotAllowed');
    },
  );

  test.concurrent(
    "a paused membership of the replaced operator cannot be turned into another project's",
    async () => {
      const [project, userId] = await Promise.all([declared(), newUser()]);
      await red.app(project.name).sync();
      const viewer = ['PROJECT_OWNER_VIEWER'];
      await api.management(orgId).addProjectMember({ projectId: project.projectId, userId, roles: viewer });
      await api.soon(() => api.memberRoles(project, userId), viewer);
      const member = await blue
        .thing(kinds.PROJECT_MEMBER, { projectRef: open.name, userId, roles: viewer })
        .inherit({});
      await cluster.reconcile(member.kind, member.name, 'Paused');
      const spec = { projectRef: project.name, roles: ['PROJECT_OWNER'] };
      await cluster.kube.patch(member.kind, member.name, { spec });
      await cluster.reconcile(member.kind, member.name, 'Paused');
      await member.resume();
      await member.is('Stalled', 'NamespaceNotAllowed');
      expect(await api.memberRoles(project, userId)).toEqual(viewer);
    },
  );

  test.concurrent('a found membership that is being made again can be deleted', async () => {
    const userId = await newUser();
    const [ids, roles] = [{ projectId: open.projectId, orgId, userId }, ['PROJECT_OWNER']];
    await api.management(orgId).addProjectMember({ ...ids, roles });
    await api.soon(() => api.memberRoles(open, userId), roles);
    const member = red.thing(kinds.PROJECT_MEMBER, { projectRef: open.name, userId, roles });
    await member.inherit({ ...ids, origin: 'Adopted', pending: { ...ids, since: new Date().toISOString() } });
    await member.startDeleting();
    await member.resume();
    await cluster.gone(member.kind, member.name);
    await api.soon(() => api.memberRoles(open, userId), undefined);
  });

  describe("another organization's project of the same name", () => {
    test.concurrent('gets nothing from children that come before their Project, or outlive it', async () => {
      const strangers = await api.handMadeOrg();
      const namesake = await api.handMadeProject(strangers);
      const { name } = namesake;
      const children = await applyAll([trusted.app(name), trusted.machine({ projectRef: name })]);
      await Promise.all(children.map((each) => each.is('Waiting', 'ProjectMissing')));

      const resource = thing(kinds.PROJECT, {}, name).with({ [POLICY]: 'delete' });
      const project = await resource.sync();
      const [app, user] = await Promise.all(children.map((each) => each.ready()));
      expect([app.projectId, user.ownedProjectId]).toEqual([project.projectId, project.projectId]);

      await resource.remove();
      await thing(kinds.PROJECT, { organizationId: strangers }, name).sync();
      for (const child of children) {
        await cluster.reconcile(child.kind, child.name, 'Waiting');
        expect(await child.is('Waiting', 'ProjectMissing')).toContain(
          `authloom.io/bind-to=${namesake.projectId}`,
        );
      }
      expect(proxy.writes(namesake.projectId)).toEqual([]);

      await children[0]!.with({ 'authloom.io/bind-to': namesake.projectId }).sync();
      await api.soon(async () => (await api.appsIn(namesake)).length, 1);
    });

    test.concurrent('is not taken over when the one that was made is deleted by hand', async () => {
      const project = await declared();
      await api.projects.deleteProject(project);
      const namesake = await api.handMadeProject(orgId, [], project.name);
      await cluster.reconcile(kinds.PROJECT, project.resource.name, 'Waiting');
      expect(await api.rolesIn(namesake)).toEqual([]);
    });
  });

  describe('what was found', () => {
    test.concurrent(
      'a project keeps its sign-in checks, loses only what was added, and goes only once adopted',
      async () => {
        const found = await api.handMadeProject(orgId, ['by-hand']);
        const { projectId } = found;
        await api.projects.updateProject({
          projectId,
          authorizationRequired: true,
          projectAccessRequired: true,
        });
        const state = async () => {
          const { authorizationRequired, projectRoleAssertion } = (await api.projects.getProject(found))
            .project!;
          return [authorizationRequired, projectRoleAssertion, await api.rolesIn(found)];
        };
        const project = await thing(kinds.PROJECT, { organizationId: orgId }, found.name).apply();
        expect(await project.is('Stalled', 'AdoptionRequired')).toContain(
          'checkAuthorizationOnAuth would go from true to false',
        );
        await project.apply({ checkAuthorizationOnAuth: true, assertRolesOnAuth: true, roles: ['new'] });
        expect(await project.is('Stalled', 'AdoptionRequired')).toContain('roles would lose by-hand');
        expect(await state()).toEqual([true, false, ['by-hand']]);

        await project.sync({ roles: ['by-hand', 'new'] });
        await project.sync({ roles: ['by-hand', 'newer'] });
        expect(await state()).toEqual([true, true, ['by-hand', 'newer']]);
        const userId = await newUser();
        const { userGrantId: grantId } = await api
          .management(orgId)
          .addUserGrant({ projectId, userId, roleKeys: ['newer'] });
        await api.soon(() => api.grantedRoles(found, userId), ['newer']);
        await project.startDeleting();
        expect(await project.is('Waiting', 'InUse')).toContain(userId);
        await api.management(orgId).removeUserGrant({ userId, grantId });
        await project.remove();
        expect(await state()).toEqual([true, false, ['by-hand']]);
        expect(await project.leftBehind()).toContain(`project ${found.name}`);

        await project.adopting().sync({ checkAuthorizationOnAuth: false, roles: [] });
        expect(await state()).toEqual([false, true, []]);
        await project.remove();
        await expect(api.projects.getProject(found)).rejects.toMatchObject(api.NOT_FOUND);
      },
    );

    test.concurrent.each([
      {
        kind: kinds.USER_GRANT,
        field: 'roleKeys',
        had: 'a',
        more: 'b',
        async make() {
          const userId = await newUser();
          await api.management(orgId).addUserGrant({ ...open, userId, roleKeys: ['a'] });
          return { spec: { userId }, roles: () => api.grantedRoles(open, userId) };
        },
      },
      {
        kind: kinds.PROJECT_MEMBER,
        field: 'roles',
        had: 'PROJECT_OWNER',
        more: 'PROJECT_OWNER_VIEWER',
        async make() {
          const userId = await newUser();
          await api.management(orgId).addProjectMember({ ...open, userId, roles: ['PROJECT_OWNER'] });
          return { spec: { userId }, roles: () => api.memberRoles(open, userId) };
        },
      },
      {
        kind: kinds.PROJECT_GRANT,
        field: 'roleKeys',
        had: 'a',
        more: 'b',
        async make() {
          const [management, grantedOrgId] = [api.management(orgId), await api.handMadeOrg()];
          const { grantId } = await management.addProjectGrant({ ...open, grantedOrgId, roleKeys: ['a'] });
          const roles = async () =>
            (await management.getProjectGrantByID({ ...open, grantId })).projectGrant!.grantedRoleKeys;
          return { spec: { grantedOrgId }, roles };
        },
      },
    ])('a $kind.kind keeps the role that it had', async ({ kind, field, had, more, make }) => {
      const { spec, roles } = await make();
      await api.soon(roles, [had]);
      const subject = await red.thing(kind, { projectRef: open.name, ...spec, [field]: [more] }).apply();
      expect(await subject.is('Stalled', 'AdoptionRequired')).toContain(`would lose ${had}`);
      await subject.sync({ [field]: [had, more] });
      await api.soon(roles, [had, more]);
      await subject.remove();
      await api.soon(roles, [had]);
      await subject.leftBehind();
    });

    test.concurrent('an app keeps its client secret and its redirect URI', async () => {
      const app = trusted.app(open.name, { redirectUris: ['https://new.example/cb'] });
      const made = await api.handMadeApp(open, app.name.name);
      expect(await (await app.apply()).is('Stalled', 'AdoptionRequired')).toContain('https://a.example/cb');
      await app.apply({
        redirectUris: ['https://a.example/cb', 'https://new.example/cb'],
        idTokenRoleAssertion: true,
      });
      expect(await app.is('Stalled', 'AdoptionRequired')).toContain('client secret');
      await cluster.putSecret(app.secretName(), {
        client_id: made.clientId,
        client_secret: made.clientSecret,
      });
      await app.ready();
      expect((await api.appIn(made)).oidcConfig).toMatchObject({
        redirectUris: app.spec.redirectUris,
        idTokenRoleAssertion: true,
      });
      await app.remove();
      expect((await api.appIn(made)).oidcConfig).toMatchObject({
        redirectUris: ['https://a.example/cb'],
        idTokenRoleAssertion: false,
      });
      expect(await api.clientSecretWorks(made.clientId, made.clientSecret)).toBe(true);
    });

    test.concurrent('a machine user and its token stay, and what they were given goes', async () => {
      const { userId, userName } = await api.handMadeMachine(orgId);
      const { token, tokenId } = await api.users.addPersonalAccessToken({
        userId,
        expirationDate: api.inDays(9),
      });
      await api.soon(() => api.tokenIdsOf(userId), [tokenId]);
      const [user, pat] = [
        trusted.machine({ username: userName, projectRef: open.name }),
        trusted.token({ userId }),
      ];
      expect(await (await user.apply()).is('Stalled', 'AdoptionRequired')).toContain(
        'name would go from By hand to Machine',
      );
      await cluster.putSecret(pat.secretName(), { token });
      await Promise.all([user.sync({ name: 'By hand', description: 'Added' }), pat.sync()]);
      const keyFile = (await user.secret())['key.json'];
      const state = async () => [
        (await api.users.getUserByID({ userId })).user!.machine!.description,
        await api.memberRoles(open, userId),
        await api.machineKeyWorks(keyFile),
        await api.tokenWorks((await pat.secret()).token),
      ];
      await api.soon(state, ['Added', ['PROJECT_OWNER'], true, true]);
      await (await pat.apply({ expirationDays: 3 })).is('Stalled', 'AdoptionRequired');
      await Promise.all([user.remove(), pat.remove()]);
      await api.soon(state, ['', undefined, false, true]);
      expect(await pat.leftBehind()).toContain(tokenId);
    });

    test.concurrent("an app's key stays", async () => {
      const { appId } = await red.app(open.name, { authMethod: 'private_key_jwt' }).sync();
      const { keyId, keyDetails } = await api.apps.createApplicationKey({
        applicationId: appId,
        projectId: open.projectId,
        expirationDate: api.inDays(9),
      });
      const [key, keyFile] = [red.appKey({ projectRef: open.name, appId }), keyDetails.toString()];
      await api.soon(() => api.appKeyWorks(keyFile), true);
      await cluster.putSecret(key.secretName(), { 'key.json': keyFile });
      await key.sync();
      await key.remove();
      expect(await key.leftBehind()).toContain(keyId);
      expect(await api.appKeyWorks(keyFile)).toBe(true);
    });

    test.concurrent('an organization, its policy and a provider stay', async () => {
      const [displayName, provider] = [unique('found'), await red.provider()];
      const id = await api.handMadeOrg(displayName);
      const management = api.management(id);
      await management.addCustomPasswordComplexityPolicy({ minLength: 12, hasSymbol: true });
      const { id: idpId } = await api.admin.addGoogleProvider({
        name: provider.name.name,
        clientId: 'the-id',
        clientSecret: 'theirs',
      });
      const org = thing(kinds.ORGANIZATION, { displayName, domain: `${displayName}.example` });
      const policy = thing(kinds.PASSWORD_COMPLEXITY_POLICY, {
        organizationId: id,
        minLength: 12,
        hasNumber: true,
      });
      await applyAll([org, policy, provider]);
      expect(await policy.is('Stalled', 'AdoptionRequired')).toContain(
        'hasSymbol would go from true to false',
      );
      expect(await provider.is('Stalled', 'AdoptionRequired')).toContain('clientSecret');
      await Promise.all([org.ready(), policy.sync({ hasSymbol: true })]);
      const state = async () => {
        const { isDefault, hasSymbol, hasNumber } = (await management.getPasswordComplexityPolicy({}))
          .policy!;
        const domains = (await management.listOrgDomains({})).result.map(({ domainName }) => domainName);
        return [await api.orgExists(id), domains.includes(org.spec.domain), isDefault, hasSymbol, hasNumber];
      };
      await api.soon(state, [true, true, false, true, true]);
      await Promise.all([org, policy, provider].map((each) => each.remove()));
      await api.soon(state, [true, false, false, true, false]);
      expect(proxy.writes(idpId)).toEqual([]);
    });

    test.concurrent("the instance's policies keep what an administrator has set", async () => {
      await api.admin.updateLockoutPolicy({ maxPasswordAttempts: 4 });
      await api.admin.updateLoginPolicy({
        ...(await api.admin.getLoginPolicy({})).policy,
        allowRegister: false,
      });
      const state = async () => [
        (await api.admin.getLockoutPolicy({})).policy!.maxPasswordAttempts.toNumber(),
        (await api.admin.getLoginPolicy({})).policy!.allowRegister,
      ];
      await api.soon(state, [4, false]);
      const policies = await applyAll([
        thing(kinds.LOCKOUT_POLICY, { maxPasswordAttempts: 0 }),
        thing(kinds.LOGIN_POLICY, { allowRegister: true }),
      ]);
      await Promise.all(policies.map((each) => each.is('Stalled', 'AdoptionRequired')));
      expect(await state()).toEqual([4, false]);
      await Promise.all(policies.map((each) => each.adopting().sync()));
      await api.soon(state, [0, true]);
    });

    test.concurrent('a Secret is overwritten only once that is asked for', async () => {
      const [app, values] = [red.app(open.name), { client_id: 'legacy', client_secret: 'the only copy' }];
      await cluster.putSecret(app.secretName(), values);
      expect(await (await app.apply()).is('Stalled', 'AdoptionRequired')).toContain(
        'client_id, client_secret',
      );
      expect([await app.secret(), proxy.writes(app.name.name)]).toEqual([values, []]);
      await app.adopting().sync();
      await api.soon(() => secretWorks(app), true);
    });
  });

  test.concurrent(
    "someone who only claims an address gets no role, and does not hold up its holder's",
    async () => {
      const userEmail = `${unique('cfo')}@example.com`;
      const claim = () => api.handMadePerson(orgId, userEmail, { isVerified: false });
      const claimant = await claim();
      const both = await applyAll([
        red.thing(kinds.USER_GRANT, { projectRef: open.name, userEmail, roleKeys: ['a', 'b'] }),
        red.thing(kinds.PROJECT_MEMBER, { projectRef: open.name, userEmail, roles: ['PROJECT_OWNER'] }),
      ]);
      await Promise.all(both.map((each) => each.is('Waiting', 'UserPending')));
      const holder = await api.handMadePerson(orgId, userEmail);
      await Promise.all(both.map((each) => each.reconcile()));
      const access = async () => [await api.grantedRoles(open, holder), await api.memberRoles(open, holder)];
      await api.soon(access, [['a', 'b'], ['PROJECT_OWNER']]);
      await claim();
      await Promise.all([both[0]!.sync({ roleKeys: ['b'] }), both[1]!.remove()]);
      await api.soon(access, [['b'], undefined]);
      expect(proxy.writes(claimant)).toEqual([]);
    },
  );

  describe('deleting', () => {
    async function tenantOf(team: Tenant) {
      const org = thing(kinds.ORGANIZATION, { displayName: unique('Tenant') });
      await org.apply();
      const project = await declared({ organizationId: undefined, organizationRef: org.name.name });
      const app = team.app(project.name);
      await app.sync();
      return { org, project, app };
    }

    test.concurrent(
      'an organization or a project waits for what it holds and names it, unless told to go ahead',
      async () => {
        const { org, project, app } = await tenantOf(blue);
        const username = unique('person');
        const userId = await api.handMadePerson(project.orgId, 'p@example.com', { username });
        const byHand = await api.handMadeApp(project, 'by-hand');
        await api
          .management(project.orgId)
          .addGoogleProvider({ name: 'their-login', clientId: 'x', clientSecret: 'x' });
        await api.soon(
          async () =>
            (await api.management(project.orgId).listProviders({})).result.some(
              ({ name }) => name === 'their-login',
            ),
          true,
        );
        await Promise.all([org.startDeleting(), project.resource.startDeleting()]);
        const holds = await project.resource.is('Waiting', 'InUse');
        for (const name of [`OIDCApp ${blue.namespace}/${app.name.name}`, 'app by-hand'])
          expect(holds).toContain(name);
        const has = await org.is('Waiting', 'InUse');
        for (const name of [`Project ${project.name}`, `user ${userId}`, 'their-login'])
          expect(has).toContain(name);
        expect(has).not.toContain(username);

        // Meanwhile its apps are still served.
        await cluster.kube.delete(SECRET, app.secretName());
        await api.soon(() => secretWorks(app), true);
        await Promise.all([
          app.remove(),
          api.apps.deleteApplication({ ...byHand, applicationId: byHand.appId }),
        ]);
        await cluster.gone(kinds.PROJECT, project.resource.name);
        await api.users.getUserByID({ userId });
        await cluster.annotate(org.kind, org.name, { [POLICY]: 'delete' });
        await cluster.gone(org.kind, org.name);
        expect(await api.orgExists(project.orgId)).toBe(false);
      },
    );

    test.concurrent.each(['before', 'after'])(
      'an Organization whose new name is applied %s loses nothing',
      async (when) => {
        const { org, project, app } = await tenantOf(red);
        const renamed = thing(kinds.ORGANIZATION, org.spec);
        if (when === 'before') await (await renamed.apply()).is('Waiting', 'Conflict');
        await org.startDeleting();
        if (when === 'after') await org.is('Waiting', 'InUse').then(() => renamed.apply());
        await cluster.gone(org.kind, org.name);
        expect((await renamed.ready()).orgId).toBe(project.orgId);
        expect((await project.resource.sync({ organizationRef: renamed.name.name })).projectId).toBe(
          project.projectId,
        );
        expect(await secretWorks(app)).toBe(true);

        await Promise.all([renamed, project.resource, app].map((each) => each.remove()));
        expect(await api.orgExists(project.orgId)).toBe(false);
      },
    );

    test.concurrent('a MachineUser or a grant under a new name keeps its ID', async () => {
      const user = red.machine();
      const { userId } = await user.sync();
      const role = grant(red, open.name, userId);
      const { grantId } = await role.sync();
      const renamed = await applyAll([user, role].map(({ kind, spec }) => red.thing(kind, spec)));
      await Promise.all([user.remove(), role.remove()]);
      expect(await Promise.all(renamed.map((each) => each.ready()))).toMatchObject([{ userId }, { grantId }]);
      await api.soon(async () => api.machineKeyWorks((await user.secret())['key.json']), true);
      await renamed[0]!.remove();
      await expect(api.users.getUserByID({ userId })).rejects.toMatchObject(api.NOT_FOUND);
    });
  });

  test.concurrent(
    "an organization's domain renames other organizations' users only once that is agreed",
    async () => {
      const domain = `${unique('corp')}.example`;
      const username = `Ann@${domain}`;
      const userId = await api.handMadePerson(orgId, 'ann@example.com', { username });
      const nameNow = async () => (await api.users.getUserByID({ userId })).user!.username;
      const org = await thing(kinds.ORGANIZATION, { displayName: unique('Corp'), domain }).apply();
      const refusal = await org.is('Stalled', 'WouldRenameUsers');
      expect(refusal).toContain(userId);
      expect(refusal).not.toContain(username);
      expect(await nameNow()).toBe(username);
      await org.with({ 'authloom.io/rename-users': domain }).sync();
      await api.soon(nameNow, expect.stringContaining('@temporary.'));
    },
  );
});
