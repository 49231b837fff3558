import { createHash } from 'node:crypto';
import { SECRET, type Secret } from '../../api/builtin.ts';
import { Problem, messageOf, retry, wait } from '../../api/problem.ts';
import { describe, manifest, pathOf, type KubeObject, type Name } from '../../api/resource.ts';
import { ACCESS_MINUTES, ACCESS_REQUEST, MANAGED, OWNER_UID, type Owner } from '../../api/trust/kinds.ts';
import { Kube } from '../kube/kube.ts';
import { secretValue } from '../kube/secrets.ts';
import { PROBE_ACCOUNT } from './control-plane-api.ts';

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

const nameOf = (owner: Owner): Name => ({
  namespace: platformNamespaceOf(owner),
  name: NAME_PREFIX + owner.uid,
});

/** Short-lived access to ControlPlanes, granted by the platform cluster. */
export class AccessRequests {
  private client?: Kube;

  constructor(private readonly kubeconfigFile: string) {}

  describe(owner: Owner): string {
    return describe(ACCESS_REQUEST, nameOf(owner));
  }

  /** Creates the request unless it exists. Says what it waits for, or nothing once it is granted. */
  request(owner: Owner): Promise<string | undefined> {
    return this.onPlatform(async (kube) => {
      const name = nameOf(owner);
      const mint = { apiGroups: [''], resources: ['serviceaccounts/token'], verbs: ['create'] };
      const { namespace, name: account } = PROBE_ACCOUNT;
      const spec = {
        requestRef: { name: owner.name, namespace: name.namespace },
        token: { permissions: [{ namespace, rules: [{ ...mint, resourceNames: [account] }] }] },
        ttl: `${ACCESS_MINUTES}m`,
      };
      const labels = { ...MANAGED, [OWNER_UID]: owner.uid };
      const wanted = manifest(ACCESS_REQUEST, { ...name, labels }, { spec });
      const { metadata, status } =
        (await kube.get<AccessRequest>(ACCESS_REQUEST, name)) ??
        (await kube.create<AccessRequest>(ACCESS_REQUEST, wanted));
      if (metadata.deletionTimestamp) return 'is still being deleted';
      if (status?.phase === 'Denied')
        throw notGranted(`${this.describe(owner)} was denied. See the log of its cluster provider.`);
      return (await this.granted(kube, owner)) ? undefined : 'is not granted yet';
    });
  }

  async kubeconfig(owner: Owner): Promise<string> {
    const kubeconfig = await this.onPlatform((kube) => this.granted(kube, owner));
    if (kubeconfig) return kubeconfig;
    throw notGranted(`${this.describe(owner)} is no longer granted. A new one will be made.`);
  }

  release(owner: Owner): Promise<void> {
    return this.delete(nameOf(owner));
  }

  delete(request: Name): Promise<void> {
    return this.onPlatform((kube) => kube.delete(ACCESS_REQUEST, request));
  }

  async list(): Promise<KubeObject[]> {
    const requests = await this.onPlatform((kube) => kube.list(ACCESS_REQUEST, { labels: MANAGED }));
    return requests.filter(({ metadata }) => metadata.name.startsWith(NAME_PREFIX));
  }

  private async granted(kube: Kube, owner: Owner): Promise<string | undefined> {
    const name = nameOf(owner);
    const { phase, secretRef } = (await kube.get<AccessRequest>(ACCESS_REQUEST, name))?.status ?? {};
    if (phase !== 'Granted' || !secretRef) return undefined;
    return secretValue(await kube.get<Secret>(SECRET, { ...name, name: secretRef.name }), 'kubeconfig');
  }

  private async onPlatform<T>(work: (kube: Kube) => Promise<T>): Promise<T> {
    try {
      this.client ??= new Kube(Kube.load({ file: this.kubeconfigFile }).transport, { outside: true });
      return await work(this.client);
    } catch (error) {
      // The file is read again next time, since its credentials may have been replaced.
      this.client = undefined;
      const cause =
        error instanceof Problem
          ? messageOf(error)
          : `${this.kubeconfigFile} is no usable kubeconfig. Check --trust-platform-kubeconfig.`;
      throw notGranted(
        `On the platform cluster: ${cause}`,
        error instanceof Problem ? error.pollMs : undefined,
      );
    }
  }
}
