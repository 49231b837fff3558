import { ProviderType, type Provider } from '@zitadel/node/dist/api/generated/zitadel/idp.js';
import { adopts } from '../../../src/api/kind.ts';
import { wait } from '../../../src/api/problem.ts';
import { IDENTITY_PROVIDER, LOGIN_POLICY } from '../../../src/api/zitadel/kinds.ts';
import type { IdentityProvider, Ids, LoginPolicy } from '../../../src/api/zitadel/schema.ts';
import { requireSecret } from '../../../src/clients/kube/secrets.ts';
import { secretFingerprint } from '../../../src/clients/secrecy.ts';
import { ZitadelError } from '../../../src/clients/zitadel/errors.ts';
import {
  providerSettings,
  unusedFields,
  type ProviderSettings,
} from '../../../src/plan/zitadel/identity-provider.ts';
import { planProviderLogin, providerLoginSettings } from '../../../src/plan/zitadel/login.ts';
import { wasServed } from '../../../src/plan/zitadel/binding.ts';
import { isOlder } from '../../../src/plan/zitadel/ownership.ts';
import { ZITADEL_POLL_MS, differing, refusing, step, type Facts } from '../../../src/plan/zitadel/step.ts';
import { requireNothingLost } from '../../../src/plan/zitadel/takeover.ts';
import { readLogin, setLinked, writeLogin } from '../login.ts';
import { owned } from '../owned.ts';
import { peersOf } from '../policy.ts';
import { IGNORE_CASE, present, type Session } from '../session.ts';

type Found = Provider & { ids: Ids };

const TYPES = {
  google: ProviderType.PROVIDER_TYPE_GOOGLE,
  github: ProviderType.PROVIDER_TYPE_GITHUB,
  saml: ProviderType.PROVIDER_TYPE_SAML,
};

const withIds = (provider?: Provider): Found | undefined =>
  provider && { ...provider, ids: { idpId: provider.id } };

const get = async (session: Session, { idpId }: Ids): Promise<Found | undefined> =>
  withIds((await session.unlessGone(session.admin.getProviderByID({ id: idpId })))?.idp);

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
): Promise<Facts & { ids: Ids }> {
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
    status: { sourceFingerprint: fingerprint },
  };
}

async function planLogin(
  session: Session,
  object: IdentityProvider,
  idpId = '',
): Promise<ReturnType<typeof planProviderLogin>> {
  if (!object.spec.loginPolicy) return { steps: [], refused: [], losses: [] };
  const [policy] = await peersOf<LoginPolicy>(session, LOGIN_POLICY);
  const providers = await peersOf<IdentityProvider>(session, IDENTITY_PROVIDER, (peer) =>
    isOlder(peer, object),
  );
  const login = await readLogin(session);
  return planProviderLogin(object, { policy, providers }, { ...login, linked: login.idpIds.includes(idpId) });
}

export const identityProvider = owned<IdentityProvider, Found>({
  kind: IDENTITY_PROVIDER,
  idField: 'idpId',
  title: ({ metadata }) => `identity provider ${metadata.name}`,
  parent: async () => ({}),
  get,
  fits: ({ type }, { spec }) => type === TYPES[spec.type],

  async search(session, _parent, { metadata: { name }, spec }) {
    // Names are not unique, so a list that trails would cause a duplicate. Any read by ID brings it up to date.
    await get(session, { idpId: '0' });
    const { result } = await session.admin.listProviders({
      queries: [{ idpNameQuery: { name, method: IGNORE_CASE } }],
    });
    const [provider, ...others] = result.filter(({ type }) => type === TYPES[spec.type]);
    if (others.length === 0) return withIds(provider);
    throw wait(
      'Ambiguous',
      `Zitadel has ${others.length + 1} ${spec.type} providers named ${name}. Rename or delete all but one.`,
      ZITADEL_POLL_MS,
    );
  },

  async plan(session, object, { found, keepsFound }) {
    const { settings, fingerprint } = await wantedBy(session, object, found);
    const unseen =
      fingerprint === object.status?.sourceFingerprint
        ? []
        : [object.spec.type === 'saml' ? 'metadata' : 'clientSecret'];
    const fields = found ? [...differing(settings, settingsOf(found)), ...unseen] : [];
    // Zitadel does not show the secret that an update replaces, so no takeover is known to lose nothing.
    if (keepsFound)
      requireNothingLost(
        `the identity provider ${settings.name}`,
        fields.map((field) => `${field} would be replaced`),
      );
    const update =
      fields.length > 0
        ? [step('updateIdentityProvider', `identity provider ${settings.name}`, { fields })]
        : [];
    const login = await planLogin(session, object, found?.id);
    if (!wasServed(object) && !adopts(object)) requireNothingLost('the login policy', login.losses);
    return {
      steps: [...update, ...login.steps],
      // If the update fails, it is not known which source Zitadel has.
      status: found && unseen.length > 0 ? { sourceFingerprint: null } : {},
      conditions: refusing(...unusedFields(object), ...login.refused),
    };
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
    updateLoginSettings: (session, object, { fields }) =>
      writeLogin(
        session,
        Object.fromEntries(
          Object.entries(providerLoginSettings(object)).filter(([field]) => fields?.includes(field)),
        ),
      ),
  },
});
