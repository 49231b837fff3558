import { DEPLOYMENT } from '../../src/api/builtin.ts';
import { Front } from './front.ts';
import { reportReplicaSet } from './replica-set.ts';
import { Replica } from './replica.ts';
import { inBackground, now, persistently, sleep } from './tasks.ts';
import type { Host } from './host.ts';
import type { Deployment } from './types.ts';

const URL_ANNOTATION = 'sandbox.authloom.io/url';
const DEFAULT_PORT = 8080;

/** Rolls one Deployment: a new template replaces the serving one only once it is ready. */
export class Rollout {
  private serving?: Replica;
  private next?: Replica;
  private readonly front = new Front(() => (this.serving?.ready ? this.serving.ports?.own : undefined));
  private readonly deleted = new AbortController();
  private reporting = Promise.resolve();
  private reported = '';

  constructor(
    private readonly host: Host,
    private deployment: Deployment,
  ) {
    this.update(deployment);
  }

  update(deployment: Deployment): void {
    this.deployment = deployment;
    const version = deployment.spec.replicas === 0 ? undefined : JSON.stringify(deployment.spec.template);
    if (this.next?.version !== version) {
      this.next?.stop();
      this.next = undefined;
    }
    if (!version) {
      this.serving?.stop();
      this.serving = undefined;
    } else if (this.serving?.version !== version) {
      this.next ??= new Replica(this.host, deployment, version, () => this.advance());
    }
    this.advance();
  }

  stop(): void {
    this.deleted.abort();
    this.next?.stop();
    this.serving?.stop();
    this.front.close();
    this.host.addresses.remove(this.deployment.metadata.uid);
  }

  private advance(): void {
    if (this.next?.ready) {
      this.serving?.stop();
      this.serving = this.next;
      this.next = undefined;
    }
    const report = this.reporting.then(() => this.report());
    this.reporting = report.catch(() => undefined);
    inBackground(report);
  }

  private async listen(wanted: number): Promise<void> {
    const { front, deleted } = this;
    const { addresses, cluster } = this.host;
    const before = front.port;
    while (wanted !== DEFAULT_PORT && front.port !== wanted) {
      await front.listen(wanted).catch((error: unknown) => {
        console.error(String(error));
        return sleep(1000, deleted.signal);
      });
    }
    const port =
      front.port ??
      (await front.listen(addresses.lastPort(cluster, this.deployment) ?? 0).catch(() => front.listen(0)));
    if (deleted.signal.aborted) front.close();
    else if (port !== before) addresses.addEndpoint(cluster, this.deployment, port);
  }

  private async report(): Promise<void> {
    this.deleted.signal.throwIfAborted();
    // Read before any await, so that no state is reported ahead of its address.
    const { deployment } = this;
    const { metadata, spec } = deployment;
    const replicas = spec.replicas ?? 1;
    const available = this.serving?.ready ? replicas : 0;
    const rolling = this.next !== undefined;
    const total = replicas + (rolling && this.serving ? 1 : 0);
    if (this.serving?.ports) await this.listen(this.serving.ports.wanted);

    const { port } = this.front;
    const summary = JSON.stringify([metadata.generation, available, rolling, port]);
    if (summary === this.reported) return;
    const condition = (type: string, holds: boolean, reason: string): object => ({
      type,
      status: holds ? 'True' : 'False',
      reason,
      lastTransitionTime: now(),
    });
    const enough = available === replicas;
    const patch = {
      // Written through the status, an annotation leaves the generation as it is.
      metadata: {
        uid: metadata.uid,
        annotations: port ? { [URL_ANNOTATION]: `http://127.0.0.1:${port}` } : undefined,
      },
      status: {
        observedGeneration: metadata.generation,
        replicas: total,
        updatedReplicas: rolling ? 1 : replicas,
        readyReplicas: available,
        availableReplicas: available,
        unavailableReplicas: total - available,
        conditions: [
          condition('Available', enough, enough ? 'MinimumReplicasAvailable' : 'MinimumReplicasUnavailable'),
          condition('Progressing', true, rolling ? 'ReplicaSetUpdated' : 'NewReplicaSetAvailable'),
        ],
      },
    };
    await persistently(
      () => this.host.kube.patch(DEPLOYMENT, metadata, patch, 'status'),
      this.deleted.signal,
    );
    await persistently(
      () => reportReplicaSet(this.host.kube, deployment, rolling ? 0 : available),
      this.deleted.signal,
    );
    this.reported = summary;
  }
}
