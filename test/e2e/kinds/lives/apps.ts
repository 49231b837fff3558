import { expect, test } from '@jest/globals';
import { SECRET } from '../../../../src/api/builtin.ts';
import { API_APP, OIDC_APP, SAML_APP } from '../../../../src/api/provider/objects/apps.ts';
import { PROJECT } from '../../../../src/api/provider/objects/projects.ts';
import { unique } from '../../../support/cluster.ts';
import { eventually } from '../../../support/eventually.ts';
import { whoIs } from '../../../support/zitadel.ts';
import { anonymous, consoleOf, mayIntrospect, organizationOwner, serving } from '../as-client.ts';
import { life } from '../life.ts';
import { Team, asAdmin, cluster, kube, writesDuring, type Resource } from '../world.ts';

const asTeam = { as: organizationOwner, recorded: true };

/** Only its owner may delete a project's apps. */
async function makeOwner(team: Team, { orgId, projectId }: { orgId: string; projectId: string }) {
  const { credentials } = (await cluster.secret({ name: 'zitadel', namespace: team.namespace }))!;
  const userId = await whoIs(asAdmin({ token: JSON.parse(credentials!).access_token }));
  await consoleOf({ orgId }).addProjectMember({ projectId, userId, roles: ['PROJECT_OWNER'] });
}

async function newProject(team: Team) {
  const { id: projectId, orgId } = await (await team.make(PROJECT, { name: unique('Shop') })).held();
  await makeOwner(team, { orgId, projectId });
  return projectId;
}

async function inZitadel(app: Resource) {
  const held = await app.held();
  return (await consoleOf(held).getAppByID({ projectId: held.projectId, appId: held.id })).app!;
}

async function hasWorkingSecret(app: Resource) {
  const secret = await app.secret();
  expect(secret).toMatchObject({ client_id: expect.any(String), issuer: anonymous().url });
  if (/BASIC|POST/.test((await app.held()).authMethodType)) expect(await mayIntrospect(secret)).toBe(true);
  else expect(secret.client_secret).toBeUndefined();
}

const isRefused = (_: unknown, secret: Record<string, string>) =>
  eventually(async () => expect(await mayIntrospect(secret)).toBe(false));

const everything = (backChannelLogoutUri: string) => ({
  redirectUris: ['https://shop.test/b', 'https://shop.test/a'],
  postLogoutRedirectUris: ['https://shop.test/bye'],
  responseTypes: ['OIDC_RESPONSE_TYPE_ID_TOKEN', 'OIDC_RESPONSE_TYPE_CODE'],
  grantTypes: [
    'OIDC_GRANT_TYPE_REFRESH_TOKEN',
    'OIDC_GRANT_TYPE_IMPLICIT',
    'OIDC_GRANT_TYPE_AUTHORIZATION_CODE',
  ],
  appType: 'OIDC_APP_TYPE_NATIVE',
  authMethodType: 'OIDC_AUTH_METHOD_TYPE_POST',
  devMode: true,
  accessTokenType: 'OIDC_TOKEN_TYPE_JWT',
  accessTokenRoleAssertion: true,
  idTokenRoleAssertion: true,
  idTokenUserinfoAssertion: true,
  clockSkew: '1500ms',
  additionalOrigins: ['https://cdn.shop.test'],
  skipNativeAppSuccessPage: true,
  backChannelLogoutUri,
  loginVersion: [{ loginV2: [{ baseUri: 'https://login.shop.test' }] }],
});

const CLEARED = {
  redirectUris: [],
  postLogoutRedirectUris: [],
  responseTypes: ['OIDC_RESPONSE_TYPE_CODE'],
  grantTypes: ['OIDC_GRANT_TYPE_AUTHORIZATION_CODE'],
  appType: 'OIDC_APP_TYPE_WEB',
  authMethodType: 'OIDC_AUTH_METHOD_TYPE_NONE',
  devMode: false,
  accessTokenType: 'OIDC_TOKEN_TYPE_BEARER',
  accessTokenRoleAssertion: false,
  idTokenRoleAssertion: false,
  idTokenUserinfoAssertion: false,
  clockSkew: '0',
  additionalOrigins: [],
  skipNativeAppSuccessPage: false,
  backChannelLogoutUri: '',
  loginVersion: [],
};

life(
  OIDC_APP,
  async (team) => ({
    spec: { projectId: await newProject(team), name: 'Web', redirectUris: ['https://shop.test/cb'] },
    changes: [
      { name: 'Store', ...everything(await serving('')) },
      { loginVersion: [{ loginV1: true }] },
      { loginVersion: [{ loginV2: [{}] }] },
      CLEARED,
      { authMethodType: 'OIDC_AUTH_METHOD_TYPE_BASIC' },
    ],
    fixed: { projectId: await newProject(team) },
    works: hasWorkingSecret,
    gone: isRefused,
  }),
  asTeam,
);

life(
  API_APP,
  async (team) => ({
    spec: { projectId: await newProject(team), name: 'Orders' },
    changes: [
      { name: 'Billing', authMethodType: 'API_AUTH_METHOD_TYPE_PRIVATE_KEY_JWT' },
      { authMethodType: 'API_AUTH_METHOD_TYPE_BASIC' },
    ],
    works: hasWorkingSecret,
    gone: isRefused,
  }),
  asTeam,
);

const metadataOf = (host: string) => `<?xml version="1.0"?>
<md:EntityDescriptor xmlns:md="urn:oasis:names:tc:SAML:2.0:metadata" entityID="https://${host}.test">
  <md:SPSSODescriptor protocolSupportEnumeration="urn:oasis:names:tc:SAML:2.0:protocol">
    <md:AssertionConsumerService Binding="urn:oasis:names:tc:SAML:2.0:bindings:HTTP-POST" Location="https://${host}.test/acs" index="1"/>
  </md:SPSSODescriptor>
</md:EntityDescriptor>
`;

life(
  SAML_APP,
  async (team) => {
    const [first, fetched, last] = [1, 2, 3].map(() => metadataOf(unique('wiki'))) as [
      string,
      string,
      string,
    ];
    return {
      spec: {
        projectId: await newProject(team),
        name: 'Wiki',
        metadataXmlSecretRef: await team.secretRef(first),
      },
      changes: [
        { name: 'Handbook', loginVersion: [{ loginV1: true }] },
        { metadataXmlSecretRef: null, metadataUrl: await serving(fetched) },
        { loginVersion: [] },
        { metadataXmlSecretRef: await team.secretRef(last), metadataUrl: null },
      ],
      async works(app) {
        const { metadataUrl } = (await app.object()).spec.forProvider;
        const expected = metadataUrl ? fetched : (await app.secret()).metadata_xml;
        expect(String((await inZitadel(app)).samlConfig!.metadataXml)).toBe(expected);
      },
    };
  },
  asTeam,
);

test('Oidc.application is made with every setting in one write', async () => {
  const team = await Team.with(await organizationOwner());
  const [projectId, logout] = [await newProject(team), await serving('')];
  const app = await team.put(OIDC_APP, { projectId, name: 'Web', ...everything(logout) });
  expect(await writesDuring(() => app.ready())).toEqual(['CreateApplication']);
  expect((await inZitadel(app)).oidcConfig).toMatchObject({
    redirectUris: ['https://shop.test/a', 'https://shop.test/b'],
    responseTypes: [0, 1],
    grantTypes: [0, 1, 2],
    appType: 2,
    authMethodType: 1,
    devMode: true,
    idTokenUserinfoAssertion: true,
    clockSkew: { nanos: 500_000_000 },
    backChannelLogoutUri: logout,
    loginVersion: { loginV2: { baseUri: 'https://login.shop.test' } },
  });

  await (await app.edit(CLEARED)).ready();
  const { oidcConfig } = await inZitadel(app);
  expect(oidcConfig).toMatchObject({ grantTypes: [0], devMode: false, loginVersion: undefined });
  expect(JSON.stringify(oidcConfig)).not.toContain('shop.test');
});

test.each([
  ['Oidc.application', OIDC_APP, 'OIDC'],
  ['API.application', API_APP, 'API'],
] as const)('%s gets a new secret only when it has none that works', async (_, kind, prefix) => {
  const team = await Team.with(await organizationOwner());
  const authMethodType = `${prefix}_AUTH_METHOD_TYPE_PRIVATE_KEY_JWT`;
  const app = await team.make(kind, { projectId: await newProject(team), name: 'Web', authMethodType });
  await (await app.edit({ authMethodType: `${prefix}_AUTH_METHOD_TYPE_BASIC` })).ready();
  const first = await app.secret();
  expect(await mayIntrospect(first)).toBe(true);

  await kube.delete(SECRET, app.name);
  await app.ready();
  expect(await mayIntrospect(first)).toBe(false);

  const held = await app.held();
  await consoleOf(held).deactivateProject({ id: held.projectId });
  await isRefused(held, await app.secret());
  expect(await writesDuring(() => app.ready())).toEqual([]);
  await consoleOf(held).reactivateProject({ id: held.projectId });
  await eventually(() => hasWorkingSecret(app));

  const data = { 'attribute.client_secret': btoa(first.client_secret!) };
  await kube.patch(SECRET, app.name, { data });
  expect(await app.ready()).toEqual(['reissue']);
  await hasWorkingSecret(app);

  await consoleOf(held).deactivateApp({ projectId: held.projectId, appId: held.id });
  expect(await writesDuring(() => app.until({ reason: 'Unusable' }))).toEqual([]);
});

test("Oidc.application is not made in another organization's project", async () => {
  const team = await Team.with();
  const projectId = await (await team.make(PROJECT, { orgId: await team.org(), name: 'Shop' })).id();
  const app = await team.put(OIDC_APP, { projectId, name: 'Web' });
  expect(await writesDuring(() => app.until({ reason: 'ProjectMissing' }))).toEqual([]);
  expect(await cluster.secret(app.name)).toBeUndefined();
});

test("Oidc.application tells an organization's owner which role its deletion needs", async () => {
  const team = await Team.with(await organizationOwner());
  const projectId = await (await team.make(PROJECT, { name: 'Shop' })).id();
  const app = await team.make(OIDC_APP, { projectId, name: 'Web' });
  await kube.delete(OIDC_APP, app.name);
  expect((await app.until({ reason: 'ZitadelPermissionDenied' })).message).toContain('Make it PROJECT_OWNER');
  await makeOwner(team, await app.held());
  await app.until({ state: 'Removed' });
});

test('SAML.application is taken over with no write although its metadata ends in a line break', async () => {
  const team = await Team.with(await organizationOwner());
  const [projectId, xml] = [await newProject(team), metadataOf(unique('wiki'))];
  const app = await team.make(SAML_APP, {
    projectId,
    name: 'Wiki',
    metadataXmlSecretRef: await team.secretRef(xml),
  });
  const held = await app.held();
  await consoleOf(held).updateSAMLAppConfig({ projectId, appId: held.id, metadataXml: Buffer.from(xml) });
  await kube.patch(SECRET, app.name, { data: { 'attribute.metadata_xml': btoa(xml) } });
  expect(await app.ready()).toEqual([]);
});
