import { adopts } from '../../api/kind.ts';
import type { Plan } from '../../api/plan.ts';
import type { IdentityProvider } from '../../api/zitadel/schema.ts';
import { wasServed } from './binding.ts';
import type { ProviderLogin } from './login.ts';
import { differences, invalidSpec, refusing, step } from './steps.ts';
import { requireNothingLost } from './takeover.ts';

const BINDING = { post: 1, redirect: 2, artifact: 3 };

// Zitadel cannot empty a list of scopes. It asks Google for these when it has none; GitHub takes them for none.
const AS_GOOD_AS_NONE = {
  google: ['openid', 'profile', 'email', 'phone'],
  github: ['openid', 'profile', 'email'],
};

export interface ProviderSettings {
  name: string;
  isLinkingAllowed: boolean;
  isCreationAllowed: boolean;
  isAutoCreation: boolean;
  isAutoUpdate: boolean;
  clientId?: string;
  scopes?: string[];
  metadataXml?: string;
  binding?: number;
  withSignedRequest?: boolean;
}

export function providerSettings(
  { metadata, spec }: IdentityProvider,
  { clientId, hasScopes }: { clientId?: string; hasScopes: boolean },
): ProviderSettings {
  const common = {
    name: metadata.name,
    isLinkingAllowed: true,
    isCreationAllowed: spec.autoCreation ?? false,
    isAutoCreation: spec.autoCreation ?? false,
    isAutoUpdate: spec.autoUpdate ?? false,
  };
  if (spec.type !== 'saml') {
    const none = hasScopes ? AS_GOOD_AS_NONE[spec.type] : [];
    return { ...common, clientId, scopes: spec.scopes?.length ? spec.scopes : none };
  }
  const { metadataXml, metadataUrl, binding, withSignedRequest = false } = spec.saml ?? {};
  if (!metadataXml && !metadataUrl)
    throw invalidSpec(
      'A SAML provider needs its metadata. Set spec.saml.metadataXml or spec.saml.metadataUrl.',
    );
  return {
    ...common,
    metadataXml: metadataXml || undefined,
    binding: binding && BINDING[binding],
    withSignedRequest,
  };
}

const OF_OAUTH = ['clientIdFromSecret', 'clientSecretFromSecret', 'scopes'] as const;

/** A sentence for each field that this type of provider has no use for. */
const unusedFields = ({ spec }: IdentityProvider): string[] =>
  (spec.type === 'saml' ? OF_OAUTH : (['saml'] as const))
    .filter((field) => spec[field])
    .map((field) => `spec.${field} does not apply to type ${spec.type}.`);

export interface SeenProvider {
  wanted: ProviderSettings;
  /** Of the client secret or the metadata URL, which Zitadel never shows again. */
  fingerprint: string;
  found?: Partial<ProviderSettings>;
  /** Zitadel's number of the provider's last change. */
  sequence?: string;
  keepsFound: boolean;
  login?: ProviderLogin;
}

export function planProvider(object: IdentityProvider, seen: SeenProvider): Plan {
  const { wanted, fingerprint, found, sequence, keepsFound, login } = seen;
  const title = `identity provider ${wanted.name}`;
  const { sourceFingerprint, sequence: written = sequence } = object.status ?? {};
  const wasEdited = object.spec.type !== 'saml' && Number(sequence) > Number(written);
  const hasOtherSource = !!found && (wasEdited || fingerprint !== sourceFingerprint);
  const changes = found ? differences(wanted, found) : [];
  if (hasOtherSource) changes.push({ field: object.spec.type === 'saml' ? 'metadata' : 'clientSecret' });
  // Zitadel does not show the secret that an update replaces, so no takeover is known to lose nothing.
  const losses = changes.map(({ field }) => `${field} would be replaced`);
  if (keepsFound) requireNothingLost(object, `the ${title}`, { losses, changes });
  if (login && !wasServed(object) && !adopts(object)) requireNothingLost(object, 'the login policy', login);
  const update = changes.length > 0 ? [{ ...step('update', 'updateIdentityProvider', title), changes }] : [];
  return {
    steps: [...update, ...(login?.steps ?? [])],
    now: {
      ...refusing([...unusedFields(object), ...(login?.refused ?? [])]),
      // If the update fails, it is not known which source Zitadel has.
      status: hasOtherSource ? { sourceFingerprint: null } : { sequence: written },
    },
  };
}
