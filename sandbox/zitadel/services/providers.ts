import { AdminServiceDefinition } from '@zitadel/node/dist/api/generated/zitadel/admin.js';
import { ProviderConfig, ProviderType as Type } from '@zitadel/node/dist/api/generated/zitadel/idp.js';
import { ManagementServiceDefinition } from '@zitadel/node/dist/api/generated/zitadel/management.js';
import { change, found, invalidArgument, notFound, requireLengths } from '../errors.ts';
import { matchesText, newRow, stateOf, type Row } from '../model.ts';
import { search } from '../paging.ts';
import { permit } from '../permissions.ts';
import { implement, type Call, type Handlers, type Method } from '../rpc.ts';
import { table } from '../store.ts';

/** A request in JSON. A configuration has the same names. */
type Settings = { name?: string; providerOptions?: object } & Record<string, unknown>;
type Provider = Row & { orgId?: string; name: string; type: Type; settings: Settings };

export const PROVIDERS = table<Provider>('identityProviders');
export const ORG_PROVIDERS = table<Provider>('orgIdentityProviders');

/** By the word in the names of its calls: the type, the key of its configuration, and the secret that it needs. */
const TYPES: Record<string, [Type, string, string?]> = {
  Apple: [Type.PROVIDER_TYPE_APPLE, 'apple', 'privateKey'],
  AzureAD: [Type.PROVIDER_TYPE_AZURE_AD, 'azureAd', 'clientSecret'],
  GenericOAuth: [Type.PROVIDER_TYPE_OAUTH, 'oauth', 'clientSecret'],
  GenericOIDC: [Type.PROVIDER_TYPE_OIDC, 'oidc', 'clientSecret'],
  GitHub: [Type.PROVIDER_TYPE_GITHUB, 'github', 'clientSecret'],
  GitHubEnterpriseServer: [Type.PROVIDER_TYPE_GITHUB_ES, 'githubEs', 'clientSecret'],
  GitLab: [Type.PROVIDER_TYPE_GITLAB, 'gitlab', 'clientSecret'],
  GitLabSelfHosted: [Type.PROVIDER_TYPE_GITLAB_SELF_HOSTED, 'gitlabSelfHosted', 'clientSecret'],
  Google: [Type.PROVIDER_TYPE_GOOGLE, 'google', 'clientSecret'],
  JWT: [Type.PROVIDER_TYPE_JWT, 'jwt'],
  LDAP: [Type.PROVIDER_TYPE_LDAP, 'ldap', 'bindPassword'],
  SAML: [Type.PROVIDER_TYPE_SAML, 'saml'],
};

const OF_INSTANCE = {
  service: AdminServiceDefinition,
  rows: PROVIDERS,
  permission: 'iam.idp',
  prefix: 'INST',
};
const OF_ORG = {
  service: ManagementServiceDefinition,
  rows: ORG_PROVIDERS,
  permission: 'org.idp',
  prefix: 'ORG',
};
type Owner = typeof OF_INSTANCE | typeof OF_ORG;

const missing = (id: string): ReturnType<typeof notFound> =>
  notFound(id, "Identity Provider Configuration doesn't exist");

/** The secret is not kept: nobody signs in here, and Zitadel never shows it again. */
function validated(owner: Owner, type: Type, request: Settings): Settings {
  const { clientSecret, bindPassword, privateKey, ...settings } = request;
  if (type === Type.PROVIDER_TYPE_AZURE_AD) settings.tenant ??= { tenantType: 0 };
  if (type !== Type.PROVIDER_TYPE_SAML) {
    if (clientSecret || privateKey) requireLengths({ ClientId: String(settings.clientId ?? '') });
    return settings;
  }
  if (settings.metadataUrl) {
    const id = owner === OF_ORG ? 'ORG-ipzxvf3cv2' : 'INST-8vam1khq22';
    throw invalidArgument(id, 'SAML metadata is missing: the stand-in fetches none');
  }
  if (!Buffer.from(String(settings.metadataXml), 'base64').includes('EntityDescriptor'))
    throw invalidArgument('INST-dsfj3kl2', 'SAML Metadata format error');
  return { nameIdFormat: 'SAML_NAME_ID_FORMAT_PERSISTENT', ...settings };
}

function shown(provider: Provider): object {
  const { id, name, type, orgId, settings, sequence } = provider;
  const [, key = ''] = Object.values(TYPES).find(([one]) => one === type) ?? [];
  const config = ProviderConfig.fromJSON({ options: settings.providerOptions ?? {}, [key]: settings });
  return { id, details: { sequence }, name, type, state: stateOf(provider), owner: orgId ? 2 : 1, config };
}

const orgOf = (owner: Owner, call: Call): string | undefined => (owner === OF_ORG ? call.orgId : undefined);

function stored(owner: Owner, call: Call, id: string, errorId: string): Provider {
  const provider = call.store
    .caughtUp(owner.rows)
    .find((row) => row.id === id && row.orgId === orgOf(owner, call));
  return found(provider, missing(errorId));
}

function add(owner: Owner, call: Call, type: Type, settings: Settings): Provider {
  permit(call, `${owner.permission}.write`);
  const name = settings.name?.trim() ?? '';
  const provider = { ...newRow(), sequence: 1, orgId: orgOf(owner, call), name, type, settings };
  call.store.rows(owner.rows).push(provider);
  return provider;
}

function writes(owner: Owner, [word, [type, , secret]]: [string, [Type, string, string?]]): Method[] {
  const methods: Record<string, Pick<Method, 'requestType'>> = owner.service.methods;
  const [adding, updating] = [`add${word}Provider`, `update${word}Provider`];
  const jsonOf = (method: string, request: unknown): Settings =>
    methods[method]?.requestType.toJSON(request as never) as Settings;
  return implement(owner.service, {
    [adding](request: unknown, call: Call) {
      const json = jsonOf(adding, request);
      if (secret) requireLengths({ [secret]: String(json[secret] ?? '') }, { max: 8000 });
      const { id, sequence } = add(owner, call, type, validated(owner, type, json));
      return { id, details: { sequence } };
    },
    [updating](request: { id: string }, call: Call) {
      permit(call, `${owner.permission}.write`);
      const settings = validated(owner, type, jsonOf(updating, request));
      const errorId = owner === OF_ORG ? 'ORG-Dqrg1' : 'INST-D3r1s';
      const row = stored(owner, call, request.id, errorId);
      if (row.type !== type) throw missing(errorId);
      // Zitadel cannot empty these.
      row.settings = { scopes: row.settings.scopes, rootCa: row.settings.rootCa, ...settings };
      Object.assign(row, { name: settings.name?.trim() ?? '', sequence: (row.sequence ?? 0) + 1 });
      return { details: { sequence: row.sequence } };
    },
  });
}

function remove(owner: Owner, call: Call, id: string, errorId: string): object {
  permit(call, `${owner.permission}.write`);
  const provider = stored(owner, call, id, errorId);
  call.store.remove(owner.rows, (row) => row === provider);
  return {};
}

const common = (owner: Owner): Handlers<typeof AdminServiceDefinition> => ({
  getProviderByID({ id }, call) {
    permit(call, `${owner.permission}.read`);
    return { idp: shown(stored(owner, call, id, 'QUERY-SAFrt')) };
  },
  listProviders({ query, queries }, call) {
    permit(call, `${owner.permission}.read`);
    const own = call.store.lagging(ORG_PROVIDERS).filter(({ orgId }) => orgId === orgOf(owner, call));
    const providers = [...call.store.lagging(PROVIDERS), ...own].filter(({ name }) =>
      queries.every(({ idpNameQuery: by }) => !by || matchesText(name, by.name, by.method)),
    );
    return search(providers.map(shown), query);
  },
  deleteProvider: ({ id }, call) => remove(owner, call, id, `${owner.prefix}-Se3tg`),
});

function changeOlder(
  call: Call,
  { idpId, ...changes }: { idpId: string; name?: string },
  ids: [gone: string, equal: string],
): object {
  permit(call, 'org.idp.write');
  const provider = stored(OF_ORG, call, idpId, ids[0]);
  change(provider.settings, changes, ids[1]);
  provider.name = changes.name ?? provider.name;
  return {};
}

const olderJwtMethods = implement(ManagementServiceDefinition, {
  addOrgJWTIDP: (request, call) => ({ idpId: add(OF_ORG, call, Type.PROVIDER_TYPE_JWT, { ...request }).id }),
  getOrgIDPByID({ id }, call) {
    permit(call, 'org.idp.read');
    const provider = stored(OF_ORG, call, id, 'QUERY-rhR2o');
    if (!('autoRegister' in provider.settings)) throw missing('QUERY-rhR2o');
    return {
      idp: {
        ...provider.settings,
        id,
        owner: 2,
        state: stateOf(provider),
        jwtConfig: provider.settings as object,
      },
    };
  },
  updateOrgIDP: (request, call) => changeOlder(call, request, ['Org-1J9fs', 'Org-jf9w']),
  updateOrgIDPJWTConfig: (request, call) => changeOlder(call, request, ['Org-67J9d', 'Org-2k9fs']),
  removeOrgIDP: ({ idpId }, call) => remove(OF_ORG, call, idpId, 'Org-Yx9vd'),
});

export const providerMethods: Method[] = [
  ...[OF_INSTANCE, OF_ORG].flatMap((owner) => [
    ...Object.entries(TYPES).flatMap((type) => writes(owner, type)),
    ...implement(owner.service as typeof AdminServiceDefinition, common(owner)),
  ]),
  ...olderJwtMethods,
];
