import type { AddGoogleProviderResponse } from '@zitadel/node/dist/api/generated/zitadel/admin.js';
import { ProviderType, type Provider } from '@zitadel/node/dist/api/generated/zitadel/idp.js';
import { IDENTITY_PROVIDER, LOGIN_POLICY } from '../../../src/api/zitadel/kinds.ts';
import type { IdentityProvider, Ids, LoginPolicy } from '../../../src/api/zitadel/schema.ts';
import { waitInZitadel } from '../../../src/api/zitadel/waits.ts';
import { requireSecret } from '../../../src/clients/kube/secrets.ts';
import { secretFingerprint } from '../../../src/clients/secrecy.ts';
import { findProviders, providerById, retryFetch } from '../../../src/clients/zitadel/identity-providers.ts';
import { isOlder } from '../../../src/plan/ownership.ts';
import * as plan from '../../../src/plan/zitadel/identity-provider.ts';
import { planProviderLogin, providerLoginSettings } from '../../../src/plan/zitadel/login.ts';
import type { ProviderLogin } from '../../../src/plan/zitadel/login.ts';
import type { Found } from '../../../src/plan/zitadel/owned.ts';
import type { Made } from '../holding.ts';
import { readLogin, setLinked, writeLogin } from '../login.ts';
import { owned } from '../owned.ts';
import { present, type Session } from '../session.ts';

const TYPES = {
  google: ProviderType.PROVIDER_TYPE_GOOGLE,
  github: ProviderType.PROVIDER_TYPE_GITHUB,
  saml: ProviderType.PROVIDER_TYPE_SAML,
};
const API_NAMES = { google: 'Google', github: 'GitHub', saml: 'SAML' } as const;

async function get(session: Session, { idpId = '' }: Ids): Promise<(Found & Provider) | undefined> {
  const provider = await session.unlessGone(providerById(session.zitadel, idpId));
  return provider && { ...provider, ids: { idpId }, values: {} };
}

function settingsOf({ name, config }: Provider): Partial<plan.ProviderSettings> {
  const { options, google, github, saml } = present(config);
  return { name, ...options, ...google, ...github, ...saml, metadataXml: saml?.metadataXml.toString() };
}

/** Zitadel never shows the client secret or the metadata URL again, so a fingerprint tells when they change. */
type Wanted = { settings: plan.ProviderSettings; clientSecret?: string; fingerprint: string };

async function wantedBy({ kube }: Session, object: IdentityProvider, current?: Provider): Promise<Wanted> {
  const { metadata, spec } = object;
  const read = async (field: 'clientIdFromSecret' | 'clientSecretFromSecret'): Promise<string | undefined> =>
    spec.type === 'saml' || !spec[field]
      ? undefined
      : (await requireSecret(kube, spec[field], `spec.${field}`)).trim();
  const hasScopes = Boolean(current && settingsOf(current).scopes?.length);
  const settings = plan.providerSettings(object, { clientId: await read('clientIdFromSecret'), hasScopes });
  const clientSecret = await read('clientSecretFromSecret');
  const source = clientSecret ?? spec.saml?.metadataUrl ?? '';
  return { settings, clientSecret, fingerprint: await secretFingerprint(source, metadata.uid ?? '') };
}

/** Adds the provider, or updates `current`, whose other settings go along: Zitadel would zero them. */
async function write(session: Session, object: IdentityProvider, current?: Provider): Promise<Made> {
  const { admin } = session;
  const { settings, clientSecret, fingerprint } = await wantedBy(session, object, current);
  const { metadataXml, binding = current?.config?.saml?.binding } = settings;
  // Each type's call takes the fields that it knows.
  const request = {
    ...current?.config?.saml,
    ...settings,
    id: current?.id,
    providerOptions: { ...current?.config?.options, ...settings },
    clientSecret,
    binding,
    metadataXml: metadataXml ? Buffer.from(metadataXml) : undefined,
    metadataUrl: object.spec.saml?.metadataUrl || undefined,
  };
  const name = API_NAMES[object.spec.type];
  const { id: idpId = current?.id, details }: Partial<AddGoogleProviderResponse> = await admin[
    `${current ? 'update' : 'add'}${name}Provider`
  ](request).catch(retryFetch('spec.saml.metadataUrl'));
  const status = { sourceFingerprint: fingerprint, sequence: details?.sequence.toString() };
  return { ids: { idpId }, now: { status } };
}

async function observeLogin(session: Session, object: IdentityProvider, idpId = ''): Promise<ProviderLogin> {
  const [policy] = await session.peers<LoginPolicy>(LOGIN_POLICY);
  const providers = await session.peers<IdentityProvider>(IDENTITY_PROVIDER, (peer) => isOlder(peer, object));
  const login = await readLogin(session);
  return planProviderLogin(object, { policy, providers }, { ...login, linked: login.idpIds.includes(idpId) });
}

export const identityProvider = owned<IdentityProvider, Found & Provider>({
  kind: IDENTITY_PROVIDER,
  title: ({ metadata }) => `identity provider ${metadata.name}`,
  wanted: () => ({}),
  get,
  fits: ({ type }, { spec }) => type === TYPES[spec.type],

  async search(session, _parent, { metadata: { name }, spec }) {
    const [provider, ...others] = await findProviders(session.zitadel, { type: TYPES[spec.type], name });
    if (others.length === 0) return provider && { idpId: provider.id };
    const cause = `Zitadel has ${others.length + 1} ${spec.type} providers named ${name}.`;
    throw waitInZitadel('Ambiguous', `${cause} Rename or delete all but one.`);
  },

  async plan(session, object, { found, keepsFound = false }) {
    const { settings: wanted, fingerprint } = await wantedBy(session, object, found);
    const login = object.spec.loginPolicy && (await observeLogin(session, object, found?.id));
    const sequence = found?.details?.sequence.toString();
    const seen = { wanted, fingerprint, found: found && settingsOf(found), sequence, keepsFound, login };
    return plan.planProvider(object, seen);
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
