import { beforeAll, describe, expect, test } from '@jest/globals';
import { SECRET } from '../../../../src/api/builtin.ts';
import * as kinds from '../../../../src/api/zitadel/kinds.ts';
import { unique } from '../../../support/cluster.ts';
import { eventually } from '../../../support/eventually.ts';
import * as api from '../api.ts';
import { adminKey, cluster, openProject, thing, type Thing } from '../harness.ts';
import { refusal } from '../proxy.ts';
import { keySecret, neighbour, proxy, suite, tenant, trusted } from './shared.ts';

suite('ownership', () => {
  const adminId = JSON.parse(adminKey).userId;
  let orgId: string;
  let project: any;

  beforeAll(async () => {
    orgId = await api.handMadeOrg();
    project = await openProject(orgId, ['a']);
  });

  /** Puts the Secret in place, and gives a check that nobody has written it since. */
  async function existingSecret(subject: Thing, values: Record<string, string>) {
    const { metadata } = await cluster.putSecret(subject.secretName(), values);
    return async () =>
      expect((await cluster.get(SECRET, metadata)).metadata.resourceVersion).toBe(metadata.resourceVersion);
  }

  async function handMadeCredentials() {
    const { userId, userName } = await api.handMadeMachine(orgId);
    const key = await api.users.addKey({ userId, expirationDate: api.inDays(100) });
    const token = await api.users.addPersonalAccessToken({ userId, expirationDate: api.inDays(100) });
    await api.soon(() => api.tokenIdsOf(userId), [token.tokenId]);
    return {
      userId,
      userName,
      ...token,
      keyId: key.keyId,
      keyData: { 'key.json': key.keyContent.toString(), key_id: key.keyId },
    };
  }

  describe('what was made by hand is adopted, with its ID and its Secret unchanged', () => {
    test.concurrent(
      'an organization, a project, a provider, grants and a member, whatever the case of their names',
      async () => {
        const [name, provider] = [unique('hand'), await tenant.provider()];
        const ownOrg = await api.handMadeOrg(name.toUpperCase());
        const { projectId } = await api.handMadeProject(ownOrg, ['a', 'by-hand'], name.toUpperCase());
        const { userId } = await api.handMadeMachine();
        const management = api.management(ownOrg);
        const { id: idpId } = await api.admin.addGoogleProvider({
          name: provider.name.name,
          clientId: 'old',
          clientSecret: 'old',
        });
        const { grantId } = await management.addProjectGrant({ projectId, grantedOrgId: orgId });
        const { userGrantId } = await management.addUserGrant({ projectId, userId, roleKeys: ['by-hand'] });
        await management.addProjectMember({ projectId, userId, roles: ['PROJECT_OWNER'] });

        const owners = [
          thing(kinds.ORGANIZATION, { displayName: name }, name),
          thing(kinds.PROJECT, { organizationRef: name }, name),
          provider.adopting(),
        ];
        expect(await Promise.all(owners.map((each) => each.sync()))).toMatchObject([
          { orgId: ownOrg },
          { projectId },
          { idpId },
        ]);
        const grants = [
          tenant.thing(kinds.PROJECT_GRANT, { projectRef: name, grantedOrgId: orgId, roleKeys: ['a'] }),
          tenant.thing(kinds.USER_GRANT, { projectRef: name, userId, roleKeys: ['a'] }),
          tenant.thing(kinds.PROJECT_MEMBER, { projectRef: name, userId, roles: ['PROJECT_OWNER_VIEWER'] }),
        ];
        expect(await Promise.all(grants.map((each) => each.adopting().sync()))).toMatchObject([
          { grantId },
          { grantId: userGrantId },
          { origin: 'Adopted' },
        ]);
        expect(await api.rolesIn({ projectId, orgId: ownOrg })).toEqual(['a', 'by-hand']);
        expect(
          (await management.getUserGrantByID({ userId, grantId: userGrantId })).userGrant!.roleKeys,
        ).toEqual(['a']);
      },
    );

    test.concurrent('an app and its key; an app with no Secret gets one that works', async () => {
      const [app, bare, keyed] = [trusted.app(project.name), trusted.app(project.name), unique('keyed')];
      const made = await api.handMadeApp(project, app.name.name);
      const { appId } = await api.handMadeApp(project, keyed, { authMethodType: 3 });
      await api.handMadeApp(project, bare.name.name);
      const { keyId, keyDetails } = await api.apps.createApplicationKey({
        ...project,
        applicationId: appId,
        expirationDate: api.inDays(100),
      });
      const key = trusted.appKey({ projectRef: project.name, appId });
      const checks = [
        await existingSecret(app, { client_id: made.clientId, client_secret: made.clientSecret }),
        await existingSecret(key, { 'key.json': keyDetails.toString() }),
      ];

      expect(await Promise.all([app.sync(), key.sync(), bare.adopting().sync()])).toMatchObject([
        { appId: made.appId, clientId: made.clientId },
        { keyId },
        { origin: 'Adopted' },
      ]);
      for (const unchanged of checks) await unchanged();
      expect([...proxy.writes(made.appId), ...proxy.writes(appId)]).toEqual([]);
      const secret = await bare.secret();
      await api.soon(() => api.clientSecretWorks(secret.client_id, secret.client_secret), true);
    });

    test.concurrent('a machine user, its key and its token', async () => {
      const { userId, userName, keyId, keyData, tokenId, token } = await handMadeCredentials();
      const [user, pat] = [
        trusted.machine({ username: userName, name: 'By hand' }),
        trusted.token({ userId }),
      ];
      const checks = [await existingSecret(user, keyData), await existingSecret(pat, { token })];
      expect(await Promise.all([user.sync(), pat.sync()])).toMatchObject([{ userId, keyId }, { tokenId }]);
      for (const unchanged of checks) await unchanged();
      expect(proxy.writes(userId)).toEqual([]);
    });
  });

  describe('a credential', () => {
    test.concurrent('that Zitadel has disabled is revoked with its resource all the same', async () => {
      const app = tenant.app(project.name, { authMethod: 'private_key_jwt' });
      const key = tenant.appKey({ projectRef: project.name, appId: (await app.sync()).appId });
      const status = await key.sync();
      const read = () => api.management(orgId).getAppKey(status);
      await app.sync({ authMethod: 'basic' });
      await expect(read()).rejects.toMatchObject(api.NOT_FOUND);
      await key.remove();
      await app.sync({ authMethod: 'private_key_jwt' });
      await expect(read()).rejects.toMatchObject(api.NOT_FOUND);
      expect(await api.appKeyWorks((await key.secret())['key.json'])).toBe(false);
    });

    test.concurrent('that was adopted stays once it has expired, and moves with its Secret', async () => {
      const { userId } = await api.handMadeMachine(orgId);
      const { tokenId, token } = await eventually(() =>
        api.users.addPersonalAccessToken({ userId, expirationDate: new Date(Date.now() + 2000) }),
      );
      const pat = trusted.token({ userId });
      const unchanged = await existingSecret(pat, { token });
      const secret = { name: pat.name.name, keys: { secret: 'token' }, extraKeys: [] };
      await pat.inherit({ tokenId, userId, orgId, origin: 'Created', secret });
      await api.soon(() => api.tokenWorks(token), false);
      await pat.resume();
      await pat.is('Stalled', 'CredentialExpired');
      await unchanged();

      await pat.apply({ tokenSecretRef: { name: unique('moved') } });
      await api.soon(async () => (await pat.status()).secret.name, pat.spec.tokenSecretRef.name);
      expect(await pat.status()).toMatchObject({ tokenId });
      expect([await pat.secret(), await pat.secret(secret.name)]).toEqual([{ token }, undefined]);
      expect(proxy.writes(userId)).toEqual([]);
    });

    test.concurrent('that is overwritten in its Secret is replaced', async () => {
      const { userId } = await api.handMadeMachine(orgId);
      const pat = trusted.token({ userId });
      await pat.sync();
      await cluster.kube.patch(SECRET, pat.secretName(), { data: { token: btoa('mistake') } });
      await api.soon(async () => api.tokenWorks((await pat.secret()).token), true);
      await api.soon(async () => (await api.tokenIdsOf(userId)).length, 1);
    });

    test.concurrent('in an adopted Secret is not overwritten by a second resource', async () => {
      const holder = trusted.app(project.name);
      const { clientId, clientSecret } = await api.handMadeApp(project, holder.name.name);
      const unchanged = await existingSecret(holder, { client_id: clientId, client_secret: clientSecret });
      await holder.sync();
      const second = await trusted.app(project.name, { secretRef: holder.spec.secretRef }).apply();
      expect(await second.is('Waiting', 'SecretConflict')).toContain(`OIDCApp ${holder.name.name}`);
      await unchanged();
    });
  });

  describe('what the replaced operator left', () => {
    test.concurrent('is carried on with in any namespace, with nothing written', async () => {
      const { userId, userName, keyId, keyData, tokenId, token } = await handMadeCredentials();
      const [app, user, pat] = [
        tenant.app(project.name),
        tenant.machine({ username: userName, name: 'By hand' }),
        neighbour.token({ userId }),
      ];
      const made = await api.handMadeApp(project, app.name.name);
      const checks = [
        await existingSecret(app, { client_id: made.clientId, client_secret: made.clientSecret }),
        await existingSecret(user, keyData),
        await existingSecret(pat, { token }),
      ];
      await Promise.all([
        app.inherit({ clientId: made.clientId }),
        user.inherit({ userId }),
        pat.inherit({ tokenId }),
      ]);
      const statuses = await Promise.all(
        [app, user, pat].map((each) => each.resume().then(() => each.ready())),
      );
      expect(statuses).toMatchObject([
        { appId: made.appId, origin: 'Inherited' },
        { userId, keyId },
        { tokenId },
      ]);
      for (const unchanged of checks) await unchanged();
      expect([...proxy.writes(made.appId), ...proxy.writes(userId)]).toEqual([]);

      expect(await tenant.token({ userId }).sync()).toMatchObject({ userId });
      await (await pat.apply({ userId: adminId })).is('Waiting', 'NotTrusted');
    });

    test.concurrent(
      'includes grants and members of several namespaces, which count as made even after a failed pass',
      async () => {
        const [home, { userId }] = [await api.handMadeProject(orgId, ['a']), await api.handMadeMachine()];
        const management = api.management(orgId);
        const { userGrantId: grantId } = await management.addUserGrant({ ...home, userId, roleKeys: ['a'] });
        await management.addProjectMember({ ...home, userId, roles: ['PROJECT_OWNER'] });
        const access = async () => [
          await api.grantedRoles(home, userId),
          await api.memberRoles(home, userId),
        ];
        await api.soon(access, [['a'], ['PROJECT_OWNER']]);
        const who = { projectRef: home.name, userId };
        const [declared, grant, member] = await Promise.all([
          thing(kinds.PROJECT, { organizationId: orgId, roles: ['a'] }, home.name).inherit({
            projectId: home.projectId,
          }),
          tenant.thing(kinds.USER_GRANT, { ...who, roleKeys: ['a'] }).inherit({ grantId }),
          neighbour.thing(kinds.PROJECT_MEMBER, { ...who, roles: ['PROJECT_OWNER'] }).inherit({}),
        ]);
        const recover = proxy.inject(/ListProjectMembers/, home.projectId, () => refusal(14, 'Away'));
        await Promise.all([declared, grant, member].map((each) => each.resume()));
        await Promise.all([declared.ready(), grant.ready(), member.is('Retrying', 'ZitadelUnavailable')]);
        recover();
        expect(Object.values((await member.ready()).sharedUses)).toEqual(['Inherited']);
        expect(proxy.writes(userId)).toEqual([]);
        await Promise.all([grant.remove(), member.remove()]);
        await api.soon(access, [undefined, undefined]);
      },
    );

    test.concurrent('passes from its owner to another resource that shares it', async () => {
      const name = unique('shared');
      const made = await api.handMadeApp(project, name, { authMethodType: 3 });
      const inherit = (where: typeof tenant) =>
        where.app(project.name, { authMethod: 'private_key_jwt' }, name).inherit({ clientId: made.clientId });
      const [owner, successor] = await Promise.all([inherit(tenant), inherit(neighbour)]);
      await owner.resume().then(() => owner.ready());
      await successor.resume().then(() => successor.is('Waiting', 'Conflict'));
      await owner.remove();
      expect(await successor.ready()).toMatchObject({ appId: made.appId, origin: 'Inherited' });
    });

    test.concurrent(
      'is removed with the last resource that shares it, even before a first pass',
      async () => {
        const name = unique('shared');
        const made = await api.handMadeApp(project, name);
        const [first, second] = await Promise.all(
          [tenant, neighbour].map((each) =>
            each.app(project.name, {}, name).inherit({ clientId: made.clientId }),
          ),
        );
        const remove = (app: Thing) =>
          app
            .startDeleting()
            .then(() => app.resume())
            .then(() => app.remove());
        await remove(first!);
        expect((await api.appIn(made)).name).toBe(name);
        await remove(second!);
        await expect(api.appIn(made)).rejects.toMatchObject(api.NOT_FOUND);
      },
    );
  });

  describe('namespaces are tenants', () => {
    test.concurrent(
      'of two apps with one name, one is a Conflict, harms nothing, and goes on when the other is gone',
      async () => {
        const name = unique('same');
        const both = await Promise.all(
          [tenant, trusted].map((each) => each.app(project.name, {}, name).apply()),
        );
        const reasons = () =>
          Promise.all(
            both.map(
              async (app) =>
                (await app.status()).conditions?.find(({ type }: any) => type === 'Ready').reason,
            ),
          );
        await api.soon(async () => (await reasons()).sort(), ['Conflict', 'Synced']);
        const [winner, loser] = ((await reasons())[0] === 'Synced' ? both : both.toReversed()) as [
          Thing,
          Thing,
        ];
        expect(await loser.is('Waiting', 'Conflict')).toContain(`OIDCApp ${winner.name.namespace}/${name}`);
        expect(await loser.secret()).toBeUndefined();

        const third = await neighbour.app(project.name, {}, name).apply();
        await third.is('Waiting', 'Conflict');
        await third.remove();
        const { client_id: id, client_secret: secret } = await winner.secret();
        await api.soon(() => api.clientSecretWorks(id, secret), true);
        await winner.remove();
        expect((await loser.ready()).clientId).not.toBe(id);
      },
    );

    test.concurrent('two grants for one user and project are a Conflict', async () => {
      const spec = { projectRef: project.name, userId: (await api.handMadeMachine()).userId };
      const status = await tenant.thing(kinds.USER_GRANT, { ...spec, roleKeys: ['a'] }).sync();
      const second = await neighbour.thing(kinds.USER_GRANT, { ...spec, roleKeys: [] }).apply();
      await second.is('Waiting', 'Conflict');
      await second.remove();
      expect((await api.management(orgId).getUserGrantByID(status)).userGrant!.roleKeys).toEqual(['a']);
    });

    test.concurrent(
      "a MachineUser's membership is its namespace's, and outlives a ProjectMember",
      async () => {
        const { userId } = await tenant.machine({ projectRef: project.name }).sync();
        const spec = { projectRef: project.name, userId, roles: ['PROJECT_OWNER', 'PROJECT_OWNER_VIEWER'] };
        const stranger = await neighbour.thing(kinds.PROJECT_MEMBER, spec).apply();
        expect(await stranger.is('Waiting', 'Conflict')).toContain(`MachineUser ${tenant.namespace}/`);
        await stranger.remove();
        const member = tenant.thing(kinds.PROJECT_MEMBER, spec);
        await member.sync();
        await member.remove();
        await api.soon(() => api.memberRoles(project, userId), ['PROJECT_OWNER']);
        expect(proxy.writes(userId)).not.toContain('RemoveProjectMember');
      },
    );

    test.concurrent("nobody gets another's credentials by naming them", async () => {
      const { user: admin } = await api.users.getUserByID({ userId: adminId });
      const theirs = await neighbour.machine().sync();
      const app = await api.handMadeApp(project, unique('hand'), { authMethodType: 3 });
      const attempts = [
        tenant.token({ userId: adminId }),
        tenant.token({ userId: theirs.userId }),
        tenant.machine({ username: admin!.username }),
        tenant.app(project.name, {}, (await api.appIn(app)).name),
        tenant.appKey({ projectRef: project.name, appId: app.appId }),
      ];
      await Promise.all(
        attempts.map(async (attempt) => {
          expect(await (await attempt.apply()).is('Waiting', 'NotTrusted')).toContain('--trusted-namespaces');
          expect(await attempt.secret()).toBeUndefined();
          await attempt.remove();
        }),
      );
      const member = tenant.thing(kinds.PROJECT_MEMBER, {
        projectRef: 'ZITADEL',
        userId: theirs.userId,
        roles: ['PROJECT_OWNER'],
      });
      await (await member.apply()).is('Waiting', 'NotTrusted');
      expect([...proxy.writes(adminId), ...proxy.writes(app.appId)]).toEqual([]);
      expect(await api.tokenIdsOf(theirs.userId)).toEqual([]);
    });

    test.concurrent('a namespace takes back what it made and left behind', async () => {
      const app = tenant.app(project.name);
      const { appId } = await app.sync();
      const secret = await app.secret();
      await cluster.annotate(app.kind, app.name, { 'authloom.io/deletion-policy': 'orphan' });
      await app.remove();
      expect(await app.sync()).toMatchObject({ appId, origin: 'Created' });
      expect(await app.secret()).toEqual(secret);
    });

    test.concurrent(
      "a Secret of another controller, of another resource or of the worker's is not written",
      async () => {
        const holder = tenant.app(project.name);
        await holder.sync();
        const held = await holder.secret();
        const { metadata } = await cluster.get(holder.kind, holder.name);
        const owner = {
          apiVersion: 'zitadel.truvity.io/v1alpha1',
          kind: 'OIDCApp',
          name: metadata.name,
          uid: metadata.uid,
          controller: true,
        };
        const controlled = tenant.machine();
        await cluster.apply(SECRET, { ...controlled.secretName(), ownerReferences: [owner] });

        const attempts = [
          controlled,
          tenant.app(project.name, { secretRef: holder.spec.secretRef }),
          trusted.machine({ keySecretRef: { name: keySecret.name } }),
        ];
        await Promise.all(
          attempts.map(async (attempt) => (await attempt.apply()).is('Waiting', 'SecretConflict')),
        );
        expect([await controlled.secret(), await holder.secret()]).toEqual([{}, held]);
        expect(attempts.flatMap(({ name }) => proxy.writes(name.name))).toEqual([]);

        await attempts[1]!.sync({
          secretRef: { ...holder.spec.secretRef, keys: { clientId: 'id2', clientSecret: 'secret2' } },
        });
        expect(await holder.secret()).toEqual({
          ...held,
          id2: expect.any(String),
          secret2: expect.any(String),
        });
      },
    );
  });

  describe('what the whole instance shares', () => {
    test.concurrent(
      'of two policies for one organization the older counts, and the other follows it',
      async () => {
        const attempts = async () =>
          (await api.management(orgId).getLockoutPolicy({})).policy!.maxPasswordAttempts.toNumber();
        const older = thing(
          kinds.LOCKOUT_POLICY,
          { organizationId: orgId, maxPasswordAttempts: 3 },
          unique('a'),
        );
        const younger = thing(
          kinds.LOCKOUT_POLICY,
          { organizationId: orgId, maxPasswordAttempts: 9 },
          unique('b'),
        );
        await older.sync();
        expect(await (await younger.apply()).is('Waiting', 'Conflict')).toContain(older.name.name);
        expect(await attempts()).toBe(3);
        await older.remove();
        await younger.ready();
        expect(await attempts()).toBe(9);
        await younger.remove();
        expect((await api.management(orgId).getLockoutPolicy({})).policy!.isDefault).toBe(true);
      },
    );

    test.concurrent('the default organization outlives its resource, which is let go', async () => {
      const { id, name } = (await api.admin.getDefaultOrg({})).org!;
      const org = thing(kinds.ORGANIZATION, { displayName: name });
      expect((await org.sync()).orgId).toBe(id);
      await org.remove();
      expect((await api.admin.getOrgByID({ id })).org!.state).toBe(1);
    });

    test.concurrent('an email address that several users have verified is refused', async () => {
      const email = `${unique('twin')}@example.com`;
      for (const id of [orgId, await api.handMadeOrg()]) await api.handMadePerson(id, email);
      const grant = tenant.thing(kinds.USER_GRANT, {
        projectRef: project.name,
        userEmail: email,
        roleKeys: [],
      });
      await (await grant.apply()).is('Waiting', 'Ambiguous');
    });
  });
});
