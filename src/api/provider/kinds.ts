import type { Kind } from '../kind.ts';
import { conditionOf, pathOf, resource, type KubeObject, type Name } from '../resource.ts';
import type { ConfigRef, Instance, Managed, Policy, ProviderConfig } from './schema.ts';

export const EXTERNAL_NAME = 'crossplane.io/external-name';
/** Set on a ProviderConfig that is deleted together with the Zitadel that it reaches. */
export const SERVER_REMOVED = 'authloom.io/server-removed';
/** On a Config: the provider that someone else had made active, which is active again once ours is deleted. */
export const DISPLACED = 'authloom.io/displaced-provider';
/** A condition, since Crossplane's CRDs would drop a status field of ours. It is there only while False. */
export const OWNED = 'Owned';
/** On a Config: whether its provider has been shown to work. */
export const VERIFIED = 'Verified';

/** The reason of an object whose AuthStack has uninstalled its Zitadel. */
export const UNINSTALLED = 'ZitadelUninstalled';

/** Only the end of an SMTP provider's description counts: the rest is the user's text. */
export const MARK = / ?\[authloom (\w+) (\w+)]$/;

export const allows = (policies: readonly string[], policy: Policy): boolean =>
  policies.includes('*') || policies.includes(policy);

export const pausedByPolicy = (object: KubeObject): boolean =>
  (object as Managed).spec.managementPolicies?.length === 0;

export const DEFAULT_CONFIG: ConfigRef = { name: 'default', kind: 'ClusterProviderConfig' };

export function providerConfigOf(ref: ConfigRef | undefined, namespace?: string): { kind: Kind; name: Name } {
  const { kind, name } = ref ?? DEFAULT_CONFIG;
  return kind === PROVIDER_CONFIG.kind
    ? { kind: PROVIDER_CONFIG, name: { name, namespace } }
    : { kind: CLUSTER_PROVIDER_CONFIG, name: { name } };
}

export const configRefTo = ({ name, namespace }: Name): ConfigRef => ({
  name,
  kind: namespace ? 'ProviderConfig' : 'ClusterProviderConfig',
});

/** `NAMESPACE/NAME`, or the bare name of a ClusterProviderConfig. */
export const configPathOf = ({ spec, metadata }: Managed): string =>
  pathOf(providerConfigOf(spec.providerConfigRef, metadata.namespace).name);

/** A namespaced ProviderConfig reads only its own namespace, whatever it names. */
export function secretOf({ metadata, spec }: ProviderConfig): (Name & { key: string }) | undefined {
  const ref = spec.credentials.source === 'Secret' ? spec.credentials.secretRef : undefined;
  return ref && { ...ref, namespace: metadata.namespace ?? ref.namespace };
}

/** Its AuthStack has said so, or the resource that issued its credential has. */
export const goesWithItsServer = (config: ProviderConfig): boolean =>
  (config.metadata.deletionTimestamp !== undefined &&
    config.metadata.annotations?.[SERVER_REMOVED] === 'true') ||
  conditionOf(config, 'Reconciling')?.reason === UNINSTALLED;

// Crossplane's own finalizers, so that objects pass between it and Authloom in both directions.
export const managed = (apiVersion: string, kind: string): Kind => ({
  ...resource(apiVersion, kind),
  module: 'provider',
  finalizer: 'finalizer.managedresource.crossplane.io',
  paused: pausedByPolicy,
  indexes: (object) => ({ providerConfig: configPathOf(object as Managed) }),
});
const config = (kind: string, namespaced: boolean): Kind => ({
  ...resource('zitadel.m.crossplane.io/v1beta1', kind, { namespaced }),
  module: 'provider',
  finalizer: 'in-use.crossplane.io',
  quietStatusField: 'users',
  expiresAt: (object) => (object as ProviderConfig).status?.credentialsExpireAt,
});

export const PROVIDER_CONFIG = config('ProviderConfig', true);
export const CLUSTER_PROVIDER_CONFIG = config('ClusterProviderConfig', false);
export const CONFIGS = [PROVIDER_CONFIG, CLUSTER_PROVIDER_CONFIG];
export const INSTANCE = managed('instance.zitadel.m.crossplane.io/v1alpha1', 'Instance');
export const TRUSTED_DOMAIN = managed('instance.zitadel.m.crossplane.io/v1alpha1', 'TrustedDomain');
export const SMTP_CONFIG = managed('smtp.zitadel.m.crossplane.io/v1alpha1', 'Config');
/** The kinds that need their ProviderConfig in order to clean up. */
export const WRITERS = [TRUSTED_DOMAIN, SMTP_CONFIG];

/** Why a managed object's status cannot be relied on, or undefined if it can. */
export function doubtAbout(object: KubeObject | undefined): string | undefined {
  if (!object) return 'It does not exist.';
  if (object.metadata.deletionTimestamp) return 'It is being deleted.';
  const [ready, synced] = [conditionOf(object, 'Ready'), conditionOf(object, 'Synced')];
  if ((synced?.observedGeneration ?? 0) < (object.metadata.generation ?? 0))
    return 'It has not been reconciled yet.';
  if (synced?.status === 'True' && ready?.status === 'True') return undefined;
  return (synced?.status === 'True' ? ready : synced)?.message || 'It is not ready.';
}

/** The instance ID, only from an observation that counts. */
export const observedId = (instance: Instance | undefined): string | undefined =>
  doubtAbout(instance) === undefined ? instance?.status?.atProvider?.id || undefined : undefined;
