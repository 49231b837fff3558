// Plays the chart's kubectl containers. Their text is read for names, and never run.
import { existsSync, readFileSync } from 'node:fs';
import { SECRET } from '../../src/api/builtin.ts';
import { manifest } from '../../src/api/resource.ts';
import { localPath } from './inputs.ts';
import type { Pod } from './pod.ts';
import { persistently } from './tasks.ts';

async function createSecret(pod: Pod, name: string, key: string, path: string): Promise<void> {
  const file = localPath(pod.root, path);
  if (!existsSync(file)) return;
  const podLabels = pod.template.metadata?.labels ?? {};
  const labels = {
    'app.kubernetes.io/managed-by': 'Zitadel',
    'app.kubernetes.io/name': podLabels['app.kubernetes.io/name'] ?? '',
    'app.kubernetes.io/instance': podLabels['app.kubernetes.io/instance'] ?? '',
  };
  const annotations: Record<string, string> = { 'helm.sh/resource-policy': 'keep' };
  const data = { [key]: readFileSync(file, 'base64') };
  const secret = manifest(SECRET, { name, namespace: pod.namespace, labels, annotations }, { data });
  // kubectl apply leaves a copy of the credential in the metadata, which a watcher must not keep.
  annotations['kubectl.kubernetes.io/last-applied-configuration'] = `${JSON.stringify(secret)}\n`;
  await persistently(() => pod.host.kube.apply(SECRET, secret, 'sidecar'));
}

async function deleteSecrets({ host: { kube }, namespace }: Pod, selector: string): Promise<void> {
  const labels = Object.fromEntries(selector.split(',').map((term) => term.split('=') as [string, string]));
  await persistently(async () => {
    for (const { metadata } of await kube.list(SECRET, { namespace, labels }))
      await kube.delete(SECRET, metadata);
  });
}

export async function playKubectl(pod: Pod): Promise<void> {
  for (const { command = [], args = [] } of pod.template.spec.containers) {
    const text = [...command, ...args].join(' ');
    const [, name, key, path] =
      /create secret generic (\S+)[\s\\]+--from-file=([^=\s]+)=(\S+)/.exec(text) ?? [];
    if (name && key && path) await createSecret(pod, name, key, path);
    const [, selector] = /delete secret[\s\\]+--selector='?([^'\s]+)/.exec(text) ?? [];
    if (selector) await deleteSecrets(pod, selector);
  }
}
