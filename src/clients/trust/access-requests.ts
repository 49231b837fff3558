import { createHash } from 'node:crypto';
import { SECRET, type Secret } from '../../api/builtin.ts';
import { Problem, retry, wait } from '../../api/problem.ts';
import { describe, manifest, pathOf, type KubeObject, type Manifest, type Name } from '../../api/resource.ts';
import { ACCESS_MINUTES, ACCESS_REQUEST, MANAGED, OWNER_UID, PROBE_ACCOUNT } from '../../api/trust/kinds.ts';
import type { Owner } from '../../api/trust/kinds.ts';
import { Kube } from '../kube/kube.ts';
import { secretValue } from '../kube/secrets.ts';

const NAME_PREFIX = 'authloom-trust-';

type AccessRequest = KubeObject<unknown, { phase?: string; secretRef?: { name: string } }>;

export const notGranted = (message: string, pollMs?: number): Problem =>
  pollMs ? wait('AccessNotGranted', message, pollMs) : retry('AccessNotGranted', message);

/** Where the platform keeps a ControlPlane's ClusterRequest. */
export function platformNamespaceOf(controlPlane: Name): string {
  const bytes = createHash('shake128', { outputLength: 16 }).update(pathOf(controlPlane)).digest();
  // The version and variant of a version 8 UUID.
  bytes.writeUInt8(0x80 + (bytes.readUInt8(6) % 0x10), 6);
  bytes.writeUInt8(0x80 + (bytes.readUInt8(8) % 0x40), 8);
  return `mcp--${bytes.toString('hex').replace(/^(.{8})(.{4})(.{4})(.{4})/, '$1-$2-$3-$4-')}`;
}

export const requestOf = (owner: Owner): Name => ({
  namespace: platformNamespaceOf(owner),
  name: NAME_PREFIX + owner.uid,
});

export const describeRequest = (owner: Owner): string => describe(ACCESS_REQUEST, requestOf(owner));

function manifestOf(owner: Owner): Manifest {
  const name = requestOf(owner);
  const mint = { apiGroups: [''], resources: ['serviceaccounts/token'], verbs: ['create'] };
  const { namespace, name: account } = PROBE_ACCOUNT;
  const spec = {
    requestRef: { name: owner.name, namespace: name.namespace },
    token: { permissions: [{ namespace, rules: [{ ...mint, resourceNames: [account] }] }] },
    ttl: `${ACCESS_MINUTES}m`,
  };
  return manifest(ACCESS_REQUEST, { ...name, labels: { ...MANAGED, [OWNER_UID]: owner.uid } }, { spec });
}

async function kubeconfigOf(kube: Kube, request?: AccessRequest): Promise<string | undefined> {
  if (request?.status?.phase !== 'Granted' || !request.status.secretRef) return undefined;
  const name = { namespace: request.metadata.namespace, name: request.status.secretRef.name };
  return secretValue(await kube.get<Secret>(SECRET, name), 'kubeconfig');
}

/** Short-lived access to ControlPlanes, granted by the platform cluster. */
export class AccessRequests {
  private client?: Kube;

  constructor(private readonly kubeconfigFile: string) {}

  /** Creates the request unless it exists. Says what it waits for, or nothing once it is granted. */
  request(owner: Owner): Promise<string | undefined> {
    return this.onPlatform(async (kube) => {
      const found = await kube.get<AccessRequest>(ACCESS_REQUEST, requestOf(owner));
      const request = found ?? (await kube.create<AccessRequest>(ACCESS_REQUEST, manifestOf(owner)));
      if (request.metadata.deletionTimestamp) return 'is still being deleted';
      if (request.status?.phase === 'Denied')
        throw notGranted(`${describeRequest(owner)} was denied. See the log of its cluster provider.`);
      return (await kubeconfigOf(kube, request)) ? undefined : 'is not granted yet';
    });
  }

  async kubeconfig(owner: Owner): Promise<string> {
    const kubeconfig = await this.onPlatform(async (kube) =>
      kubeconfigOf(kube, await kube.get(ACCESS_REQUEST, requestOf(owner))),
    );
    if (kubeconfig) return kubeconfig;
    throw notGranted(`${describeRequest(owner)} is no longer granted. A new one will be made.`);
  }

  delete(request: Name): Promise<void> {
    return this.onPlatform((kube) => kube.delete(ACCESS_REQUEST, request));
  }

  async list(): Promise<KubeObject[]> {
    const requests = await this.onPlatform((kube) => kube.list(ACCESS_REQUEST, { labels: MANAGED }));
    return requests.filter(({ metadata }) => metadata.name.startsWith(NAME_PREFIX));
  }

  private async onPlatform<T>(work: (kube: Kube) => Promise<T>): Promise<T> {
    try {
      this.client ??= new Kube(Kube.load({ file: this.kubeconfigFile }).transport, { outside: true });
      return await work(this.client);
    } catch (error) {
      // The file is read again next time, since its credentials may have been replaced.
      this.client = undefined;
      const unusable = `${this.kubeconfigFile} is no usable kubeconfig. Check --trust-platform-kubeconfig.`;
      const { message, pollMs } = error instanceof Problem ? error : notGranted(unusable);
      throw notGranted(`On the platform cluster: ${message}`, pollMs);
    }
  }
}
