import { generateKeyPairSync } from 'node:crypto';
import { rootCertificates } from 'node:tls';
import { expect, test } from '@jest/globals';
import { AdminServiceDefinition } from '@zitadel/node/dist/api/generated/zitadel/admin.js';
import { ManagementServiceDefinition } from '@zitadel/node/dist/api/generated/zitadel/management.js';
import { EXTERNAL_NAME } from '../../../../src/api/provider/kinds.ts';
import { JWT_PROVIDER, PROVIDERS } from '../../../../src/api/provider/objects/identity-providers.ts';
import { unique } from '../../../support/cluster.ts';
import { zitadelClient, zitadelFetch } from '../../../support/zitadel.ts';
import { organizationOwner } from '../as-client.ts';
import { endpoint, unused } from '../endpoint.ts';
import { life } from '../life.ts';
import { Team, asAdmin, isReal, writesDuring, type Resource } from '../world.ts';

const metadata = (name: string) =>
  `<EntityDescriptor xmlns="urn:oasis:names:tc:SAML:2.0:metadata" entityID="${unused(name)}"><IDPSSODescriptor protocolSupportEnumeration="urn:oasis:names:tc:SAML:2.0:protocol"><SingleSignOnService Binding="urn:oasis:names:tc:SAML:2.0:bindings:HTTP-POST" Location="${unused('sso')}"/></IDPSSODescriptor></EntityDescriptor>\n`;

const each = (names: string, value: (name: string) => unknown) =>
  Object.fromEntries(names.split(' ').map((name) => [name, value(name)]));

const ATTRIBUTES =
  'id firstName lastName displayName nickName preferredUsername email emailVerified phone phoneVerified preferredLanguage avatarUrl profile'.replace(
    /\w+/g,
    '$&Attribute',
  );

/** Every field of each type but its secret, with values that differ between round 0 and round 1. */
function valuesOf(type: string, round: number) {
  const [on, word] = [round === 0, ['one', 'two'][round]!];
  const texts = (names: string) => each(names, (name) => `${name}-${word}`);
  const urls = (names: string) => each(names, (name) => unused(`${name}/${word}`));
  const client = { ...texts('clientId'), scopes: ['email', word] };
  const endpoints = urls('authorizationEndpoint tokenEndpoint userEndpoint');
  const own = {
    Apple: {
      ...client,
      scopes: on ? ['email'] : ['email', 'name'],
      teamId: `TEAM00000${round}`,
      keyId: `KEY000000${round}`,
    },
    AzureAd: {
      ...client,
      emailVerified: on,
      tenantType: `AZURE_AD_TENANT_TYPE_${on ? 'ORGANISATIONS' : 'COMMON'}`,
      tenantId: on ? '' : word,
    },
    GithubEs: { ...client, ...endpoints },
    GitlabSelfHosted: { ...client, ...urls('issuer') },
    Ldap: {
      ...texts(`baseDn bindDn userBase ${ATTRIBUTES}`),
      rootCa: rootCertificates[round],
      servers: [`ldap://127.0.0.2:${round + 1}`, 'ldap://127.0.0.1:9'],
      startTls: on,
      timeout: on ? '10s' : '1m30s',
      userObjectClasses: [word],
      userFilters: ['mail', word],
    },
    Oauth: { ...client, ...endpoints, ...texts('idAttribute'), usePkce: on },
    Oidc: { ...client, ...urls('issuer'), usePkce: on, isIdTokenMapping: !on },
    SAML: {
      ...texts('transientMappingAttributeName'),
      metadataXml: metadata(word),
      binding: `SAML_BINDING_${on ? 'POST' : 'REDIRECT'}`,
      withSignedRequest: on,
      signatureAlgorithm: `SAML_SIGNATURE_RSA_SHA${on ? 256 : 512}`,
      nameIdFormat: `SAML_NAME_ID_FORMAT_${on ? 'EMAIL_ADDRESS' : 'TRANSIENT'}`,
      federatedLogoutEnabled: on,
    },
  }[type];
  return {
    name: unique(type),
    ...(own ?? client),
    ...each('isLinkingAllowed isAutoCreation', () => on),
    ...each('isCreationAllowed isAutoUpdate', () => !on),
    autoLinking: `AUTO_LINKING_OPTION_${on ? 'EMAIL' : 'UNSPECIFIED'}`,
  };
}

const SECRETS = { Apple: 'privateKey', Ldap: 'bindPassword', SAML: '' };

const appleKey = () =>
  String(
    generateKeyPairSync('ec', { namedCurve: 'P-256' }).privateKey.export({ type: 'pkcs8', format: 'pem' }),
  );

async function secretOf(team: Team, type: string, value: string) {
  const name = SECRETS[type] ?? 'clientSecret';
  return name ? { [`${name}SecretRef`]: await team.secretRef(type === 'Apple' ? appleKey() : value) } : {};
}

async function read({ id, orgId }: { id: string; orgId?: string }) {
  const service: any = orgId ? ManagementServiceDefinition : AdminServiceDefinition;
  return (await (zitadelClient(service, asAdmin({ orgId })) as any).getProviderByID({ id })).idp;
}

async function isAsWritten(resource: Resource) {
  const { name, clientId, isLinkingAllowed, isCreationAllowed, metadataXml, rootCa } = (
    await resource.object()
  ).spec.forProvider;
  const { config, ...idp } = await read(await resource.held());
  const { options, ...types } = config;
  const own: any = Object.values(types).find(Boolean);
  expect({ name: idp.name, ...options }).toMatchObject({ name, isLinkingAllowed, isCreationAllowed });
  expect([own.clientId, own.metadataXml?.toString(), own.rootCa?.toString()]).toEqual([
    clientId,
    metadataXml,
    rootCa,
  ]);
}

const gone = (held: any) => expect(read(held)).rejects.toMatchObject({ code: 5 });

let owner: Promise<string> | undefined;
const asOwner = () => (owner ??= organizationOwner());

let sharedOrg: Promise<string> | undefined;
const orgOf = (team: Team) => (sharedOrg ??= team.org());

for (const { type, ofInstance, ofOrganization } of PROVIDERS) {
  for (const kind of [ofInstance, ofOrganization]) {
    life(
      kind,
      async (team) => ({
        spec: {
          ...valuesOf(type, 0),
          ...(await secretOf(team, type, 'first-secret')),
        },
        changes: [{ ...valuesOf(type, 1), ...(await secretOf(team, type, 'second-secret')) }],
        unchanged: type === 'SAML' ? { metadataUrl: 'Only real Zitadel fetches it: see below.' } : undefined,
        works: isAsWritten,
        gone,
      }),
      { recorded: type === 'Oidc', as: kind === ofOrganization ? asOwner : undefined },
    );
  }
}

const jwt = (word: string) => ({
  name: unique('jwt'),
  ...each('issuer jwtEndpoint keysEndpoint', (name) => unused(`${name}/${word}`)),
  headerName: `x-${word}`,
});

life(
  JWT_PROVIDER,
  async () => ({
    spec: jwt('one'),
    changes: [
      { ...jwt('two'), stylingType: 'STYLING_TYPE_GOOGLE', autoRegister: true },
      { headerName: 'x-three' },
      { autoRegister: false },
    ],
    fixed: { orgId: '1' },
    async works(resource) {
      const { name, issuer, headerName } = (await resource.object()).spec.forProvider;
      expect(await read(await resource.held())).toMatchObject({
        name,
        config: { jwt: { issuer, headerName } },
      });
    },
    gone,
  }),
  { recorded: true, as: asOwner },
);

const kindsOf = (name: string) => PROVIDERS.find(({ type }) => type === name)!;

test("an identity provider of another type or owner does not pass for this kind's", async () => {
  const team = await Team.with();
  const orgId = await orgOf(team);
  const spec = { ...valuesOf('Google', 0), ...(await secretOf(team, 'Google', 'a-secret')) };
  const ofInstance = await team.make(kindsOf('Google').ofInstance, spec);
  const ofOrganization = await team.make(kindsOf('Google').ofOrganization, { ...spec, orgId });
  for (const [kind, other, forProvider] of [
    [kindsOf('Github').ofInstance, ofInstance, {}],
    [kindsOf('Google').ofOrganization, ofInstance, { orgId }],
    [kindsOf('Google').ofInstance, ofOrganization, {}],
    [JWT_PROVIDER, ofOrganization, { orgId }],
  ] as const) {
    const observer = await team.put(kind, forProvider, {
      metadata: { annotations: { [EXTERNAL_NAME]: await other.id() } },
      spec: { managementPolicies: ['Observe'] },
    });
    await observer.until({ reason: 'NotInZitadel' });
  }
  await ofInstance.remove();
});

test.each([
  ['Google', { scopes: [] }, 'cannot empty a list of scopes'],
  ['Ldap', { rootCa: '' }, 'cannot empty rootCa'],
  [
    'AzureAd',
    { tenantId: 'ours', tenantType: 'AZURE_AD_TENANT_TYPE_CONSUMERS' },
    'no effect beside a tenantId',
  ],
])('an identity provider (%s) refuses %j, which Zitadel would ignore', async (type, change, words) => {
  const team = await Team.with();
  const spec = {
    orgId: await orgOf(team),
    ...valuesOf(type, 0),
    ...(await secretOf(team, type, 'a-secret')),
  };
  const provider = await (await team.make(kindsOf(type).ofOrganization, spec)).edit(change);
  const refuse = async () =>
    expect((await provider.until({ reason: 'InvalidSpec' })).message).toContain(words);
  expect(await writesDuring(refuse)).toEqual([]);
});

const onReal = isReal ? test : test.skip;

onReal('an identity provider gets the secret of its Secret, also after an update without it', async () => {
  const [team, server] = [await Team.with(), await endpoint()];
  const provider = await team.make(kindsOf('Oauth').ofInstance, {
    ...valuesOf('Oauth', 1),
    tokenEndpoint: `${server.url}/token`,
    ...(await secretOf(team, 'Oauth', 'first-secret')),
  });
  async function secretAtLogin() {
    const urls = { successUrl: unused('yes'), failureUrl: unused('no') };
    const body = JSON.stringify({ idpId: await provider.id(), urls });
    const { authUrl }: any = await (
      await zitadelFetch(asAdmin(), '/v2/idp_intents', { method: 'POST', body })
    ).json();
    server.heard.length = 0;
    const state = new URL(authUrl).searchParams.get('state');
    await zitadelFetch(asAdmin(), `/idps/callback?code=any&state=${state}`, { redirect: 'manual' });
    return atob(server.heard[0]!.headers.authorization!.replace('Basic ', '')).split(':')[1];
  }
  await (await provider.edit({ name: unique('renamed') })).ready();
  expect(await secretAtLogin()).toBe('first-secret');
  await (await provider.edit(await secretOf(team, 'Oauth', 'second-secret'))).ready();
  expect(await secretAtLogin()).toBe('second-secret');
  await provider.remove();
});

onReal('an identity provider has its metadata fetched when the URL changes, and only then', async () => {
  const [team, first, second] = [
    await Team.with(),
    await endpoint(metadata('first')),
    await endpoint(metadata('second')),
  ];
  const spec = { orgId: await orgOf(team), name: unique('saml'), metadataUrl: first.url };
  const provider = await team.make(kindsOf('SAML').ofOrganization, spec);
  await (await provider.edit({ withSignedRequest: true })).ready();
  expect([first.heard.length, (await provider.held()).metadataXml]).toEqual([1, metadata('first')]);
  await (await provider.edit({ metadataUrl: second.url })).ready();
  expect((await read(await provider.held())).config.saml.metadataXml.toString()).toBe(metadata('second'));
  await (await provider.edit({ metadataUrl: unused('nothing') })).until({ reason: 'MetadataUnreachable' });
});
