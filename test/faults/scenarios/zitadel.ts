import { expect } from '@jest/globals';
import { SECRET } from '../../../src/api/builtin.ts';
import { ADOPT, DELETION_POLICY, PAUSED, RECONCILE_AT } from '../../../src/api/kind.ts';
import { ROTATE_AT, ROTATE_OVERLAP } from '../../../src/api/rotation.ts';
import * as kinds from '../../../src/api/zitadel/kinds.ts';
import { definitions } from '../../../src/api/zitadel/schema.ts';
import { eventually } from '../../support/eventually.ts';
import type { Run, Scenario } from '../support/run.ts';
import { accessTo, zitadelAt } from '../support/zitadel.ts';

const CREDENTIALS = ['web', 'api-key', 'machine-key', 'token'];

async function create(run: Run) {
  const { tag } = run;
  const [organizationRef, projectRef, userRef] = [`${tag}-acme`, `${tag}-shop`, 'deployer'];
  const app = { project: projectRef, type: 'confidential', redirectUris: ['https://a.example/cb'] };
  const oauth = (key: string) => ({ ...run.at('oauth'), key });
  await run.cluster.putSecret(run.at('oauth'), { id: 'the-id', secret: 'the-secret' });
  await Promise.all([
    run.apply(kinds.ORGANIZATION, 'acme', { displayName: `${tag} Acme`, domain: `${tag}.example` }),
    run.apply(kinds.ORGANIZATION, 'courier', { displayName: `${tag} Courier` }),
    run.apply(kinds.PASSWORD_COMPLEXITY_POLICY, 'acme', { organizationRef, minLength: 14 }),
    run.apply(kinds.LOCKOUT_POLICY, 'acme', { organizationRef, maxPasswordAttempts: 10 }),
    run.apply(kinds.PROJECT, 'shop', { organizationRef, roles: ['read', 'write'] }),
    run.apply(kinds.OIDC_APP, 'web', { ...app, authMethod: 'basic', secretRef: { name: 'web' } }),
    run.apply(kinds.OIDC_APP, 'api', { ...app, authMethod: 'private_key_jwt', secretRef: { name: 'api' } }),
    run.apply(kinds.OIDC_APP, 'mobile', { ...app, authMethod: 'basic', secretRef: { name: 'mobile' } }),
    run.apply(kinds.APPLICATION_KEY, 'api', { projectRef, appRef: 'api', keySecretRef: { name: 'api-key' } }),
    run.apply(kinds.MACHINE_USER, 'deployer', {
      username: `${tag}-deployer`,
      name: 'Deployer',
      keySecretRef: { name: 'machine-key' },
    }),
    run.apply(kinds.MACHINE_USER, 'owner', {
      username: `${tag}-owner`,
      name: 'Owner',
      projectRef,
      keySecretRef: { name: 'owner-key' },
    }),
    run.apply(kinds.PERSONAL_ACCESS_TOKEN, 'deployer', { userRef, tokenSecretRef: { name: 'token' } }),
    run.apply(kinds.USER_GRANT, 'deployer', { projectRef, userRef, roleKeys: ['read'] }),
    run.apply(kinds.PROJECT_MEMBER, 'deployer', { projectRef, userRef, roles: ['PROJECT_OWNER_VIEWER'] }),
    run.apply(kinds.PROJECT_GRANT, 'courier', {
      projectRef,
      grantedOrgRef: `${tag}-courier`,
      roleKeys: ['read'],
    }),
    run.apply(kinds.IDENTITY_PROVIDER, 'github', {
      type: 'github',
      clientIdFromSecret: oauth('id'),
      clientSecretFromSecret: oauth('secret'),
    }),
    // Earlier runs have changed it.
    run.cluster.apply(
      kinds.LOGIN_POLICY,
      { ...run.at('login', kinds.LOGIN_POLICY), annotations: { [ADOPT]: 'true' } },
      {
        spec: {
          allowExternalIdp: true,
          allowRegister: true,
          mfaType: 'otp',
          idpProviders: [`${tag}-github`],
        },
      },
    ),
  ]);
}

const edit = (run: Run) =>
  Promise.all([
    run.edit(kinds.ORGANIZATION, 'acme', {
      displayName: `${run.tag} Acme Ltd`,
      domain: `ltd.${run.tag}.example`,
    }),
    run.edit(kinds.PASSWORD_COMPLEXITY_POLICY, 'acme', { minLength: 16 }),
    run.edit(kinds.LOCKOUT_POLICY, 'acme', { maxPasswordAttempts: 5 }),
    run.edit(kinds.PROJECT, 'shop', { roles: ['read', 'admin'], assertRolesOnAuth: true }),
    run.edit(kinds.OIDC_APP, 'web', {
      redirectUris: ['https://b.example/cb'],
      secretRef: { extraData: { a: 'b' } },
    }),
    run.edit(kinds.OIDC_APP, 'mobile', { type: 'public', authMethod: 'none' }),
    run.edit(kinds.APPLICATION_KEY, 'api', { expirationDays: 30 }),
    run.edit(kinds.MACHINE_USER, 'deployer', {
      username: `${run.tag}-robot`,
      name: 'Robot',
      keyExpirationDays: 30,
    }),
    run.edit(kinds.MACHINE_USER, 'owner', { projectRef: null, keySecretRef: { extraData: { a: 'b' } } }),
    run.edit(kinds.PERSONAL_ACCESS_TOKEN, 'deployer', { expirationDays: 30 }),
    run.edit(kinds.USER_GRANT, 'deployer', { roleKeys: ['admin'] }),
    run.edit(kinds.PROJECT_MEMBER, 'deployer', { roles: ['PROJECT_OWNER'] }),
    run.edit(kinds.PROJECT_GRANT, 'courier', { roleKeys: ['admin'] }),
    run.edit(kinds.IDENTITY_PROVIDER, 'github', { autoCreation: true }),
    run.edit(kinds.LOGIN_POLICY, 'login', { allowRegister: false, mfaType: 'u2f', idpProviders: [] }),
  ]);

/** The resources come back as from a backup that has no status, and must find what they made. */
async function orphanAndAdopt(run: Run) {
  const adopters = [kinds.ORGANIZATION, kinds.PROJECT, kinds.IDENTITY_PROVIDER];
  adopters.push(kinds.PROJECT_GRANT, kinds.USER_GRANT, kinds.PROJECT_MEMBER);
  const others = await run.objects([kinds.OIDC_APP, kinds.MACHINE_USER]);
  const restored = others.filter(({ metadata }) => ['mobile', 'owner'].includes(metadata.name));
  await Promise.all(
    [...(await run.objects(adopters)), ...restored].map(
      async ({ type, metadata: { name, namespace }, spec }) => {
        await run.cluster.annotate(type, { name, namespace }, { [DELETION_POLICY]: 'orphan' });
        await run.cluster.remove(type, { name, namespace });
        await run.cluster.apply(type, { name, namespace, annotations: { [ADOPT]: 'true' } }, { spec });
      },
    ),
  );
  await run.edit(kinds.APPLICATION_KEY, 'api', { keySecretRef: { extraData: { a: 'b' } } });
  await run.edit(kinds.PERSONAL_ACCESS_TOKEN, 'deployer', { tokenSecretRef: { extraData: { a: 'b' } } });
}

/** Policies pass to other resources, a provider takes over its place at login, and an app is renamed by hand. */
async function handOver(run: Run) {
  const { tag, cluster } = run;
  const successors = [
    [kinds.PASSWORD_COMPLEXITY_POLICY, { minLength: 18 }],
    [kinds.LOCKOUT_POLICY, { maxPasswordAttempts: 3 }],
  ] as const;
  const passed = successors.map(async ([kind, settings]) => {
    // Paused, the successor cannot take the policy by itself before it is passed.
    const successor = { ...run.at('successor', kind), annotations: { [PAUSED]: 'true' } };
    await cluster.apply(kind, successor, { spec: { organizationRef: `${tag}-acme`, ...settings } });
    await cluster.remove(kind, run.at('acme', kind));
    await cluster.annotate(kind, successor, { [PAUSED]: null });
  });
  await Promise.all(passed);

  await run.edit(kinds.LOGIN_POLICY, 'login', { idpProviders: null });
  await run.edit(kinds.IDENTITY_PROVIDER, 'github', {
    loginPolicy: { allowExternalIdp: true, defaultRedirectUri: `https://${tag}.example/` },
  });

  const { appId: applicationId, projectId } = (await run.ready(kinds.OIDC_APP, 'web')).status;
  await zitadelAt(accessTo(run.site)).apps.updateApplication({ applicationId, projectId, name: 'renamed' });
  await eventually(async () => expect((await inventory(run)).join()).toContain('app renamed'));
  await cluster.annotate(kinds.OIDC_APP, run.at('web'), { [RECONCILE_AT]: 'renamed' });
}

/** The grants and the membership go to other holders. */
async function changeHolders(run: Run) {
  await run.apply(kinds.ORGANIZATION, 'partner', { displayName: `${run.tag} Partner` });
  await Promise.all([
    run.edit(kinds.USER_GRANT, 'deployer', { userRef: 'owner' }),
    run.edit(kinds.PROJECT_MEMBER, 'deployer', { userRef: 'owner' }),
    run.edit(kinds.PROJECT_GRANT, 'courier', { grantedOrgRef: `${run.tag}-partner` }),
  ]);
}

/** A grant is found and left as it was, an organization gets a new resource, and a policy comes from another instance. */
async function comeAndGo(run: Run) {
  const { tag, cluster, site } = run;
  const { projectId, orgId, instanceId } = (await run.ready(kinds.PROJECT, 'shop')).status;
  const { userId } = (await run.ready(kinds.MACHINE_USER, 'deployer')).status;
  const management = zitadelAt(accessTo(site)).management(orgId);
  const hasGrant = (roles: string) =>
    eventually(async () => expect(await inventory(run)).toContain(`user grant ${roles}`));
  const { userGrantId: grantId } = await management.addUserGrant({ projectId, userId, roleKeys: ['read'] });
  await hasGrant('read');
  await run.apply(kinds.USER_GRANT, 'found', {
    projectRef: `${tag}-shop`,
    userId,
    roleKeys: ['admin', 'read'],
  });
  await hasGrant('admin,read');
  await cluster.remove(kinds.USER_GRANT, run.at('found'));
  await hasGrant('read');
  await management.removeUserGrant({ userId, grantId });

  // The organization was adopted, so it goes only with a resource that adopts it too.
  const annotations = { [PAUSED]: 'true', [ADOPT]: 'true' };
  const carrier = { ...run.at('carrier', kinds.ORGANIZATION), annotations };
  await cluster.apply(kinds.ORGANIZATION, carrier, { spec: { displayName: `${tag} Courier` } });
  await cluster.remove(kinds.ORGANIZATION, run.at('courier', kinds.ORGANIZATION));
  await cluster.annotate(kinds.ORGANIZATION, carrier, { [PAUSED]: null });

  const login = run.at('login', kinds.LOGIN_POLICY);
  await site.kube.patch(kinds.LOGIN_POLICY, login, { status: { instanceId: 'another' } }, 'status');
  await cluster.annotate(kinds.LOGIN_POLICY, login, { [kinds.BIND_TO]: instanceId });
}

/** The resources of CREDENTIALS, in that order. */
const ROTATING = [
  [kinds.OIDC_APP, 'web'],
  [kinds.APPLICATION_KEY, 'api'],
  [kinds.MACHINE_USER, 'deployer'],
  [kinds.PERSONAL_ACCESS_TOKEN, 'deployer'],
] as const;

const annotateAll = (run: Run, annotations: Record<string, string>) =>
  Promise.all(ROTATING.map(([kind, name]) => run.cluster.annotate(kind, run.at(name), annotations)));

/** A failed step of a rotation leaves its resource Ready, and is tried again by a later run. */
const allRotated = (run: Run, reasons: string[]) =>
  Promise.all(
    ROTATING.map(([kind, name], at) =>
      run.cluster.condition(kind, run.at(name), 'Rotated', { reason: reasons[at] }),
    ),
  );

/** All that Zitadel holds under the run's tag, found by listing, so that duplicates and orphans show. */
async function inventory({ site, tag }: Run) {
  const zitadel = zitadelAt(accessTo(site));
  const lines: string[] = [];
  const note = (...words: unknown[]) => lines.push(words.join(' '));

  for (const { id, name } of (await zitadel.organizations.listOrganizations({})).result) {
    if (!name.includes(tag)) continue;
    const management = zitadel.management(id);
    const domains = (await management.listOrgDomains({})).result.map(({ domainName }) => domainName);
    note('organization', name, domains.sort());
    note('passwords', name, (await management.getPasswordComplexityPolicy({})).policy!.minLength);
    note('lockout', name, (await management.getLockoutPolicy({})).policy!.maxPasswordAttempts);
  }
  const { projects } = await zitadel.projects.listProjects({});
  for (const project of projects.filter((one) => one.name.includes(tag) && !one.grantedOrganizationId)) {
    const { projectId } = project;
    const management = zitadel.management(project.organizationId);
    note('project', project.name, project.projectRoleAssertion);
    for (const { key } of (await management.listProjectRoles({ projectId })).result) note('role', key);
    for (const { id, name, oidcConfig } of (await management.listApps({ projectId })).result) {
      const filters = [{ applicationIdFilter: { applicationId: id } }];
      const { keys } = await zitadel.apps.listApplicationKeys({ filters });
      note('app', name, oidcConfig!.redirectUris, `${keys.length} keys`);
    }
    for (const { roles } of (await management.listProjectMembers({ projectId })).result)
      note('member', roles);
    for (const grant of (await management.listProjectGrants({ projectId })).result)
      note('project grant', grant.grantedOrgName, grant.grantedRoleKeys);
    const queries = [{ projectIdQuery: { projectId } }];
    for (const { roleKeys } of (await management.listUserGrants({ queries })).result)
      note('user grant', roleKeys.sort());
  }
  for (const { userId: id, username, machine } of (await zitadel.users.listUsers({})).result) {
    if (!username.includes(tag)) continue;
    const own = { filters: [{ userIdFilter: { id } }] };
    const [keys, tokens] = [
      await zitadel.users.listKeys(own),
      await zitadel.users.listPersonalAccessTokens(own),
    ];
    note('user', username, machine!.name, `${keys.result.length} keys`, `${tokens.result.length} tokens`);
  }
  const { policy } = await zitadel.admin.getLoginPolicy({});
  if (lines.length > 0) note('login', policy!.allowRegister, policy!.secondFactors);
  if (lines.length > 0 && policy!.defaultRedirectUri.includes(tag))
    note('redirect', policy!.defaultRedirectUri);
  const linked = (await zitadel.admin.listLoginPolicyIDPs({})).result.map(({ idpId }) => idpId);
  for (const { id, name, config } of (await zitadel.admin.listProviders({})).result)
    if (name.includes(tag)) note('provider', name, linked.includes(id), config?.options?.isAutoCreation);
  return lines.sort();
}

const credentialsOf = (run: Run) => Promise.all(CREDENTIALS.map((name) => run.secret(name)));

function whichWork({ site }: Run, [web, appKey, machineKey, token]: any[]) {
  const zitadel = zitadelAt(accessTo(site));
  return Promise.all([
    zitadel.clientSecretWorks(web),
    zitadel.appKeyWorks(appKey['key.json']),
    zitadel.machineKeyWorks(machineKey['key.json']),
    zitadel.tokenWorks(token.token),
  ]);
}

export const zitadel: Scenario = {
  name: 'zitadel',
  kinds: definitions.map(({ kind }) => kind),
  racing: [
    ...[kinds.OIDC_APP, ...kinds.ACCESS_KINDS].map(({ kind }) => `claimProjectFor${kind}`),
    // A membership goes with its last role. A plan that is made after that creates it anew.
    'updateProjectMember',
  ],
  async play(run) {
    let earlier: any[] = [];
    const prove =
      (earlierWork?: boolean[], live = 1) =>
      async () => {
        expect(await whichWork(run, await credentialsOf(run))).toEqual([true, true, true, true]);
        const ownerKey = (await run.secret('owner-key'))['key.json'];
        expect(await zitadelAt(accessTo(run.site)).machineKeyWorks(ownerKey)).toBe(true);
        if (earlierWork) expect(await whichWork(run, earlier)).toEqual(earlierWork);
        const lines = await inventory(run);
        expect(lines.filter((line) => /^(app api|user .*(deployer|robot))/.test(line))).toEqual([
          expect.stringMatching(` ${live} keys$`),
          expect.stringMatching(` ${live} keys ${live} tokens$`),
        ]);
        return lines;
      };
    await run.chapter(
      'create',
      () => create(run),
      async () => {
        expect(await zitadelAt(accessTo(run.site)).clientSecretWorks(await run.secret('mobile'))).toBe(true);
        return prove()();
      },
    );

    earlier = await credentialsOf(run);
    await run.chapter('edit', () => edit(run), prove([true, false, false, false]));

    earlier = await credentialsOf(run);
    await run.chapter('orphan and adopt', () => orphanAndAdopt(run), prove([true, true, true, true]));

    await run.chapter(
      'hand over',
      () => handOver(run),
      async () => {
        const lines = await prove([true, true, true, true])();
        expect(lines).toEqual(
          expect.arrayContaining([
            expect.stringMatching(/^app web /),
            `passwords ${run.tag} Acme Ltd 18`,
            `lockout ${run.tag} Acme Ltd 3`,
            `provider ${run.tag}-github true true`,
            `redirect https://${run.tag}.example/`,
          ]),
        );
        return lines;
      },
    );

    await run.chapter(
      'change the holders',
      () => changeHolders(run),
      async () => {
        const lines = await prove([true, true, true, true])();
        expect(lines.filter((line) => /^(member|project grant|user grant)/.test(line))).toEqual([
          'member PROJECT_OWNER',
          `project grant ${run.tag} Partner admin`,
          'user grant admin',
        ]);
        return lines;
      },
    );

    await run.chapter(
      'come and go',
      () => comeAndGo(run),
      async () => {
        const effects = [...run.effects.keys()].map((effect) => effect.split('/')[1]);
        if (!run.fault)
          expect(effects).toEqual(
            expect.arrayContaining(['revertUserGrant', 'passOrganization', 'moveLoginPolicy']),
          );
        const lines = await prove([true, true, true, true])();
        expect(lines.filter((line) => /^user grant|^organization .* Courier/.test(line))).toEqual([
          expect.stringContaining('Courier'),
          'user grant admin',
        ]);
        return lines;
      },
    );

    await run.chapter(
      'rotate',
      async () => {
        await annotateAll(run, { [ROTATE_AT]: 'now' });
        await allRotated(run, ['OverlapImpossible', 'Overlapping', 'Overlapping', 'Overlapping']);
      },
      prove([true, true, true, true], 2),
    );

    // The client secret has been waiting for this.
    await run.chapter(
      'end the overlap',
      async () => {
        await annotateAll(run, { [ROTATE_OVERLAP]: '0' });
        await allRotated(run, Array(4).fill('Rotated'));
      },
      prove([false, false, false, false]),
    );

    earlier = await credentialsOf(run);
    const loseSecrets = () => Promise.all(CREDENTIALS.map((name) => run.delete(SECRET, name)));
    await run.chapter('lose the Secrets', loseSecrets, prove([false, false, false, false]));

    // Children first, or a parent's deletion would hide what they left.
    earlier = await credentialsOf(run);
    const remove = (wanted: (type: any) => boolean) => async () => {
      for (const { type, metadata } of await run.objects())
        if (wanted(type)) await run.site.kube.delete(type, metadata);
    };
    async function without(leftover: RegExp) {
      const lines = await inventory(run);
      expect(lines.filter((line) => leftover.test(line))).toEqual([]);
      return lines;
    }
    const leaves = [kinds.APPLICATION_KEY, kinds.PERSONAL_ACCESS_TOKEN, kinds.USER_GRANT];
    leaves.push(
      kinds.PROJECT_MEMBER,
      kinds.PROJECT_GRANT,
      kinds.LOCKOUT_POLICY,
      kinds.PASSWORD_COMPLEXITY_POLICY,
    );
    await run.chapter(
      'delete the leaves',
      remove((type) => leaves.includes(type)),
      async () => {
        expect(await whichWork(run, earlier)).toEqual([true, false, true, false]);
        return without(
          /^(user grant|project grant|member|passwords .* 18$|lockout .* 3$)|^app .* [^0] keys| [^0] tokens/,
        );
      },
    );
    await run.chapter(
      'delete the tenant',
      remove((type) => type.namespaced),
      async () => {
        expect(await whichWork(run, earlier)).toEqual([false, false, false, false]);
        return without(/^(app|user) /);
      },
    );
    await run.chapter(
      'delete the rest',
      remove(() => true),
      async () => expect(await inventory(run)).toEqual([]),
    );
  },
};
