// examples/sso, applied and deleted as a user would. The tests build on each other.
import { isDeepStrictEqual } from 'node:util';
import { afterAll, beforeAll, describe, expect, test } from '@jest/globals';
import { ManagementServiceDefinition } from '@zitadel/node/dist/api/generated/zitadel/management.js';
import { SecondFactorType } from '@zitadel/node/dist/api/generated/zitadel/policy.js';
import { readManifests } from '../../../cli/input/read.ts';
import { Login } from '../../../sandbox/demo/login.ts';
import { AUTH_STACK, PSQL_CLUSTER } from '../../../src/api/authstack/kinds.ts';
import { CONFIG_MAP, NAMESPACE } from '../../../src/api/builtin.ts';
import type { Kind } from '../../../src/api/kind.ts';
import { CLUSTER_PROVIDER_CONFIG, UNINSTALLED } from '../../../src/api/provider/kinds.ts';
import { kindsWith } from '../../../src/api/provider/objects/index.ts';
import { ORGANIZATION } from '../../../src/api/provider/objects/organizations.ts';
import { PROJECT, USER_GRANT } from '../../../src/api/provider/objects/projects.ts';
import type { Name } from '../../../src/api/resource.ts';
import { eventually } from '../../support/eventually.ts';
import { cluster, sandbox } from '../../support/sandbox.ts';
import { describeSlow } from '../../support/slow.ts';
import { tasksIn } from '../../support/sso-tasks.ts';
import { TestStack } from '../../support/stacks.ts';
import { TestWorker, leaked } from '../../support/worker.ts';
import { installedZitadel, zitadelClient, zitadelFetch, type ZitadelAccess } from '../../support/zitadel.ts';

const describeReal = process.env.ZITADEL_BIN ? describe : describe.skip;

const EXAMPLE = ['-R', '-f', 'examples/sso'];
const INSTALLED = 'sso-zitadel';
const PERSON = ['ada@example.com', 'Only-for-the-sandbox-1'] as const;
const sso = (name: string) => ({ namespace: 'sso', name });
const STACK = { namespace: 'platform', name: 'company' };
const CHECKOUT = { namespace: 'payments', name: 'checkout' };

const PIXEL =
  'iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg==';

const worker = new TestWorker(sandbox, ['authstack', 'provider']);

const objectsIn = async (path: string) =>
  (await readManifests([path])).entries.flatMap(({ definition, manifest: { metadata } }): [Kind, Name][] =>
    definition ? [[definition.kind, { name: metadata.name, namespace: metadata.namespace }]] : [],
  );
const objects = await objectsIn('examples/sso');

const made = async (key: string, name: Name) =>
  (await cluster.get(kindsWith([key])[0]!, name)).status.atProvider;
const orgIdOf = async (name: string): Promise<string> => (await made('Organization.org', sso(name))).id;
const admin = () =>
  installedZitadel({ release: 'company-zitadel', namespace: INSTALLED, domain: 'sso.example.com' });
const management = (access: ZitadelAccess, orgId?: string) =>
  zitadelClient(ManagementServiceDefinition, { ...access, orgId });
const projectsIn = async (access: ZitadelAccess, orgId: string) =>
  (await management(access, orgId).listProjects({})).result.map(({ name }) => name).sort();

async function allReady() {
  for (const [kind, name] of objects) await cluster.ready(kind, name);
}

async function applyExample() {
  await sandbox.kubectl(['apply', ...EXAMPLE]);
  await allReady();
}

async function deleteExample() {
  // A namespace's deletion may get to an object before kubectl does.
  await sandbox.kubectl(['delete', ...EXAMPLE, '--wait=false', '--ignore-not-found']);
  for (const [kind, name] of objects) await cluster.gone(kind, name);
}

async function namespacesGone() {
  for (const name of ['sso', 'payments']) await cluster.gone(NAMESPACE, { name });
}

async function wiki() {
  const secret = (await cluster.secret(sso('wiki-oidc')))!;
  return {
    issuer: secret['attribute.issuer']!,
    clientId: secret['attribute.client_id']!,
    clientSecret: secret['attribute.client_secret']!,
    redirectUri: 'https://wiki.example.com/callback',
  };
}

async function wikiLogin() {
  const { pat } = (await cluster.secret({ namespace: INSTALLED, name: 'login-client' }))!;
  return new Login({ url: (await admin()).url, loginToken: pat!.trim() }, await wiki());
}

beforeAll(async () => {
  await worker.start();
  await applyExample();
});

afterAll(async () => {
  try {
    await Promise.all([deleteExample(), TestStack.removeAll()]);
    // The last test leaves an organization in the kept database, where a later run would find it.
    await cluster.kube.delete(PSQL_CLUSTER, { ...STACK, name: 'company-pg' });
    await cluster.kube.delete(NAMESPACE, { name: INSTALLED });
  } finally {
    await worker.close();
  }
});

describe('one apply', () => {
  test('gives the app a Secret with its issuer, and credentials that Zitadel accepts', async () => {
    const { issuer, clientId, clientSecret } = await wiki();
    const access = { ...(await admin()), token: undefined };
    const introspect = (secret: string) =>
      zitadelFetch(access, '/oauth/v2/introspect', {
        method: 'POST',
        headers: { authorization: `Basic ${btoa(`${clientId}:${secret}`)}` },
        body: new URLSearchParams({ token: 'none' }),
      });
    expect(issuer).toBe('https://sso.example.com');
    expect([(await introspect(clientSecret)).ok, (await introspect('wrong')).ok]).toEqual([true, false]);
  });

  test('puts the second factor, the identity provider and the branding in effect, in Acme alone', async () => {
    const acme = management(await admin(), await orgIdOf('acme'));
    expect((await acme.getLoginPolicy({})).policy).toMatchObject({
      forceMfa: true,
      secondFactors: [SecondFactorType.SECOND_FACTOR_TYPE_OTP],
      allowExternalIdp: true,
      idps: [{ idpId: (await made('IdpOidc.org', sso('partner'))).id, idpName: 'Partner' }],
    });
    expect((await acme.getLabelPolicy({})).policy).toMatchObject({ primaryColor: '#0b7a75' });
    const other = management(await admin(), await orgIdOf('payments'));
    expect((await other.getLoginPolicy({})).policy).toMatchObject({ forceMfa: false, idps: [] });
  });

  test("lets the team's account administer its organization, and no other", async () => {
    const token = (await cluster.secret(sso('payments-admin')))!['attribute.token'];
    const [team, own, acme] = [
      { ...(await admin()), token },
      await orgIdOf('payments'),
      await orgIdOf('acme'),
    ];
    expect(await projectsIn(team, own)).toEqual(['Checkout']);
    await expect(projectsIn(team, acme)).rejects.toThrow('membership not found');

    const name = { ...CHECKOUT, name: 'trespass' };
    const providerConfigRef = { kind: 'ClusterProviderConfig', name: 'payments' };
    await cluster.apply(PROJECT, name, {
      spec: { providerConfigRef, forProvider: { orgId: acme, name: 'Trespass' } },
    });
    await cluster.condition(PROJECT, name, 'Reconciling', { reason: 'ZitadelPermissionDenied' });
    await cluster.remove(PROJECT, name);
    expect(await projectsIn(await admin(), acme)).toEqual(['Intranet']);
  });
});

describeReal('on real Zitadel', () => {
  test('the person logs in, has a flat groups claim, and refreshes her token', async () => {
    const login = await wikiLogin();
    const first = await login.logIn(...PERSON);
    const second = await login.refresh(first);
    const sub = (await made('HumanUser.user', sso('ada'))).id;
    for (const { claims } of [first, second]) {
      expect(claims).toMatchObject({ sub, email: PERSON[0] });
      expect((claims.groups as string[]).toSorted()).toEqual(['editors', 'staff']);
    }
    const userinfo = await zitadelFetch(
      { ...(await admin()), token: second.accessToken },
      '/oidc/v1/userinfo',
    );
    expect(await userinfo.json()).toMatchObject({ sub, groups: second.claims.groups });
    await expect(login.logIn(PERSON[0], 'Another-password-1')).rejects.toThrow('COMMAND-3M0fs');
  });

  test("the login page is told Acme's second factor, identity provider and branding", async () => {
    const { pat } = (await cluster.secret({ namespace: INSTALLED, name: 'login-client' }))!;
    const [page, orgId] = [{ ...(await admin()), token: pat }, await orgIdOf('acme')];
    const ask = async (path: string) =>
      (await zitadelFetch(page, `/v2/settings/${path}?ctx.orgId=${orgId}`)).json();
    expect(await ask('login')).toMatchObject({
      settings: { forceMfa: true, secondFactors: ['SECOND_FACTOR_TYPE_OTP'] },
    });
    expect(await ask('login/idps')).toMatchObject({ identityProviders: [{ name: 'Partner' }] });
    expect(await ask('branding')).toMatchObject({ settings: { lightTheme: { primaryColor: '#0b7a75' } } });
  });

  test('she is refused once her grant is deleted, and let in when it is back', async () => {
    const login = await wikiLogin();
    const before = await login.logIn(...PERSON);
    await cluster.remove(USER_GRANT, sso('ada-intranet'));
    await expect(login.logIn(...PERSON)).rejects.toThrow('GrantRequired');
    // Zitadel checks for a grant only at a login, so an app that refreshes must look at the groups.
    expect((await login.refresh(before)).claims.groups).toEqual([]);

    await applyExample();
    expect((await login.logIn(...PERSON)).claims.groups).toHaveLength(2);
  });
});

describeSlow('while it runs', () => {
  test('the same worker serves a second stack, and each object lands in its own', async () => {
    const stack = await TestStack.prepare();
    await stack.apply(stack.discovery);
    const { providerConfigRef } = stack.discovery.instanceDiscovery;
    const [org, project] = ['acme', 'intranet'].map((name) => ({ namespace: stack.home, name })) as [
      Name,
      Name,
    ];
    await cluster.apply(ORGANIZATION, org, { spec: { providerConfigRef, forProvider: { name: 'Acme' } } });
    await cluster.apply(PROJECT, project, {
      spec: { providerConfigRef, forProvider: { orgIdRef: { name: 'acme' }, name: 'Staging' } },
    });

    const { status } = await cluster.ready(PROJECT, project);
    expect(status.zitadel).toMatchObject({ instanceId: await stack.instanceId(), url: stack.url });
    expect(await projectsIn(await stack.zitadel(), status.atProvider.orgId)).toEqual(['Staging']);
    expect(await projectsIn(await admin(), await orgIdOf('acme'))).toEqual(['Intranet']);

    await Promise.all([cluster.remove(PROJECT, project), cluster.remove(ORGANIZATION, org), stack.remove()]);
    await allReady();
  });

  test('no secret is in a history, a log, an Event or a status', async () => {
    const token = (await cluster.secret(sso('payments-admin')))!['attribute.token']!;
    const visible = await worker.everythingVisible([...new Set(objects.map(([kind]) => kind))]);
    expect(leaked(visible, [token, (await wiki()).clientSecret, ...PERSON])).toEqual([]);
  });

  test("the team's resources hear that the stack was deleted, and work again once it is back", async () => {
    const { id } = await made('Project.project', CHECKOUT);
    await cluster.remove(AUTH_STACK, STACK);
    await cluster.reaches(PROJECT, CHECKOUT, 'Waiting', UNINSTALLED);

    await applyExample();
    expect((await made('Project.project', CHECKOUT)).id).toBe(id);
  });
});

describeSlow('docs/sso.md', () => {
  test('every task works on top of the example', async () => {
    await cluster.apply(NAMESPACE, { name: 'search' });
    await cluster.putSecret(sso('grace-password'), { password: 'For-this-test-1' });
    await cluster.putSecret(sso('google-client'), { secret: 'for-this-test' });
    await cluster.apply(CONFIG_MAP, sso('brand'), { binaryData: { 'logo.png': PIXEL } });
    const added: [Kind, Name][] = [];
    for (const file of tasksIn(sandbox.dir)) {
      await sandbox.kubectl(['apply', '-f', file]);
      for (const [kind, name] of await objectsIn(file)) {
        await cluster.ready(kind, name);
        if (!objects.some((one) => isDeepStrictEqual(one, [kind, name]))) added.push([kind, name]);
      }
    }
    expect((await made('Policy.label', sso('acme'))).logoUrl).toContain('logo');
    expect(await projectsIn(await admin(), await orgIdOf('search'))).toEqual(['Catalog']);
    if (process.env.ZITADEL_BIN) {
      const login = await wikiLogin();
      const tokens = await login.logIn('grace@example.com', 'For-this-test-1');
      expect((tokens.claims.groups as string[]).toSorted()).toEqual(['staff', 'viewers']);
      await cluster.remove(kindsWith(['HumanUser.user'])[0]!, sso('grace'));
      await expect(login.refresh(tokens)).rejects.toThrow('/oauth/v2/token answered');
    }

    await applyExample();
    await Promise.all(added.map(([kind, name]) => cluster.remove(kind, name)));
    await cluster.kube.delete(NAMESPACE, { name: 'search' });
  });
});

describe('one delete', () => {
  test('takes everything out of Zitadel before Zitadel goes', async () => {
    // An organization is deleted only once it is empty. What was in it may go with its user, and so have no step.
    const owned = objects.filter(([kind]) => kind === ORGANIZATION);
    expect(owned).toHaveLength(2);
    await deleteExample();
    const lastStepOf = async (kind: Kind, name: Name, step: RegExp) =>
      (await worker.steps(worker.idOf(kind, name))).findLast((one) => step.test(one.name));
    await eventually(async () => {
      const uninstall = await lastStepOf(AUTH_STACK, STACK, /^uninstallRelease$/);
      for (const [kind, name] of owned)
        expect([kind.kind, name, (await lastStepOf(kind, name, /^delete/))!.at < uninstall!.at]).toContain(
          true,
        );
    });
  });
});

describeSlow('afterwards', () => {
  test('the namespaces go, and a second apply comes up on the kept database', async () => {
    await namespacesGone();
    await applyExample();
    expect(await projectsIn(await admin(), await orgIdOf('acme'))).toEqual(['Intranet']);
    if (process.env.ZITADEL_BIN) await (await wikiLogin()).logIn(...PERSON);
  });

  test('a clean-up that cannot finish holds Zitadel only for a while, and then nothing hangs', async () => {
    const { id: projectId, orgId } = await made('Project.project', CHECKOUT);
    await management(await admin(), orgId).bulkAddProjectRoles({
      projectId,
      roles: [{ key: 'by-hand', displayName: 'By hand' }],
    });
    await sandbox.kubectl(['delete', ...EXAMPLE, '--wait=false', '--ignore-not-found']);
    await cluster.reaches(PROJECT, CHECKOUT, 'Waiting', 'InUse');
    await cluster.condition(AUTH_STACK, STACK, 'Ready', { reason: 'InUse' });

    await cluster.gone(CLUSTER_PROVIDER_CONFIG, { name: 'payments' });
    await namespacesGone();
  });
});
