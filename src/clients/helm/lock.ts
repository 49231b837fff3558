import { hostname } from 'node:os';
import { LEASE } from '../../api/authstack/kinds.ts';
import { objectKey } from '../../api/fingerprint.ts';
import { waitFor, type Problem } from '../../api/problem.ts';
import { manifest, type KubeObject, type Name } from '../../api/resource.ts';
import { unless } from '../kube/errors.ts';
import { exclusively } from '../step.ts';
import type { Release } from './helm.ts';
import { KILL_GRACE_MS, SILENCE_LIMIT_MS } from './protocol.ts';

const REVISION = 'authloom.io/revision';
const MARGIN_MS = 4000;
/** The guard hears from the worker only after a renewal, so Helm is gone by the time the Lease runs out. */
const LEASE_MS = SILENCE_LIMIT_MS + KILL_GRACE_MS + MARGIN_MS;
const BUSY_POLL_MS = 2000;

type Lease = KubeObject<{ holderIdentity?: string; renewTime?: string }>;

const microTime = (): string => new Date().toISOString().replace('Z', '000Z');

/** A Lease beside the release, which says whether a Helm of ours is alive, and which revision it writes. */
export class ReleaseLock {
  private readonly name: Name;
  private held?: Lease;

  constructor(private readonly release: Release) {
    this.name = { name: `${release.name}-helm`, namespace: release.namespace };
  }

  /** Waits while it is held. Otherwise gives the revision that a dead Helm of ours was writing, if any. */
  async requireFree(): Promise<{ abandoned?: number; lease?: Lease }> {
    const lease = await this.release.kube.get<Lease>(LEASE, this.name);
    if (!lease) return {};
    if (lease.spec.holderIdentity && Date.parse(lease.spec.renewTime ?? '') + LEASE_MS > Date.now())
      throw this.busy();
    return { abandoned: Number(lease.metadata.annotations?.[REVISION]), lease };
  }

  async acquire(revision: number): Promise<void> {
    const { kube } = this.release;
    const { lease } = await this.requireFree();
    const metadata = { ...this.name, annotations: { [REVISION]: String(revision) } };
    const spec = {
      holderIdentity: `${hostname()}/${process.pid}`,
      leaseDurationSeconds: LEASE_MS / 1000,
      renewTime: microTime(),
    };
    const { resourceVersion } = lease?.metadata ?? {};
    const write = lease
      ? kube.patch<Lease>(LEASE, this.name, { metadata: { ...metadata, resourceVersion }, spec })
      : kube.create<Lease>(LEASE, manifest(LEASE, metadata, { spec }));
    this.held = await unless('WriteConflict', write);
    if (!this.held) throw this.busy();
  }

  async renew(): Promise<void> {
    await this.write({ renewTime: microTime() });
  }

  /** After a Helm that left its revision pending, the Lease stays to say whose that is. */
  async giveUp({ pending }: { pending: boolean }): Promise<void> {
    await this.write({ holderIdentity: null });
    if (!pending) await this.remove();
  }

  async remove(): Promise<void> {
    await this.release.kube.delete(LEASE, { ...this.name, uid: this.held?.metadata.uid });
  }

  /** A renewal may still be under way when Helm ends. */
  private write(spec: object): Promise<void> {
    return exclusively(`Lease ${this.held?.metadata.uid}`, async () => {
      const metadata = { resourceVersion: this.held?.metadata.resourceVersion };
      this.held = await this.release.kube.patch<Lease>(LEASE, this.name, { metadata, spec });
    });
  }

  private busy(): Problem {
    const { name, namespace } = this.release;
    const message = `An earlier Helm may still be working on ${namespace}/${name}. Waiting until it is known to be gone.`;
    return waitFor(objectKey(LEASE, this.name), 'HelmBusy', message, BUSY_POLL_MS);
  }
}
