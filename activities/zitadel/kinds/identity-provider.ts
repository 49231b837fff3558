import { ProviderType, type Provider } from '@zitadel/node/dist/api/generated/zitadel/idp.js';
import type { StepResult } from '../../../src/api/plan.ts';
import { IDENTITY_PROVIDER, LOGIN_POLICY } from '../../../src/api/zitadel/kinds.ts';
import type { IdentityProvider, Ids, LoginPolicy } from '../../../src/api/zitadel/schema.ts';
import { requireSecret } from '../../../src/clients/kube/secrets.ts';
import { secretFingerprint } from '../../../src/clients/secrecy.ts';
import { ZitadelError } from '../../../src/clients/zitadel/errors.ts';
import { isOlder } from '../../../src/plan/ownership.ts';
import {
  planProvider,
  providerSettings,
  type ProviderSettings,
} from '../../../src/plan/zitadel/identity-provider.ts';
import {
  planProviderLogin,
  providerLoginSettings,
  type ProviderLogin,
} from '../../../src/plan/zitadel/login.ts';
import type { Found } from '../../../src/plan/zitadel/owned.ts';
import { waitInZitadel } from '../../../src/plan/zitadel/steps.ts';
import { readLogin, setLinked, writeLogin } from '../login.ts';
import { owned } from '../owned.ts';
import { peersOf } from '../references.ts';
import { IGNORE_CASE, present, type Session } from '../session.ts';

const TYPES = {
  google: ProviderType.PROVIDER_TYPE_GOOGLE,
  github: ProviderType.PROVIDER_TYPE_GITHUB,
  saml: ProviderType.PROVIDER_TYPE_SAML,
};

async function get(session: Session, { idpId }: Ids): Promise<(Found & Provider) | undefined> {
  const provider = (await session.unlessGone(session.admin.getProviderByID({ id: idpId })))?.idp;
  return provider && { ...provider, ids: { idpId }, values: {} };
}

function settingsOf({ name, config }: Provider): Partial<ProviderSettings> {
  const { options, google, github, saml } = present(config);
  return { name, ...options, ...google, ...github, ...saml, metadataXml: saml?.metadataXml.toString() };
}

/** Zitadel never shows the client secret or the metadata URL again, so a fingerprint tells when they change. */
async function wantedBy(
  { kube }: Session,
  object: IdentityProvider,
  current?: Provider,
): Promise<{ settings: ProviderSettings; clientSecret?: string; fingerprint: string }> {
  const { metadata, spec } = object;
  const read = async (field: 'clientIdFromSecret' | 'clientSecretFromSecret'): Promise<string | undefined> =>
    spec.type === 'saml' || !spec[field]
      ? undefined
      : (await requireSecret(kube, spec[field], `spec.${field}`)).trim();
  const hasScopes = Boolean(current && settingsOf(current).scopes?.length);
  const settings = providerSettings(object, { clientId: await read('clientIdFromSecret'), hasScopes });
  const clientSecret = await read('clientSecretFromSecret');
  return {
    settings,
    clientSecret,
    fingerprint: await secretFingerprint(clientSecret ?? spec.saml?.metadataUrl ?? '', metadata.uid ?? ''),
  };
}

const NOT_FETCHED = ['INST-8vam1khq22', 'INST-iijz4h01if'];

/** Zitadel calls it an invalid argument, but the metadata's server may be away for a moment. */
function retryFetch(error: unknown): never {
  if (!(error instanceof ZitadelError) || !NOT_FETCHED.includes(error.id ?? '')) throw error;
  const message =
    'Zitadel could not fetch spec.saml.metadataUrl. Check that it may reach that address, or use metadataXml.';
  throw new ZitadelError(error.code, error.id, { handling: 'retry', reason: 'MetadataUnreachable', message });
}

/** Adds the provider, or updates `current`, whose other settings go along: Zitadel would zero them. */
async function write(
  session: Session,
  object: IdentityProvider,
  current?: Provider,
): Promise<StepResult & { ids: Ids }> {
  const { admin } = session;
  const { settings, clientSecret, fingerprint } = await wantedBy(session, object, current);
  const { metadataXml, binding = current?.config?.saml?.binding } = settings;
  const common = {
    ...settings,
    id: current?.id,
    providerOptions: { ...current?.config?.options, ...settings },
  };
  const oauth = { ...common, clientSecret };
  const source = {
    metadataXml: metadataXml ? Buffer.from(metadataXml) : undefined,
    metadataUrl: object.spec.saml?.metadataUrl || undefined,
  };
  const saml = { ...current?.config?.saml, ...common, ...source, binding };
  const calls = {
    google: { add: () => admin.addGoogleProvider(oauth), update: () => admin.updateGoogleProvider(oauth) },
    github: { add: () => admin.addGitHubProvider(oauth), update: () => admin.updateGitHubProvider(oauth) },
    saml: {
      add: () => admin.addSAMLProvider(saml).catch(retryFetch),
      update: () => admin.updateSAMLProvider(saml).catch(retryFetch),
    },
  }[object.spec.type];
  if (current) await calls.update();
  return {
    ids: { idpId: current?.id ?? (await calls.add()).id },
    now: { status: { sourceFingerprint: fingerprint } },
  };
}

async function observeLogin(session: Session, object: IdentityProvider, idpId = ''): Promise<ProviderLogin> {
  const [policy] = await peersOf<LoginPolicy>(session, LOGIN_POLICY);
  const providers = await peersOf<IdentityProvider>(session, IDENTITY_PROVIDER, (peer) =>
    isOlder(peer, object),
  );
  const login = await readLogin(session);
  return planProviderLogin(object, { policy, providers }, { ...login, linked: login.idpIds.includes(idpId) });
}

export const identityProvider = owned<IdentityProvider, Found & Provider>({
  kind: IDENTITY_PROVIDER,
  idField: 'idpId',
  title: ({ metadata }) => `identity provider ${metadata.name}`,
  wanted: () => ({}),
  get,
  fits: ({ type }, { spec }) => type === TYPES[spec.type],

  async search(session, _parent, { metadata: { name }, spec }) {
    // Names are not unique, so a list that trails would cause a duplicate. Any read by ID brings it up to date.
    await get(session, { idpId: '0' });
    const { result } = await session.admin.listProviders({
      queries: [{ idpNameQuery: { name, method: IGNORE_CASE } }],
    });
    const [provider, ...others] = result.filter(({ type }) => type === TYPES[spec.type]);
    if (others.length === 0) return provider && { idpId: provider.id };
    const cause = `Zitadel has ${others.length + 1} ${spec.type} providers named ${name}.`;
    throw waitInZitadel('Ambiguous', `${cause} Rename or delete all but one.`);
  },

  async plan(session, object, { found, keepsFound = false }) {
    const { settings: wanted, fingerprint } = await wantedBy(session, object, found);
    const login = object.spec.loginPolicy && (await observeLogin(session, object, found?.id));
    return planProvider(object, {
      wanted,
      fingerprint,
      found: found && settingsOf(found),
      keepsFound,
      login,
    });
  },

  create: (session, object) => write(session, object),

  async delete(session, ids) {
    await setLinked(session, ids, false);
    await session.admin.deleteProvider({ id: ids.idpId });
  },

  steps: {
    updateIdentityProvider: async (session, object, { ids }) =>
      write(session, object, present((await session.admin.getProviderByID({ id: ids.idpId })).idp)),
    offerIdentityProvider: (session, _object, { ids }) => setLinked(session, ids, true),
    updateLoginSettings(session, object, { changes = [] }) {
      const settings = Object.entries(providerLoginSettings(object));
      const planned = settings.filter(([name]) => changes.some(({ field }) => field === name));
      return writeLogin(session, Object.fromEntries(planned));
    },
  },
});
