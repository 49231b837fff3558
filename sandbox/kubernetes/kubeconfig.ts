import { readFileSync } from 'node:fs';
import { stringify } from 'yaml';
import { Kube } from '../../src/clients/kube/kube.ts';
import { certificateFiles } from '../certificates.ts';
import { statePath } from '../folder.ts';
import type { Cluster } from '../part.ts';

export const CLUSTERS: Cluster[] = ['main', 'controlplane'];

export const adminKubeconfig = (dir: string, cluster: Cluster): string =>
  statePath(dir, cluster, 'kubeconfig');

export const adminKube = (dir: string, cluster: Cluster): Kube =>
  Kube.load({ file: adminKubeconfig(dir, cluster) });

/** Refers to no file, so it also works from inside a Secret. */
export function renderKubeconfig(dir: string, server: string, token: string): string {
  const authority = readFileSync(certificateFiles(dir).caFile, 'base64');
  const name = 'sandbox';
  return stringify(
    {
      apiVersion: 'v1',
      kind: 'Config',
      clusters: [{ name, cluster: { server, 'certificate-authority-data': authority } }],
      users: [{ name, user: { token } }],
      contexts: [{ name, context: { cluster: name, user: name } }],
      'current-context': name,
    },
    { lineWidth: 0 },
  );
}
