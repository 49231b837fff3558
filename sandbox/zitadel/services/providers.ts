import {
  AdminServiceDefinition,
  type AddGoogleProviderRequest,
  type AddSAMLProviderRequest,
} from '@zitadel/node/dist/api/generated/zitadel/admin.js';
import { ProviderType, type Options } from '@zitadel/node/dist/api/generated/zitadel/idp.js';
import { ManagementServiceDefinition } from '@zitadel/node/dist/api/generated/zitadel/management.js';
import { found, invalidArgument, notFound, requireLengths } from '../errors.ts';
import { matchesText, newRow, type Row } from '../model.ts';
import { search } from '../paging.ts';
import { permit } from '../permissions.ts';
import { implement, type Call, type Method } from '../rpc.ts';
import { table } from '../store.ts';

interface Settings {
  name: string;
  options?: Options;
  oauth?: { clientId: string; scopes: string[] };
  saml?: { metadata: string; binding: number; withSignedRequest: boolean };
}
type Provider = Row & Settings & { type: ProviderType };

export const PROVIDERS = table<Provider>('identityProviders');
const ORG_PROVIDERS = table<Provider & { orgId: string }>('orgIdentityProviders');

const [OF_INSTANCE, OF_ORG] = [1, 2];
const { PROVIDER_TYPE_GOOGLE: GOOGLE, PROVIDER_TYPE_GITHUB: GITHUB, PROVIDER_TYPE_SAML: SAML } = ProviderType;

/** The secret is not kept: nobody signs in here, and Zitadel never shows it again. */
function oauth({ name, clientId, scopes, providerOptions }: AddGoogleProviderRequest): Settings {
  requireLengths({ ClientId: clientId });
  return { name, options: providerOptions, oauth: { clientId, scopes } };
}

function saml({
  name,
  metadataXml,
  metadataUrl,
  binding,
  withSignedRequest,
  providerOptions,
}: AddSAMLProviderRequest): Settings {
  if (metadataUrl)
    throw invalidArgument('INST-8vam1khq22', 'SAML metadata is missing: the stand-in fetches none');
  const metadata = metadataXml?.toString() ?? '';
  if (!metadata.includes('EntityDescriptor'))
    throw invalidArgument('INST-dsfj3kl2', 'SAML Metadata format error');
  return { name, options: providerOptions, saml: { metadata, binding, withSignedRequest } };
}

function add(call: Call, type: ProviderType, settings: Settings): object {
  permit(call, 'iam.idp.write');
  const provider = { ...newRow(), sequence: 1, type, ...settings };
  call.store.rows(PROVIDERS).push(provider);
  return { id: provider.id, details: { sequence: provider.sequence } };
}

function update(call: Call, type: ProviderType, id: string, settings: Settings): object {
  permit(call, 'iam.idp.write');
  const provider = call.store.rows(PROVIDERS).find((row) => row.id === id && row.type === type);
  // An empty list of scopes changes nothing.
  if (settings.oauth?.scopes.length === 0) settings.oauth.scopes = provider?.oauth?.scopes ?? [];
  const row = found(provider, notFound('INST-D3r1s', "Identity Provider Configuration doesn't exist"));
  const { sequence } = Object.assign(row, settings, { sequence: (row.sequence ?? 0) + 1 });
  return { details: { sequence } };
}

const shown = ({ id, name, type, options, oauth, saml, sequence }: Provider): object => ({
  id,
  details: { sequence },
  name,
  type,
  config: {
    options: options ?? {},
    google: type === GOOGLE ? oauth : undefined,
    github: type === GITHUB ? oauth : undefined,
    saml: saml && { ...saml, metadataXml: Buffer.from(saml.metadata) },
  },
});

const instanceMethods = implement(AdminServiceDefinition, {
  addGoogleProvider: (request, call) => add(call, GOOGLE, oauth(request)),
  addGitHubProvider: (request, call) => add(call, GITHUB, oauth(request)),
  addSAMLProvider: (request, call) => add(call, SAML, saml(request)),
  updateGoogleProvider: (request, call) => update(call, GOOGLE, request.id, oauth(request)),
  updateGitHubProvider: (request, call) => update(call, GITHUB, request.id, oauth(request)),
  updateSAMLProvider: (request, call) => update(call, SAML, request.id, saml(request)),

  getProviderByID({ id }, call) {
    permit(call, 'iam.idp.read');
    const provider = call.store.caughtUp(PROVIDERS).find((row) => row.id === id);
    return {
      idp: shown(found(provider, notFound('QUERY-SAFrt', "Identity Provider Configuration doesn't exist"))),
    };
  },

  listProviders({ query, queries }, call) {
    permit(call, 'iam.idp.read');
    const providers = call.store
      .lagging(PROVIDERS)
      .filter(({ name }) =>
        queries.every(({ idpNameQuery: by }) => !by || matchesText(name, by.name, by.method)),
      );
    return search(providers.map(shown), query);
  },

  deleteProvider({ id }, call) {
    permit(call, 'iam.idp.write');
    if (!call.store.remove(PROVIDERS, (row) => row.id === id))
      throw notFound('INST-Se3tg', "Identity Provider Configuration doesn't exist");
    return {};
  },
});

const orgMethods = implement(ManagementServiceDefinition, {
  addGoogleProvider(request, call) {
    permit(call, 'org.idp.write');
    const provider = { ...newRow(), orgId: call.orgId, type: GOOGLE, ...oauth(request) };
    call.store.rows(ORG_PROVIDERS).push(provider);
    return { id: provider.id };
  },

  listProviders({ query }, call) {
    permit(call, 'org.idp.read');
    const own = call.store.lagging(ORG_PROVIDERS).filter(({ orgId }) => orgId === call.orgId);
    const all = [
      ...call.store.lagging(PROVIDERS).map((provider) => ({ ...shown(provider), owner: OF_INSTANCE })),
      ...own.map((provider) => ({ ...shown(provider), owner: OF_ORG })),
    ];
    return search(all, query);
  },
});

export const providerMethods: Method[] = [...instanceMethods, ...orgMethods];
