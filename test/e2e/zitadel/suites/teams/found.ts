import { describe, expect, test } from '@jest/globals';
import * as kinds from '../../../../../src/api/zitadel/kinds.ts';
import { unique } from '../../../../support/cluster.ts';
import * as api from '../../api.ts';
import { cluster, thing } from '../../harness.ts';
import { proxy, trusted } from '../shared.ts';
import { red, blue, orgId, open, declared, newUser, applyAll, secretWorks } from './setup.ts';

export function found() {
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
}
