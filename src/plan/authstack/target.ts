// Which cluster a stack goes to.
import { targetConfig, type TargetProvider } from '../../api/authstack/kinds.ts';
import type { Site } from '../../api/authstack/status.schema.ts';
import { NAMESPACE } from '../../api/builtin.ts';
import { objectKey } from '../../api/fingerprint.ts';
import { retry, stall, waitFor } from '../../api/problem.ts';
import { describe, type KubeObject } from '../../api/resource.ts';
import { ifServed, type Observation } from './observation.ts';

type TargetConfig = KubeObject<{
  credentials?: { source?: string; secretRef?: { name: string; namespace?: string; key: string } };
}>;

/** The kubeconfig Secret of the ProviderConfig that the stack names, or undefined for the worker's own cluster. */
export function kubeconfigOf(seen: Observation): Site['kubeconfig'] {
  const { spec, home } = seen.stack;
  const refs = { helm: spec.helmProviderConfigRef, kubernetes: spec.kubernetesProviderConfigRef };
  const providers: TargetProvider[] = ['helm', 'kubernetes'];
  const named = providers.find((provider) => refs[provider]?.name || refs[provider]?.kind);

  for (const provider of named ? [named] : providers) {
    const type = targetConfig(provider, refs[provider]?.kind ?? 'ProviderConfig');
    const name = {
      name: refs[provider]?.name || spec.clusterName,
      namespace: type.namespaced ? home : undefined,
    };
    const look = (): { config?: TargetConfig } => ({ config: seen.get({ type, ...name }) });
    const served = named ? look() : ifServed(look);
    if (!served) continue;
    const what = `${describe(type, name)} of ${type.group}, which names the target cluster,`;
    const missing = `${what} does not exist. Create it, or correct spec.${provider}ProviderConfigRef.`;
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
