import { AdminServiceDefinition } from '@zitadel/node/dist/api/generated/zitadel/admin.js';
import {
  IDP,
  IDPOwnerType,
  IDPState,
  ProviderConfig,
  ProviderType,
  type Provider,
} from '@zitadel/node/dist/api/generated/zitadel/idp.js';
import {
  AddOrgJWTIDPRequest,
  ManagementServiceDefinition,
  UpdateOrgIDPRequest,
} from '@zitadel/node/dist/api/generated/zitadel/management.js';
import { stall } from '../../../api/problem.ts';
import type { Values } from '../../../api/provider/fields.ts';
import type { ManagedKind } from '../../../api/provider/managed-kind.ts';
import {
  JWT_PROVIDER,
  PROVIDERS,
  type ProviderName,
} from '../../../api/provider/objects/identity-providers.ts';
import { findProviders, providerById, providersAt, retryFetch } from '../identity-providers.ts';
import type { Zitadel } from '../zitadel.ts';
import { serve, type Calls, type Found, type Served } from './calls.ts';
import { fromJson, fromMessage, toJson, toMessage } from './messages.ts';
import { management, present, unlessGoneFrom } from './services.ts';

/** What each type is called in the names of its calls, in its configuration, and among Zitadel's types. */
const IN_ZITADEL = {
  Apple: ['Apple', 'apple', ProviderType.PROVIDER_TYPE_APPLE],
  AzureAd: ['AzureAD', 'azureAd', ProviderType.PROVIDER_TYPE_AZURE_AD],
  Github: ['GitHub', 'github', ProviderType.PROVIDER_TYPE_GITHUB],
  GithubEs: ['GitHubEnterpriseServer', 'githubEs', ProviderType.PROVIDER_TYPE_GITHUB_ES],
  Gitlab: ['GitLab', 'gitlab', ProviderType.PROVIDER_TYPE_GITLAB],
  GitlabSelfHosted: ['GitLabSelfHosted', 'gitlabSelfHosted', ProviderType.PROVIDER_TYPE_GITLAB_SELF_HOSTED],
  Google: ['Google', 'google', ProviderType.PROVIDER_TYPE_GOOGLE],
  Ldap: ['LDAP', 'ldap', ProviderType.PROVIDER_TYPE_LDAP],
  Oauth: ['GenericOAuth', 'oauth', ProviderType.PROVIDER_TYPE_OAUTH],
  Oidc: ['GenericOIDC', 'oidc', ProviderType.PROVIDER_TYPE_OIDC],
  SAML: ['SAML', 'saml', ProviderType.PROVIDER_TYPE_SAML],
} as const;

type Owner = { orgId?: string };
const ownerOf = ({ orgId }: Values): Owner => ({ orgId: orgId as string | undefined });

/** Texts in a spec, which Zitadel's messages have as bytes. */
const BYTES = ['metadataXml', 'rootCa', 'privateKey'];

function recoded(json: Values, from: BufferEncoding, to: BufferEncoding): Values {
  const names = BYTES.filter((name) => json[name] !== undefined);
  const texts = names.map((name) => [name, Buffer.from(String(json[name]), from).toString(to)] as const);
  return { ...json, ...Object.fromEntries(texts) };
}

const troubleOf = ({ state }: { state: IDPState }): string | undefined =>
  state === IDPState.IDP_STATE_INACTIVE ? 'It was deactivated. Reactivate it in Zitadel.' : undefined;

/** Zitadel takes one of each pair. A secret goes along only when it is new: without one, Zitadel keeps what it has. */
function requestOf({ fields }: ManagedKind, wanted: Values, changed?: string[]): Values {
  const isNew = (name: string): boolean => Boolean(wanted[name]) && (changed?.includes(name) ?? true);
  const leftOut = [
    wanted.tenantId ? 'tenantType' : 'tenantId',
    isNew('metadataUrl') && !isNew('metadataXml') ? 'metadataXml' : 'metadataUrl',
    ...Object.keys(fields).filter((name) => fields[name]?.type === 'secret' && !isNew(name)),
  ];
  const sent = Object.entries(wanted).filter(([name]) => !leftOut.includes(name));
  const json = toJson(fields, Object.fromEntries(sent));
  return { ...recoded(json, 'utf8', 'base64'), id: wanted.id };
}

const isEmpty = (list: unknown): boolean => Array.isArray(list) && list.length === 0;

/** What Zitadel would refuse without a reason, or accept and not do. */
function faultIn({ fields }: ManagedKind, wanted: Values, found: Values = {}): string | undefined {
  const { tenantId, tenantType = 'AZURE_AD_TENANT_TYPE_COMMON' } = wanted;
  if (tenantId && ![found.tenantType, 'AZURE_AD_TENANT_TYPE_COMMON'].includes(tenantType))
    return 'tenantType has no effect beside a tenantId. Remove it, or set tenantId to "".';
  if (fields.metadataXml && !wanted.metadataXml && !wanted.metadataUrl)
    return 'A SAML provider needs its metadata. Set metadataXml or metadataUrl.';
  if (isEmpty(wanted.scopes) && found.scopes && !isEmpty(found.scopes))
    return 'Zitadel cannot empty a list of scopes. Name those that you want, such as openid.';
  if (wanted.rootCa === '' && found.rootCa)
    return 'Zitadel cannot empty rootCa. Give another, or create the provider anew.';
  return undefined;
}

function searches(type: ProviderType, inOrganization: boolean): Pick<Calls, 'unique' | 'similar' | 'list'> {
  const find = async (zitadel: Zitadel, values: Values, name?: string): Promise<string[]> =>
    (await findProviders(zitadel, { ...ownerOf(values), type, name })).map(({ id }) => id);
  return {
    unique: true,
    similar: (zitadel, wanted) => find(zitadel, wanted, String(wanted.name ?? '')),
    list: {
      in: inOrganization ? 'orgId' : undefined,
      all: async (zitadel, { orgId }) =>
        (await find(zitadel, inOrganization ? { orgId } : {})).map((id) => ({ id, orgId })),
    },
  };
}

function provider(name: ProviderName, kind: ManagedKind): Served {
  const [inCalls, inConfig, type] = IN_ZITADEL[name];
  const inOrganization = 'orgId' in kind.fields;
  const { methods } = inOrganization ? ManagementServiceDefinition : AdminServiceDefinition;

  async function write(
    zitadel: Zitadel,
    verb: 'add' | 'update',
    wanted: Values,
    changed?: string[],
  ): Promise<{ id?: string }> {
    const method = `${verb}${inCalls}Provider` as const;
    const request = methods[method].requestType.fromJSON(requestOf(kind, wanted, changed));
    const owner = ownerOf(wanted);
    const reply = await providersAt(zitadel, owner)[method](request, owner).catch(retryFetch('metadataUrl'));
    return { id: 'id' in reply ? String(reply.id) : undefined };
  }

  function shown(found: Provider, { orgId }: Values): Found {
    const { options, [inConfig]: own } = ProviderConfig.toJSON(present(found.config)) as Record<
      string,
      Values
    >;
    const json = {
      ...recoded(own ?? {}, 'base64', 'utf8'),
      name: found.name,
      providerOptions: options,
      orgId,
    };
    return { values: fromJson(kind.fields, json) as Values, trouble: troubleOf(found) };
  }

  const calls: Calls = {
    ...searches(type, inOrganization),
    async get(zitadel, at) {
      const found = await unlessGoneFrom(zitadel, ownerOf(at), providerById(zitadel, at.id, ownerOf(at)));
      return found?.type === type ? shown(found, at) : undefined;
    },
    async check(_, wanted, found) {
      const fault = faultIn(kind, wanted, found?.values);
      if (fault) throw stall('InvalidSpec', fault);
    },
    create: (zitadel, wanted) => write(zitadel, 'add', wanted),
    update: (zitadel, wanted, { changed }) => write(zitadel, 'update', wanted, changed),
    delete: (zitadel, at) => providersAt(zitadel, ownerOf(at)).deleteProvider({ id: at.id }, ownerOf(at)),
  };
  return [kind.key, calls];
}

const OF_THE_BUTTON = ['name', 'stylingType', 'autoRegister'];

/** The provider's JWT kind is Zitadel's older one, which has calls of its own. */
const jwt = serve(JWT_PROVIDER, {
  ...(searches(ProviderType.PROVIDER_TYPE_JWT, true) as object),
  async get(zitadel, at) {
    const found = (await unlessGoneFrom(zitadel, at, management(zitadel).getOrgIDPByID(at, at)))?.idp;
    if (!found?.jwtConfig || found.owner !== IDPOwnerType.IDP_OWNER_TYPE_ORG) return undefined;
    const values = { ...fromMessage(IDP, JWT_PROVIDER.fields, found), ...found.jwtConfig, orgId: at.orgId };
    return { values, trouble: troubleOf(found) };
  },
  async create(zitadel, wanted) {
    const request = toMessage(AddOrgJWTIDPRequest, JWT_PROVIDER.fields, wanted);
    return { id: (await management(zitadel).addOrgJWTIDP(request, wanted)).idpId };
  },
  async update(zitadel, wanted, { changed }) {
    const request = toMessage(UpdateOrgIDPRequest, JWT_PROVIDER.fields, wanted, { idpId: wanted.id });
    if (changed.some((name) => OF_THE_BUTTON.includes(name)))
      await management(zitadel).updateOrgIDP(request, wanted);
    if (changed.some((name) => !OF_THE_BUTTON.includes(name)))
      await management(zitadel).updateOrgIDPJWTConfig({ ...wanted, idpId: wanted.id }, wanted);
  },
  delete: (zitadel, at) => management(zitadel).removeOrgIDP({ idpId: at.id }, at),
});

export const calls: Served[] = [
  ...PROVIDERS.flatMap(({ type, ofInstance, ofOrganization }) => [
    provider(type, ofInstance),
    provider(type, ofOrganization),
  ]),
  jwt,
];
