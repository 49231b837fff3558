// A stand-in for the platform's database operators, and the hosts that lead to their databases.
import { NAMESPACE, SECRET } from '../../src/api/builtin.ts';
import { manifest, resource, type KubeObject, type Resource } from '../../src/api/resource.ts';
import type { Kube } from '../../src/clients/kube/kube.ts';
import { inBackground, persistently, sleep } from '../node/tasks.ts';
import { watch } from '../node/watch.ts';
import type { DatabaseAddress } from './address.ts';
import type { DatabaseServer } from './server.ts';

export const PSQL_CLUSTER = resource('hops.ops.com.ai/v1alpha1', 'PSQLCluster');
export const CNPG_CLUSTER = resource('postgresql.cnpg.io/v1', 'Cluster');

const SHARED_HOST = 'postgres.sandbox.svc';

type Cluster = KubeObject<{ targetNamespace?: string } | undefined>;

interface Managed {
  host: string;
  /** Named after the UID, so that a new cluster of the same name starts empty. */
  database: string;
  stop: AbortController;
  /** The API server that holds the Secret. */
  holder?: Kube;
}

const namespaceOf = ({ spec, metadata }: Cluster): string =>
  spec?.targetNamespace ?? metadata.namespace ?? '';

const secretOf = (cluster: Cluster): { name: string; namespace: string } => ({
  name: `${cluster.metadata.name}-app`,
  namespace: namespaceOf(cluster),
});

export class DatabaseOperators {
  private readonly managed = new Map<string, Managed>();

  constructor(
    private readonly server: DatabaseServer,
    private readonly kubes: Kube[],
  ) {}

  /** Where an address in the cluster really is. Undefined for one that nothing in the sandbox serves. */
  async resolve({ host, database }: DatabaseAddress): Promise<DatabaseAddress | undefined> {
    const service = host.replace(/\.cluster\.local\.?$/, '');
    if (service === SHARED_HOST) return this.server.open(database || 'zitadel');
    const cluster = [...this.managed.values()].findLast((candidate) => candidate.host === service);
    return cluster && this.server.open(cluster.database);
  }

  async start(): Promise<void> {
    const watches = this.kubes.flatMap((kube) =>
      [PSQL_CLUSTER, CNPG_CLUSTER].map((type) =>
        watch<Cluster>(kube, type, {
          changed: (cluster) => this.add(kube, type, cluster),
          gone: (cluster) => inBackground(this.remove(cluster)),
        }),
      ),
    );
    await Promise.all(watches);
  }

  private add(kube: Kube, type: Resource, cluster: Cluster): void {
    const { uid, name, generation } = cluster.metadata;
    const known = this.managed.get(uid);
    const ready = cluster.status?.conditions?.some(
      (condition) => condition.observedGeneration === generation,
    );
    if (known && ready) return;
    known?.stop.abort();
    const host = `${name}-rw.${namespaceOf(cluster)}.svc`;
    const managed: Managed = { ...known, host, database: `cluster-${uid}`, stop: new AbortController() };
    this.managed.set(uid, managed);
    inBackground(this.provide(kube, type, cluster, managed));
  }

  private async provide(kube: Kube, type: Resource, cluster: Cluster, managed: Managed): Promise<void> {
    const { signal } = managed.stop;
    const { uid, generation: observedGeneration } = cluster.metadata;
    const holder = await persistently(() => this.holderOf(kube, namespaceOf(cluster), signal), signal);
    managed.holder = holder;
    const data = { username: btoa('zitadel'), password: btoa(uid) };
    const secret = manifest(SECRET, secretOf(cluster), { type: 'kubernetes.io/basic-auth', data });
    await persistently(() => holder.apply(SECRET, secret, 'database-operator'), signal);
    const lastTransitionTime = cluster.metadata.creationTimestamp;
    const conditions = [
      { type: 'Ready', status: 'True', reason: 'Available', observedGeneration, lastTransitionTime },
    ];
    const status = { conditions, ...(type === PSQL_CLUSTER ? { ready: true } : { readyInstances: 1 }) };
    await persistently(
      () => kube.patch(type, cluster.metadata, { metadata: { uid }, status }, 'status'),
      signal,
    );
  }

  /** A PSQLCluster may target the other cluster, which then is the one with the namespace. */
  private async holderOf(own: Kube, name: string, signal: AbortSignal): Promise<Kube> {
    for (;;) {
      for (const kube of new Set([own, ...this.kubes])) if (await kube.get(NAMESPACE, { name })) return kube;
      await sleep(300, signal);
    }
  }

  private async remove(cluster: Cluster): Promise<void> {
    const managed = this.managed.get(cluster.metadata.uid);
    if (!managed) return;
    this.managed.delete(cluster.metadata.uid);
    managed.stop.abort();
    await this.server.drop(managed.database);
    const secret = await managed.holder?.get<KubeObject & { data?: { password?: string } }>(
      SECRET,
      secretOf(cluster),
    );
    if (secret?.data?.password === btoa(cluster.metadata.uid))
      await managed.holder?.delete(SECRET, secret.metadata);
  }
}
