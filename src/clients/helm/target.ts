import { LRUCache } from 'lru-cache';
import type { Site } from '../../api/authstack/status.schema.ts';
import { SECRET } from '../../api/builtin.ts';
import { describe } from '../../api/resource.ts';
import type { Kube } from '../kube/kube.ts';
import { inlineKubeconfig, kubeFromText } from '../kube/kubeconfig.ts';
import { requireSecret } from '../kube/secrets.ts';

// Each keeps its connections open between passes.
const remoteClients = new LRUCache<string, Kube>({ max: 32 });

/** The cluster that a kubeconfig Secret leads to, or without one the worker's own. */
export async function targetOf(kube: Kube, secret: Site['kubeconfig']): Promise<Kube> {
  if (!secret) return kube;
  const origin = describe(SECRET, secret);
  const text = await requireSecret(kube, secret, "the target cluster's kubeconfig");
  const kubeconfig = inlineKubeconfig(text, origin);
  const remote = remoteClients.get(kubeconfig) ?? kubeFromText(kubeconfig, origin);
  remoteClients.set(kubeconfig, remote);
  return remote;
}
