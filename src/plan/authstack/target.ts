// Which cluster a stack goes to.
import { targetConfig, type TargetProvider } from '../../api/authstack/kinds.ts';
import type { Site } from '../../api/authstack/status.schema.ts';
import { CRD, NAMESPACE } from '../../api/builtin.ts';
import { objectKey } from '../../api/fingerprint.ts';
import { crdNameOf } from '../../api/kind.ts';
import { retry, stall, waitFor, type Problem } from '../../api/problem.ts';
import { describe, type KubeObject, type Name, type Resource } from '../../api/resource.ts';
import { ifServed, type Observation } from './observation.ts';

type TargetConfig = KubeObject<{
  credentials?: { source?: string; secretRef?: { name: string; namespace?: string; key: string } };
}>;

const PROVIDERS: TargetProvider[] = ['helm', 'kubernetes'];

const fieldOf = <P extends TargetProvider>(provider: P): `${P}ProviderConfigRef` =>
  `${provider}ProviderConfigRef`;

const namedProviders = ({ stack: { spec } }: Observation): TargetProvider[] =>
  PROVIDERS.filter((provider) => spec[fieldOf(provider)]?.name || spec[fieldOf(provider)]?.kind);

/** `served` is undefined where that provider's CRD is not installed. */
function lookUp(
  seen: Observation,
  provider: TargetProvider,
): { type: Resource; name: Name; served?: { config?: TargetConfig } } {
  const { spec, home } = seen.stack;
  const ref = spec[fieldOf(provider)];
  const type = targetConfig(provider, ref?.kind ?? 'ProviderConfig');
  const name = { name: ref?.name || spec.clusterName, namespace: type.namespaced ? home : undefined };
  return { type, name, served: ifServed(() => ({ config: seen.get<TargetConfig>({ type, ...name }) })) };
}

/** It is not taken for the worker's own cluster: the reference may have meant another. */
function crossplaneMissing(seen: Observation, type: Resource): Problem {
  const unserved = namedProviders(seen).filter((provider) => !lookUp(seen, provider).served);
  const fields = unserved.map((provider) => `spec.${fieldOf(provider)}`).join(' and ');
  const install = `Crossplane's ${unserved.map((provider) => `provider-${provider}`).join(' and ')}`;
  const next = seen.object.status?.site?.kubeconfig
    ? `Zitadel is installed in another cluster, so bring back ${install}.`
    : `To install Zitadel in this cluster, remove ${fields}. For another cluster, install ${install}.`;
  return waitFor(
    objectKey(CRD, { name: crdNameOf(type) }),
    'TargetMissing',
    `The stack names a Crossplane ${type.kind}, but the cluster does not serve ${crdNameOf(type)}. ${next}`,
  );
}

/** The kubeconfig Secret of the ProviderConfig that the stack names, or undefined for the worker's own cluster. */
export function kubeconfigOf(seen: Observation): Site['kubeconfig'] {
  const [named] = namedProviders(seen);
  for (const provider of named ? [named] : PROVIDERS) {
    const { type, name, served } = lookUp(seen, provider);
    if (!served && named) throw crossplaneMissing(seen, type);
    if (!served) continue;
    const what = `${describe(type, name)} of ${type.group}, which names the target cluster,`;
    const missing = `${what} does not exist. Create it, or correct spec.${fieldOf(provider)}.`;
    if (!served.config) throw waitFor(objectKey(type, name), 'TargetMissing', missing);

    const { source, secretRef } = served.config.spec.credentials ?? {};
    if (source === 'InjectedIdentity') return undefined;
    // A tenant's ProviderConfig must not reach another namespace's kubeconfig.
    const namespace = name.namespace ?? secretRef?.namespace;
    if (source === 'Secret' && secretRef && namespace)
      return { name: secretRef.name, namespace, key: secretRef.key };
    throw stall(
      'TargetUnsupported',
      `${what} has credentials that Authloom cannot use. Use InjectedIdentity, or a Secret with a kubeconfig.`,
    );
  }
  return undefined;
}

export function clusterUidOf(seen: Observation): string {
  const system = seen.get({ type: NAMESPACE, name: 'kube-system', onTarget: true, quiet: true });
  if (system) return system.metadata.uid;
  throw retry('KubernetesUnavailable', 'The target cluster has no namespace kube-system yet.');
}
