import { stall } from '../../api/problem.ts';
import type { IdentityProvider } from '../../api/zitadel/schema.ts';

const BINDING = { post: 1, redirect: 2, artifact: 3 };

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

export function providerSettings({ metadata, spec }: IdentityProvider, clientId?: string): ProviderSettings {
  const common = {
    name: metadata.name,
    isLinkingAllowed: true,
    isCreationAllowed: spec.autoCreation ?? false,
    isAutoCreation: spec.autoCreation ?? false,
    isAutoUpdate: spec.autoUpdate ?? false,
  };
  if (spec.type !== 'saml') return { ...common, clientId, scopes: spec.scopes ?? [] };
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
