import { targetConfig, type TargetProvider } from '../../src/api/authstack/kinds.ts';
import type { Site } from '../../src/api/authstack/status.schema.ts';
import { NAMESPACE, SECRET } from '../../src/api/builtin.ts';
import { Problem, retry, stall, wait } from '../../src/api/problem.ts';
import { describe, type KubeObject } from '../../src/api/resource.ts';
import { hasReason } from '../../src/clients/kube/errors.ts';
import type { Kube } from '../../src/clients/kube/kube.ts';
import { inlineKubeconfig, kubeFromText } from '../../src/clients/kube/kubeconfig.ts';
import { requireSecret } from '../../src/clients/kube/secrets.ts';
import { untracked } from '../../src/clients/kube/tracking.ts';
import type { Stack } from '../../src/plan/authstack/stack.ts';

const REMOTE_POLL_MS = 3000;
const CLIENTS_KEPT = 32;

/** The cluster that a stack is installed in. */
export interface Target {
  kube: Kube;
  /** Set for a remote cluster. */
  kubeconfig?: string;
}

type TargetConfig = KubeObject<{
  credentials?: { source?: string; secretRef?: { name: string; namespace?: string; key: string } };
}>;

/** The kubeconfig Secret of the ProviderConfig that the stack names, or undefined for the worker's own cluster. */
export async function kubeconfigOf(kube: Kube, { spec, home }: Stack): Promise<Site['kubeconfig']> {
  const refs = { helm: spec.helmProviderConfigRef, kubernetes: spec.kubernetesProviderConfigRef };
  const providers: TargetProvider[] = ['helm', 'kubernetes'];
  const named = providers.find((provider) => refs[provider]?.name || refs[provider]?.kind);

  for (const provider of named ? [named] : providers) {
    const type = targetConfig(provider, refs[provider]?.kind ?? 'ProviderConfig');
    const name = {
      name: refs[provider]?.name || spec.clusterName,
      namespace: type.namespaced ? home : undefined,
    };
    let config;
    try {
      config = await kube.get<TargetConfig>(type, name);
    } catch (error) {
      if (named || !hasReason(error, 'CrdMissing')) throw error;
      continue;
    }
    const what = `${describe(type, name)} of ${type.group}, which names the target cluster,`;
    if (!config)
      throw wait(
        'TargetMissing',
        `${what} does not exist. Create it, or correct spec.${provider}ProviderConfigRef.`,
      );

    const { source, secretRef } = config.spec.credentials ?? {};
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

// Each keeps its connections open between passes.
const remoteClients = new Map<string, Kube>();

export async function reach(kube: Kube, secret: Site['kubeconfig']): Promise<Target> {
  if (!secret) return { kube };
  const origin = describe(SECRET, secret);
  const kubeconfig = inlineKubeconfig(
    await requireSecret(kube, secret, "the target cluster's kubeconfig"),
    origin,
  );
  if (remoteClients.size > CLIENTS_KEPT) remoteClients.clear();
  const remote = remoteClients.get(kubeconfig) ?? kubeFromText(kubeconfig, origin);
  remoteClients.set(kubeconfig, remote);
  return { kube: remote, kubeconfig };
}

export async function clusterUidOf({ kube }: Target): Promise<string> {
  const system = await untracked(() => kube.get(NAMESPACE, { name: 'kube-system' }));
  if (system) return system.metadata.uid;
  throw retry('KubernetesUnavailable', `${kube.transport.server} has no namespace kube-system yet.`);
}

/** Nothing in a remote cluster is watched, so whatever is waited for there is polled. */
export function polledIfRemote(target: Target, error: unknown): unknown {
  const unwatched =
    target.kubeconfig && error instanceof Problem && error.handling !== 'retry' && !error.pollMs;
  if (!unwatched) return error;
  return new Problem({
    ...error.facts,
    pollMs: error.handling === 'wait' ? REMOTE_POLL_MS : 10 * REMOTE_POLL_MS,
  });
}
