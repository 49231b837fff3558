import { stall } from '../../api/problem.ts';
import type { IdentityProvider } from '../../api/zitadel/schema.ts';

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
    throw stall(
      'InvalidSpec',
      'A SAML provider needs its metadata. Set spec.saml.metadataXml or spec.saml.metadataUrl.',
    );
  return {
    ...common,
    metadataXml: metadataXml || undefined,
    binding: binding && BINDING[binding],
    withSignedRequest,
  };
}

/** A sentence for each field that this type of provider has no use for. */
export function unusedFields({ spec }: IdentityProvider): string[] {
  const fields =
    spec.type === 'saml'
      ? (['clientIdFromSecret', 'clientSecretFromSecret', 'scopes'] as const)
      : (['saml'] as const);
  return fields
    .filter((field) => spec[field])
    .map((field) => `spec.${field} does not apply to type ${spec.type}.`);
}
