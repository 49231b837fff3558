import { beforeAll, describe, expect, test } from '@jest/globals';
import { conditionOf } from '../../../../src/api/resource.ts';
import * as kinds from '../../../../src/api/zitadel/kinds.ts';
import { unique } from '../../../support/cluster.ts';
import * as api from '../api.ts';
import { cluster, openProject, thing, type Thing } from '../harness.ts';
import { proxy, suite, tenant } from './shared.ts';

suite('fields', () => {
  let orgId: string;
  let otherOrgId: string;
  let project: any;
  let otherProject: any;

  beforeAll(async () => {
    [orgId, otherOrgId] = await Promise.all([api.handMadeOrg(), api.handMadeOrg()]);
    [project, otherProject] = await Promise.all([
      openProject(orgId, ['a', 'b']),
      openProject(otherOrgId, ['a']),
    ]);
  });

  /** Applies the spec, then the changes, then the spec again, and checks Zitadel after each. */
  async function thereAndBack(
    subject: Thing,
    read: (status: any) => Promise<unknown>,
    a: object,
    changes: object,
    b: object,
  ) {
    const original = subject.spec;
    const statuses = [];
    for (const [spec, expected] of [
      [original, a],
      [{ ...original, ...changes }, b],
      [original, a],
    ]) {
      subject.spec = spec;
      const status = await subject.sync();
      expect(await read(status)).toMatchObject(expected);
      statuses.push(status);
    }
    return statuses;
  }

  const distinctOf = (statuses: any[], field: string) =>
    new Set(statuses.map((status) => status[field])).size;

  describe('each field goes from A to B and back, and deleting the resource deletes the object', () => {
    test.concurrent('Organization', async () => {
      const [a, b] = [unique('first'), unique('second')];
      const org = thing(kinds.ORGANIZATION, { displayName: `${a} & "Sons"`, domain: `${a}.Example` });
      const read = async ({ orgId: id }: any) => ({
        name: (await api.admin.getOrgByID({ id })).org!.name,
        domains: (await api.management(id).listOrgDomains({})).result
          .map((entry) => entry.domainName)
          .filter((name) => name.endsWith('.example')),
      });
      const statuses = await thereAndBack(
        org,
        read,
        { name: `${a} & "Sons"`, domains: [`${a}.example`] },
        { displayName: b, domain: `${b}.example` },
        { name: b, domains: [`${b}.example`] },
      );
      expect(distinctOf(statuses, 'orgId')).toBe(1);
      await org.remove();
      expect((await api.admin.getOrgByID({ id: statuses[0].orgId })).org!.state).not.toBe(1);
    });

    test.concurrent('Project, which refuses to move', async () => {
      const subject = thing(kinds.PROJECT, { roles: ['one', 'two'] });
      const read = async (status: any) => ({
        ...(await api.projects.getProject(status)).project,
        roles: await api.rolesIn(status),
      });
      const flags = (on: boolean) => ({
        projectRoleAssertion: on,
        authorizationRequired: on,
        projectAccessRequired: on,
      });
      const [status] = await thereAndBack(
        subject,
        read,
        {
          ...flags(false),
          roles: ['one', 'two'],
          organizationId: (await api.admin.getDefaultOrg({})).org!.id,
        },
        { roles: ['Two', 'three'], assertRolesOnAuth: true, checkAuthorizationOnAuth: true },
        { ...flags(true), roles: ['Two', 'three'] },
      );
      await subject.apply({ organizationId: orgId });
      expect(await subject.is('Stalled', 'Immutable')).toContain(status.orgId);
      await subject.remove();
      await expect(api.projects.getProject(status)).rejects.toMatchObject(api.NOT_FOUND);
    });

    test.concurrent('OIDCApp, with its client secret and the settings made by hand kept', async () => {
      const app = tenant.app(project.name);
      const { appId, clientId } = await app.sync();
      const secret = await app.secret();
      const byHand = {
        grantTypes: [0, 1, 2],
        additionalOrigins: ['https://o.example'],
        idTokenUserinfoAssertion: true,
        loginVersion: { loginV2: { baseUri: 'https://login.example/' } },
      };
      await api.apps.updateApplication({
        projectId: project.projectId,
        applicationId: appId,
        oidcConfiguration: {
          ...byHand,
          responseTypes: [1, 2],
          developmentMode: true,
          clockSkew: { seconds: 3 },
        },
      });
      const read = async (status: any) => {
        const config = (await api.appIn(status)).oidcConfig!;
        return { ...config, clockSkew: config.clockSkew!.seconds.toNumber(), secret: await app.secret() };
      };
      const kept = { ...byHand, responseTypes: [0, 1], devMode: true, clockSkew: 3, clientId, secret };
      const changes = {
        redirectUris: [],
        postLogoutRedirectUris: ['https://b.example/?a=1&b=2'],
        accessTokenRoleAssertion: true,
        idTokenRoleAssertion: true,
      };
      await thereAndBack(
        app,
        read,
        {
          ...kept,
          redirectUris: ['https://a.example/cb'],
          postLogoutRedirectUris: [],
          accessTokenType: 0,
          accessTokenRoleAssertion: false,
          idTokenRoleAssertion: false,
        },
        { ...changes, accessTokenType: 'jwt' },
        { ...kept, ...changes, accessTokenType: 1 },
      );
      await app.remove();
      await expect(api.appIn({ ...project, appId })).rejects.toMatchObject(api.NOT_FOUND);
      expect(await app.secret()).toEqual(secret);
    });

    test.concurrent('OIDCApp type and authMethod, with the Secret that each needs', async () => {
      const app = tenant.app(project.name, { type: 'public' });
      const now = async (changes: object) => {
        const { appType, authMethodType } = (await api.appIn(await app.sync(changes))).oidcConfig!;
        const secret = await app.secret();
        if (secret?.client_secret)
          await api.soon(() => api.clientSecretWorks(secret.client_id, secret.client_secret), true);
        return [appType, authMethodType, secret && Object.keys(secret)];
      };
      expect(await now({})).toEqual([1, 2, undefined]);
      expect(conditionOf({ status: await app.status() }, 'FieldsRefused')!.message).toContain(
        'spec.authMethod',
      );
      expect(await now({ type: 'confidential' })).toEqual([0, 0, ['client_id', 'client_secret']]);
      expect(await now({ authMethod: 'private_key_jwt' })).toEqual([0, 3, ['client_id']]);
      expect(await now({ authMethod: 'basic' })).toEqual([0, 0, ['client_id', 'client_secret']]);
      expect(await now({ type: 'public', authMethod: 'none' })).toEqual([1, 2, undefined]);
      expect(conditionOf({ status: await app.status() }, 'FieldsRefused')).toBeUndefined();
    });

    test.concurrent('OIDCApp project', async () => {
      const app = tenant.app(project.name);
      const read = async () => {
        const { client_id: id, client_secret: secret } = await app.secret();
        await api.soon(() => api.clientSecretWorks(id, secret), true);
        const has = async (place: any) =>
          (await api.appsIn(place)).some(({ name }) => name === app.name.name);
        return { homes: [await has(project), await has(otherProject)] };
      };
      const statuses = await thereAndBack(
        app,
        async (status) => api.appIn(status).then(read),
        { homes: [true, false] },
        { project: otherProject.name },
        { homes: [false, true] },
      );
      expect(distinctOf(statuses, 'appId')).toBe(3);
    });

    test.concurrent('a secretRef, without a new credential', async () => {
      const app = tenant.app(project.name);
      const [name, other] = [app.name.name, unique('other')];
      await cluster.putSecret(app.secretName(), { theirs: 'stays' });
      await app.sync();
      const first = await app.secret();
      const keys = { clientId: 'ID', clientSecret: 'SECRET' };
      const renamed = { ID: first.client_id, SECRET: first.client_secret };

      await app.sync({ secretRef: { name, keys, extraData: { issuer: 'https://é.example' } } });
      expect(await app.secret()).toEqual({ ...renamed, issuer: 'https://é.example', theirs: 'stays' });
      await app.sync({ secretRef: { name: other, keys } });
      expect([await app.secret(name), await app.secret()]).toEqual([{ theirs: 'stays' }, renamed]);
      await app.sync({ secretRef: { name } });
      expect([await app.secret(), await app.secret(other)]).toEqual([first, undefined]);
    });

    test.concurrent('MachineUser', async () => {
      const user = tenant.machine({ projectRef: project.name });
      const changes = {
        username: unique('renamed'),
        name: 'Other',
        description: 'Why',
        accessTokenType: 'jwt',
        projectRef: otherProject.name,
        keyExpirationDays: 7,
      };
      const read = async ({ userId, keyId, expiresAt, conditions }: any) => {
        await api.soon(() => api.keyIdsOf(userId), [keyId]);
        expect((await user.secret()).key_id).toBe(keyId);
        return {
          ...(await api.users.getUserByID({ userId })).user,
          owns: [await api.memberRoles(project, userId), await api.memberRoles(otherProject, userId)],
          days: Math.round((Date.parse(expiresAt) - Date.now()) / 86_400_000),
          warning: conditionOf({ status: { conditions } }, 'CredentialExpiring')?.reason,
        };
      };
      const statuses = await thereAndBack(
        user,
        read,
        {
          username: user.spec.username,
          details: { resourceOwner: orgId },
          machine: { name: 'Machine', description: '', accessTokenType: 0 },
          owns: [['PROJECT_OWNER'], undefined],
          days: 3650,
          warning: undefined,
        },
        changes,
        {
          username: changes.username,
          machine: { name: 'Other', description: 'Why', accessTokenType: 1 },
          owns: [undefined, ['PROJECT_OWNER']],
          days: 7,
          warning: 'ExpiresSoon',
        },
      );
      expect(distinctOf(statuses, 'userId')).toBe(1);
      await user.remove();
      await expect(api.users.getUserByID(statuses[0])).rejects.toMatchObject(api.NOT_FOUND);
    });

    test.concurrent('PersonalAccessToken', async () => {
      const [one, two] = [tenant.machine(), tenant.machine()];
      const [a, b] = await Promise.all([one.sync(), two.sync()]);
      const token = tenant.token({ userRef: one.name.name }).adopting();
      await cluster.putSecret(token.secretName(), { token: 'placeholder' });
      const counts = async () => [
        (await api.tokenIdsOf(a.userId)).length,
        (await api.tokenIdsOf(b.userId)).length,
      ];
      const read = async ({ userId, expirationDays }: any) => {
        await api.soon(counts, userId === a.userId ? [1, 0] : [0, 1]);
        const secret = await token.secret();
        await api.soon(() => api.tokenWorks(secret.token ?? secret.PAT), true);
        return { userId, expirationDays, keys: Object.keys(secret) };
      };
      const changes = {
        userRef: undefined,
        userId: b.userId,
        expirationDays: 40,
        tokenSecretRef: { name: token.name.name, keys: { clientId: 'PAT' } },
      };
      await thereAndBack(token, read, { userId: a.userId, expirationDays: 365, keys: ['token'] }, changes, {
        userId: b.userId,
        expirationDays: 40,
        keys: ['PAT'],
      });
      await token.remove();
      await api.soon(counts, [0, 0]);
      expect(await token.secret()).toBeUndefined();
    });

    test.concurrent('ApplicationKey, once its app takes keys', async () => {
      const [one, two] = [
        tenant.app(project.name),
        tenant.app(otherProject.name, { authMethod: 'private_key_jwt' }),
      ];
      const [a, b] = await Promise.all([one.sync(), two.sync()]);
      const key = await tenant.appKey({ projectRef: project.name, appRef: one.name.name }).apply();
      await key.is('Waiting', 'AppNotSuitable');
      await one.sync({ authMethod: 'private_key_jwt' });
      const all = async () => [...(await api.appKeyIdsOf(a.appId)), ...(await api.appKeyIdsOf(b.appId))];
      const read = async ({ keyId, expirationDays }: any) => {
        await api.soon(all, [keyId]);
        const file = (await key.secret())['key.json'];
        await api.soon(() => api.appKeyWorks(file), true);
        return { clientId: JSON.parse(file).clientId, expirationDays };
      };
      const changes = {
        projectRef: otherProject.name,
        appRef: undefined,
        appId: b.appId,
        expirationDays: 60,
      };
      await thereAndBack(key, read, { clientId: a.clientId, expirationDays: 3650 }, changes, {
        clientId: b.clientId,
        expirationDays: 60,
      });
      await key.remove();
      await api.soon(all, []);
    });

    test.concurrent('ProjectGrant', async () => {
      const [home, third] = await Promise.all([openProject(orgId, ['a', 'b']), api.handMadeOrg()]);
      const grant = tenant.thing(kinds.PROJECT_GRANT, {
        projectRef: home.name,
        grantedOrgId: otherOrgId,
        roleKeys: ['a', 'b'],
      });
      const read = async (status: any) =>
        (await api.management(orgId).getProjectGrantByID(status)).projectGrant!;
      const all = async () =>
        (await api.management(orgId).listProjectGrants(home)).result.map((entry) => entry.grantedOrgId);
      expect(
        distinctOf(
          await thereAndBack(
            grant,
            read,
            { grantedRoleKeys: ['a', 'b'] },
            { roleKeys: undefined },
            { grantedRoleKeys: [] },
          ),
          'grantId',
        ),
      ).toBe(1);
      await grant.sync({ grantedOrgId: third });
      await api.soon(all, [third]);
      await grant.remove();
      await api.soon(all, []);
    });

    test.concurrent('UserGrant and ProjectMember, for a person who is yet to come', async () => {
      const email = `${unique('Person')}@example.com`;
      const home = await openProject(orgId, ['a', 'b']);
      const who = { projectRef: home.name, userId: '1', userEmail: email.toLowerCase() };
      const grant = await tenant.thing(kinds.USER_GRANT, { ...who, roleKeys: ['a'] }).apply();
      await grant.is('Waiting', 'UserPending');
      const [userId, machine] = await Promise.all([
        api.handMadePerson(otherOrgId, email),
        api.handMadeMachine(),
      ]);
      await grant.reconcile();
      const member = tenant.thing(kinds.PROJECT_MEMBER, { ...who, roles: ['PROJECT_OWNER'] });
      const management = api.management(orgId);
      await Promise.all([
        thereAndBack(
          grant,
          async (status) => (await management.getUserGrantByID(status)).userGrant!,
          { userId, roleKeys: ['a'] },
          { roleKeys: [] },
          { roleKeys: [] },
        ),
        thereAndBack(
          member,
          async () => ({ roles: await api.memberRoles(home, userId) }),
          { roles: ['PROJECT_OWNER'] },
          { roles: ['PROJECT_OWNER_VIEWER'] },
          { roles: ['PROJECT_OWNER_VIEWER'] },
        ),
      ]);

      const holders = async () => {
        const { result: grants } = await management.listUserGrants({ queries: [{ projectIdQuery: home }] });
        const { result: members } = await management.listProjectMembers(home);
        return [...grants, ...members].map((entry) => entry.userId);
      };
      await Promise.all(
        [grant, member].map((each) => each.sync({ userEmail: undefined, userId: machine.userId })),
      );
      await api.soon(holders, [machine.userId, machine.userId]);
      await Promise.all([grant.remove(), member.remove()]);
      await api.soon(holders, []);
    });

    test.concurrent('IdentityProvider, whose client secret is sent when either side changes', async () => {
      const provider = await tenant.provider({ scopes: ['openid'] });
      const { idpId } = await provider.sync();
      const { name } = provider.name;
      await api.admin.updateGoogleProvider({
        id: idpId,
        name,
        clientId: 'the-id',
        scopes: ['openid'],
        providerOptions: { isLinkingAllowed: true, autoLinking: 2 },
      });
      const read = async ({ idpId: id }: any) => (await api.admin.getProviderByID({ id })).idp!.config!;
      const options = (on: boolean) => ({
        isLinkingAllowed: true,
        autoLinking: 2,
        isCreationAllowed: on,
        isAutoCreation: on,
        isAutoUpdate: on,
      });
      await thereAndBack(
        provider,
        read,
        { google: { clientId: 'the-id', scopes: ['openid'] }, options: options(false) },
        { scopes: undefined, autoCreation: true, autoUpdate: true },
        { google: { scopes: ['openid', 'profile', 'email', 'phone'] }, options: options(true) },
      );

      await cluster.putSecret(provider.spec.clientIdFromSecret, { id: 'the-id', secret: `${name}-rotated` });
      await api.soon(async () => proxy.writes(`${name}-rotated`), ['UpdateGoogleProvider']);
      await provider.reconcile();
      await api.admin.updateGoogleProvider({
        ...{ id: idpId, name, clientId: 'the-id', clientSecret: 'by-hand' },
        providerOptions: options(true),
      });
      await provider.reconcile();
      await provider.reconcile();
      expect(proxy.writes(`${name}-rotated`)).toHaveLength(2);
      expect(await read(await provider.sync({ type: 'github' }))).toMatchObject({
        github: { clientId: 'the-id' },
      });
      await api.soon(async () => (await api.providersNamed(name)).length, 1);
      await provider.remove();
      await api.soon(() => api.providersNamed(name), []);
    });

    test.concurrent('a SAML IdentityProvider', async () => {
      const metadata = (id: string) =>
        `<EntityDescriptor xmlns="urn:oasis:names:tc:SAML:2.0:metadata" entityID="https://${id}.example"><IDPSSODescriptor protocolSupportEnumeration="urn:oasis:names:tc:SAML:2.0:protocol"/></EntityDescriptor>`;
      const provider = await thing(kinds.IDENTITY_PROVIDER, { type: 'saml' }).apply();
      expect(await provider.is('Stalled', 'InvalidSpec')).toContain('spec.saml.metadataXml');
      // Our own proxy, which has no metadata to give.
      await provider.apply({ saml: { metadataUrl: `http://127.0.0.1:${proxy.port}/no-metadata` } });
      await provider.is('Retrying', 'MetadataUnreachable');
      provider.spec.saml = { metadataXml: metadata('a'), binding: 'post' };
      const read = async ({ idpId: id }: any) => {
        const saml = (await api.admin.getProviderByID({ id })).idp!.config!.saml!;
        return { ...saml, metadataXml: saml.metadataXml.toString() };
      };
      const saml = { metadataXml: metadata('b'), binding: 'redirect', withSignedRequest: true };
      await thereAndBack(
        provider,
        read,
        { metadataXml: metadata('a'), binding: 1, withSignedRequest: false },
        { saml },
        { ...saml, binding: 2 },
      );
    });

    test.concurrent("LoginPolicy, and a provider's loginPolicy, with the other settings kept", async () => {
      const before = { ...(await api.admin.getLoginPolicy({})).policy!, ignoreUnknownUsernames: true };
      await api.admin.updateLoginPolicy(before);
      const kept = { ignoreUnknownUsernames: true, passwordCheckLifetime: before.passwordCheckLifetime };
      const read = async () => {
        const policy = (await api.admin.getLoginPolicy({})).policy!;
        return {
          ...policy,
          secondFactors: policy.secondFactors.toSorted(),
          linked: await api.linkedProviders(),
        };
      };
      await api.soon(async () => (await read()).ignoreUnknownUsernames, true);
      const five = (on: boolean) => ({
        allowRegister: on,
        allowExternalIdp: on,
        hidePasswordReset: on,
        disableLoginWithEmail: on,
        disableLoginWithPhone: on,
      });

      const block = { ...five(true), defaultRedirectUri: 'https://home.example/' };
      const provider = await tenant.provider({ loginPolicy: block });
      const { idpId } = await provider.sync();
      expect(await read()).toMatchObject({ ...kept, ...block, linked: [idpId] });

      const policy = thing(kinds.LOGIN_POLICY, {
        passwordlessType: 'allowed',
        mfaType: 'otp,u2f',
        idpProviders: [],
      });
      await thereAndBack(
        policy,
        read,
        {
          ...kept,
          ...five(false),
          allowUsernamePassword: true,
          passwordlessType: 1,
          secondFactors: [1, 2],
          linked: [],
          defaultRedirectUri: block.defaultRedirectUri,
        },
        {
          ...five(true),
          allowUsernamePassword: false,
          passwordlessType: 'not_allowed',
          mfaType: 'OTP_EMAIL',
          idpProviders: [provider.name.name],
        },
        {
          ...kept,
          ...five(true),
          allowUsernamePassword: false,
          passwordlessType: 0,
          secondFactors: [3],
          linked: [idpId],
        },
      );
      await cluster.condition(provider.kind, provider.name, 'FieldsRefused', {
        message: expect.stringContaining(`LoginPolicy ${policy.name.name}`),
      });
    });

    const policies = [
      {
        kind: kinds.PASSWORD_COMPLEXITY_POLICY,
        a: { minLength: 10, hasUppercase: true, hasLowercase: false, hasNumber: true, hasSymbol: false },
        b: { minLength: 72, hasUppercase: false, hasLowercase: true, hasNumber: false, hasSymbol: true },
      },
      {
        kind: kinds.LOCKOUT_POLICY,
        a: { maxPasswordAttempts: 5, maxOtpAttempts: 3 },
        b: { maxPasswordAttempts: 7, maxOtpAttempts: 0 },
      },
    ];
    test.concurrent.each(policies)(
      "$kind.kind, an organization's and then the instance's",
      async ({ kind, a, b }) => {
        const read = async ({ orgId: id }: any) => {
          const { policy } = await ((id ? api.management(id) : api.admin) as any)[`get${kind.kind}`]({});
          return Object.fromEntries(
            Object.entries<any>(policy).map(([field, value]) => [field, value?.toNumber?.() ?? value]),
          );
        };
        const instance = await read({});
        const policy = thing(kind, { ...a, organizationId: orgId });
        await thereAndBack(policy, read, { ...a, isDefault: false }, b, b);
        expect(await read({})).toEqual(instance);

        await policy.sync({ ...b, organizationId: otherOrgId });
        expect([await read({ orgId }), await read({ orgId: otherOrgId })]).toMatchObject([
          { isDefault: true },
          b,
        ]);
        await policy.sync({ ...a, organizationId: undefined });
        await policy.remove();
        expect([await read({ orgId: otherOrgId }), await read({})]).toMatchObject([{ isDefault: true }, a]);
      },
    );
  });
});
