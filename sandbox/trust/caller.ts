import { KubeConfig } from '@kubernetes/client-node/dist/config.js';
import { manifest, resource } from '../../src/api/resource.ts';
import { KubeError } from '../../src/clients/kube/errors.ts';
import { Kube, urlPath } from '../../src/clients/kube/kube.ts';
import { Transport } from '../../src/clients/kube/transport.ts';
import { renderKubeconfig } from '../kubernetes/kubeconfig.ts';
import type { Sandbox } from '../sandbox.ts';

const SELF_REVIEW = resource('authentication.k8s.io/v1', 'SelfSubjectReview', { namespaced: false });

export interface User {
  username: string;
  groups: string[];
}

/** A client of the main API server that has nothing but this token. */
export function callerWith({ dir, kube }: Sandbox, token: string): Kube {
  const config = new KubeConfig();
  config.loadFromString(renderKubeconfig(dir, kube.transport.server, token));
  return new Kube(new Transport(config));
}

/** As `kubectl auth whoami`. Undefined if the server answers 401. */
export async function whoIs(sandbox: Sandbox, token: string): Promise<User | undefined> {
  try {
    const { status } = await callerWith(sandbox, token).send<{ status: { userInfo: User } }>(
      { verb: 'create', type: SELF_REVIEW, target: SELF_REVIEW.plural },
      { method: 'POST', path: urlPath(SELF_REVIEW), body: manifest(SELF_REVIEW, { name: '' }) },
    );
    return status.userInfo;
  } catch (error) {
    if (error instanceof KubeError && error.code === 401) return undefined;
    throw error;
  }
}
