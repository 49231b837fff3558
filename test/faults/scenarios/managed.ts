// One managed kind of each shape: an ID that we choose, one that Zitadel chooses, an address, a setting, and each kind of credential.
import { expect } from '@jest/globals';
import { ManagementServiceDefinition } from '@zitadel/node/dist/api/generated/zitadel/management.js';
import { ProjectServiceDefinition } from '@zitadel/node/dist/api/generated/zitadel/project/v2/project_service.js';
import { SECRET } from '../../../src/api/builtin.ts';
import { DELETION_POLICY } from '../../../src/api/kind.ts';
import { EXTERNAL_NAME, PROVIDER_CONFIG } from '../../../src/api/provider/kinds.ts';
import { kindsWith } from '../../../src/api/provider/objects/index.ts';
import { ROTATED, ROTATE_AT, ROTATE_OVERLAP } from '../../../src/api/rotation.ts';
import { eventually } from '../../support/eventually.ts';
import { organizationIds, whoIs, zitadelClient, zitadelFetch } from '../../support/zitadel.ts';
import type { Scenario } from '../support/run.ts';
import { accessTo } from '../support/zitadel.ts';

const KINDS = kindsWith([
  ...[
    'Organization.org',
    'Project.project',
    'Role.project',
    'Oidc.application',
    'MachineUser.user',
    'AccessToken.user',
  ],
  ...['Grant.user', 'Member.org', 'IdpGitlab.org', 'Policy.lockout', 'MessageText.init'],
]) as any[];
const [ORG, PROJECT, ROLE, APP, MACHINE, TOKEN, GRANT, MEMBER, IDP, LOCKOUT, TEXT] = KINDS;

export const managed: Scenario = {
  name: 'managed',
  kinds: [...KINDS, PROVIDER_CONFIG],
  racing: ['holdSecret', 'releaseSecret'],
  async play(run) {
    const { site, tag } = run;
    const access = accessTo(site);
    const [orgIdRef, projectIdRef, userIdRef] = ['org', 'shop', 'robot'].map((name) => ({ name }));
    const idOf = async (kind: any, name: string) =>
      (await run.cluster.get(kind, run.at(name))).status.atProvider.id;
    const api = async () =>
      zitadelClient(ManagementServiceDefinition, { ...access, orgId: await idOf(ORG, 'org') });
    const edit = (kind: any, name: string, forProvider: object) => run.edit(kind, name, { forProvider });
    function put(kind: any, name: string, forProvider: object, annotations = {}) {
      const secret = [APP, TOKEN].includes(kind) && { writeConnectionSecretToRef: { name } };
      const spec = { providerConfigRef: { kind: 'ProviderConfig', name: 'zitadel' }, forProvider, ...secret };
      return run.cluster.apply(kind, { ...run.at(name), annotations }, { spec });
    }

    const refusedTokens: string[] = [];
    async function prove() {
      const [zitadel, projectId, userId] = [
        await api(),
        await idOf(PROJECT, 'shop').catch(() => idOf(PROJECT, 'store')),
        await idOf(MACHINE, 'robot'),
      ];
      const [app, token] = [await run.secret('web'), await run.secret('token')];
      const authorization = `Basic ${btoa(`${app['attribute.client_id']}:${app['attribute.client_secret']}`)}`;
      const body = new URLSearchParams({ token: 'none' });
      expect(
        (
          await zitadelFetch({ url: access.url }, '/oauth/v2/introspect', {
            method: 'POST',
            headers: { authorization },
            body,
          })
        ).status,
      ).toBe(200);
      expect(await whoIs({ ...access, token: token['attribute.token'] })).toBe(userId);
      for (const old of refusedTokens) expect(await whoIs({ ...access, token: old })).toBeUndefined();
      return {
        projects: (await zitadel.listProjects({})).result
          .map(({ name, projectRoleAssertion }) => `${name} ${projectRoleAssertion}`)
          .sort(),
        apps: (await zitadel.listApps({ projectId })).result.map(({ name, oidcConfig }) => [
          name,
          oidcConfig!.devMode,
        ]),
        tokens: (await zitadel.listPersonalAccessTokens({ userId })).result.length,
        grants: (await zitadel.listUserGrants({ queries: [{ userIdQuery: { userId } }] })).result.map(
          ({ roleKeys }) => roleKeys.sort(),
        ),
        members: (await zitadel.listOrgMembers({})).result
          .filter((one) => one.userId === userId)
          .map(({ roles }) => roles),
        providers: (await zitadel.listProviders({})).result
          .map(({ name }) => name)
          .filter((name) => name.includes(tag)),
        attempts: Number((await zitadel.getLockoutPolicy({})).policy!.maxPasswordAttempts),
        title: (await zitadel.getCustomInitMessageText({ language: 'en' })).customText!.title,
      };
    }

    async function create() {
      const { hostname: domain, port } = new URL(access.url);
      await run.cluster.putSecret(run.at('zitadel'), {
        credentials: JSON.stringify({ domain, port, insecure: true, access_token: access.token }),
      });
      await run.cluster.putSecret(run.at('gitlab'), { secret: 'first-secret' });
      await run.apply(PROVIDER_CONFIG, 'zitadel', {
        credentials: { source: 'Secret', secretRef: { ...run.at('zitadel'), key: 'credentials' } },
      });
      await put(GRANT, 'grant', { projectIdRef, userIdRef, roleKeys: ['read', 'write'] });
      await put(TOKEN, 'token', { userIdRef });
      await put(MEMBER, 'member', { orgIdRef, userIdRef, roles: ['ORG_OWNER'] });
      const flows = {
        grantTypes: ['OIDC_GRANT_TYPE_AUTHORIZATION_CODE'],
        responseTypes: ['OIDC_RESPONSE_TYPE_CODE'],
      };
      await put(APP, 'web', {
        projectIdRef,
        name: 'web',
        redirectUris: ['https://shop.example/cb'],
        ...flows,
      });
      for (const roleKey of ['read', 'write'])
        await put(ROLE, roleKey, { projectIdRef, roleKey, displayName: roleKey });
      await put(MACHINE, 'robot', { orgIdRef, name: 'Robot', userName: `robot-${tag}` });
      await put(IDP, 'gitlab', {
        orgIdRef,
        name: tag,
        clientId: 'id',
        clientSecretSecretRef: { name: 'gitlab', key: 'secret' },
      });
      await put(LOCKOUT, 'lockout', { orgIdRef, maxPasswordAttempts: 5 });
      await put(TEXT, 'welcome', { orgIdRef, language: 'en', title: 'Welcome' });
      await put(PROJECT, 'shop', { orgIdRef, name: 'Shop' });
      await put(ORG, 'org', { name: tag });
    }
    await run.chapter('create', create, prove);

    async function change() {
      await edit(APP, 'web', { devMode: true });
      await edit(LOCKOUT, 'lockout', { maxPasswordAttempts: 3 });
      await edit(TEXT, 'welcome', { title: 'Hello' });
      await run.cluster.putSecret(run.at('gitlab'), { secret: 'second-secret' });
      await edit(GRANT, 'grant', { roleKeys: ['read', 'missing'] });
      const [zitadel, userId] = [await api(), await idOf(MACHINE, 'robot')];
      const grant = { userId, grantId: await idOf(GRANT, 'grant') };
      await eventually(async () =>
        expect((await zitadel.getUserGrantByID(grant)).userGrant!.roleKeys).toEqual(['read']),
      );
      await edit(GRANT, 'grant', { roleKeys: ['read'] });
    }
    await run.chapter('edit', change, prove);

    async function loseSecrets() {
      refusedTokens.push((await run.secret('token'))['attribute.token']);
      await run.delete(SECRET, 'token');
      await run.delete(SECRET, 'web');
    }
    await run.chapter('lose the Secrets', loseSecrets, prove);

    async function rotate() {
      const [token, app] = [run.at('token'), run.at('web')];
      const [old, oldApp] = [(await run.secret('token'))['attribute.token'], await run.secret('web')];
      await run.cluster.annotate(TOKEN, token, { [ROTATE_AT]: 'now' });
      await run.cluster.annotate(APP, app, { [ROTATE_AT]: 'now;overlap=0' });
      await run.cluster.condition(TOKEN, token, ROTATED, { reason: 'Overlapping' });
      expect(await whoIs({ ...access, token: old })).toBeDefined();
      await run.cluster.annotate(TOKEN, token, { [ROTATE_OVERLAP]: '0' });
      refusedTokens.push(old);
      await run.cluster.condition(TOKEN, token, ROTATED, { reason: 'Rotated' });
      await run.cluster.condition(APP, app, ROTATED, { reason: 'Rotated' });
      expect(await run.secret('web')).not.toEqual(oldApp);
    }
    await run.chapter('rotate', rotate, prove);

    async function visit() {
      const byHand = { organizationId: await idOf(ORG, 'org'), name: 'By hand' };
      const { projectId: id } = await zitadelClient(ProjectServiceDefinition, access).createProject(byHand);
      await put(
        PROJECT,
        'found',
        { orgIdRef, name: 'By hand', projectRoleAssertion: true },
        { [EXTERNAL_NAME]: id },
      );
      await run.ready(PROJECT, 'found');
      await run.delete(PROJECT, 'found');
      await site.kube.patch(SECRET, run.at('web'), { data: { 'attribute.issuer': null } });
    }
    await run.chapter('add to what was there', visit, prove);

    async function handOver() {
      await put(PROJECT, 'store', { orgIdRef, name: 'Shop' });
      await run.cluster.reaches(PROJECT, run.at('store'), 'Stalled', 'AlreadyExists');
      await run.delete(PROJECT, 'shop');
    }
    await run.chapter('hand a project over', handOver, prove);

    const orgId = await idOf(ORG, 'org');
    async function remove() {
      await run.cluster.annotate(ORG, run.at('org'), { [DELETION_POLICY]: 'delete' });
      refusedTokens.push((await run.secret('token'))['attribute.token']);
      const all = await run.objects();
      // The organization goes with all that is in it, and would take the others' steps from them.
      for (const { type, metadata } of all.filter(({ type }) => type !== ORG))
        await site.kube.delete(type, metadata);
      await eventually(async () => expect(await run.objects(KINDS)).toHaveLength(1));
      await run.delete(ORG, 'org');
    }
    await run.chapter('delete', remove, async () => {
      for (const old of refusedTokens) expect(await whoIs({ ...access, token: old })).toBeUndefined();
      expect(await organizationIds(access)).not.toContain(orgId);
    });
  },
};
